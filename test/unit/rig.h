/*
 * rig.h
 *		One generator and a clock that a test moves by hand.
 */
#ifndef SNOWFLAKE_TEST_RIG_H
#define SNOWFLAKE_TEST_RIG_H

#include "fixtures.h"
#include "tap.h"

static Generator gen;
static Policy policy;
static Request request;
static Reading now;
static int64_t file_reached_us; /* recorded beside gen.horizon_us */

/* Make the following calls in this layout. */
static inline void
use(const Layout *layout)
{
	static Layout copy;

	copy = *layout;
	request.layout = &copy;
}

/* A new server with the default policy, its clock at START_US. */
static inline void
start(const Layout *layout)
{
	generator_init(&gen);
	policy = default_policy;
	request = (Request){0};
	use(layout);
	now = (Reading){START_US, HOUR};
	file_reached_us = 0;
}

/* Lose everything but the horizon file. */
static inline void
restart(void)
{
	int64_t horizon_us = gen.horizon_us;

	generator_init(&gen);
	generator_inherit(&gen, now, horizon_us, file_reached_us);
	gen.horizon_us = horizon_us;
}

static inline void
pass_time(int64_t duration_us)
{
	now.wall_us += duration_us;
	now.steady_us += duration_us;
}

static inline Decision
decide_once(void)
{
	return generator_decide(&gen, &request, now, &policy);
}

/* Decide, extending the horizon if asked to. */
static inline Decision
decide(void)
{
	Decision decision = decide_once();

	if (decision.action != ACTION_EXTEND)
		return decision;
	if (decision.tick_us > gen.horizon_us)
	{
		Horizon horizon = horizon_beyond(decision.tick_us, decision.reached_us);

		gen.horizon_us = horizon.horizon_us;
		file_reached_us = horizon.reached_us;
	}
	request.covered_us = gen.horizon_us;
	return decide_once();
}

static inline bool
issues(Decision decision)
{
	return decision.action == ACTION_OPEN || decision.action == ACTION_JOIN;
}

/* Use up ticks, at most the limit, until told to stop.  Returns how many. */
static inline int
fill_ticks(int limit)
{
	for (int filled = 0; filled < limit; filled++)
	{
		Decision decision = decide();

		if (!issues(decision))
			return filled;
		gen.slots[decision.slot].closed = true;
	}
	return limit;
}

/* Check that the next decision is this action, on this tick. */
static inline void
decides(Action action, int64_t tick_us, const char *name)
{
	Decision decision = decide();
	bool passed = decision.action == action && decision.tick_us == tick_us;

	ok(passed, name);
	if (!passed)
		printf("# got action %d, %" PRId64 " us from the expected tick\n",
			   decision.action, decision.tick_us - tick_us);
}

/* Check that the next decision is this kind of wait, for this long. */
static inline void
waits(Action action, int64_t wait_us, const char *name)
{
	Decision decision = decide();
	bool passed = decision.action == action && decision.wait_us == wait_us;

	ok(passed, name);
	if (!passed)
		printf("# got action %d, waiting %" PRId64 " us\n", decision.action,
			   decision.wait_us);
}

#endif
