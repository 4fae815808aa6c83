/*
 * lease_test.c
 *		No tick starts after the end of a lease.
 */
#include "rig.h"

static void
test_end(void)
{
	start(&default_layout);
	request.lease_end_us = START_US + MS;
	decides(ACTION_OPEN, START_US, "a tick before the end is opened");
	pass_time(MS);
	decides(ACTION_OPEN, START_US + MS, "so is one that starts on the end");
	pass_time(MS - 1);
	decides(ACTION_JOIN, START_US + MS, "which serves for as long as it lasts");
	pass_time(1);
	decides(ACTION_REFUSE_LEASE, START_US + 2 * MS, "the next is refused");

	request.lease_end_us = START_US + 2 * MS - 1;
	decides(ACTION_REFUSE_LEASE, START_US + 2 * MS, "even by a microsecond");
	request.lease_end_us++;
	decides(ACTION_OPEN, START_US + 2 * MS, "a refusal has cost no tick");

	request.lease_end_us = START_US;
	decides(ACTION_REFUSE_LEASE, START_US + 2 * MS,
			"an open tick beyond the end is not joined");
	request.lease_end_us = 0;
	decides(ACTION_JOIN, START_US + 2 * MS, "without a lease there is no end");
}

static void
test_borrowing(void)
{
	start(&default_layout);
	request.lease_end_us = START_US + 9 * MS;
	is(fill_ticks(100), 10, "load borrows only up to the end");
	decides(ACTION_REFUSE_LEASE, START_US + 10 * MS, "and is then refused");
	policy.max_drift_us = 0;
	decides(ACTION_REFUSE_LEASE, START_US + 10 * MS, "without waiting first");
}

static void
test_fast_clock(void)
{
	int64_t horizon_us;

	start(&default_layout);
	request.lease_end_us = START_US + 60 * SECOND;
	decide();
	horizon_us = gen.horizon_us;

	now.wall_us += HOUR;
	decides(ACTION_REFUSE_LEASE, START_US + HOUR, "a fast clock is refused");
	is(gen.horizon_us, horizon_us, "and does not move the horizon");

	now.wall_us -= HOUR;
	pass_time(MS);
	decides(ACTION_OPEN, START_US + MS, "once corrected, it is followed");
	is(gen.counters.clock_rollbacks, 0, "with no rollback");
}

static void
test_slow_clock(void)
{
	int64_t start_us = START_US + HOUR;

	start(&default_layout);
	generator_inherit(&gen, now, start_us, start_us - HORIZON_STEP_US);
	request.lease_end_us = start_us;
	decides(ACTION_REFUSE_LEASE, start_us + MS,
			"the end bounds the tick, not the clock");
	request.lease_end_us = start_us + 5 * MS;
	is(fill_ticks(100), 5, "a slow clock gets just the ticks of its range");
}

int
main(void)
{
	test_end();
	test_borrowing();
	test_fast_clock();
	test_slow_clock();
	return done_testing();
}
