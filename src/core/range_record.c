/*
 * range_record.c
 *		The text in which a store keeps the latest range of a worker number.
 *
 * It is one line, so that people can read it with the store's own client:
 *
 *		snowflake/1 token=TOKEN start_us=NUMBER end_us=NUMBER holder=TEXT
 *
 * The token is "none" once the number has been handed back.  Stores keep these
 * for good, so every later release must read this form.
 */
#include "core/range_record.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/ascii.h"
#include "core/layout.h"

#define NO_TOKEN "none"

/* The holder's name is cut down to printable ASCII. */
void
range_record_format(const RangeRecord *record, char text[STORED_TEXT_SIZE])
{
	(void) snprintf(text, STORED_TEXT_SIZE,
					"snowflake/1 token=%s start_us=%" PRId64 " end_us=%" PRId64
					" holder=%s",
					record->token[0] != '\0' ? record->token : NO_TOKEN,
					record->start_us, record->end_us, record->holder);
	for (char *c = text; *c != '\0'; c++)
		if (*c < ' ' || *c > '~')
			*c = '?';
}

/* If the text starts with this, move past it. */
static bool
skip(const char **text, const char *expected)
{
	size_t length = strlen(expected);

	if (strncmp(*text, expected, length) != 0)
		return false;
	*text += length;
	return true;
}

static bool
parse_token(const char **text, char token[TOKEN_LENGTH + 1])
{
	if (skip(text, NO_TOKEN))
		return true;
	if (strspn(*text, "0123456789abcdef") != TOKEN_LENGTH)
		return false;
	memcpy(token, *text, TOKEN_LENGTH);
	*text += TOKEN_LENGTH;
	return true;
}

static bool
parse_instant(const char **text, int64_t *instant_us)
{
	char *end;

	if (!ascii_is_digit(**text))
		return false;
	*instant_us = strtoll(*text, &end, 10);
	*text = end;
	return *instant_us <= LAYOUT_LIMIT_US;
}

/* Returns false if the text is not such a record. */
bool
range_record_parse(const char *text, RangeRecord *record)
{
	*record = (RangeRecord){0};
	if (!skip(&text, "snowflake/1 token=") ||
		!parse_token(&text, record->token) || !skip(&text, " start_us=") ||
		!parse_instant(&text, &record->start_us) || !skip(&text, " end_us=") ||
		!parse_instant(&text, &record->end_us) || !skip(&text, " holder="))
		return false;

	(void) snprintf(record->holder, sizeof(record->holder), "%s", text);
	return record->start_us <= record->end_us;
}
