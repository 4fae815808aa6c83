/*
 * layout_text.h
 *		Layouts as people write them.
 */
#ifndef SNOWFLAKE_LAYOUT_TEXT_H
#define SNOWFLAKE_LAYOUT_TEXT_H

#include <stddef.h>

#include "core/layout.h"

/* Room for any specification that layout_format() writes. */
#define LAYOUT_TEXT_SIZE 128

/* Fields other than the time must fit an SQL integer. */
#define MAX_FIELD_BITS 31

/* Epochs run from the year 1 to the year 9999. */
#define MIN_EPOCH_MS INT64_C(-62135596800000)
#define MAX_EPOCH_MS INT64_C(253402300799999)

typedef struct LayoutError
{
	bool unknown_preset; /* else a bad specification */
	const char *reason;	 /* a sentence */
	const char *part;	 /* the faulty part of the input */
	int part_length;	 /* zero if no one part is at fault */
} LayoutError;

/*
 * Turns "YYYY-MM-DD hh:mm:ss+hh", or a close variant, into Unix microseconds.
 * The text always starts with the year and ends with an offset, so it means
 * the same everywhere.  Returns false, or does not return, if it is no date.
 */
typedef bool (*TimestampParser)(const char *text, int64_t *instant_us);

extern bool layout_parse(const char *text, TimestampParser parse_timestamp,
						 Layout *layout, LayoutError *error);
extern void layout_format(const Layout *layout, char text[LAYOUT_TEXT_SIZE]);

#endif
