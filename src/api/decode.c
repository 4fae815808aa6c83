/*
 * decode.c
 *		SQL functions that take an ID apart.
 *
 * They depend on their arguments alone: not on settings or shared memory.
 */
#include "postgres.h"

#include "api/id.h"
#include "api/row.h"
#include "server/clocks.h"

PG_FUNCTION_INFO_V1(snowflake_parse);
PG_FUNCTION_INFO_V1(snowflake_time);

static void
add_field(Row *row, const Layout *layout, Field field, int64 id)
{
	row_add_if(row, layout->width[field] > 0,
			   Int32GetDatum((int32) layout_get(layout, field, id)));
}

Datum
snowflake_parse(PG_FUNCTION_ARGS)
{
	int64 id = PG_GETARG_INT64(0);
	const Layout *layout = &default_layout;
	Row row = {0};

	row_add(&row,
			TimestampTzGetDatum(timestamp_from_us(id_tick_us(layout, id))));
	add_field(&row, layout, FIELD_DATACENTER, id);
	add_field(&row, layout, FIELD_WORKER, id);
	add_field(&row, layout, FIELD_SEQUENCE, id);
	add_field(&row, layout, FIELD_ROLLBACK, id);
	return row_return(&row, fcinfo);
}

Datum
snowflake_time(PG_FUNCTION_ARGS)
{
	PG_RETURN_TIMESTAMPTZ(
		timestamp_from_us(id_tick_us(&default_layout, PG_GETARG_INT64(0))));
}
