/*
 * status.c
 *		Where the generator and its clock stand, for those who issue no ID.
 */
#include "postgres.h"

#include "access/xlog.h"

#include "server/clocks.h"
#include "server/horizon/horizon.h"
#include "server/identity/identity.h"
#include "server/lease/lease.h"
#include "server/rejected.h"
#include "server/status.h"

const char *const clock_state_names[] = {
	[CLOCK_OK] = "ok",
	[CLOCK_BEHIND] = "behind",
	[CLOCK_AHEAD] = "ahead",
};

/* Judge a copy of the clock, for looking changes nothing. */
static Verdict
judge(Reading reading)
{
	const Generator *gen = &shared_locked()->generator;
	Clock clock = gen->clock;

	return clock_judge(&clock, reading, gen->horizon_us,
					   settings_policy().max_leap_us);
}

/* Why the clock stops IDs of the default layout, or NULL.  This spoils "gen". */
static const char *
clock_problem(Generator *gen, Reading reading, const Policy *policy)
{
	Request request = {.layout = &default_layout};

	switch (generator_decide(gen, &request, reading, policy).action)
	{
		case ACTION_REFUSE_ROLLBACK:
			return "The clock is behind, and snowflake.on_clock_rollback is \"error\".";
		case ACTION_REFUSE_EARLY:
		case ACTION_REFUSE_LATE:
			return psprintf("The clock reads %s, which is outside the default layout's life.",
							instant_text(reading.wall_us));
		default:
			return NULL;
	}
}

/* Works on a standby, and whatever is wrong with the settings or the clock. */
Status
status_read(void)
{
	const char *rejected = rejected_setting();
	const char *session_problem = NULL;
	const char *horizon_obstacle = horizon_problem();
	Status status = {0};
	Shared *shared;
	Generator *gen = palloc(sizeof(Generator));
	Reading reading;
	Policy policy = settings_policy();
	Lease lease;
	Verdict verdict;
	bool too_far;
	int64 latest_us;
	int64 now_us;

	/* A session that has lost a setting must not speak for the server. */
	if (rejected == NULL)
		session_problem = identity_refresh();

	shared = shared_lock();
	*gen = shared->generator;
	reading = read_clocks();

	status.identity = lease_identity();
	lease = shared->lease;
	too_far = lease_is_a_leap_away(&lease, gen, reading.wall_us, &policy);
	verdict = judge(reading);
	latest_us = generator_latest_tick_us(gen);
	now_us = max64(verdict.now_us, latest_us);
	status.clock_state = verdict.state;
	status.lead_us = max64(latest_us - reading.wall_us, 0);
	status.horizon_us = gen->horizon_us;
	status.counters = gen->counters;
	status.horizon_writes = shared->horizon.writes;
	status.preloaded = shared->preloaded;
	shared_unlock();

	status.leased =
		status.identity.uses_registry && lease_serves(&lease, &status.identity);
	if (status.leased && !too_far)
		now_us = max64(now_us, lease.term.start_us + 1);

	/* An empty range that goes by our own time grows with the first call. */
	if (lease.by_own_time && lease.term.start_us == lease.term.end_us &&
		lease.problem[0] == '\0' && !too_far)
		now_us = min64(now_us, lease.term.end_us);
	status.lease_end_us = lease.term.end_us;
	status.lease_left_us = lease.term.end_us - now_us;
	if (status.identity.uses_registry && status.preloaded &&
		!RecoveryInProgress())
		status.lease_problem = lease_problem(&lease);

	if (rejected != NULL)
		status.problem = psprintf("The value of %s was rejected.", rejected);
	else if (status.identity.problem[0] != '\0')
		status.problem = pstrdup(status.identity.problem);
	else if (session_problem != NULL)
		status.problem = session_problem;
	else if (horizon_obstacle != NULL)
		status.problem = horizon_obstacle;
	else if (status.identity.uses_registry && !RecoveryInProgress() &&
			 (!status.leased || too_far || status.lease_left_us < 0))
		status.problem = lease_obstacle(&lease, &status.identity, now_us);
	else
		status.problem = clock_problem(gen, reading, &policy);
	pfree(gen);
	return status;
}

/*
 * The wall clock, less any leap that is not followed.  From the first call on,
 * leaps are judged even if the server issues no ID.
 */
int64
status_clock_us(void)
{
	Shared *shared;
	Reading reading;
	Verdict verdict;

	horizon_load();

	shared = shared_lock();
	reading = read_clocks();
	clock_start(&shared->generator.clock, reading);
	verdict = judge(reading);
	shared_unlock();

	return verdict.state == CLOCK_AHEAD ? verdict.now_us : reading.wall_us;
}

/*
 * No ID that this database has generated, here or on a primary that we follow,
 * has a later time than this.
 */
int64
status_reached_us(void)
{
	Shared *shared;
	int64 reached_us;

	horizon_load();

	shared = shared_lock();
	reached_us = max64(judge(read_clocks()).now_us,
					   generator_latest_tick_us(&shared->generator));
	shared_unlock();

	return max64(reached_us, horizon_foreign_copy_us());
}
