/*
 * generator.h
 *		The tick decision: issue, wait, extend the horizon or refuse.
 *
 * The core does no I/O, reads no clock and takes no lock; the caller brings
 * readings and serialises calls.  It also hands out the sequence numbers of an
 * open tick, and sets Slot.closed when they run out.  Whenever a call here
 * leaves a slot closed, the caller must stop handing out that slot's numbers.
 */
#ifndef SNOWFLAKE_GENERATOR_H
#define SNOWFLAKE_GENERATOR_H

#include "core/clock.h"
#include "core/layout.h"

/* Layouts in use at one time.  Slot 0 always serves the default layout. */
#define GENERATOR_SLOTS 64

/* However wide the fields, only this much of each is used. */
#define MAX_SEQUENCE_BITS 24
#define MAX_LANES 8

/*
 * The progress of all layouts that share their ticks.  Each value of the
 * rollback field is a lane with ticks of its own; most layouts have one lane.
 */
typedef struct Slot
{
	Layout layout;				  /* unit_ms is zero while unused */
	int64_t last_tick[MAX_LANES]; /* no later tick was ever opened */
	int64_t reached_us;			  /* how far time has come in this lane */
	int64_t contested_until_us;	  /* steady time; see bulk_gives_way() */
	int lane;
	bool closed; /* the lane's last tick gives no more IDs */
} Slot;

typedef struct Counters
{
	int64_t ticks_opened;
	int64_t ticks_borrowed;
	int64_t rollback_waits;
	int64_t drift_waits;
	int64_t clock_rollbacks;
	int64_t clock_leaps;
} Counters;

typedef struct Generator
{
	Clock clock;
	int64_t horizon_us; /* durable; no issued tick starts after it */
	int64_t floor_us;	/* inherited; every new tick starts after it */
	int64_t evicted_us; /* every tick of an evicted slot had ended by then */
	int64_t drawn_us;	/* steady time of the last decision to issue, or 0 */
	Counters counters;
	Slot slots[GENERATOR_SLOTS];
} Generator;

typedef struct Policy
{
	int64_t rollback_wait_us;
	int64_t max_drift_us;
	int64_t max_leap_us;
	bool refuse_rollback;
	bool random_start;
} Policy;

typedef struct Request
{
	const Layout *layout;
	bool bulk;					/* gives way to single calls */
	uint32_t random;			/* for the first sequence number */
	int64_t covered_us;			/* the caller's own copy of the horizon */
	int64_t lease_end_us;		/* no tick may start later; 0 if no lease */
	int64_t rollback_waited_us; /* time that this call has spent waiting */
	int64_t drift_waited_us;
} Request;

typedef enum Action
{
	ACTION_OPEN,		  /* issue from a new tick */
	ACTION_JOIN,		  /* issue from the slot's open tick */
	ACTION_WAIT_ROLLBACK, /* sleep for wait_us, then ask again */
	ACTION_WAIT_DRIFT,	  /* likewise */
	ACTION_EXTEND,		  /* make the horizon cover tick_us, then ask again */
	ACTION_REFUSE_ROLLBACK,
	ACTION_REFUSE_LEASE, /* the tick is beyond the lease */
	ACTION_REFUSE_EARLY, /* the layout's life has not begun */
	ACTION_REFUSE_LATE	 /* the layout's life is over */
} Action;

typedef struct Decision
{
	Action action;
	int slot;		 /* -1 if none was chosen */
	int64_t now_us;	 /* the time as the generator sees it */
	int64_t tick_us; /* start of the chosen tick */
	int64_t wait_us;
	int64_t reached_us; /* EXTEND: the time to record beside the horizon */

	/* OPEN and JOIN */
	int64_t tick_bits; /* the ID's time and rollback fields */
	int64_t valid_us;  /* ask again once the clock has moved this far */

	/* OPEN: the tick has the sequence numbers from first to end - 1 */
	uint32_t first_sequence;
	uint32_t end_sequence;
} Decision;

extern void generator_init(Generator *gen);
extern Decision generator_decide(Generator *gen, const Request *request,
								 Reading reading, const Policy *policy);
extern void generator_inherit(Generator *gen, Reading reading,
							  int64_t horizon_us, int64_t reached_us);
extern void generator_close_ticks(Generator *gen);
extern void generator_reset(Generator *gen, Reading reading);
extern int64_t generator_opened_tick_us(const Generator *gen);
extern int64_t generator_latest_tick_us(const Generator *gen);

/* How many IDs one tick gives. */
static inline uint32_t
tick_capacity(const Layout *layout)
{
	return UINT32_C(1) << min64(layout->width[FIELD_SEQUENCE],
								MAX_SEQUENCE_BITS);
}

#endif
