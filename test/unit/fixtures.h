/*
 * fixtures.h
 *		Instants, layouts and the policy that the tests start from.
 */
#ifndef SNOWFLAKE_TEST_FIXTURES_H
#define SNOWFLAKE_TEST_FIXTURES_H

#include "core/horizon.h"

#include <stdlib.h>

/* Durations in microseconds. */
#define MS US_PER_MS
#define SECOND US_PER_SECOND
#define HOUR (3600 * SECOND)
#define DAY (24 * HOUR)
#define YEAR (365 * DAY)

#define EPOCH_MS INT64_C(1577836800000)			/* 2020-01-01 UTC */
#define START_US (INT64_C(1767225600) * SECOND) /* 2026-01-01 UTC */

static const Policy default_policy = {
	.rollback_wait_us = 5 * MS,
	.max_drift_us = SECOND,
	.max_leap_us = 7 * DAY,
	.random_start = true,
};

/* Build a layout from its fields' initials and widths, as in "t41 w10 s12". */
static inline Layout
make_layout(const char *fields, int64_t epoch_ms, int unit_ms)
{
	Layout layout = {.epoch_ms = epoch_ms, .unit_ms = (uint16_t) unit_ms};

	while (*fields != '\0')
	{
		int field = 0;
		char *end;
		long width = strtol(fields + 1, &end, 10);

		while (field < FIELD_SEQUENCE && field_names[field][0] != *fields)
			field++;
		for (int above = 0; above < FIELD_COUNT; above++)
			if (layout.width[above] > 0)
				layout.shift[above] += width;
		layout.width[field] = (uint8_t) width;
		fields = end + (*end == ' ');
	}
	return layout;
}

#endif
