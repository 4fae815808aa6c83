/*
 * horizon_test.c
 *		Extending the horizon, and continuing beyond an inherited one.
 */
#include "rig.h"

static void
test_extend(void)
{
	Decision decision;

	start(&default_layout);
	pass_time(300);
	decision = decide_once();
	is(decision.action, ACTION_EXTEND, "no ID before there is a horizon");
	is(decision.tick_us, START_US, "it must cover the tick");
	is(decision.reached_us, START_US + 300, "and records the clock");
	is(decide_once().action, ACTION_EXTEND,
	   "a failed write is asked for again");
	decides(ACTION_OPEN, START_US, "and has cost no tick");

	request.covered_us = START_US - 1;
	is(decide_once().action, ACTION_EXTEND,
	   "joining needs the database's copy");
	request.covered_us = START_US + DAY;
	pass_time(SECOND);
	is(decide_once().action, ACTION_OPEN, "a tick on the horizon is covered");
	pass_time(MS);
	is(decide_once().action, ACTION_EXTEND, "the next needs the file too");
}

static void
test_restart(void)
{
	int64_t worst_lead_us = 0;
	int issued = 0;

	start(&default_layout);
	policy.refuse_rollback = true;
	fill_ticks(5000);
	restart();
	is(generator_latest_tick_us(&gen), gen.horizon_us, "the inherited tick");
	policy.max_drift_us = 0;
	waits(ACTION_WAIT_DRIFT, SECOND + MS, "a restart's lead is no rollback");

	start(&default_layout);
	for (int crash = 0; crash < 20; crash++)
	{
		Decision decision = decide();

		if (decision.action == ACTION_WAIT_DRIFT)
		{
			pass_time(decision.wait_us);
			decision = decide();
		}
		issued += issues(decision);
		worst_lead_us = max64(worst_lead_us, decision.tick_us - now.wall_us);
		restart();
	}
	is(issued, 20, "after a quick crash, one wait is enough");
	is(worst_lead_us, SECOND, "and crashes do not add up beyond max_drift");

	start(&default_layout);
	decide();
	pass_time(YEAR);
	now.steady_us = 0;
	restart();
	decides(ACTION_OPEN, now.wall_us, "a year's downtime is no leap");
}

static void
test_slow_clock(void)
{
	Layout seconds = make_layout("t31 w19 s13", EPOCH_MS, 1000);

	start(&default_layout);
	decide();
	now.wall_us -= HOUR;
	restart();
	policy.refuse_rollback = true;
	is(decide().action, ACTION_REFUSE_ROLLBACK, "a slow start is a step back");
	policy.refuse_rollback = false;
	decides(ACTION_OPEN, START_US + SECOND + MS, "it continues without a wait");
	use(&seconds);
	decides(ACTION_OPEN, START_US + 2 * SECOND,
			"one horizon serves all layouts");
}

static void
test_database_copy(void)
{
	int64_t copy_us = START_US + HOUR;

	start(&default_layout);
	decide();
	generator_inherit(&gen, now, START_US - 1, START_US - SECOND);
	decides(ACTION_JOIN, START_US, "an older horizon leaves the tick open");
	generator_inherit(&gen, now, START_US, START_US - SECOND);
	decides(ACTION_OPEN, START_US + MS, "one that covers it closes it");

	generator_inherit(&gen, now, copy_us, copy_us - horizon_reach_us(&policy));
	generator_inherit(&gen, now, START_US, START_US);
	decides(ACTION_OPEN, copy_us + MS, "the furthest horizon counts, at once");
}

static void
test_reset(void)
{
	start(&default_layout);
	now.wall_us += 10 * YEAR;
	decide();
	now.wall_us = START_US;
	generator_reset(&gen, now);
	is(decide_once().action, ACTION_EXTEND, "a reset forgets the horizon");
	decides(ACTION_OPEN, START_US + MS, "and returns to the clock");
	is(gen.counters.ticks_opened, 2, "but keeps the counters");
}

static void
test_plan(void)
{
	HorizonPlan plan;

	start(&default_layout);
	ok(horizon_plan(&gen, now).rest, "the keeper rests until the first ID");
	decide();
	is(horizon_plan(&gen, now).wait_us, 500 * MS,
	   "then it waits until the horizon is near");

	pass_time(600 * MS);
	plan = horizon_plan(&gen, now);
	ok(!plan.rest && plan.wait_us <= 0, "and moves it");
	is(plan.next.horizon_us, now.wall_us + SECOND, "to a step past the clock");
	is(plan.next.reached_us, now.wall_us, "which it records");

	now.wall_us += DAY;
	is(horizon_plan(&gen, now).next.horizon_us, plan.next.horizon_us,
	   "it follows no step forward that no ID has followed");
	now.wall_us -= 2 * DAY;
	ok(horizon_plan(&gen, now).wait_us > 0,
	   "and writes nothing while the clock is behind");
	now.wall_us += DAY;

	fill_ticks(300);
	is(horizon_plan(&gen, now).next.horizon_us, now.wall_us + 1299 * MS,
	   "borrowed ticks count as the clock does");

	pass_time(170 * SECOND);
	ok(!horizon_plan(&gen, now).rest, "it goes on through a pause");
	pass_time(20 * SECOND);
	ok(horizon_plan(&gen, now).rest, "and rests after three minutes");
}

static void
test_foreign(void)
{
	start(&default_layout);
	decide();
	policy.max_drift_us = DAY;
	is(horizon_presume(START_US + HOUR, &policy).reached_us,
	   START_US + HOUR - 2 * SECOND, "a large max_drift presumes no long wait");
	policy.max_drift_us = SECOND;

	ok(horizon_may_inherit(&gen, START_US + DAY, 0, now, &policy),
	   "a copy a day ahead is inherited");
	ok(!horizon_may_inherit(&gen, START_US + YEAR, 0, now, &policy),
	   "one a leap away is not");
	ok(!horizon_may_inherit(&gen, START_US + DAY, START_US + DAY, now, &policy),
	   "nor one that a reset gave up");
	ok(horizon_may_inherit(&gen, START_US + 3 * SECOND, START_US + DAY, now,
						   &policy),
	   "unless a sound clock could have led to it");
	policy.max_leap_us = 0;
	ok(horizon_may_inherit(&gen, START_US + YEAR, START_US + YEAR, now,
						   &policy),
	   "without max_clock_leap, any is");
}

int
main(void)
{
	test_extend();
	test_restart();
	test_slow_clock();
	test_database_copy();
	test_reset();
	test_plan();
	test_foreign();
	return done_testing();
}
