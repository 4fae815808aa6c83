/*
 * shared.h
 *		The server-wide state, and the locks that guard it.
 *
 * There are three locks.  A process that needs several takes them in this
 * order:
 *
 * 1. The turn at the horizon file (horizon/turn.c) is held across a flush.
 * 2. The lock on a database's copy of the horizon (horizon/copy.c) is held
 *	  across reading and setting a sequence.
 * 3. Shared.lock is held only for arithmetic: never across I/O, a catalog
 *	  access, a sleep or anything that can raise an error.
 *
 * Shared.lock guards every field here, unless its comment says otherwise.
 */
#ifndef SNOWFLAKE_SHARED_H
#define SNOWFLAKE_SHARED_H

#include "datatype/timestamp.h"
#include "storage/condition_variable.h"
#include "storage/latch.h"
#include "storage/lwlock.h"

#include "core/generator.h"
#include "core/ranges.h"
#include "server/settings.h"
#include "server/window.h"

/*
 * The identity; see identity/identity.c.
 */

/* Built from zeroes and without padding, so that memcmp() compares two. */
typedef struct Identity
{
	IdentitySource source;
	int32 datacenter;
	int32 worker;		/* under SOURCE_LEASE, see lease_identity() */
	bool uses_registry; /* must the number be leased? */
	char problem[199];	/* if not empty, why the numbers are unusable */
} Identity;

/*
 * The lease; see lease/lease.c.
 */

typedef struct Lease
{
	Latch *latch;  /* the lease worker's; NULL unless one is in office */
	Claim claim;   /* what the lease worker is asking for */
	bool asked;	   /* may the registry have seen it? */
	bool doubtful; /* could a request for it still win a number? */
	bool answered; /* has an attempt at it ended, well or badly? */
	bool held;
	bool spent;			   /* has a reset made the generator forget its use? */
	bool by_own_time;	   /* does the store leave the range's end to us? */
	Term term;			   /* if held */
	int64 used_us;		   /* the latest tick issued under claim.token */
	int64 patience_end_us; /* steady time until which calls may wait */
	char problem[256];	   /* why the last attempt failed, or empty */
} Lease;

/*
 * The horizon; see horizon/horizon.c.  The instant itself is
 * Generator.horizon_us, which only the holder of the turn changes.
 */

/* Who last wrote the horizon file.  All zeroes if that is not known. */
typedef struct Origin
{
	uint32 timeline;
	int32 datacenter;
	int32 worker;
	uint32 system; /* the low half of the system identifier */
} Origin;

/* What the next write must know of the horizon file. */
typedef struct HorizonFile
{
	uint64 generation; /* of the newest block */
	int durable_block; /* known to be on disk, so it is overwritten last */
	bool durable_name; /* has the directory been flushed? */
	bool must_replace; /* may a process without the turn still write it? */
	bool failing;	   /* did the last write fail? */
} HorizonFile;

#define OWN_COPY_COUNT 512

/* The value that this start of the server last gave a database's copy. */
typedef struct OwnCopy
{
	Oid database;
	Oid sequence;
	TransactionId next_xid; /* when it was given */
	int64 horizon_us;
} OwnCopy;

/* See horizon/survey.c.  The deadlines are steady time. */
typedef struct Survey
{
	bool done;	  /* has the generator inherited all that it must? */
	uint32 round; /* counts how often it has started again */
	Oid passed;	  /* the databases up to this one need no visit */
	Oid visiting; /* where a surveyor has been sent, if anywhere */
	int64 visit_deadline_us;
	int64 slot_deadline_us; /* zero unless the last surveyor found no slot */
	int64 highest_us;		/* of the copies that were read */
	Oid highest_database;
	int missed; /* counts the databases that could not be read */
	Oid missed_database;
} Survey;

typedef struct HorizonState
{
	bool loaded; /* has the generator inherited the file's horizon? */
	uint64 resets;
	int64 writes;
	int64 abandoned_us; /* the furthest horizon that a reset gave up */
	Origin origin;
	Survey survey;

	int turn_pid;		  /* who has the turn, or 0 */
	int64 turn_expiry_us; /* steady time at which it may be taken away */
	HorizonFile file;	  /* as the last turn left it */
	ConditionVariable turn_ended; /* needs no lock */

	OwnCopy own[OWN_COPY_COUNT];
} HorizonState;

/*
 * The keeper; see keeper.c and keeper_link.c.
 */
typedef struct KeeperState
{
	Latch *latch;			 /* NULL unless a keeper is in office */
	int64 expected_until_us; /* steady time; until then one is on its way */
	int64 wake_at_tick_us;	 /* whoever issues this tick or a later wakes it */
	uint32 asked;			 /* counts requests to confirm the identity */
	uint32 answered;		 /* the last of them that a keeper has met */
} KeeperState;

typedef struct Shared
{
	/* One for each slot of the generator; see window.h for their locking. */
	PaddedWindow windows[GENERATOR_SLOTS];

	LWLock lock;
	bool preloaded; /* constant */

	KeeperState keeper;
	Identity identity;
	TimestampTz identity_as_of; /* when its publisher's settings were current */
	uint32 identity_vouchers;	/* counts the sessions that have relied on it */
	Generator generator;
	Lease lease;
	HorizonState horizon;
} Shared;

extern void shared_init(void);
extern Shared *shared_state(void);
extern Shared *shared_lock(void);
extern void shared_unlock(void);

/* These need Shared.lock. */
extern Shared *shared_locked(void);
extern void shared_retire_closed_ticks(void);
extern void shared_retire_all_ticks(void);

#endif
