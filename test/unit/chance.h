/*
 * chance.h
 *		Seeded random numbers for the simulations.
 */
#ifndef SNOWFLAKE_TEST_CHANCE_H
#define SNOWFLAKE_TEST_CHANCE_H

#include <stdbool.h>
#include <stdint.h>

static uint64_t random_state;

/* SplitMix64, so that a seed means the same everywhere. */
static inline uint64_t
random_bits(void)
{
	uint64_t bits = random_state += UINT64_C(0x9E3779B97F4A7C15);

	bits = (bits ^ (bits >> 30)) * UINT64_C(0xBF58476D1CE4E5B9);
	bits = (bits ^ (bits >> 27)) * UINT64_C(0x94D049BB133111EB);
	return bits ^ (bits >> 31);
}

static inline int
random_below(int limit)
{
	return (int) (((random_bits() >> 32) * (uint64_t) limit) >> 32);
}

static inline bool
one_in(int odds)
{
	return random_below(odds) == 0;
}

/* From 1 to the limit, with every order of magnitude about as likely. */
static inline int64_t
random_size(int64_t limit)
{
	int64_t scale = limit >> random_below(64 - __builtin_clzll(limit));

	return 1 + (int64_t) (random_bits() % (uint64_t) scale);
}

#endif
