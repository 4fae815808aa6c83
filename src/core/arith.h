/*
 * arith.h
 *		Small integer helpers for the core.
 *
 * Instants are Unix microseconds throughout, and carry the suffix _us.
 */
#ifndef SNOWFLAKE_ARITH_H
#define SNOWFLAKE_ARITH_H

#include <stdbool.h>
#include <stdint.h>

#define US_PER_MS INT64_C(1000)
#define US_PER_SECOND INT64_C(1000000)

static inline int64_t
min64(int64_t a, int64_t b)
{
	return a < b ? a : b;
}

static inline int64_t
max64(int64_t a, int64_t b)
{
	return a > b ? a : b;
}

/* Division that rounds towards minus infinity; the divisor is positive. */
static inline int64_t
floor_div(int64_t dividend, int64_t divisor)
{
	return dividend / divisor - (dividend % divisor < 0);
}

/* The largest number of that many bits, from 0 to 63. */
static inline int64_t
max_of_bits(int bits)
{
	return (int64_t) ((UINT64_C(1) << bits) - 1);
}

#endif
