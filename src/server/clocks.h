/*
 * clocks.h
 *		Reading the machine's clocks in the core's units.
 */
#ifndef SNOWFLAKE_CLOCKS_H
#define SNOWFLAKE_CLOCKS_H

#include <sys/time.h>
#include <time.h>

#include "utils/timestamp.h"

#include "core/clock.h"
#include "core/layout.h"

#define POSTGRES_EPOCH_US \
	((POSTGRES_EPOCH_JDATE - UNIX_EPOCH_JDATE) * USECS_PER_DAY)

static inline TimestampTz
timestamp_from_us(int64 instant_us)
{
	return instant_us - POSTGRES_EPOCH_US;
}

/* Exact within the life of any layout; saturates outside, as for infinity. */
static inline int64
us_from_timestamp(TimestampTz timestamp)
{
	return Max(Min(timestamp, LAYOUT_LIMIT_US), -LAYOUT_LIMIT_US) +
		   POSTGRES_EPOCH_US;
}

/* An instant as text for a message. */
static inline char *
instant_text(int64 instant_us)
{
	return pstrdup(timestamptz_to_str(timestamp_from_us(instant_us)));
}

/* This is a little quicker than clock_gettime(), and every ID pays for it. */
static inline int64
wall_clock_us(void)
{
	struct timeval now;

	gettimeofday(&now, NULL);
	return now.tv_sec * US_PER_SECOND + now.tv_usec;
}

/*
 * Readings are kept in shared memory, so this cannot be instr_time, which does
 * not promise that the readings of two processes can be compared.
 */
static inline int64
steady_clock_us(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * US_PER_SECOND + now.tv_nsec / 1000;
}

/*
 * Read both clocks.  Losing the CPU between the two would look like a clock
 * fault, so a pair that took long to read is read again.
 */
static inline Reading
read_clocks(void)
{
	Reading reading;
	int64 before_us;
	int tries = 3;

	do
	{
		before_us = steady_clock_us();
		reading.wall_us = wall_clock_us();
		reading.steady_us = steady_clock_us();
	} while (reading.steady_us - before_us > US_PER_MS && --tries > 0);

	return reading;
}

#endif
