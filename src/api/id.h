/*
 * id.h
 *		Reading an ID that a user has passed.
 */
#ifndef SNOWFLAKE_ID_H
#define SNOWFLAKE_ID_H

#include "common/int.h"

#include "core/layout.h"

extern void id_refuse(const Layout *layout, int64 id);
extern void id_refuse_width(int64 id, int bits);

/* Find when the ID's tick starts.  False if the ID is not of this layout. */
static inline bool
id_read_tick(const Layout *layout, int64 id, int64 *tick_us)
{
	int64 since_epoch_us;

	return layout_holds(layout, id) &&
		   !pg_mul_s64_overflow(layout_get(layout, FIELD_TIME, id),
								layout_unit_us(layout), &since_epoch_us) &&
		   !pg_add_s64_overflow(layout_tick_start(layout, 0), since_epoch_us,
								tick_us) &&
		   *tick_us <= LAYOUT_LIMIT_US;
}

/* The same, but raising an error. */
static inline int64
id_tick_us(const Layout *layout, int64 id)
{
	int64 tick_us = 0;

	if (unlikely(!id_read_tick(layout, id, &tick_us)))
		id_refuse(layout, id);
	return tick_us;
}

#endif
