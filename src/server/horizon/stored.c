/*
 * stored.c
 *		Keeping the published horizon and the one in the file in step.
 *
 * Generator.horizon_us never exceeds what the file would give after a crash,
 * because it is set only here: by the holder of the turn, after the flush.
 */
#include "postgres.h"

#include "access/xlog.h"

#include "server/clocks.h"
#include "server/compat.h"
#include "server/horizon/file.h"
#include "server/horizon/stored.h"
#include "server/horizon/turn.h"
#include "server/lease/lease.h"
#include "server/wait.h"

/* The keeper pauses at least this long, so that a session can get its turn. */
#define SHORTEST_PAUSE_US (10 * US_PER_MS)

/* A session's need to issue a tick. */
typedef struct Need
{
	int64 tick_us;
	Horizon horizon; /* what to write if the file does not cover the tick */
	uint64 resets;	 /* HorizonState.resets when the tick was chosen */
} Need;

/* The timeline that a write of ours has left behind, until we have warned. */
static uint32 left_timeline = 0;

static bool
is_loaded(void)
{
	Shared *shared = shared_lock();
	bool loaded = shared->horizon.loaded;

	shared_unlock();
	return loaded;
}

/* Inherit the file's horizon, once.  Returns false if the file is damaged. */
bool
stored_load_in_turn(HorizonFile *file)
{
	HorizonRecord record;
	Shared *shared;

	if (is_loaded())
		return true;
	if (!horizon_file_read(file, &record))
		return false;

	shared = shared_lock();
	Assert(turn_is_mine());
	generator_inherit(&shared->generator, read_clocks(), record.horizon_us,
					  record.reached_us);
	shared->generator.horizon_us = record.horizon_us;
	shared->horizon.abandoned_us = record.abandoned_us;
	shared->horizon.origin = record.origin;
	shared->horizon.loaded = true;
	shared_unlock();
	return true;
}

static void
load(HorizonFile *file, void *intact)
{
	*(bool *) intact = stored_load_in_turn(file);
}

/* The same, for a caller without the turn. */
bool
stored_load(void)
{
	bool intact = is_loaded();

	if (!intact)
		turn_wait_and_run(load, &intact);
	return intact;
}

/* Write the published horizon again, to see whether that works. */
static void
rewrite(HorizonFile *file)
{
	Shared *shared = shared_lock();
	const Generator *gen = &shared->generator;
	HorizonRecord record = {
		gen->horizon_us, min64(gen->clock.reached_us, gen->horizon_us),
		shared->horizon.abandoned_us, shared->horizon.origin};

	Assert(turn_is_mine() && shared->horizon.loaded);
	shared_unlock();
	horizon_file_write(file, &record);
}

/* Only the file can raise an error here, and that leaves nothing to clean up. */
static void
examine(HorizonFile *file, void *arg)
{
	MemoryContext context = CurrentMemoryContext;
	const char **problem = arg;

	PG_TRY();
	{
		if (!stored_load_in_turn(file))
			*problem = "The horizon file is damaged.";
		else if (horizon_file_is_suspect(file))
			rewrite(file);
	}
	PG_CATCH();
	{
		MemoryContextSwitchTo(context);
		*problem = psprintf("The horizon file is unusable: %s.",
							CopyErrorData()->message);
		FlushErrorState();
	}
	PG_END_TRY();
}

/*
 * Load the file, and return NULL or why it stops IDs.  If "closely" is set, a
 * file that may be unwritable is tried, so the answer is never an old one.
 */
const char *
stored_problem(bool closely)
{
	Shared *shared = shared_lock();
	bool loaded = shared->horizon.loaded;
	HorizonFile file = shared->horizon.file;
	const char *problem = NULL;

	shared_unlock();
	if (!loaded || (closely && horizon_file_is_suspect(&file)))
		turn_wait_and_run(examine, &problem);
	return problem;
}

/*
 * The record for a new horizon.  It names its writer, because a restored or
 * promoted copy starts a new timeline, and that is the one sign of a clone that
 * a server without a registry can see.
 */
static HorizonRecord
make_record(Horizon horizon)
{
	uint32 timeline = GetWALInsertionTimeLine();
	Shared *shared = shared_lock();
	Identity identity = lease_identity();
	Origin previous = shared->horizon.origin;
	bool covers_survey = shared->horizon.survey.done &&
						 horizon.horizon_us >= shared->generator.floor_us;
	HorizonRecord record = {horizon.horizon_us, horizon.reached_us,
							shared->horizon.abandoned_us, previous};

	shared_unlock();

	/* Our name on the file would tell the next start that it needs no survey. */
	if (!covers_survey || identity.source == SOURCE_UNKNOWN ||
		identity.problem[0] != '\0')
		return record;

	record.origin = (Origin){.timeline = timeline,
							 .datacenter = identity.datacenter,
							 .worker = identity.worker,
							 .system = (uint32) GetSystemIdentifier()};
	if (!identity.uses_registry && previous.timeline != timeline &&
		previous.datacenter == identity.datacenter &&
		previous.worker == identity.worker)
		left_timeline = previous.timeline;
	return record;
}

/* A slow client could hold up a message, so this waits until after the turn. */
void
stored_warn_of_clone(void)
{
	uint32 timeline = left_timeline;
	Shared *shared;
	Origin origin;

	if (timeline == 0)
		return;
	left_timeline = 0;

	shared = shared_lock();
	Assert(!turn_is_mine());
	origin = shared->horizon.origin;
	shared_unlock();

	ereport(WARNING,
			errmsg("this server may be a clone: it generates on a new timeline under its old snowflake worker number"),
			errdetail("It was datacenter %d, worker %d on timeline %u, and is now on timeline %u.",
					  origin.datacenter, origin.worker, timeline,
					  GetWALInsertionTimeLine()),
			errhint("That is safe if the original has stopped for good.  Otherwise change snowflake.worker_id, or use a registry."),
			errhidestmt(true));
}

/* Let sessions use a horizon that we have flushed, unless we lost the turn. */
static void
publish(const HorizonRecord *record)
{
	Shared *shared = shared_lock();

	if (turn_is_mine())
	{
		Assert(record->horizon_us > shared->generator.horizon_us);
		shared->generator.horizon_us = record->horizon_us;
		shared->horizon.origin = record->origin;
		shared->horizon.loaded = true;
		shared->horizon.writes++;
	}
	shared_unlock();
}

/* A session's write.  The keeper was resting or absent, so it is to be woken. */
void
stored_write_in_turn(HorizonFile *file, Horizon horizon)
{
	HorizonRecord record = make_record(horizon);
	Shared *shared;

	horizon_file_write(file, &record);
	publish(&record);

	shared = shared_lock();
	Assert(turn_is_mine());
	shared->keeper.wake_at_tick_us = 0;
	shared_unlock();
}

/* A tick that was chosen before a reset would bring back the old horizon. */
static bool
is_unmet(const Need *need)
{
	Shared *shared = shared_lock();
	bool unmet = need->resets == shared->horizon.resets &&
				 need->tick_us > shared->generator.horizon_us;

	shared_unlock();
	return unmet;
}

/* Whoever had the turn before us may have done the work. */
static void
meet(HorizonFile *file, void *arg)
{
	const Need *need = arg;

	if (is_unmet(need))
		stored_write_in_turn(file, need->horizon);
}

/* Make the file cover a tick.  Returns whether it did not already. */
bool
stored_cover(int64 tick_us, Horizon horizon, uint64 resets)
{
	Need need = {tick_us, horizon, resets};

	if (!is_unmet(&need))
		return false;
	turn_wait_and_run(meet, &need);
	stored_warn_of_clone();
	return true;
}

/* The keeper's write; turn.c explains why it is safe at any delay. */
static void
write_ahead(HorizonFile *file, void *horizon)
{
	HorizonRecord record = make_record(*(const Horizon *) horizon);

	if (horizon_file_overwrite(file, &record, turn_is_still_mine))
		publish(&record);
}

/* Move the horizon if it is near.  Returns how long the keeper may sleep. */
int64
stored_keep_ahead(void)
{
	Shared *shared = shared_lock();
	HorizonPlan plan = horizon_plan(&shared->generator, read_clocks());
	bool due = !plan.rest && plan.wait_us <= 0;
	bool taken = due && shared->horizon.loaded && turn_try();
	int64 horizon_us =
		due ? plan.next.horizon_us : shared->generator.horizon_us;

	/* Borrowed ticks can bring the horizon near before our sleep is over. */
	shared->keeper.wake_at_tick_us =
		plan.rest ? 0 : horizon_us - HORIZON_NEAR_US;
	shared_unlock();

	if (taken)
	{
		turn_run(write_ahead, &plan.next);
		stored_warn_of_clone();
	}

	/* A longer sleep would rely on a clock that may be about to step. */
	return plan.rest ?
			   WAIT_FOREVER :
			   max64(min64(plan.wait_us, HORIZON_NEAR_US), SHORTEST_PAUSE_US);
}
