/*
 * decode.c
 *		SQL functions that take an ID apart, or put one together.
 *
 * They depend on their arguments alone: not on settings or shared memory.
 */
#include "postgres.h"

#include "api/args.h"
#include "api/id.h"
#include "api/row.h"
#include "server/clocks.h"
#include "server/identity/identity.h"

PG_FUNCTION_INFO_V1(snowflake_parse);
PG_FUNCTION_INFO_V1(snowflake_time);
PG_FUNCTION_INFO_V1(snowflake_compose);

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
	const Layout *layout = layout_arg(fcinfo, 1);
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
	PG_RETURN_TIMESTAMPTZ(timestamp_from_us(id_tick_us(layout_arg(fcinfo, 1),
													   PG_GETARG_INT64(0))));
}

static int64
compose_time(const Layout *layout, TimestampTz timestamp)
{
	int64 tick = layout_tick_at(layout, us_from_timestamp(timestamp));

	if (tick < 0 || tick > layout_last_tick(layout))
		ereport(ERROR, errcode(ERRCODE_DATETIME_VALUE_OUT_OF_RANGE),
				errmsg("time is outside the layout's life"),
				errdetail("The layout runs from %s to %s.",
						  instant_text(layout_tick_start(layout, 0)),
						  instant_text(layout_last_instant(layout))),
				errhint("Use a layout with an earlier epoch or more time bits."));
	return layout_put(layout, FIELD_TIME, tick);
}

static int64
compose_field(const Layout *layout, Field field, int32 value)
{
	if (value < 0 || value > layout_field_max(layout, field))
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("%s number %d does not fit the layout",
					   field_names[field], value),
				errdetail_field(layout, field));
	return layout_put(layout, field, value);
}

/* Not strict: a field that the layout lacks may be NULL, as parsing gives it. */
Datum
snowflake_compose(PG_FUNCTION_ARGS)
{
	static const Field fields[] = {FIELD_DATACENTER, FIELD_WORKER,
								   FIELD_SEQUENCE};
	const NullableDatum *values = &fcinfo->args[1];
	const Layout *layout;
	int64 id;

	if (PG_ARGISNULL(0) || (PG_NARGS() > 4 && PG_ARGISNULL(4)))
		PG_RETURN_NULL();
	layout = layout_arg(fcinfo, 4);
	for (size_t i = 0; i < lengthof(fields); i++)
		if (values[i].isnull && layout->width[fields[i]] > 0)
			PG_RETURN_NULL();

	id = compose_time(layout, PG_GETARG_TIMESTAMPTZ(0));
	for (size_t i = 0; i < lengthof(fields); i++)
		if (!values[i].isnull)
			id |= compose_field(layout, fields[i],
								DatumGetInt32(values[i].value));
	PG_RETURN_INT64(id);
}
