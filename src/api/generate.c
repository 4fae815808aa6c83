/*
 * generate.c
 *		SQL functions that generate IDs.
 */
#include "postgres.h"

#include "fmgr.h"

#include "server/issue.h"

PG_FUNCTION_INFO_V1(snowflake_nextval);
PG_FUNCTION_INFO_V1(snowflake_lastval);

/* Negative until the session has generated an ID. */
static int64 last_id = -1;

Datum
snowflake_nextval(PG_FUNCTION_ARGS)
{
	last_id = issue_id(default_grant);
	PG_RETURN_INT64(last_id);
}

Datum
snowflake_lastval(PG_FUNCTION_ARGS)
{
	if (last_id < 0)
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("no ID has been generated in this session yet"),
				errhint(
					"Behind a connection pool, use INSERT ... RETURNING instead."));
	PG_RETURN_INT64(last_id);
}
