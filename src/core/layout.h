/*
 * layout.h
 *		Which bits of an ID mean what.
 */
#ifndef SNOWFLAKE_LAYOUT_H
#define SNOWFLAKE_LAYOUT_H

#include "core/arith.h"

typedef enum Field
{
	FIELD_TIME,
	FIELD_DATACENTER,
	FIELD_WORKER,
	FIELD_ROLLBACK,
	FIELD_SEQUENCE
} Field;

#define FIELD_COUNT (FIELD_SEQUENCE + 1)

/* No layout lives past this instant, so that timestamptz holds every tick. */
#define LAYOUT_LIMIT_US INT64_C(9000000000000000000)

/*
 * A layout has no padding and one representation, so memcmp() compares two.
 * An absent field has a width and a shift of zero.  This is also how the SQL
 * type is stored, so it must not change.
 */
typedef struct Layout
{
	int64_t epoch_ms;
	uint16_t unit_ms;
	uint8_t width[FIELD_COUNT];
	uint8_t shift[FIELD_COUNT];
	uint8_t reserved[4]; /* zero */
} Layout;

extern const Layout default_layout;
extern const char *const field_names[FIELD_COUNT];

extern int64_t layout_field_max(const Layout *layout, Field field);
extern int64_t layout_last_tick(const Layout *layout);
extern int64_t layout_last_instant(const Layout *layout);
extern int64_t layout_tick_min(const Layout *layout, int64_t tick);
extern int64_t layout_tick_max(const Layout *layout, int64_t tick);
extern bool layout_is_time_ordered(const Layout *layout);
extern bool layout_same_ticks(const Layout *a, const Layout *b);

static inline int
layout_bits(const Layout *layout)
{
	int bits = 0;

	for (int field = 0; field < FIELD_COUNT; field++)
		bits += layout->width[field];
	return bits;
}

/* Has the ID no bit set above the layout's fields? */
static inline bool
layout_holds(const Layout *layout, int64_t id)
{
	int bits = layout_bits(layout);

	return bits == 64 || (uint64_t) id >> bits == 0;
}

static inline int64_t
layout_get(const Layout *layout, Field field, int64_t id)
{
	return (int64_t) (((uint64_t) id >> layout->shift[field]) &
					  (uint64_t) max_of_bits(layout->width[field]));
}

/* The bits that a field contributes to an ID.  The value must fit. */
static inline int64_t
layout_put(const Layout *layout, Field field, int64_t value)
{
	return (int64_t) ((uint64_t) value << layout->shift[field]);
}

static inline int64_t
layout_unit_us(const Layout *layout)
{
	return layout->unit_ms * US_PER_MS;
}

/* The tick that contains an instant; negative before the epoch. */
static inline int64_t
layout_tick_at(const Layout *layout, int64_t instant_us)
{
	return floor_div(instant_us - layout->epoch_ms * US_PER_MS,
					 layout_unit_us(layout));
}

/* When a tick starts, which must not be far past LAYOUT_LIMIT_US. */
static inline int64_t
layout_tick_start(const Layout *layout, int64_t tick)
{
	return (layout->epoch_ms + tick * layout->unit_ms) * US_PER_MS;
}

#endif
