/*
 * store.h
 *		What the lease worker needs of a store's module.
 *
 * Each folder of src/stores is built as a library of its own, which only the
 * lease worker loads, so no session pays for a store's client library.  A module
 * exports one function, snowflake_store().
 *
 * Its calls return NULL, or why they failed.  Any role may see those words, so
 * they must hold no secret.  They raise no error for anything that the store or
 * the network does, and they end in bounded time.  What they allocate with
 * palloc() lasts until the visit is over.
 */
#ifndef SNOWFLAKE_STORE_H
#define SNOWFLAKE_STORE_H

#include "core/ranges.h"
#include "core/store_address.h"

/* Raise this with any change to the structures here, or to those in them. */
#define STORE_INTERFACE 1

/* What a module is given for one visit to its store.  Deadlines are steady time. */
typedef struct Visit
{
	const char *setting; /* snowflake.registry; it may hold a password */
	StoreAddress address;
	const char *user; /* these two are NULL without a credentials_file */
	const char *password;

	/* The time until a deadline, which a shutdown brings forward; 0 at least. */
	int64 (*time_left_us)(int64 deadline_us);

	/* Wait for WL_SOCKET_* events.  Returns those that came, or 0 at the deadline. */
	int (*await)(pgsocket socket, int events, int64 deadline_us);
} Visit;

/*
 * A store that keeps the rule of core/ranges.c by itself, with its own clock.
 * acquire() sets *sent if its request went out, whatever became of it.
 */
typedef struct RuleKeeper
{
	const char *(*acquire)(const Claim *claim, const char *holder,
						   int64 duration_us, Term *term, bool *sent);
	const char *(*renew)(const Claim *claim, int64 duration_us, int64 *end_us);
	const char *(*release)(const Claim *claim, int64 used_us);
} RuleKeeper;

/*
 * A visit is open(), then calls of either "keys" or "rule", whichever is not
 * NULL, then close().  That is called even if open() has failed.
 */
typedef struct Store
{
	int interface; /* STORE_INTERFACE; first in every release */
	const char *(*open)(const Visit *visit);
	void (*close)(void);
	const KeyValues *keys;
	const RuleKeeper *rule;
} Store;

typedef const Store *(*StoreEntry)(void);

extern PGDLLEXPORT const Store *snowflake_store(void);

#endif
