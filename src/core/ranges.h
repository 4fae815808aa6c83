/*
 * ranges.h
 *		Leasing worker numbers from a store of keys and values.
 */
#ifndef SNOWFLAKE_RANGES_H
#define SNOWFLAKE_RANGES_H

#include "core/arith.h"
#include "core/range_record.h"

#define ANY_WORKER (-1)

/* What a server asks a registry for. */
typedef struct Claim
{
	char token[TOKEN_LENGTH + 1]; /* random hex digits; empty if no claim */
	int32_t datacenter;
	int32_t worker; /* or ANY_WORKER, for the lowest usable number */
} Claim;

/* A number, for the ID times after start_us up to and including end_us. */
typedef struct Term
{
	int32_t worker;
	int64_t start_us;
	int64_t end_us;
} Term;

typedef struct StoredValue
{
	bool exists;
	int64_t version;			 /* the store's; it changes with every write */
	char text[STORED_TEXT_SIZE]; /* cut short if the value is longer */
} StoredValue;

/*
 * All that the rule needs of a store.  Keys are plain names, which the store
 * puts under its path.  Both calls return NULL, or why they failed.
 *
 * read() must see every write that was acknowledged before it began.  write()
 * stores the text only if the key is still as "seen" has it, and sets *written
 * once that is durable.  A write that fails may yet take effect, even later.
 */
typedef struct KeyValues
{
	const char *(*read)(const char *key, StoredValue *value);
	const char *(*write)(const char *key, const char *text,
						 const StoredValue *seen, bool *written);
} KeyValues;

/* One visit to a store. */
typedef struct Errand
{
	const KeyValues *store;
	Claim claim;
	const char *holder; /* how the record shows the claimant to people */
	int64_t now_us;		/* the claimant's time, as the store has none */
	int64_t duration_us;
	char message[320]; /* room for what the functions below return */
} Errand;

/* Where this errand puts the end of a range. */
static inline int64_t
ranges_end_us(const Errand *errand, int64_t start_us)
{
	return max64(start_us, errand->now_us + errand->duration_us);
}

/*
 * Each returns NULL, or why it failed, and may be repeated after a failure.
 * ranges_renew() sets *end_us to zero if the number has been taken away.
 */
extern const char *ranges_acquire(Errand *errand, Term *term);
extern const char *ranges_renew(Errand *errand, int64_t *end_us);
extern const char *ranges_release(Errand *errand, int64_t used_us);

#endif
