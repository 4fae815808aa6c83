/*
 * tap.h
 *		Printing results in the Test Anything Protocol.
 */
#ifndef SNOWFLAKE_TEST_TAP_H
#define SNOWFLAKE_TEST_TAP_H

#include <inttypes.h>
#include <stdbool.h>
#include <stdio.h>

#define lengthof(array) ((int) (sizeof(array) / sizeof((array)[0])))

static int tap_count;
static int tap_failures;

static inline void
ok(bool passed, const char *name)
{
	printf("%sok %d - %s\n", passed ? "" : "not ", ++tap_count, name);
	tap_failures += !passed;
}

static inline void
is(int64_t got, int64_t expected, const char *name)
{
	ok(got == expected, name);
	if (got != expected)
		printf("# got %" PRId64 ", expected %" PRId64 "\n", got, expected);
}

/* Print the plan, and return the program's exit status. */
static inline int
done_testing(void)
{
	printf("1..%d\n", tap_count);
	return tap_failures > 0;
}

#endif
