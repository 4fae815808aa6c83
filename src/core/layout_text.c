/*
 * layout_text.c
 *		Layouts as people write them: a preset's name, a specification, or a
 *		preset's name followed by the items that are to differ from it.
 *
 * A specification is a list of items, "name:value" or "name=value".  A value
 * runs up to the next item, so it may hold spaces, as a timestamp does.
 */
#include "core/layout_text.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/ascii.h"
#include "core/presets.h"

#define MAX_VALUE_LENGTH 48
#define DIGITS "0123456789"
#define TOO_WIDE "The fields add up to more than 64 bits."

/* Items are the fields, then these. */
#define ITEM_EPOCH FIELD_COUNT
#define ITEM_UNIT (FIELD_COUNT + 1)
#define ITEM_COUNT (FIELD_COUNT + 2)

typedef struct Parser
{
	TimestampParser parse_timestamp;
	Layout *layout;
	const Layout *preset; /* the one that the items change, or NULL */
	bool seen[ITEM_COUNT];
} Parser;

static const char *
item_name(int item)
{
	if (item < FIELD_COUNT)
		return field_names[item];
	return item == ITEM_EPOCH ? "epoch" : "unit";
}

static const char *
skip_spaces(const char *text)
{
	while (ascii_is_space(*text))
		text++;
	return text;
}

static const char *
skip_separators(const char *text)
{
	while (ascii_is_separator(*text))
		text++;
	return text;
}

/* If an item starts here, the ":" or "=" after its name; otherwise NULL. */
static const char *
item_sign(const char *text)
{
	if (!ascii_is_letter(*text))
		return NULL;
	while (ascii_is_letter(*text) || *text == '_')
		text++;
	text = skip_spaces(text);
	return *text == ':' || *text == '=' ? text : NULL;
}

/* Where the item that starts here ends, less any separators after it. */
static const char *
item_end(const char *text)
{
	for (;;)
	{
		const char *next;

		while (*text != '\0' && !ascii_is_separator(*text))
			text++;
		next = skip_separators(text);
		if (*next == '\0' || item_sign(next) != NULL)
			return text;
		text = next;
	}
}

/* The preset that this text names, or NULL. */
static const Preset *
preset_named(const char *start, const char *end)
{
	for (const Preset *preset = presets; preset->name != NULL; preset++)
		if (ascii_spells(start, end, preset->name))
			return preset;
	return NULL;
}

static bool
ends_with_preset(const char *start, const char *end)
{
	for (; start < end; start++)
		if (ascii_is_separator(*start) && preset_named(start, end) != NULL)
			return true;
	return false;
}

/*
 * Each parser of a value returns NULL, or the reason why it is wrong.  Values
 * arrive trimmed and in lower case.
 */

static const char *
parse_width(Parser *parser, Field field, const char *value)
{
	Layout *layout = parser->layout;
	char *end;
	long width = strtol(value, &end, 10);

	if (!ascii_is_digit(*value) || *end != '\0')
		return "A field's width is a whole number of bits.";
	if (width == 0 && (field == FIELD_TIME || field == FIELD_SEQUENCE))
		return "The time and the sequence need at least 1 bit each.";
	if (field != FIELD_TIME && width > MAX_FIELD_BITS)
		return "Only the time may have more than 31 bits.";
	if (width > 63)
		return TOO_WIDE;

	/* One change may take bits that a later one gives up, so the sum waits. */
	if (parser->preset != NULL)
	{
		if (width > 0 && parser->preset->width[field] == 0)
			return "The preset has no such field: write the whole specification, to show where it goes.";
		layout->width[field] = (uint8_t) width;
		return NULL;
	}

	if (layout_bits(layout) + width > 64)
		return TOO_WIDE;
	if (field == FIELD_TIME && parser->seen[FIELD_SEQUENCE])
		return "The time must come before the sequence: list the top bits first.";

	for (int above = 0; above < FIELD_COUNT; above++)
		if (layout->width[above] > 0)
			layout->shift[above] += width;
	layout->width[field] = (uint8_t) width;
	return NULL;
}

static const char *
parse_unit(Parser *parser, const char *value)
{
	char *end;
	long count = strtol(value, &end, 10);
	const char *suffix = skip_spaces(end);

	if (strcmp(suffix, "s") == 0 && count == 1)
		count = 1000;
	else if (strcmp(suffix, "ms") != 0 || count < 1 || count > 1000)
		return "The unit is a whole number of milliseconds from 1ms to 1000ms, or 1s.";
	parser->layout->unit_ms = (uint16_t) count;
	return NULL;
}

/* Is this a time of day and an offset, with no name that needs looking up? */
static bool
is_time_with_offset(const char *text)
{
	size_t length;

	text = skip_spaces(text + (*text == 't'));
	length = strspn(text, DIGITS ":.");
	if (length == 0)
		return false;
	text = skip_spaces(text + length);
	if (*text == '+' || *text == '-')
		return text[1 + strspn(text + 1, DIGITS ":")] == '\0';
	return strcmp(text, "z") == 0 || strcmp(text, "utc") == 0;
}

static const char *
parse_date(const Parser *parser, const char *value, int64_t *epoch_ms)
{
	char timestamp[MAX_VALUE_LENGTH + 16];
	int length = (int) strspn(value, DIGITS "-/.");
	const char *time = value + length;
	int64_t instant_us;

	/* With the year first, no DateStyle can read the date differently. */
	if (strspn(value, DIGITS) != 4 || length < 8 || length > 10)
		return "The epoch is Unix milliseconds, or a date that starts with its year, such as 2020-01-31.";
	if (*time != '\0' && !is_time_with_offset(time))
		return "An epoch with a time of day needs a numeric offset or Z, such as 2020-01-31T08:00+08:00.";

	/* Even "UTC" is an abbreviation that a session could redefine. */
	time = *time == '\0' ? "00:00z" : time + (*time == 't');
	(void) snprintf(timestamp, sizeof(timestamp), "%.*s %.*s%s", length, value,
					(int) strcspn(time, "zu"), time,
					strpbrk(time, "zu") ? "+00" : "");

	if (!parser->parse_timestamp(timestamp, &instant_us))
		return "The epoch is not a valid date.";
	if (instant_us % US_PER_MS != 0)
		return "The epoch must be a whole millisecond.";
	*epoch_ms = instant_us / US_PER_MS;
	return NULL;
}

static const char *
parse_epoch(Parser *parser, const char *value)
{
	char *end;
	int64_t epoch_ms = strtoll(value, &end, 10);
	const char *reason = NULL;

	if (end == value || *end != '\0')
		reason = parse_date(parser, value, &epoch_ms);
	if (reason == NULL && (epoch_ms < MIN_EPOCH_MS || epoch_ms > MAX_EPOCH_MS))
		reason =
			"The epoch must lie in the years 1 to 9999; a number counts Unix milliseconds.";
	parser->layout->epoch_ms = epoch_ms;
	return reason;
}

static const char *
parse_item(Parser *parser, const char *start, const char *end)
{
	const char *sign = item_sign(start);
	char value[MAX_VALUE_LENGTH + 1];
	size_t length = 0;
	int item = 0;

	if (sign == NULL)
		return "This is neither a preset's name nor an item, which is a name and a value such as time:41 or unit=1ms.";

	while (item < ITEM_COUNT && !ascii_spells(start, sign, item_name(item)))
		item++;
	if (item == ITEM_COUNT)
		return "The known names are time, datacenter, worker, rollback, sequence, epoch and unit.";
	if (parser->seen[item])
		return "This name is given twice.";
	parser->seen[item] = true;
	if (ends_with_preset(sign, end))
		return "A preset's name comes first, before the items that change it.";

	/* Commas inside a value, as in 1,577,836,800,000, mean nothing. */
	for (const char *c = skip_separators(sign + 1); c < end; c++)
	{
		if (length == MAX_VALUE_LENGTH)
			return "The value is too long.";
		if (*c != ',' || item != ITEM_EPOCH)
			value[length++] = (char) ascii_lower(*c);
	}
	value[length] = '\0';

	if (item == ITEM_EPOCH)
		return parse_epoch(parser, value);
	if (item == ITEM_UNIT)
		return parse_unit(parser, value);
	return parse_width(parser, (Field) item, value);
}

static bool
parse_items(const char *text, Parser *parser, LayoutError *error)
{
	for (text = skip_separators(text); *text != '\0';)
	{
		const char *end = item_end(text);

		error->reason = parse_item(parser, text, end);
		if (error->reason != NULL)
		{
			error->part = text;
			error->part_length = (int) (end - text);
			return false;
		}
		text = skip_separators(end);
	}
	return true;
}

static bool
parse_specification(const char *text, TimestampParser parse_timestamp,
					Layout *layout, LayoutError *error)
{
	Parser parser = {.parse_timestamp = parse_timestamp, .layout = layout};

	*layout = (Layout){.unit_ms = 1};
	if (!parse_items(text, &parser, error))
		return false;

	if (!parser.seen[FIELD_TIME])
		error->reason = "The time field is missing.";
	else if (!parser.seen[FIELD_SEQUENCE])
		error->reason = "The sequence field is missing.";
	else if (!parser.seen[ITEM_EPOCH])
		error->reason = "The epoch is missing.";
	return error->reason == NULL;
}

/* Apply items to a preset's layout.  Its fields keep their order. */
static bool
parse_changes(const char *text, TimestampParser parse_timestamp, Layout *layout,
			  LayoutError *error)
{
	const Layout preset = *layout;
	Parser parser = {.parse_timestamp = parse_timestamp,
					 .layout = layout,
					 .preset = &preset};

	if (!parse_items(text, &parser, error))
		return false;
	if (layout_bits(layout) > 64)
	{
		error->reason = TOO_WIDE;
		error->part = skip_separators(text);
		error->part_length = (int) strlen(error->part);
		return false;
	}

	for (int field = 0; field < FIELD_COUNT; field++)
	{
		layout->shift[field] = 0;
		for (int other = 0; other < FIELD_COUNT; other++)
			if (layout->width[field] > 0 &&
				preset.shift[other] < preset.shift[field])
				layout->shift[field] += layout->width[other];
	}
	return true;
}

/* Parse a layout in any of its forms.  If that fails, fill in *error. */
bool
layout_parse(const char *text, TimestampParser parse_timestamp, Layout *layout,
			 LayoutError *error)
{
	const char *name_end = item_end(text);
	const Preset *preset = preset_named(text, name_end);

	*error = (LayoutError){.part = text};
	if (preset != NULL)
		return parse_specification(preset->specification, parse_timestamp,
								   layout, error) &&
			   parse_changes(name_end, parse_timestamp, layout, error);
	if (strpbrk(text, ":=") != NULL)
		return parse_specification(text, parse_timestamp, layout, error);

	error->unknown_preset = true;
	error->reason = "No preset has this name.";
	return false;
}

/* Write the one specification that stands for a layout. */
void
layout_format(const Layout *layout, char text[LAYOUT_TEXT_SIZE])
{
	int length = 0;

	for (int shift = 63; shift >= 0; shift--)
		for (int field = 0; field < FIELD_COUNT; field++)
			if (layout->width[field] > 0 && layout->shift[field] == shift)
				length +=
					snprintf(text + length, LAYOUT_TEXT_SIZE - length, "%s:%d ",
							 field_names[field], layout->width[field]);

	(void) snprintf(text + length, LAYOUT_TEXT_SIZE - length,
					"epoch=%" PRId64 " unit=%dms", layout->epoch_ms,
					layout->unit_ms);
}
