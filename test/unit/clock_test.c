/*
 * clock_test.c
 *		The answers to a clock that steps back, stops or leaps.
 */
#include "rig.h"

/* Issue an ID at START_US, then step the wall clock. */
static void
start_and_step(const Layout *layout, int64_t step_us)
{
	start(layout);
	decide();
	now.wall_us += step_us;
}

static int64_t
next_lane(void)
{
	Decision decision = decide();

	if (!issues(decision))
		return -1;
	return layout_get(request.layout, FIELD_ROLLBACK, decision.tick_bits);
}

static void
test_small_step(void)
{
	start_and_step(&default_layout, -5 * MS);
	waits(ACTION_WAIT_ROLLBACK, 5 * MS, "a small step back is waited out");
	pass_time(2 * MS);
	request.rollback_waited_us = 2 * MS;
	waits(ACTION_WAIT_ROLLBACK, 3 * MS, "an early wake-up waits for the rest");
	is(gen.counters.rollback_waits, 1, "which is counted as one wait");
	is(gen.counters.clock_rollbacks, 0, "and as no fault");
	now.wall_us -= 1;
	decides(ACTION_JOIN, START_US, "a call waits rollback_wait in all");
}

static void
test_policies(void)
{
	start_and_step(&default_layout, -1);
	policy.refuse_rollback = true;
	policy.rollback_wait_us = 0;
	is(decide().action, ACTION_REFUSE_ROLLBACK, "refuse: any step fails");
	pass_time(1);
	decides(ACTION_JOIN, START_US, "refuse: until the clock is back");

	start_and_step(&default_layout, -5 * MS);
	policy.refuse_rollback = true;
	waits(ACTION_WAIT_ROLLBACK, 5 * MS, "wait, then refuse: a small step");
	now.wall_us -= 1;
	is(decide().action, ACTION_REFUSE_ROLLBACK, "wait, then refuse: a larger");

	start_and_step(&default_layout, -MS);
	policy.rollback_wait_us = 0;
	decides(ACTION_JOIN, START_US, "logical clock: no wait at all");

	start(&default_layout);
	policy.refuse_rollback = true;
	fill_ticks(100);
	decides(ACTION_OPEN, START_US + 100 * MS, "a lead from load is no step");
}

static void
test_continue(void)
{
	start_and_step(&default_layout, -HOUR);
	decides(ACTION_JOIN, START_US, "a large step stays on the last tick");
	pass_time(HOUR / 2);
	decides(ACTION_JOIN, START_US, "for as long as it has numbers");
	is(gen.clock.fault, CLOCK_BEHIND, "the fault is noted");
	is(gen.counters.clock_rollbacks, 1, "once");
	pass_time(HOUR / 2 + MS);
	decides(ACTION_OPEN, START_US + MS,
			"the clock is followed when it returns");
	is(gen.clock.fault, CLOCK_OK, "which ends the fault");

	start_and_step(&default_layout, -HOUR);
	is(fill_ticks(9000), 1001, "behind, load still borrows only max_drift");
	pass_time(5 * SECOND);
	is(fill_ticks(9000), 5000, "but has the full capacity");
	now.wall_us = START_US + SECOND;
	pass_time(MS);
	is(fill_ticks(9000), 1, "a partial correction leaves no lead to wait off");

	start_and_step(&default_layout, -10 * YEAR);
	decides(ACTION_JOIN, START_US, "a step to before the epoch fails no call");
	now.wall_us += 10 * YEAR;
	pass_time(MS);
	decides(ACTION_OPEN, START_US + MS, "and its correction is no leap");
}

static void
test_stop(void)
{
	start(&default_layout);
	policy.max_drift_us = 0;
	fill_ticks(1);
	now.steady_us += CLOCK_STOPPED_AFTER_US;
	is(decide().action, ACTION_WAIT_DRIFT, "a coarse clock has not stopped");
	now.steady_us += SECOND - CLOCK_STOPPED_AFTER_US;
	policy.refuse_rollback = true;
	is(decide().action, ACTION_REFUSE_ROLLBACK, "a stop counts as a step back");
	policy.refuse_rollback = false;
	is(fill_ticks(9000), 1000, "a stopped clock leaves the full capacity");

	/* The first call after the step fails, so the reading is believed late. */
	start_and_step(&default_layout, HOUR);
	decide_once();
	now.steady_us += 10 * SECOND;
	policy.rollback_wait_us = 0;
	is(fill_ticks(20000), 11001,
	   "a clock that stops ahead is paced from there");
	now.wall_us -= HOUR;
	waits(ACTION_WAIT_DRIFT, MS, "and its correction does not stall calls");
}

/* Tick 0 counts as used, so even the first call has a tick to wait for. */
static void
test_stop_before_first_id(void)
{
	Layout layout = make_layout("t50 w5 s4", 0, 1);

	start(&layout);
	policy.max_drift_us = 0;
	now.wall_us = 1;
	waits(ACTION_WAIT_DRIFT, MS - 1, "an unset clock has yet to reach tick 1");
	now.steady_us += SECOND;
	decides(ACTION_OPEN, MS, "the wait ends though that clock never moves");
}

static void
test_leap(void)
{
	start_and_step(&default_layout, 10 * YEAR);
	pass_time(HOUR);
	decides(ACTION_OPEN, START_US + HOUR, "in a leap, steady time is used");
	is(gen.horizon_us, START_US + HOUR + SECOND, "also for the horizon");
	decide();
	is(gen.clock.fault, CLOCK_AHEAD, "the fault is noted");
	is(gen.counters.clock_leaps, 1, "once");
	now.wall_us -= 10 * YEAR;
	pass_time(MS);
	decides(ACTION_OPEN, START_US + HOUR + MS, "the correction is followed");
	is(gen.counters.clock_rollbacks, 0, "and is no step back");

	start_and_step(&default_layout, HORIZON_STEP_US + 7 * DAY + 1);
	decides(ACTION_JOIN, START_US, "a leap is measured from the horizon");
	now.wall_us -= 1;
	decides(ACTION_OPEN, now.wall_us, "and followed up to max_clock_leap");
	pass_time(YEAR);
	decides(ACTION_OPEN, now.wall_us, "an idle year is no leap");

	start_and_step(&default_layout, 10 * YEAR);
	policy.max_leap_us = 0;
	decides(ACTION_OPEN, now.wall_us, "a max_clock_leap of zero follows all");

	start_and_step(&default_layout, 10 * YEAR);
	decide();
	clock_believe(&gen.clock, now);
	decides(ACTION_OPEN, now.wall_us, "an accepted leap is followed");

	start(&default_layout);
	now.wall_us += 100 * YEAR;
	is(decide().action, ACTION_REFUSE_LATE, "a wild first reading fails");
	now.wall_us = START_US;
	decides(ACTION_OPEN, START_US, "and leaves no trace");
}

static void
test_clock_start(void)
{
	start(&default_layout);
	clock_start(&gen.clock, now);
	now.wall_us += 10 * YEAR;
	clock_start(&gen.clock, now);
	decides(ACTION_OPEN, START_US, "a started clock sees a leap before any ID");

	start(&default_layout);
	now.wall_us += 10 * YEAR;
	clock_start(&gen.clock, now);
	now.wall_us = START_US;
	decides(ACTION_OPEN, START_US, "starting it in the future does no harm");

	start(&default_layout);
	gen.clock.anchor = now;
	now.wall_us -= HOUR;
	clock_start(&gen.clock, now);
	is(gen.clock.anchor.wall_us, START_US,
	   "a slow clock keeps an inherited anchor");
}

static void
test_unset_clock(void)
{
	Layout unix_epoch = make_layout("t43 w8 s12", 0, 1);

	start(&default_layout);
	now.wall_us = 10 * SECOND;
	is(decide().action, ACTION_REFUSE_EARLY, "a new server in 1970 refuses");
	use(&unix_epoch);
	decides(ACTION_OPEN, 10 * SECOND, "unless the layout is that old");
	now.wall_us = START_US;
	decides(ACTION_OPEN, START_US, "setting its clock is no leap");

	start(&default_layout);
	decide();
	now = (Reading){10 * SECOND, 10 * SECOND};
	restart();
	decides(ACTION_OPEN, START_US + SECOND + MS, "a reboot in 1970 carries on");
	now.wall_us = START_US + 10 * YEAR;
	decides(ACTION_JOIN, START_US + SECOND + MS, "a wild correction is a leap");
	now.wall_us = START_US + DAY;
	decides(ACTION_OPEN, START_US + DAY, "a sound one is followed");
}

static void
test_lanes(void)
{
	Layout layout = make_layout("t41 w9 r1 s12", EPOCH_MS, 1);
	Layout roomy = make_layout("t41 w7 r3 s12", EPOCH_MS, 1);

	start_and_step(&layout, -3 * MS);
	waits(ACTION_WAIT_ROLLBACK, 3 * MS, "a small step takes no rollback value");
	now.wall_us = START_US - HOUR;
	policy.refuse_rollback = true;
	decides(ACTION_OPEN, now.wall_us,
			"with a rollback field, IDs follow a step");
	is(next_lane(), 1, "under the next value");
	now.wall_us -= HOUR;
	is(decide().action, ACTION_REFUSE_ROLLBACK, "with none left, the policy");
	policy.refuse_rollback = false;
	decides(ACTION_OPEN, START_US, "decides between refusing and continuing");
	pass_time(3 * HOUR);
	decide();
	now.wall_us -= HOUR / 2;
	is(next_lane(), 0, "a value is taken again once time has passed its use");

	start_and_step(&roomy, -HOUR);
	for (int call = 0; call < 3; call++)
	{
		fill_ticks(20);
		pass_time(10 * MS);
	}
	is(next_lane(), 1, "one step takes one value, whatever the load");

	start_and_step(&roomy, 0);
	now.steady_us += SECOND;
	policy.rollback_wait_us = 0;
	is(fill_ticks(3), 3, "a stopped clock fails no call");
	is(next_lane(), 0, "and takes no value");

	start_and_step(&layout, -HOUR);
	restart();
	decides(ACTION_OPEN, START_US + SECOND + MS,
			"every value counts as used up to an inherited horizon");

	start_and_step(&layout, -10 * YEAR);
	decides(ACTION_JOIN, START_US,
			"a step to before the epoch is not followed");
}

/* A call that takes a rollback value may have to extend before it issues. */
static void
test_lane_before_issue(void)
{
	Layout layout = make_layout("t41 w9 r1 s12", EPOCH_MS, 1);
	Decision decision;

	start_and_step(&layout, -HOUR);
	request.covered_us = 0;
	decision = decide_once();
	is(decision.action, ACTION_EXTEND, "a new value needs the horizon too");
	is(decision.reached_us, START_US, "whose recorded time does not go back");
	ok(gen.slots[decision.slot].closed, "the old value's tick is closed");
}

int
main(void)
{
	test_small_step();
	test_policies();
	test_continue();
	test_stop();
	test_stop_before_first_id();
	test_leap();
	test_clock_start();
	test_unset_clock();
	test_lanes();
	test_lane_before_issue();
	return done_testing();
}
