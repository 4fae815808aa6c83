/*
 * sim_world.h
 *		The simulation's surroundings: chance, time, settings and layouts.
 */
#ifndef SNOWFLAKE_TEST_SIM_WORLD_H
#define SNOWFLAKE_TEST_SIM_WORLD_H

#include "chance.h"
#include "fixtures.h"
#include "tap.h"

#define DATABASES 3
#define LAYOUTS (GENERATOR_SLOTS + 32)
#define LONGEST_UNIT_US SECOND

/* The first layouts are special; init_layouts() says how. */
enum
{
	LAYOUT_DEFAULT,
	LAYOUT_ALIAS,
	LAYOUT_UNBORN,
	LAYOUT_NARROW,
	LAYOUT_SIGNED,
	LAYOUT_UNIX,
	LAYOUT_ORDINARY
};

static Layout layouts[LAYOUTS];

static struct
{
	Policy policy;
	int64_t true_us;
	Reading clocks;
	bool stopped; /* the wall clock is not moving */
} world;

static inline void
pass_time(int64_t duration_us)
{
	world.true_us += duration_us;
	world.clocks.steady_us += duration_us;
	if (!world.stopped)
		world.clocks.wall_us += duration_us;
}

static inline void
init_layouts(void)
{
	static const char *const shapes[] = {
		"t41 d5 w5 s12", "t41 s4 w16",	 "w8 t41 s3",	 "t41 w8 r2 s4",
		"t41 w6 s1",	 "r1 t41 w5 s5", "t41 s6 w5 r4",
	};
	static const int units_ms[] = {1, 10, 1, 1000, 7};
	int64_t soon_ms = (START_US + 20 * SECOND) / MS;

	layouts[LAYOUT_DEFAULT] = default_layout;

	/* Spells the same IDs as the default layout. */
	layouts[LAYOUT_ALIAS] = make_layout("t41 w10 s12", EPOCH_MS, 1);

	/* Lives that begin, fill the time field or reach the sign bit soon. */
	layouts[LAYOUT_UNBORN] = make_layout("t41 w5 r1 s4", soon_ms, 1);
	layouts[LAYOUT_NARROW] = make_layout("t20 w5 s4", soon_ms - (1 << 20), 1);
	layouts[LAYOUT_SIGNED] = make_layout("t31 w29 s4", soon_ms - (1 << 30), 1);

	/* Works even by a clock that was never set. */
	layouts[LAYOUT_UNIX] = make_layout("t50 w5 r1 s4", 0, 1);

	for (int i = LAYOUT_ORDINARY; i < LAYOUTS; i++)
		layouts[i] = make_layout(shapes[i % lengthof(shapes)],
								 EPOCH_MS - INT64_C(37) * i,
								 units_ms[i % lengthof(units_ms)]);
}

/* Begin at START_US, half of the time with the default policy. */
static inline void
init_world(void)
{
	world.true_us = START_US;
	world.clocks = (Reading){START_US, HOUR};
	world.stopped = false;
	world.policy = default_policy;
	if (one_in(2))
		return;
	world.policy.rollback_wait_us = one_in(3) ? 0 : random_size(SECOND);
	world.policy.max_drift_us = one_in(3) ? 0 : random_size(10 * SECOND);
	world.policy.max_leap_us = one_in(4) ? 0 : 7 * DAY;
	world.policy.refuse_rollback = one_in(3);
	world.policy.random_start = one_in(2);
}

#endif
