/*
 * horizon.c
 *		Keeping the horizon ahead of every ID.
 *
 * The invariant: no ID is returned whose tick starts after the horizon in the
 * file, or after its database's copy of the horizon.  The protocol:
 *
 * 1. The first use after a start inherits the file's horizon.  If another
 *	  server wrote the file, it inherits every database's copy too.
 * 2. A session reads its database's copy before its first ID, and inherits any
 *	  value that this start did not write.
 * 3. A new horizon is flushed to the file, and only then published in shared
 *	  memory.  The keeper does this ahead of time.  A session that reaches the
 *	  horizon all the same does it itself.
 * 4. A session that is about to pass its database's copy sets the copy to the
 *	  published horizon.
 *
 * A crash between any two steps wastes a second of IDs and nothing else.  Step
 * 1 is in stored.c and survey.c, step 3 in stored.c, and the others are here.
 */
#include "postgres.h"

#include "utils/inval.h"

#include "server/clocks.h"
#include "server/horizon/copy.h"
#include "server/horizon/file.h"
#include "server/horizon/horizon.h"
#include "server/horizon/stored.h"
#include "server/horizon/survey.h"
#include "server/horizon/turn.h"
#include "server/lease/lease.h"

/* What the session last saw in its database's copy; negative if it must look. */
static int64 seen_us = -1;

/* HorizonState.resets at that time.  A reset voids what was seen before it. */
static uint64 resets_seen;

static void (*forget_callback)(void);

/* The copy may be gone, with the extension or with its creation. */
static void
forget_copy(Datum arg, Oid relid)
{
	if (relid == InvalidOid || relid == copy_oid())
	{
		seen_us = -1;
		forget_callback();
	}
}

/* on_forget is called when the session ceases to know how far it is covered. */
void
horizon_init(void (*on_forget)(void))
{
	forget_callback = on_forget;
	CacheRegisterRelcacheCallback(forget_copy, (Datum) 0);
}

/* How far the copy covers this session; negative if it does not know. */
int64
horizon_covered_us(void)
{
	return resets_seen == shared_locked()->horizon.resets ? seen_us : -1;
}

static void
inherit(Horizon horizon)
{
	generator_inherit(&shared_locked()->generator, read_clocks(),
					  horizon.horizon_us, horizon.reached_us);
	shared_retire_closed_ticks();
}

/* Step 2.  Returns false if the value is too far ahead to be inherited. */
static bool
accept_copy(int64 copy_us, const Policy *policy)
{
	Shared *shared = shared_locked();

	if (copy_is_own(copy_us))
		return true;
	if (!horizon_may_inherit(&shared->generator, copy_us,
							 shared->horizon.abandoned_us, read_clocks(),
							 policy))
		return false;
	inherit(horizon_presume(copy_us, policy));
	return true;
}

/*
 * Steps 2 and 4, for a tick that the file covers.  A reset can get in the way
 * of either, so the caller must look at horizon_covered_us() afterwards.
 */
static void
cover_in_copy(int64 tick_us, const Policy *policy)
{
	Shared *shared;
	int64 copy_us;
	uint64 resets;
	bool loaded;
	bool accepted;
	bool raise;

	copy_open();
	copy_lock();
	copy_us = copy_read();

	shared = shared_lock();
	loaded = shared->horizon.loaded;
	resets = shared->horizon.resets;
	accepted = loaded && accept_copy(copy_us, policy);
	raise = accepted && resets == resets_seen && tick_us > copy_us;
	if (raise)
	{
		Assert(tick_us <= shared->generator.horizon_us);
		copy_us = shared->generator.horizon_us;
		copy_note_own(copy_us);
	}
	shared_unlock();

	if (raise)
		copy_write(copy_us);
	copy_unlock();

	if (loaded && !accepted)
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("this database's horizon is too far in the future"),
				errdetail("It may hold IDs up to %s, which is more than snowflake.max_clock_leap beyond the clock, or was given up in another database.",
						  instant_text(copy_us)),
				errhint("Correct the clock if it is slow.  Otherwise give the server a new worker number, unless it leases one, and run SELECT snowflake_reset_horizon(), or continue from the horizon by generating one ID with snowflake.max_clock_leap set to 0."));
	if (accepted)
	{
		seen_us = copy_us;
		resets_seen = resets;
	}
}

/* Inherit the file's horizon if it can be read.  Works on a standby. */
void
horizon_load(void)
{
	(void) stored_problem(false);
}

/* Why the file or this database's copy stops IDs, or NULL.  Works on a standby. */
const char *
horizon_problem(void)
{
	Policy policy = settings_policy();
	const char *problem = stored_problem(true);
	int64 copy_us = copy_read_if_foreign();
	Shared *shared = shared_lock();
	bool acceptable = horizon_may_inherit(&shared->generator, copy_us,
										  shared->horizon.abandoned_us,
										  read_clocks(), &policy);

	shared_unlock();
	if (problem != NULL)
		return problem;
	if (acceptable)
		return survey_problem(&policy);
	return psprintf("This database's horizon, %s, is too far in the future.",
					instant_text(copy_us));
}

static void
attach(const Policy *policy)
{
	if (!stored_load())
		ereport(ERROR, errcode(ERRCODE_DATA_CORRUPTED),
				errmsg("horizon file \"%s\" is damaged", HORIZON_FILE),
				errdetail("Neither of its blocks is intact, so the server cannot tell which IDs it has issued."),
				errhint("Make sure that the clock is right, then run SELECT snowflake_reset_horizon() as a superuser."));
	survey_databases(policy);
	cover_in_copy(0, policy);
}

/* Prepare the session for its first ID. */
void
horizon_attach(void)
{
	Policy policy = settings_policy();

	attach(&policy);
}

/*
 * Make the file and the copy cover a tick that the generator has chosen.  If
 * the file has to be written, its horizon goes margin_us further than usual.
 * Returns whether the caller had to wait for the disk.
 */
bool
horizon_extend(int64 tick_us, int64 reached_us, int64 margin_us)
{
	Policy policy = settings_policy();
	bool waited =
		stored_cover(tick_us, horizon_beyond(tick_us + margin_us, reached_us),
					 resets_seen);

	cover_in_copy(tick_us, &policy);
	return waited;
}

/* The keeper's round.  Returns how long it may sleep. */
int64
horizon_keep_ahead(void)
{
	return stored_keep_ahead();
}

int64
horizon_foreign_copy_us(void)
{
	return copy_read_if_foreign();
}

/*
 * Give a new copy its first value.  The database may hold IDs from before a
 * DROP EXTENSION, and the server's horizon covers those.
 */
void
horizon_seed(void)
{
	Shared *shared;
	int64 copy_us;

	if (!stored_load())
		return;

	copy_open();
	copy_lock();

	shared = shared_lock();
	clock_start(&shared->generator.clock, read_clocks());
	copy_us = horizon_of_server(&shared->generator);
	copy_note_own(copy_us);
	shared_unlock();

	copy_write(copy_us);
	copy_unlock();
}

/* Continue above a tick that was issued elsewhere. */
void
horizon_advance(int64 tick_us, bool force)
{
	Policy policy = settings_policy();
	Horizon foreign = horizon_presume(tick_us, &policy);
	Shared *shared;
	Horizon next;
	bool too_far;

	if (force)
		policy.max_leap_us = 0;
	attach(&policy);

	shared = shared_lock();
	too_far = horizon_is_a_leap_away(&shared->generator, tick_us, read_clocks(),
									 &policy);

	/* The file must not fall short of what was inherited in attach(). */
	next = horizon_beyond(max64(tick_us, shared->generator.floor_us),
						  max64(shared->generator.clock.reached_us,
								foreign.reached_us));
	shared_unlock();

	if (too_far)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("ID is too far in the future to advance to"),
				errdetail("Its time is %s, which is more than snowflake.max_clock_leap ahead.",
						  instant_text(tick_us)),
				errhint("Check its layout.  To move every database of this server to that time, pass force => true."));

	(void) stored_cover(tick_us, next, resets_seen);
	cover_in_copy(tick_us, &policy);

	shared_lock();
	inherit(foreign);
	shared_unlock();
}

/*
 * Start the generator afresh from the clock, and return the horizon to write.
 * This stops all sessions before the file ceases to cover them.  The windows
 * keep their counters, so no old permit can match a new tick.
 */
static Horizon
abandon(bool file_intact, Reading reading, const Policy *policy)
{
	Shared *shared = shared_locked();

	/* Whatever a damaged file held, a sound clock kept it within reach. */
	Horizon fresh = {reading.wall_us +
						 (file_intact ? 0 : horizon_reach_us(policy)),
					 reading.wall_us};

	shared->horizon.abandoned_us = max64(shared->horizon.abandoned_us,
										 horizon_of_server(&shared->generator));
	lease_spend();
	generator_reset(&shared->generator, reading);
	inherit(fresh);
	copy_forget_own();
	shared->horizon.resets++;
	shared->horizon.loaded = false; /* until the write has succeeded */
	return fresh;
}

static void
reset_in_turn(HorizonFile *file, void *arg)
{
	Policy policy = settings_policy();
	bool intact = stored_load_in_turn(file);
	Horizon fresh = {0};
	Shared *shared;
	Reading reading;
	int64 copy_us;

	/* No session of this database may inherit the old copy in the meantime. */
	copy_lock();
	copy_us = copy_read();

	shared = shared_lock();
	reading = read_clocks();
	if (!intact || !horizon_is_plausible(horizon_of_server(&shared->generator),
										 reading, &policy))
		fresh = abandon(intact, reading, &policy);
	if (!copy_is_own(copy_us) &&
		horizon_is_plausible(copy_us, reading, &policy))
		inherit(horizon_presume(copy_us, &policy));
	copy_us = horizon_of_server(&shared->generator);
	copy_note_own(copy_us);
	shared_unlock();

	copy_write(copy_us);
	copy_unlock();
	survey_start_again();

	if (fresh.horizon_us != 0)
		stored_write_in_turn(file, fresh);
}

/*
 * Give up the file's horizon and this database's copy, whichever lie in the far
 * future, and replace a damaged file.  A horizon that a sound clock could have
 * produced is kept.  So it is safe to call this in one database after another
 * while IDs are being generated.
 */
void
horizon_reset(void)
{
	copy_open();
	turn_wait_and_run(reset_in_turn, NULL);
	stored_warn_of_clone();
}
