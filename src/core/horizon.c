/*
 * horizon.c
 *		Where to put the horizon, and what to make of one that is found.
 *
 * A horizon that is further ahead needs fewer flushes, but the next start must
 * begin beyond it.  One step is as far as IDs may run ahead by default, so a
 * restart then makes nobody wait.
 */
#include "core/horizon.h"

/* The horizon to write so that a tick may be issued. */
Horizon
horizon_beyond(int64_t tick_us, int64_t reached_us)
{
	return (Horizon){tick_us + HORIZON_STEP_US, reached_us};
}

/*
 * Decide when to move the horizon so that no call has to.
 *
 * The wall clock counts only as far as the steady clock bears it out.  No ID
 * has been issued by this reading, so a step forward that is corrected before
 * the next call must leave no trace in the horizon.  An inherited horizon does
 * not count either, or each restart could add a step to the lead.
 */
HorizonPlan
horizon_plan(const Generator *gen, Reading reading)
{
	int64_t now_us =
		max64(gen->clock.reached_us,
			  min64(reading.wall_us, clock_projected(&gen->clock, reading)));
	int64_t front_us = max64(now_us, generator_opened_tick_us(gen));

	return (HorizonPlan){
		.rest = gen->drawn_us == 0 ||
				reading.steady_us - gen->drawn_us > HORIZON_REST_AFTER_US,
		.wait_us = gen->horizon_us - HORIZON_NEAR_US - front_us,
		.next = horizon_beyond(front_us, now_us),
	};
}

/* The furthest that a horizon runs ahead of a sound clock. */
int64_t
horizon_reach_us(const Policy *policy)
{
	return policy->max_drift_us + HORIZON_STEP_US;
}

/*
 * Guess how far time had come for a horizon that has no record of it.  Every
 * caller waits off the difference, so it is capped: one session's large
 * max_drift must not hold up the others.
 */
Horizon
horizon_presume(int64_t horizon_us, const Policy *policy)
{
	return (Horizon){horizon_us, horizon_us - min64(horizon_reach_us(policy),
													2 * HORIZON_STEP_US)};
}

/* The later of the horizon in the file and any that was inherited. */
int64_t
horizon_of_server(const Generator *gen)
{
	return max64(gen->horizon_us, gen->floor_us);
}

/* Could a sound clock have led to this horizon? */
bool
horizon_is_plausible(int64_t horizon_us, Reading reading, const Policy *policy)
{
	/* The slack is for the longest tick, and for an inherited horizon. */
	return horizon_us <=
		   reading.wall_us + horizon_reach_us(policy) + 2 * HORIZON_STEP_US;
}

/* Is an instant more than max_clock_leap beyond both clock and horizon? */
bool
horizon_is_a_leap_away(const Generator *gen, int64_t instant_us,
					   Reading reading, const Policy *policy)
{
	Clock clock = gen->clock;
	int64_t horizon_us = horizon_of_server(gen);
	Verdict verdict =
		clock_judge(&clock, reading, horizon_us, policy->max_leap_us);

	return policy->max_leap_us > 0 &&
		   instant_us - max64(verdict.now_us, horizon_us) > policy->max_leap_us;
}

/* Would a database's horizon bring back one that a reset gave up? */
static bool
was_abandoned(const Generator *gen, int64_t horizon_us, int64_t abandoned_us,
			  Reading reading, const Policy *policy)
{
	return policy->max_leap_us > 0 && horizon_us <= abandoned_us &&
		   horizon_us > horizon_of_server(gen) &&
		   !horizon_is_plausible(horizon_us, reading, policy);
}

/* May one database's horizon move the whole server? */
bool
horizon_may_inherit(const Generator *gen, int64_t horizon_us,
					int64_t abandoned_us, Reading reading, const Policy *policy)
{
	return !was_abandoned(gen, horizon_us, abandoned_us, reading, policy) &&
		   !horizon_is_a_leap_away(gen, horizon_us, reading, policy);
}
