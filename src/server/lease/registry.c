/*
 * registry.c
 *		A registry in a PostgreSQL database; see src/registry/registry.sql.
 */
#include "postgres.h"

#include "server/lease/registry.h"
#include "server/lease/remote.h"
#include "server/settings.h"

#define INTERVAL(parameter) parameter "::bigint * interval '1 microsecond'"
#define UNIX_US(instant) "(extract(epoch FROM " instant ") * 1000000)::bigint"

static char *
number_text(int64 number)
{
	return psprintf("%lld", (long long) number);
}

static char *
ask(RemoteQuery *query)
{
	char *problem = remote_run(registry_conninfo, query);

	if (query->sqlstate == ERRCODE_UNDEFINED_SCHEMA ||
		query->sqlstate == ERRCODE_UNDEFINED_FUNCTION)
		return "the registry's database needs CREATE EXTENSION snowflake_registry";
	return problem;
}

char *
registry_acquire(const Claim *claim, const char *holder, int64 duration_us,
				 Term *term)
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

	*term =
		(Term){(int32) query.results[0], query.results[1], query.results[2]};
	return problem;
}

char *
registry_renew(const char *token, int64 duration_us, int64 *end_us)
{
	RemoteQuery query = {
		.sql =
			"SELECT " UNIX_US("snowflake_registry.renew($1, " INTERVAL("$2") ")"),
		.parameter_count = 2,
		.parameters = {token, number_text(duration_us)},
	};
	char *problem = ask(&query);

	*end_us = query.results[0];
	return problem;
}

char *
registry_release(const char *token, int64 used_us)
{
	RemoteQuery query = {
		.sql =
			"SELECT snowflake_registry.release($1, to_timestamp(0) + " INTERVAL("$2") ")",
		.parameter_count = 2,
		.parameters = {token, number_text(used_us)},
		.during_shutdown = true,
	};

	return ask(&query);
}
