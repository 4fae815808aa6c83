/*
 * epoch_doubt.c
 *		Telling when a number is probably not the epoch that was meant.
 *
 * A number always counts Unix milliseconds, whatever it looks like, because
 * stored IDs depend on that.  This file only chooses words for a message.
 */
#include "core/epoch_doubt.h"

#include <inttypes.h>
#include <stdio.h>

/* Real epochs are zero, or lie between these.  No clock is asked. */
#define YEAR_1977_MS INT64_C(220924800000)
#define YEAR_2100_MS INT64_C(4102444800000)

/* As Unix seconds, these are 1973 and 2286. */
#define LEAST_SECONDS INT64_C(100000000)
#define MOST_SECONDS INT64_C(9999999999)

/* The parts of a date and time, as indexes. */
enum
{
	YEAR,
	MONTH,
	DAY,
	HOUR,
	MINUTE,
	SECOND,
	PART_COUNT
};

/* Read a number as YYYYMMDDhhmmss, or as the first parts of that. */
static bool
read_as_date(int64_t number, int parts[PART_COUNT])
{
	static const int least[PART_COUNT] = {1970, 1, 1, 0, 0, 0};
	static const int most[PART_COUNT] = {2099, 12, 31, 23, 59, 59};
	int last = YEAR;

	for (int64_t rest = number; rest > 9999 && last < SECOND; rest /= 100)
		last++;

	for (int part = SECOND; part >= YEAR; part--)
	{
		int64_t value = least[part];

		if (part <= last)
		{
			value = part == YEAR ? number : number % 100;
			number /= 100;
		}
		if (value < least[part] || value > most[part])
			return false;
		parts[part] = (int) value;
	}
	return true;
}

#define set_hint(doubt, ...) \
	((void) snprintf((doubt)->hint, sizeof((doubt)->hint), __VA_ARGS__))

/* If this epoch is probably a mistake, fill in *doubt and return true. */
bool
epoch_is_doubtful(int64_t epoch_ms, EpochDoubt *doubt)
{
	int parts[PART_COUNT];

	if (epoch_ms <= 0 || (epoch_ms >= YEAR_1977_MS && epoch_ms < YEAR_2100_MS))
		return false;

	if (read_as_date(epoch_ms, parts))
	{
		doubt->diagnosis = epoch_ms <= 9999 ?
							   "looks like a year" :
							   "looks like a date without hyphens";
		if (parts[HOUR] + parts[MINUTE] + parts[SECOND] == 0)
			set_hint(doubt, "Write epoch=%d-%02d-%02d.", parts[YEAR],
					 parts[MONTH], parts[DAY]);
		else
			set_hint(doubt, "Write epoch=%d-%02d-%02dT%02d:%02d:%02dZ.",
					 parts[YEAR], parts[MONTH], parts[DAY], parts[HOUR],
					 parts[MINUTE], parts[SECOND]);
	}
	else if (epoch_ms >= LEAST_SECONDS && epoch_ms <= MOST_SECONDS)
	{
		doubt->diagnosis = "looks like seconds, not milliseconds";
		set_hint(doubt, "Write epoch=%" PRId64 "000.", epoch_ms);
	}
	else
	{
		doubt->diagnosis = epoch_ms < YEAR_1977_MS ? "is unusually early" :
													 "is unusually late";
		set_hint(doubt,
				 "Write Unix milliseconds, or a date such as epoch=2020-01-31.");
	}
	return true;
}

/* The same, for the doubtful epochs in which no ID is generated. */
bool
epoch_is_refused(int64_t epoch_ms, EpochDoubt *doubt)
{
	return epoch_ms <= MOST_SECONDS && epoch_is_doubtful(epoch_ms, doubt);
}
