/*
 * clock.h
 *		Deciding whether to believe the wall clock.
 */
#ifndef SNOWFLAKE_CLOCK_H
#define SNOWFLAKE_CLOCK_H

#include "core/arith.h"

/* A wall clock that shows one value for this long has stopped. */
#define CLOCK_STOPPED_AFTER_US (50 * US_PER_MS)

/* A time before 2020 is an unset clock, so leaving it is never a leap. */
#define CLOCK_PLAUSIBLE_US (INT64_C(1577836800) * US_PER_SECOND)

/* The wall clock and the steady (monotonic) clock, read together. */
typedef struct Reading
{
	int64_t wall_us;
	int64_t steady_us;
} Reading;

typedef enum ClockState
{
	CLOCK_OK,
	CLOCK_BEHIND, /* stepped back or stopped */
	CLOCK_AHEAD	  /* leapt forward, and is not followed */
} ClockState;

/* All zeroes is a clock that has never been read. */
typedef struct Clock
{
	int64_t reached_us; /* time is known to have come this far */
	Reading anchor;		/* the last time believed, and when that was */
	Reading changed;	/* the latest wall reading, and when it appeared */
	bool trusted;		/* has a reading been believed since the start? */
	ClockState fault;	/* the fault in progress */
} Clock;

/* What to make of a reading. */
typedef struct Verdict
{
	ClockState state;
	int64_t now_us;	 /* the time that new IDs should carry */
	int64_t pace_us; /* the time that their lead is measured against */
} Verdict;

extern Verdict clock_judge(Clock *clock, Reading reading, int64_t horizon_us,
						   int64_t max_leap_us);
extern int64_t clock_projected(const Clock *clock, Reading reading);
extern int64_t clock_running(const Clock *clock, Reading reading);
extern void clock_start(Clock *clock, Reading reading);
extern void clock_believe(Clock *clock, Reading reading);
extern void clock_advance(Clock *clock, Reading reading, int64_t reached_us);
extern void clock_inherit(Clock *clock, Reading reading, int64_t horizon_us,
						  int64_t reached_us);

#endif
