/*
 * check.c
 *		What the health check in check.sql cannot find out in SQL.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "utils/array.h"
#include "utils/builtins.h"

#include "server/clocks.h"
#include "server/settings.h"
#include "server/status.h"

PG_FUNCTION_INFO_V1(snowflake_pending_settings);
PG_FUNCTION_INFO_V1(snowflake_reached);

Datum
snowflake_pending_settings(PG_FUNCTION_ARGS)
{
	ArrayBuildState *array =
		initArrayResult(TEXTOID, CurrentMemoryContext, false);
	List *names = settings_pending();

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
