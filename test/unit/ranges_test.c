/*
 * ranges_test.c
 *		Which number a claimant gets from a store, and for what range.
 */
#include "fake_store.h"
#include "fixtures.h"
#include "tap.h"

#define MINUTE (60 * SECOND)

static const KeyValues store = {fake_read, fake_write};
static Term term;

static Errand
claimant(char digit, int32_t worker, int64_t now_us, int64_t duration_us)
{
	Errand errand = {&store, {.worker = worker}, "a\nholder",
					 now_us, duration_us,		 ""};

	memset(errand.claim.token, digit, TOKEN_LENGTH);
	return errand;
}

/* The number that a claimant gets, or -1. */
static int32_t
acquire(Errand *errand)
{
	return ranges_acquire(errand, &term) == NULL ? term.worker : -1;
}

static bool
says(const char *problem, const char *words)
{
	return problem != NULL && strstr(problem, words) != NULL;
}

static void
test_life_of_a_lease(void)
{
	Errand first = claimant('1', ANY_WORKER, START_US, MINUTE);
	Errand second = claimant('2', 0, START_US + SECOND, MINUTE);
	int64_t end_us;

	fake_empty();
	is(acquire(&first), 0, "the first claimant gets the lowest number");
	ok(strcmp(fake.values[0].text,
			  "snowflake/1 token=11111111111111111111111111111111"
			  " start_us=0 end_us=1767225660000000"
			  " holder=a?holder") == 0,
	   "its record has the documented form");
	is(acquire(&first), 0, "asking again takes no second number");
	ok(says(ranges_acquire(&second, &term), "is held by \"a?holder\""),
	   "a second claimant is told who holds it");

	first.claim.worker = 0;
	first.now_us += HOUR;
	ranges_renew(&first, &end_us);
	is(end_us, START_US + HOUR + MINUTE, "the end follows the holder's time");
	first.now_us -= HOUR;
	ranges_renew(&first, &end_us);
	is(end_us, START_US + MINUTE, "back again too");

	first.claim.worker = ANY_WORKER;
	ranges_release(&first, START_US + 1500 * MS);
	is(acquire(&second), 0, "a number that is handed back is free");
	is(term.start_us, START_US + 1500 * MS, "from where it was last used");

	fake_release(second.claim.token);
	ranges_renew(&second, &end_us);
	is(end_us, 0, "a holder learns that its number was released");
}

static void
test_choice(void)
{
	Errand crashed = claimant('1', ANY_WORKER, START_US, 10 * MINUTE);
	Errand recent = claimant('2', ANY_WORKER, START_US, 30 * SECOND);
	Errand late = claimant('3', ANY_WORKER, START_US, MINUTE);

	fake_empty();
	acquire(&crashed);
	acquire(&recent);
	fake_release(crashed.claim.token);
	fake_release(recent.claim.token);

	fake_put("workers-0", "1");
	ok(says(ranges_acquire(&late, &term), "no free worker number: all 1 "),
	   "a number that was used too far ahead is not given");
	fake_put("workers-0", " 3\n");
	is(acquire(&late), 2, "one that can be used at once comes first");

	late = claimant('4', ANY_WORKER, START_US, MINUTE);
	is(acquire(&late), 1, "and then the soonest");
	is(term.start_us, START_US + 30 * SECOND, "after its last range");

	late = claimant('5', ANY_WORKER, START_US + HOUR, MINUTE);
	is(acquire(&late), 0, "an expired number is free");
}

static void
test_unused_range(void)
{
	Errand fast = claimant('1', 0, START_US + HOUR, MINUTE);
	Errand heir = claimant('2', 0, START_US, MINUTE);
	Errand other = claimant('3', ANY_WORKER, START_US, MINUTE);
	int64_t end_us;

	fake_empty();
	acquire(&fast);
	fake_put("unused-0-0-1767229260000001", "1767225590");
	is(acquire(&heir), -1, "a word on another range frees nothing");
	fake_put("unused-0-0-1767229260000000", "yes");
	ok(says(ranges_acquire(&heir, &term), "unused-0-0-1767229260000000"),
	   "one that names no time is reported");
	is(acquire(&other), 1, "but keeps nobody from another number");

	fake_put("unused-0-0-1767229260000000", "1767225590");
	fast.now_us = START_US;
	fast.duration_us = HOUR + MINUTE - 1;
	ranges_renew(&fast, &end_us);
	ok(end_us != 0, "a live holder does not go by it");

	fake_put("unused-0-0-1767229259999999", "1767225590\n");
	is(acquire(&heir), 0, "a claimant does");
	is(term.start_us, START_US - 9 * SECOND, "and starts after that second");

	fake_empty();
	acquire(&fast);
	ranges_release(&fast, INT64_MAX);
	acquire(&heir);
	fake_put("unused-0-0-1767229259999999", "yes");
	ok(ranges_release(&heir, 0) == NULL,
	   "a mistyped one does not hold up a hand-back");
}

static void
test_foreign_keys(void)
{
	static const char *const texts[] = {
		"",
		"snowflake/2 token=none start_us=1 end_us=2 holder=",
		"snowflake/1 token=abc start_us=1 end_us=2 holder=",
		"snowflake/1 token=none start_us=-1 end_us=2 holder=",
		"snowflake/1 token=none start_us=3 end_us=2 holder=",
		"snowflake/1 token=none start_us=1 end_us=99999999999999999999 holder=",
		"snowflake/1 token=none start_us=1 end_us=2",
	};
	Errand errand = claimant('1', ANY_WORKER, START_US, MINUTE);

	for (size_t i = 0; i < sizeof(texts) / sizeof(texts[0]); i++)
	{
		fake_empty();
		fake_put("lease-0-0", texts[i]);
		ok(says(ranges_acquire(&errand, &term), "lease-0-0") &&
			   strcmp(fake.values[0].text, texts[i]) == 0,
		   "a foreign record is named, and left alone");
	}

	fake_empty();
	fake_put("workers-0", "16 or so");
	ok(says(ranges_acquire(&errand, &term), "workers-0"), "so is a bad count");
}

static const char *
read_all_but_releases(const char *key, StoredValue *value)
{
	static char problem[100];

	if (!says(key, "released-"))
		return fake_read(key, value);
	(void) snprintf(problem, sizeof(problem), "could not read %s in time", key);
	return problem;
}

static void
test_secret_token(void)
{
	static const KeyValues failing = {read_all_but_releases, fake_write};
	Errand first = claimant('1', 0, START_US, MINUTE);
	Errand second = claimant('2', 0, START_US, MINUTE);

	fake_empty();
	(void) acquire(&first);
	second.store = &failing;
	ok(says(ranges_acquire(&second, &term),
			"could not read released-TOKEN in time"),
	   "a problem does not show a holder's token");
}

int
main(void)
{
	test_life_of_a_lease();
	test_choice();
	test_unused_range();
	test_foreign_keys();
	test_secret_token();
	return done_testing();
}
