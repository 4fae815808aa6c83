/*
 * parsers.c
 *		libFuzzer target for the parsers of layouts, IDs as text, the
 *		addresses of registries and their records.
 *
 * Whatever parses must survive being written and read again, and whatever
 * does not must be blamed on a part of the input.
 */
#undef NDEBUG
#include <assert.h>
#include <stdlib.h>
#include <string.h>

#include "core/epoch_doubt.h"
#include "core/id_text.h"
#include "core/layout_text.h"
#include "core/range_record.h"
#include "core/store_address.h"

extern int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/*
 * Stands in for the server's parser.  It checks that the text needs no setting
 * to be understood, and answers with a failure or an arbitrary instant.
 */
static bool
parse_timestamp(const char *text, int64_t *instant_us)
{
	uint32_t hash = 0;

	assert(strspn(text, "0123456789") == 4);
	assert(text[strspn(text, "0123456789-/.:+ \t\n\v\f\r")] == '\0');
	assert(strpbrk(strchr(text, ' '), "+-") != NULL);

	for (; *text != '\0'; text++)
		hash = hash * 31 + (uint8_t) *text;
	*instant_us = ((int64_t) hash - INT32_MAX) * 200000000 + (hash % 7 == 0);
	return hash % 5 != 0;
}

static void
check_life(const Layout *layout)
{
	int64_t last = layout_last_tick(layout);

	assert(last >= 0);
	assert(layout_tick_at(layout, layout_last_instant(layout)) == last);
	if (layout_is_time_ordered(layout))
	{
		int64_t id = layout_tick_max(layout, last);

		assert(id >= 0 && layout_holds(layout, id));
		assert(layout_get(layout, FIELD_TIME, id) == last);
	}
}

static void
check_layout(const char *text)
{
	Layout layout;
	Layout again;
	EpochDoubt doubt;
	LayoutError error;
	char written[LAYOUT_TEXT_SIZE];

	if (!layout_parse(text, parse_timestamp, &layout, &error))
	{
		assert(error.reason != NULL);
		assert(error.part >= text && error.part_length >= 0);
		assert(error.part + error.part_length <= text + strlen(text));
		return;
	}

	assert(layout_bits(&layout) <= 64);
	check_life(&layout);
	if (epoch_is_doubtful(layout.epoch_ms, &doubt))
		assert(doubt.hint[strlen(doubt.hint) - 1] == '.');
	layout_format(&layout, written);
	assert(layout_parse(written, parse_timestamp, &again, &error));
	assert(memcmp(&layout, &again, sizeof(Layout)) == 0);
}

static void
check_id(const char *text, IdFormat format)
{
	uint64_t id;
	uint64_t again;
	const char *bad;
	char written[ID_TEXT_SIZE];
	IdTextResult result = id_from_text(text, format, &id, &bad);

	if (result == ID_TEXT_BAD_CHARACTER)
		assert(bad >= text && bad < text + strlen(text));
	if (result != ID_TEXT_OK)
		return;

	id_to_text(id, format, written);
	assert(id_from_text(written, format, &again, &bad) == ID_TEXT_OK);
	assert(again == id);
}

static void
check_registry(const char *text)
{
	StoreAddress address;
	RangeRecord record;
	RangeRecord again;
	char written[STORED_TEXT_SIZE];

	if (store_address_parse(text, &address) == NULL &&
		address.kind != STORE_POSTGRES)
		assert(address.host_count > 0 && address.path[0] == '/');

	if (!range_record_parse(text, &record))
		return;
	range_record_format(&record, written);
	assert(range_record_parse(written, &again));
	assert(strcmp(again.token, record.token) == 0 &&
		   again.start_us == record.start_us && again.end_us == record.end_us);
}

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	char *text = strndup((const char *) data, size);

	assert(text != NULL);
	check_layout(text);
	check_registry(text);
	assert(id_format_named(text) <= FORMAT_UNKNOWN);
	for (int format = 0; format < FORMAT_UNKNOWN; format++)
		check_id(text, (IdFormat) format);
	free(text);
	return 0;
}
