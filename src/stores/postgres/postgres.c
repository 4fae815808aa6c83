/*
 * postgres.c
 *		A registry in a PostgreSQL database; see src/registry.
 */
#include "postgres.h"

#include "fmgr.h"

#include "stores/postgres/remote.h"

PG_MODULE_MAGIC;

#define INTERVAL(parameter) parameter "::bigint * interval '1 microsecond'"
#define UNIX_US(instant) "(extract(epoch FROM " instant ") * 1000000)::bigint"

static const Visit *visit;

static char *
number_text(int64 number)
{
	return psprintf("%lld", (long long) number);
}

static char *
ask(RemoteQuery *query)
{
	char *problem = remote_run(visit, query);

	if (query->sqlstate == ERRCODE_UNDEFINED_SCHEMA ||
		query->sqlstate == ERRCODE_UNDEFINED_FUNCTION)
		return "the registry's database needs CREATE EXTENSION snowflake_registry";
	return problem;
}

static const char *
acquire(const Claim *claim, const char *holder, int64 duration_us, Term *term,
		bool *sent)
{
	RemoteQuery query = {
		.sql = "SELECT worker_id, " UNIX_US("range_start") ", " UNIX_US(
			"range_end") " FROM snowflake_registry.acquire($1, $2, $3, $4, " INTERVAL("$5") ")",
		.parameter_count = 5,
		.parameters = {claim->token, holder, number_text(claim->datacenter),
					   claim->worker == ANY_WORKER ? NULL :
													 number_text(claim->worker),
					   number_text(duration_us)},
	};
	char *problem = ask(&query);

	*sent = query.sent;
	*term =
		(Term){(int32) query.results[0], query.results[1], query.results[2]};
	return problem;
}

static const char *
renew(const Claim *claim, int64 duration_us, int64 *end_us)
{
	RemoteQuery query = {
		.sql =
			"SELECT " UNIX_US("snowflake_registry.renew($1, " INTERVAL("$2") ")"),
		.parameter_count = 2,
		.parameters = {claim->token, number_text(duration_us)},
	};
	char *problem = ask(&query);

	*end_us = query.results[0];
	return problem;
}

static const char *
release(const Claim *claim, int64 used_us)
{
	RemoteQuery query = {
		.sql =
			"SELECT snowflake_registry.release($1, to_timestamp(0) + " INTERVAL("$2") ")",
		.parameter_count = 2,
		.parameters = {claim->token, number_text(used_us)},
	};

	return ask(&query);
}

/* Each request makes its own connection, so there is nothing to open. */
static const char *
begin(const Visit *new_visit)
{
	visit = new_visit;
	return NULL;
}

static void
end(void)
{
	visit = NULL;
}

const Store *
snowflake_store(void)
{
	static const RuleKeeper rule = {acquire, renew, release};
	static const Store store = {STORE_INTERFACE, begin, end, .rule = &rule};

	return &store;
}
