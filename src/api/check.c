/*
 * check.c
 *		What the health check in check.sql needs to know of the server.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "utils/array.h"

#include "api/args.h"
#include "server/clocks.h"
#include "server/status.h"
#include "server/unapplied.h"

PG_FUNCTION_INFO_V1(snowflake_pending_settings);
PG_FUNCTION_INFO_V1(snowflake_reached);
PG_FUNCTION_INFO_V1(snowflake_too_narrow);

Datum
snowflake_pending_settings(PG_FUNCTION_ARGS)
{
	ArrayBuildState *array =
		initArrayResult(TEXTOID, CurrentMemoryContext, false);
	List *names = unapplied_pending();

	for (int i = 0; i < list_length(names); i++)
		accumArrayResult(array, CStringGetTextDatum(list_nth(names, i)), false,
						 TEXTOID, CurrentMemoryContext);
	return makeArrayResult(array, CurrentMemoryContext);
}

Datum
snowflake_reached(PG_FUNCTION_ARGS)
{
	PG_RETURN_TIMESTAMPTZ(timestamp_from_us(status_reached_us()));
}

/* An identity that suits no layout is a finding about the server instead. */
Datum
snowflake_too_narrow(PG_FUNCTION_ARGS)
{
	Status status = status_read();

	PG_RETURN_BOOL(status.problem == NULL &&
				   !identity_fits(&status.identity, layout_arg(fcinfo, 0)));
}
