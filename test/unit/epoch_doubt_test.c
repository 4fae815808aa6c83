/*
 * epoch_doubt_test.c
 *		The likely reading of a mistaken epoch.
 */
#include "tap.h"

#include <string.h>

#include "core/epoch_doubt.h"
#include "core/layout_text.h"
#include "core/presets.h"

static void
doubts(int64_t epoch_ms, const char *diagnosis, const char *advice)
{
	EpochDoubt doubt;

	ok(epoch_is_doubtful(epoch_ms, &doubt) &&
		   strstr(doubt.diagnosis, diagnosis) != NULL &&
		   strstr(doubt.hint, advice) != NULL,
	   advice);
}

static void
test_readings(void)
{
	doubts(1704067200, "seconds", "epoch=1704067200000.");
	doubts(946684800, "seconds", "epoch=946684800000.");
	doubts(2025, "a year", "epoch=2025-01-01.");
	doubts(202506, "without hyphens", "epoch=2025-06-01.");
	doubts(20250131, "without hyphens", "epoch=2025-01-31.");
	doubts(2025013108, "without hyphens", "epoch=2025-01-31T08:00:00Z.");
	doubts(202501310830, "without hyphens", "epoch=2025-01-31T08:30:00Z.");
	doubts(20250131083059, "without hyphens", "epoch=2025-01-31T08:30:59Z.");
	doubts(20250131000000, "without hyphens", "epoch=2025-01-31.");

	/* No reading is likely: a month 13, a digit too few, a digit too many. */
	doubts(20251301, "early", "Unix milliseconds");
	doubts(170406720000, "early", "Unix milliseconds");
	doubts(17040672000000, "late", "Unix milliseconds");
	doubts(MAX_EPOCH_MS, "late", "Unix milliseconds");
}

static void
test_sound_epochs(void)
{
	EpochDoubt doubt;
	int doubted = 0;

	for (const Preset *preset = presets; preset->name != NULL; preset++)
	{
		Layout layout;
		LayoutError error;

		doubted += !layout_parse(preset->name, NULL, &layout, &error) ||
				   epoch_is_doubtful(layout.epoch_ms, &doubt);
	}
	is(doubted, 0, "no preset is doubted");
	ok(!epoch_is_doubtful(315964800000, &doubt), "nor is the epoch of GPS");
	ok(!epoch_is_doubtful(-28800000, &doubt), "nor 1970 in another time zone");
}

/* Release 0.1.0 generates in every other epoch, so we must too. */
static void
test_refusals(void)
{
	EpochDoubt doubt;

	ok(!epoch_is_refused(0, &doubt) && epoch_is_refused(1, &doubt),
	   "refusals start at 1");
	ok(epoch_is_refused(9999999999, &doubt) &&
		   !epoch_is_refused(10000000000, &doubt),
	   "and end with ten digits");
}

int
main(void)
{
	test_readings();
	test_sound_epochs();
	test_refusals();
	return done_testing();
}
