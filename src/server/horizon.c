/*
 * horizon.c
 *		Keeping the horizon ahead of every ID.
 *
 * The invariant: no ID is returned whose tick starts after the horizon in the
 * file, or after the horizon in its database's sequence.  The protocol:
 *
 * 1. The first use after a start inherits the file's horizon.
 * 2. A session reads its database's sequence before its first ID, and inherits
 *	  any value that this start did not write.
 * 3. To pass the horizon, a session flushes a new one to the file, publishes
 *	  it in shared memory, and copies it to the sequence, in that order.  A
 *	  crash in between wastes a second of IDs and nothing else.
 *
 * The horizon lock serialises all of this, or two setval() calls could cross.
 * It is a heavyweight lock, so that a wait for a slow disk can be cancelled,
 * and is released at once rather than at commit.
 */
#include "postgres.h"

#include "storage/lock.h"

#include "server/clocks.h"
#include "server/grant.h"
#include "server/horizon.h"
#include "server/settings.h"

/* SQL's advisory locks end in 1 or 2, so no user can take this one. */
#define SET_HORIZON_LOCKTAG(tag) \
	SET_LOCKTAG_ADVISORY(tag, InvalidOid, 0x736E6F77, 0, 0x736E)

/* Shared.horizon_resets when the session last read the sequence. */
static uint64 resets_seen;

static void
lock_horizon(void)
{
	LOCKTAG tag;

	SET_HORIZON_LOCKTAG(tag);
	(void) LockAcquire(&tag, ExclusiveLock, false, false);
}

static void
unlock_horizon(void)
{
	LOCKTAG tag;

	SET_HORIZON_LOCKTAG(tag);
	LockRelease(&tag, ExclusiveLock, false);
}

/* The later of the horizon in the file and any that was inherited. */
static int64
server_horizon_us(void)
{
	Generator *gen = &shared_lock()->generator;
	int64 horizon_us = max64(gen->horizon_us, gen->floor_us);

	shared_unlock();
	return horizon_us;
}

/* Is an instant more than max_clock_leap beyond both clock and horizon? */
static bool
is_a_leap_away(int64 instant_us, const Policy *policy)
{
	Clock clock = shared_lock()->generator.clock;
	int64 horizon_us;
	Verdict verdict;

	shared_unlock();
	horizon_us = server_horizon_us();
	verdict =
		clock_judge(&clock, read_clocks(), horizon_us, policy->max_leap_us);
	return policy->max_leap_us > 0 &&
		   instant_us - max64(verdict.now_us, horizon_us) > policy->max_leap_us;
}

/*
 * Guess how far time had come for a horizon that has no record of it.  Callers
 * wait off the difference, so one session's large max_drift must not count.
 */
static int64
presumed_reached_us(int64 horizon_us, const Policy *policy)
{
	return horizon_us - min64(horizon_reach_us(policy), 2 * HORIZON_STEP_US);
}

/* Beyond this, a horizon is not the work of a sound clock. */
static int64
plausible_horizon_us(const Policy *policy)
{
	/* The slack is for the longest tick, and for an inherited horizon. */
	return wall_clock_us() + horizon_reach_us(policy) + 2 * HORIZON_STEP_US;
}

/* Would inheriting this bring back a horizon that a reset gave up? */
static bool
was_abandoned(int64 horizon_us, const Policy *policy)
{
	return policy->max_leap_us > 0 &&
		   horizon_us <= shared_state()->abandoned_us &&
		   horizon_us >
			   max64(plausible_horizon_us(policy), server_horizon_us());
}

static void
inherit(int64 horizon_us, const Policy *policy)
{
	Shared *shared = shared_lock();

	generator_inherit(&shared->generator, read_clocks(), horizon_us,
					  presumed_reached_us(horizon_us, policy));
	shared_retire_closed_ticks();
	shared_unlock();
}

/* Step 1.  Returns false if the file is damaged. */
static bool
load_from_file(void)
{
	Shared *shared = shared_state();
	HorizonRecord record;

	if (shared->horizon_loaded)
		return true;
	if (!horizon_file_read(&shared->file, &record))
		return false;

	shared_lock();
	generator_inherit(&shared->generator, read_clocks(), record.horizon_us,
					  record.reached_us);
	shared->generator.horizon_us = record.horizon_us;
	shared->abandoned_us = record.abandoned_us;
	shared->origin = record.origin;
	shared->horizon_loaded = true;
	shared_unlock();
	return true;
}

/* Steps 1 and 2. */
static void
load_both(const Policy *policy)
{
	Shared *shared = shared_state();
	bool inherited;
	int64 horizon_us;

	if (!load_from_file())
		ereport(ERROR, errcode(ERRCODE_DATA_CORRUPTED),
				errmsg("horizon file \"%s\" is damaged", HORIZON_FILE),
				errdetail("Neither of its slots is intact, so the server cannot tell which IDs it has issued."),
				errhint("Make sure that the clock is right, then run SELECT snowflake_reset_horizon() as a superuser."));

	horizon_us = horizon_sequence_read(&shared->own, &inherited);
	if (inherited && (is_a_leap_away(horizon_us, policy) ||
					  was_abandoned(horizon_us, policy)))
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("this database's horizon is too far in the future"),
				errdetail("It may hold IDs up to %s, which is more than snowflake.max_clock_leap beyond the clock, or was given up in another database.",
						  instant_text(horizon_us)),
				errhint("Correct the clock if it is slow.  Otherwise give the server a new worker number and run SELECT snowflake_reset_horizon(), or continue from the horizon by generating one ID with snowflake.max_clock_leap set to 0."));
	if (inherited)
		inherit(horizon_us, policy);

	horizon_sequence_seen_us = horizon_us;
	resets_seen = shared->horizon_resets;
}

static void
write_file(int64 horizon_us, int64 reached_us)
{
	Shared *shared = shared_state();
	HorizonRecord record = {.horizon_us = horizon_us,
							.reached_us = reached_us,
							.abandoned_us = shared->abandoned_us,
							.origin = identity_origin(shared->origin)};

	horizon_file_write(&shared->file, &record);
	shared->origin = record.origin;

	shared_lock();
	shared->generator.horizon_us = horizon_us;
	shared->horizon_loaded = true;
	shared->horizon_writes++;
	shared_unlock();
}

static void
write_sequence(int64 horizon_us)
{
	horizon_sequence_write(&shared_state()->own, horizon_us);
	horizon_sequence_seen_us = horizon_us;
}

/* Step 3.  Only holders of the horizon lock change Generator.horizon_us. */
static void
cover(int64 tick_us, int64 reached_us)
{
	const Generator *gen = &shared_state()->generator;

	if (tick_us > gen->horizon_us)
		write_file(tick_us + HORIZON_STEP_US, reached_us);
	if (tick_us > horizon_sequence_seen_us)
		write_sequence(gen->horizon_us);
}

/* How far the sequence covers this session; negative if it does not know. */
int64
horizon_covered_us(const Shared *shared)
{
	return resets_seen == shared->horizon_resets ? horizon_sequence_seen_us :
												   -1;
}

/* Load the file if need be.  Works on a standby; false if it is damaged. */
bool
horizon_load(void)
{
	bool intact = shared_lock()->horizon_loaded;

	shared_unlock();
	if (!intact)
	{
		lock_horizon();
		intact = load_from_file();
		unlock_horizon();
	}
	return intact;
}

/* Prepare the session for its first ID. */
void
horizon_attach(void)
{
	horizon_extend(0, 0);
}

/* Make both copies cover a tick that the generator has chosen. */
void
horizon_extend(int64 tick_us, int64 reached_us)
{
	Policy policy = settings_policy();
	bool outdated;

	horizon_sequence_open();
	lock_horizon();

	/* A tick chosen before a reset would bring back the old horizon. */
	outdated = resets_seen != shared_state()->horizon_resets;
	load_both(&policy);
	if (!outdated)
		cover(tick_us, reached_us);
	unlock_horizon();
}

/*
 * Give a new sequence its first value.  The database may hold IDs from before
 * a DROP EXTENSION, and the server's horizon covers those.
 */
void
horizon_seed(void)
{
	horizon_sequence_open();
	lock_horizon();
	if (load_from_file())
	{
		Clock *clock = &shared_lock()->generator.clock;

		clock_start(clock, read_clocks());
		shared_unlock();
		horizon_sequence_write(&shared_state()->own, server_horizon_us());
	}
	unlock_horizon();
}

/* Continue above a tick that was issued elsewhere. */
void
horizon_advance(int64 tick_us, bool force)
{
	Policy policy = settings_policy();
	int64 reached_us;

	if (force)
		policy.max_leap_us = 0;

	horizon_sequence_open();
	lock_horizon();
	load_both(&policy);
	if (is_a_leap_away(tick_us, &policy))
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("ID is too far in the future to advance to"),
				errdetail("Its time is %s, which is more than snowflake.max_clock_leap ahead.",
						  instant_text(tick_us)),
				errhint("Check its layout.  To move every database of this server to that time, pass force => true."));
	reached_us = shared_lock()->generator.clock.reached_us;
	shared_unlock();
	cover(tick_us, max64(reached_us, presumed_reached_us(tick_us, &policy)));
	inherit(tick_us, &policy);
	unlock_horizon();
}

/*
 * Give up whichever copies lie in the far future, and replace a damaged file.
 * A horizon that a sound clock could have produced is kept.  So it is safe to
 * call this in one database after another while IDs are being generated.
 */
void
horizon_reset(void)
{
	Policy policy = settings_policy();
	Shared *shared = shared_state();
	int64 stored_us;
	bool intact;
	bool inherited;

	horizon_sequence_open();
	lock_horizon();
	intact = load_from_file();
	if (!intact || server_horizon_us() > plausible_horizon_us(&policy))
	{
		/* Whatever a damaged file held, a sound clock kept it within reach. */
		Reading reading = read_clocks();
		int64 horizon_us =
			reading.wall_us + (intact ? 0 : horizon_reach_us(&policy));

		shared->abandoned_us = max64(shared->abandoned_us, server_horizon_us());

		/*
		 * Stop all sessions before the file ceases to cover them.  The windows
		 * keep their counters, so no old grant can match a new tick.
		 */
		shared_lock();
		generator_reset(&shared->generator, reading);
		generator_inherit(&shared->generator, reading, horizon_us,
						  reading.wall_us);
		shared_retire_closed_ticks();
		shared->horizon_resets++;
		shared->horizon_loaded = false; /* in case the write fails */
		shared_unlock();

		memset(&shared->own, 0, sizeof(shared->own));
		write_file(horizon_us, reading.wall_us);
	}

	stored_us = horizon_sequence_read(&shared->own, &inherited);
	if (inherited && stored_us <= plausible_horizon_us(&policy))
		inherit(stored_us, &policy);
	write_sequence(server_horizon_us());
	resets_seen = shared->horizon_resets;
	unlock_horizon();
}
