/*
 * layout_text_test.c
 *		The edges of a specification's syntax.
 */
#include "fixtures.h"
#include "tap.h"

#include <string.h>

#include "core/layout_text.h"

#define FIELDS "time:41 sequence:12 "

/* A calendar of one day. */
static bool
parse_timestamp(const char *text, int64_t *instant_us)
{
	*instant_us = EPOCH_MS * MS;
	return strcmp(text, "2020-01-01 00:00+00") == 0;
}

static void
accepts(const char *text, int64_t epoch_ms)
{
	Layout expected = make_layout("t41 s12", epoch_ms, 1);
	Layout layout;
	LayoutError error;

	ok(layout_parse(text, parse_timestamp, &layout, &error) &&
		   memcmp(&layout, &expected, sizeof(layout)) == 0,
	   text);
}

static void
refuses(const char *text, const char *reason)
{
	Layout layout;
	LayoutError error;

	ok(!layout_parse(text, parse_timestamp, &layout, &error) &&
		   strstr(error.reason, reason) != NULL,
	   text);
}

static void
test_items(void)
{
	accepts("time_:41 sequence:12 epoch=0", 0);
	refuses("time{:41", "a name and a value");
	refuses("time:41 node_id:10", "The known names");
	refuses("time:0", "at least 1 bit");
	refuses("time:41 sequence:0", "at least 1 bit");
	refuses("time:4,1", "a whole number of bits");
}

static void
test_changes(void)
{
	accepts("twitter datacenter:0 worker:0 epoch=2020-01-01", EPOCH_MS);
	refuses("js53 rollback:1", "no such field");
	refuses("discord worker:6", "more than 64 bits");
	refuses("js53 time:64", "more than 64 bits");
	refuses("unit=1s js53", "comes first");
}

static void
test_epochs(void)
{
	accepts(FIELDS "epoch=2020-01-01", EPOCH_MS);
	refuses(FIELDS "epoch=2020-02-30", "not a valid date");
	refuses(FIELDS "epoch=2020-01", "starts with its year");
	refuses(FIELDS "epoch=2020-01-011", "starts with its year");
	refuses(FIELDS "epoch=2020-01-01 noon", "numeric offset");

	accepts(FIELDS "epoch=-62135596800000", MIN_EPOCH_MS);
	refuses(FIELDS "epoch=-62135596800001", "years 1 to 9999");
	accepts(FIELDS "epoch=253402300799999", MAX_EPOCH_MS);
	refuses(FIELDS "epoch=253402300800000", "years 1 to 9999");
}

int
main(void)
{
	test_items();
	test_changes();
	test_epochs();
	return done_testing();
}
