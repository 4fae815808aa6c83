/*
 * layout_test.c
 *		A layout's arithmetic, its limits, and when two layouts overlap.
 */
#include "fixtures.h"
#include "tap.h"

static void
test_fields(void)
{
	const Layout *layout = &default_layout;
	Layout narrow = make_layout("t41 w4 s8", EPOCH_MS, 1);
	Layout full = make_layout("t42 w10 s12", EPOCH_MS, 1);
	int64_t id = (INT64_C(5) << 22) | (3 << 17) | (31 << 12) | 4095;

	is(layout_get(layout, FIELD_TIME, id), 5, "time");
	is(layout_get(layout, FIELD_DATACENTER, id), 3, "datacenter");
	is(layout_get(layout, FIELD_WORKER, id), 31, "worker");
	is(layout_get(layout, FIELD_SEQUENCE, id), 4095, "sequence");
	is(layout_get(layout, FIELD_ROLLBACK, id), 0, "an absent field is zero");

	ok(layout_holds(&narrow, max_of_bits(53)), "53 bits hold 2^53 - 1");
	ok(!layout_holds(&narrow, max_of_bits(53) + 1), "but not 2^53");
	ok(!layout_holds(layout, -1), "63 bits hold no negative ID");
	ok(layout_holds(&full, -1), "64 bits do");
	is(layout_get(&full, FIELD_TIME, -1), max_of_bits(42), "as unsigned");
}

static void
test_life(void)
{
	Layout coarse = make_layout("t39 s8 w16", EPOCH_MS, 10);
	Layout full = make_layout("t42 w10 s12", EPOCH_MS, 1);
	Layout endless = make_layout("t62 s1", EPOCH_MS, 1000);

	is(layout_tick_at(&coarse, EPOCH_MS * MS + 10 * MS - 1), 0,
	   "a tick lasts for its unit");
	is(layout_tick_at(&coarse, EPOCH_MS * MS - 1), -1,
	   "the instant before the epoch is in tick -1");
	is(layout_last_tick(&coarse), max_of_bits(39), "life ends with the field");
	is(layout_last_tick(&full), max_of_bits(41), "or at the sign bit");
	is(layout_tick_start(&endless, layout_last_tick(&endless)), LAYOUT_LIMIT_US,
	   "or at the limit of timestamps");
}

static bool
overlaps_default(const char *fields, int64_t epoch_ms, int unit_ms)
{
	Layout layout = make_layout(fields, epoch_ms, unit_ms);

	return layout_same_ticks(&layout, &default_layout);
}

static void
test_overlap(void)
{
	ok(overlaps_default("t41 w10 s12", EPOCH_MS, 1),
	   "the division of the node bits does not separate layouts");
	ok(overlaps_default("t42 d5 w5 s12", EPOCH_MS, 1),
	   "nor does the width of the time");
	ok(!overlaps_default("t41 w10 s12", EPOCH_MS + 1, 1), "the epoch does");
	ok(!overlaps_default("t41 w10 s12", EPOCH_MS, 10), "the unit does");
	ok(!overlaps_default("t41 s12 w10", EPOCH_MS, 1), "the order does");
	ok(!overlaps_default("t41 w8 r2 s12", EPOCH_MS, 1),
	   "a rollback field does");
	ok(!overlaps_default("t41 w11 s11", EPOCH_MS, 1),
	   "the width of the sequence does");
	ok(!overlaps_default("t41 w8 s12 r2", EPOCH_MS, 1),
	   "so does a rollback field in the lowest bits");
}

int
main(void)
{
	test_fields();
	test_life();
	test_overlap();
	return done_testing();
}
