/*
 * layout.c
 *		The limits of a layout, and when two layouts overlap.
 */
#include "core/layout.h"

_Static_assert(sizeof(Layout) == 24, "Layout must have no padding");

const Layout default_layout = {
	.epoch_ms = INT64_C(1577836800000), /* 2020-01-01 UTC */
	.unit_ms = 1,
	.width = {41, 5, 5, 0, 12},
	.shift = {22, 17, 12, 0, 0},
};

const char *const field_names[FIELD_COUNT] = {
	"time", "datacenter", "worker", "rollback", "sequence",
};

/* The largest value of a field that leaves the ID's sign bit clear. */
int64_t
layout_field_max(const Layout *layout, Field field)
{
	return max_of_bits((int) min64(layout->width[field],
								   63 - layout->shift[field]));
}

/* The last tick of the layout's life. */
int64_t
layout_last_tick(const Layout *layout)
{
	return min64(layout_field_max(layout, FIELD_TIME),
				 layout_tick_at(layout, LAYOUT_LIMIT_US));
}

/* The last microsecond of the layout's life. */
int64_t
layout_last_instant(const Layout *layout)
{
	return layout_tick_start(layout, layout_last_tick(layout) + 1) - 1;
}

/* Is the time the top field, so that a span of time is a range of IDs? */
bool
layout_is_time_ordered(const Layout *layout)
{
	return layout->shift[FIELD_TIME] + layout->width[FIELD_TIME] ==
		   layout_bits(layout);
}

/* The lowest ID of a tick in the life of a time-ordered layout. */
int64_t
layout_tick_min(const Layout *layout, int64_t tick)
{
	return layout_put(layout, FIELD_TIME, tick);
}

/* And the highest. */
int64_t
layout_tick_max(const Layout *layout, int64_t tick)
{
	return layout_tick_min(layout, tick) |
		   max_of_bits(layout->shift[FIELD_TIME]);
}

/*
 * Do two layouts put the same time, rollback count and sequence number in the
 * same bits?  If so they can spell the same ID, however they divide the node
 * bits and however wide their time is, and must draw from one generator.
 */
bool
layout_same_ticks(const Layout *a, const Layout *b)
{
	return a->epoch_ms == b->epoch_ms && a->unit_ms == b->unit_ms &&
		   a->shift[FIELD_TIME] == b->shift[FIELD_TIME] &&
		   a->shift[FIELD_ROLLBACK] == b->shift[FIELD_ROLLBACK] &&
		   a->width[FIELD_ROLLBACK] == b->width[FIELD_ROLLBACK] &&
		   a->shift[FIELD_SEQUENCE] == b->shift[FIELD_SEQUENCE] &&
		   a->width[FIELD_SEQUENCE] == b->width[FIELD_SEQUENCE];
}
