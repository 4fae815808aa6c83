/*
 * shared.h
 *		The server-wide state, and the locks that guard it.
 *
 * Shared.lock is held only for arithmetic: never across catalog access, I/O,
 * a heavyweight lock or a sleep.  The horizon lock (see horizon.c) covers the
 * slow work, and is always taken first.
 */
#ifndef SNOWFLAKE_SHARED_H
#define SNOWFLAKE_SHARED_H

#include "storage/lwlock.h"

#include "core/generator.h"
#include "server/horizon_file.h"
#include "server/horizon_sequence.h"
#include "server/identity.h"
#include "server/lease.h"
#include "server/window.h"

typedef struct Shared
{
	/* One for each slot of the generator; see window.h for their locking. */
	PaddedWindow windows[GENERATOR_SLOTS];

	LWLock lock;

	/* Guarded by lock. */
	Generator generator;
	Identity identity;
	Lease lease;

	/* Changed under both locks, so either suffices for reading. */
	bool horizon_loaded;
	uint64 horizon_resets;
	int64 horizon_writes;

	/* Guarded by the horizon lock. */
	HorizonFile file;
	OwnHorizons own;
	int64 abandoned_us; /* as in HorizonRecord */
	Origin origin;		/* likewise */

	/* Constant. */
	bool preloaded;
} Shared;

extern void shared_init(void);
extern Shared *shared_state(void);
extern Shared *shared_lock(void);
extern void shared_unlock(void);
extern void shared_retire_closed_ticks(void);
extern void shared_retire_all_ticks(void);

#endif
