/*
 * ranges.c
 *		Leasing worker numbers from a store of keys and values.
 *
 * The invariant: the ranges of one number never overlap.  Each number has one
 * record, which holds its latest range and is never deleted.
 *
 * 1. Every write is on condition that the record is unchanged since we read it.
 * 2. A new range starts where the recorded one ends.  Only its end goes by the
 *	  claimant's clock, so a fast clock does no harm once it has been corrected.
 * 3. An end moves back only when its own holder has stopped issuing beyond the
 *	  new one, or when an operator vouches that nobody did.
 * 4. Only a write that the store has acknowledged grants anything.  If the
 *	  answer is lost, the next attempt finds our token and writes again.
 *
 * None of that depends on a clock.  Whether a holder is alive, and whose clock
 * is right, affects only who has to wait.  src/registry/functions.sql keeps the
 * same rule in a PostgreSQL database.
 *
 * The keys are:
 *
 *		lease-DATACENTER-WORKER		a number's record; see range_record.c
 *		workers-DATACENTER			how many numbers a datacenter hands out
 *		released-TOKEN				its presence takes a number from its holder
 *		unused-DATACENTER-WORKER-END
 *									in Unix seconds, a time after which the
 *									range that ends at END was never used
 *
 * People write the last three.  They never need to edit a record, where they
 * could undo a renewal and so break the invariant.
 */
#include "core/ranges.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/ascii.h"
#include "core/invariant.h"

#define KEY_SIZE 64
#define DEFAULT_WORKERS 32
#define MAX_WORKERS 65536

/* Each lost race means that another claimant has got its number. */
#define MAX_RACES 64

/* A number whose last range ends within this time is as good as an unused one. */
#define SOON_US (2 * US_PER_SECOND)

#define say(errand, ...) \
	((void) snprintf((errand)->message, sizeof((errand)->message), \
					 __VA_ARGS__), \
	 (errand)->message)

/* A number as we have read it.  Without a record, "record" is all zeroes. */
typedef struct Number
{
	int32_t worker; /* ANY_WORKER if none was found */
	char key[KEY_SIZE];
	StoredValue seen;
	RangeRecord record;
	bool has_bad_key; /* is its "unused" key no time? */
} Number;

static bool
is_ours(const Errand *errand, const Number *number)
{
	return strcmp(number->record.token, errand->claim.token) == 0;
}

/* Read a key in which people have put a number.  *number stays if it is absent. */
static const char *
read_figure(Errand *errand, const char *key, int64_t most, int64_t *number)
{
	StoredValue value = {0};
	const char *problem = errand->store->read(key, &value);
	char *end;
	int64_t figure;

	if (problem != NULL || !value.exists)
		return problem;

	figure = strtoll(value.text, &end, 10);
	while (end > value.text && ascii_is_space(*end))
		end++;
	if (end == value.text || *end != '\0' || figure < 0 || figure > most)
		return say(errand,
				   "the key %s under the registry's path is not a number from 0 to %" PRId64,
				   key, most);
	*number = figure;
	return NULL;
}

/*
 * Cut off what an operator vouches was never used of a range that a fast clock
 * has left behind.  The key names the range's end, so it counts only once.
 */
static const char *
drop_unused(Errand *errand, Number *number)
{
	RangeRecord *record = &number->record;
	char key[KEY_SIZE];
	int64_t seconds = -1;
	const char *problem;

	(void) snprintf(key, KEY_SIZE, "unused-%d-%d-%" PRId64,
					errand->claim.datacenter, number->worker, record->end_us);
	problem =
		read_figure(errand, key, record->end_us / US_PER_SECOND, &seconds);
	number->has_bad_key = problem == errand->message;
	if (seconds >= 0)
	{
		/* The whole of that second may have been used. */
		record->end_us = min64(record->end_us, (seconds + 1) * US_PER_SECOND);
		record->start_us = min64(record->start_us, record->end_us);
		record->token[0] = '\0';
	}
	return problem;
}

static const char *
read_number(Errand *errand, int32_t worker, Number *number)
{
	const RangeRecord *record = &number->record;
	const char *problem;

	*number = (Number){.worker = worker};
	(void) snprintf(number->key, KEY_SIZE, "lease-%d-%d",
					errand->claim.datacenter, worker);
	problem = errand->store->read(number->key, &number->seen);
	if (problem == NULL && number->seen.exists &&
		!range_record_parse(number->seen.text, &number->record))
		return say(errand,
				   "the key %s under the registry's path is not a lease that this release can read",
				   number->key);

	/* Of our own range we know best, unless it has no room for any ID. */
	if (problem == NULL &&
		record->end_us > errand->now_us + errand->duration_us &&
		(!is_ours(errand, number) || record->start_us == record->end_us))
		problem = drop_unused(errand, number);
	return problem;
}

static const char *
write_number(Errand *errand, const Number *number, bool *written)
{
	char text[STORED_TEXT_SIZE];

	Assert(number->record.start_us <= number->record.end_us);
	range_record_format(&number->record, text);
	*written = false;
	return errand->store->write(number->key, text, &number->seen, written);
}

static const char *
read_worker_count(Errand *errand, int32_t *count)
{
	char key[KEY_SIZE];
	int64_t number = DEFAULT_WORKERS;
	const char *problem;

	(void) snprintf(key, KEY_SIZE, "workers-%d", errand->claim.datacenter);
	problem = read_figure(errand, key, MAX_WORKERS, &number);
	*count = (int32_t) number;
	return problem;
}

/* Has an operator taken the number from the record's holder? */
static const char *
read_released(Errand *errand, const RangeRecord *record, bool *released)
{
	char key[KEY_SIZE];
	StoredValue value = {0};
	const char *problem;
	const char *token;

	(void) snprintf(key, KEY_SIZE, "released-%s", record->token);
	problem = errand->store->read(key, &value);
	*released = value.exists;

	/* The store's words name the key, but the token is its holder's secret. */
	if (problem != NULL && (token = strstr(problem, record->token)) != NULL)
		return say(errand, "%.*sTOKEN%s", (int) (token - problem), problem,
				   token + strlen(record->token));
	return problem;
}

static const char *
read_vacant(Errand *errand, const RangeRecord *record, bool *vacant)
{
	*vacant = record->token[0] == '\0' || record->end_us < errand->now_us;
	return *vacant ? NULL : read_released(errand, record, vacant);
}

/* How long after now a new range of this number would start, roughly. */
static int64_t
delay_us(const Errand *errand, const Number *number)
{
	return max64(number->record.end_us - errand->now_us, SOON_US);
}

/*
 * Find the number that has our token, or else the best vacant one: the lowest
 * that can be used at once, or failing that, the soonest.  One whose last range
 * ends beyond the range that we could get is of no use.
 *
 * We never pass over a number without a record, so our token is not beyond one.
 */
static const char *
search(Errand *errand, Number *best, int32_t *count)
{
	const char *problem = read_worker_count(errand, count);
	Number number = {.seen.exists = true};

	*best = (Number){.worker = ANY_WORKER};
	for (int32_t worker = 0;
		 problem == NULL && worker < *count && number.seen.exists; worker++)
	{
		bool vacant = false;

		problem = read_number(errand, worker, &number);

		/* The message stays, in case no other number is free. */
		if (number.has_bad_key)
			problem = NULL;
		if (problem == NULL && is_ours(errand, &number))
		{
			*best = number;
			break;
		}
		if (problem == NULL &&
			number.record.end_us < errand->now_us + errand->duration_us &&
			(best->worker == ANY_WORKER ||
			 delay_us(errand, &number) < delay_us(errand, best)))
			problem = read_vacant(errand, &number.record, &vacant);
		if (vacant)
			*best = number;
	}
	return problem;
}

/* Find a number that is ours or vacant, or say why there is none. */
static const char *
choose(Errand *errand, Number *number)
{
	const Claim *claim = &errand->claim;
	const char *problem;
	bool vacant = true;
	int32_t count;

	if (claim->worker == ANY_WORKER)
	{
		errand->message[0] = '\0';
		problem = search(errand, number, &count);
		if (problem == NULL && number->worker == ANY_WORKER &&
			errand->message[0] != '\0')
			return errand->message;
		if (problem == NULL && number->worker == ANY_WORKER)
			return say(errand,
					   "no free worker number: all %d of datacenter %d are held, or were used too far ahead of this server's clock",
					   count, claim->datacenter);
		return problem;
	}

	problem = read_number(errand, claim->worker, number);
	if (problem == NULL && !is_ours(errand, number))
		problem = read_vacant(errand, &number->record, &vacant);
	if (problem == NULL && !vacant)
		return say(errand, "worker %d of datacenter %d is held by \"%s\"",
				   claim->worker, claim->datacenter, number->record.holder);
	return problem;
}

static const char *
give_up(Errand *errand)
{
	return say(errand, "other servers changed the records %d times in a row",
			   MAX_RACES);
}

const char *
ranges_acquire(Errand *errand, Term *term)
{
	Assert(strlen(errand->claim.token) == TOKEN_LENGTH);
	for (int race = 0; race < MAX_RACES; race++)
	{
		Number number;
		RangeRecord *record = &number.record;
		const char *problem = choose(errand, &number);
		bool written;

		if (problem != NULL)
			return problem;
		if (!is_ours(errand, &number))
		{
			record->start_us = record->end_us;
			memcpy(record->token, errand->claim.token, sizeof(record->token));
			(void) snprintf(record->holder, sizeof(record->holder), "%s",
							errand->holder);
		}
		record->end_us = ranges_end_us(errand, record->start_us);

		problem = write_number(errand, &number, &written);
		if (problem == NULL && written)
			*term = (Term){number.worker, record->start_us, record->end_us};
		if (problem != NULL || written)
			return problem;
	}
	return give_up(errand);
}

/*
 * The claim names the number that was acquired.  The end moves back if the
 * holder's time has, so the holder must first stop issuing beyond the new end.
 */
const char *
ranges_renew(Errand *errand, int64_t *end_us)
{
	Assert(errand->claim.worker != ANY_WORKER);
	*end_us = 0;
	for (int race = 0; race < MAX_RACES; race++)
	{
		Number number;
		const char *problem =
			read_number(errand, errand->claim.worker, &number);
		bool released;
		bool written;

		if (problem != NULL || !is_ours(errand, &number))
			return problem;
		problem = read_released(errand, &number.record, &released);
		if (problem != NULL || released)
			return problem;
		number.record.end_us = ranges_end_us(errand, number.record.start_us);

		problem = write_number(errand, &number, &written);
		if (problem == NULL && written)
			*end_us = number.record.end_us;
		if (problem != NULL || written)
			return problem;
	}
	return give_up(errand);
}

/*
 * Hand back the number, with the part of its range after used_us.  The holder
 * has stopped issuing under this token, for good.
 */
const char *
ranges_release(Errand *errand, int64_t used_us)
{
	for (int race = 0; race < MAX_RACES; race++)
	{
		Number number = {0};
		RangeRecord *record = &number.record;
		int32_t count;
		const char *problem =
			errand->claim.worker == ANY_WORKER ?
				search(errand, &number, &count) :
				read_number(errand, errand->claim.worker, &number);
		bool written;

		if (number.has_bad_key)
			problem = NULL;
		if (problem != NULL || !is_ours(errand, &number))
			return problem;
		record->token[0] = '\0';
		record->end_us =
			min64(record->end_us, max64(record->start_us, used_us));

		problem = write_number(errand, &number, &written);
		if (problem != NULL || written)
			return problem;
	}
	return give_up(errand);
}
