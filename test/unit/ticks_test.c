/*
 * ticks_test.c
 *		Choosing ticks by a sound clock: load, random starts, a layout's life
 *		and the cache of slots.
 */
#include "rig.h"

static void
test_open_and_join(void)
{
	Decision decision;

	start(&default_layout);
	pass_time(300);
	decision = decide();
	is(decision.action, ACTION_OPEN, "the first call opens a tick");
	is(decision.tick_bits, (START_US / MS - EPOCH_MS) << 22, "the clock's");
	is(decision.valid_us, 700, "which is valid until it ends");
	is(decision.end_sequence, 4096, "and has every sequence number");

	pass_time(699);
	decides(ACTION_JOIN, START_US, "a call in the same tick joins it");
	pass_time(1);
	decides(ACTION_OPEN, START_US + MS, "a call in the next opens that");
	generator_close_ticks(&gen);
	decides(ACTION_OPEN, START_US + 2 * MS, "a closed tick is not joined");
	is(decide().valid_us, MS, "a borrowed tick is valid for one unit");
	is(gen.counters.ticks_opened, 3, "opened ticks are counted");
	is(gen.counters.ticks_borrowed, 1, "borrowed ticks are counted");
	is(generator_latest_tick_us(&gen), START_US + 2 * MS, "the latest tick");
}

static void
test_drift(void)
{
	Layout seconds = make_layout("t31 w19 s13", EPOCH_MS, 1000);

	start(&default_layout);
	is(fill_ticks(5000), 1001, "load borrows up to max_drift");
	waits(ACTION_WAIT_DRIFT, MS, "and then waits for one tick");
	request.drift_waited_us = 1;
	decide();
	is(gen.counters.drift_waits, 2, "a call's wait is counted once");
	pass_time(MS);
	decides(ACTION_OPEN, START_US + SECOND + MS, "the wait is long enough");
	policy.max_drift_us = 0;
	waits(ACTION_WAIT_DRIFT, SECOND, "max_drift also limits joining");

	start(&seconds);
	policy.max_drift_us = 0;
	pass_time(400 * MS);
	is(fill_ticks(5), 1, "a max_drift of zero borrows nothing");
	waits(ACTION_WAIT_DRIFT, 600 * MS, "and waits for the next tick");
}

static void
test_bulk(void)
{
	start(&default_layout);
	request.bulk = true;
	is(fill_ticks(5000), 501, "bulk calls borrow half of max_drift");
	request.bulk = false;
	decides(ACTION_OPEN, START_US + 501 * MS, "an insert does not queue");
	request.bulk = true;
	decides(ACTION_JOIN, START_US + 501 * MS, "a bulk call may join its tick");
}

static void
test_bulk_beside_long_insert(void)
{
	start(&default_layout);
	fill_ticks(5000);
	pass_time(MS);
	request.bulk = true;
	request.drift_waited_us = 500 * MS;
	waits(ACTION_WAIT_DRIFT, 500 * MS, "a bulk call gives way to inserts");

	request.drift_waited_us = 800 * MS;
	is(fill_ticks(5000), 1, "but not once they have kept it out for long");
	request.drift_waited_us = 0;
	pass_time(100 * MS);
	is(fill_ticks(5000), 100, "and its next ticks need no such wait");

	pass_time(SECOND);
	is(fill_ticks(5000), 500, "after max_drift, it gives way again");
}

static void
test_random_start(void)
{
	Layout tiny = make_layout("t41 s1", EPOCH_MS, 1);
	Layout wide = make_layout("t31 s32", EPOCH_MS, 1000);

	start(&default_layout);
	request.random = UINT32_MAX;
	is(decide().first_sequence, 2047, "a tick starts in the lower half");
	pass_time(MS);
	is(decide().first_sequence, 2047, "also after a partly used tick");
	fill_ticks(1);
	is(decide().first_sequence, 0, "but at zero after a full one");

	fill_ticks(1);
	pass_time(10 * MS);
	request.drift_waited_us = 10 * MS;
	is(decide().first_sequence, 0, "even if the wait skipped a tick");

	request.drift_waited_us = 0;
	fill_ticks(1);
	pass_time(10 * MS);
	is(decide().first_sequence, 2047, "a pause brings the random start back");

	pass_time(MS);
	policy.random_start = false;
	is(decide().first_sequence, 0, "random_start can be turned off");

	policy.random_start = true;
	use(&tiny);
	is(decide().first_sequence, 0, "a one-bit sequence starts at zero");
	use(&wide);
	is(decide().end_sequence, 1 << MAX_SEQUENCE_BITS, "a wide one is capped");
}

static void
test_life(void)
{
	Layout brief = make_layout("t10 w10 s12", START_US / MS + 1, 1);
	Layout full = make_layout("t42 w10 s12", EPOCH_MS, 1);
	int64_t sign_bit_us = (EPOCH_MS + (INT64_C(1) << 41)) * MS;

	start(&brief);
	pass_time(MS - 1);
	is(decide().action, ACTION_REFUSE_EARLY, "no ID before the epoch");
	pass_time(1);
	decides(ACTION_OPEN, START_US + MS, "the epoch's own tick is used");
	pass_time(1020 * MS);
	is(fill_ticks(10), 4, "load borrows as far as the last tick");
	is(decide().action, ACTION_REFUSE_LATE, "and no further");

	start(&full);
	now.wall_us = sign_bit_us - 1;
	is(decide().tick_bits, INT64_MAX - max_of_bits(22), "64 bits: last tick");
	pass_time(1);
	is(decide().action, ACTION_REFUSE_LATE, "the sign bit is never set");
}

static void
test_shared_slot(void)
{
	Layout leaf = make_layout("t41 w10 s12", EPOCH_MS, 1);
	Layout brief = make_layout("t30 w10 s12", EPOCH_MS, 1);

	start(&default_layout);
	decide();
	use(&leaf);
	decides(ACTION_JOIN, START_US, "layouts with the same bits share ticks");
	use(&brief);
	is(decide().action, ACTION_REFUSE_LATE, "but each has its own life");
}

static void
use_numbered_layout(int number)
{
	Layout layout =
		make_layout("t39 s8 w16", EPOCH_MS - INT64_C(10) * number, 10);

	use(&layout);
}

/* Open a 10 ms tick in every spare slot, and turn to one more layout. */
static void
start_crowded(void)
{
	start(&default_layout);
	for (int number = 1; number < GENERATOR_SLOTS; number++)
	{
		use_numbered_layout(number);
		decide();
	}
	use_numbered_layout(GENERATOR_SLOTS);
}

static void
test_eviction(void)
{
	start_crowded();
	pass_time(4 * MS);
	waits(ACTION_WAIT_DRIFT, 6 * MS, "no slot is evicted before its tick ends");
	pass_time(6 * MS);
	decides(ACTION_OPEN, START_US + 10 * MS,
			"a newcomer starts at the present");
	is(decide().slot, 1, "in the oldest slot other than the default layout's");

	/* The mark must hold though no ID was issued when the slot was evicted. */
	start_crowded();
	pass_time(10 * MS);
	request.covered_us = 0;
	decide_once();
	now.wall_us -= HOUR;
	use_numbered_layout(1);
	decides(ACTION_OPEN, START_US + 10 * MS,
			"an evicted layout returns above its old ticks");
}

int
main(void)
{
	test_open_and_join();
	test_drift();
	test_bulk();
	test_bulk_beside_long_insert();
	test_random_start();
	test_life();
	test_shared_slot();
	test_eviction();
	return done_testing();
}
