/*
 * ahead.c
 *		How a value or a layout stands to the generator.
 */
#include "postgres.h"

#include "api/args.h"
#include "check/own_ids.h"
#include "api/id.h"
#include "api/layout.h"
#include "api/row.h"
#include "core/epoch_doubt.h"
#include "core/horizon.h"
#include "server/clocks.h"
#include "server/horizon/horizon.h"
#include "server/status.h"

PG_FUNCTION_INFO_V1(snowflake_reached);
PG_FUNCTION_INFO_V1(snowflake_is_a_leap_away);
PG_FUNCTION_INFO_V1(snowflake_time_of);
PG_FUNCTION_INFO_V1(snowflake_has_own_number);
PG_FUNCTION_INFO_V1(snowflake_refused_epoch);
PG_FUNCTION_INFO_V1(snowflake_exceeded_at);

Datum
snowflake_reached(PG_FUNCTION_ARGS)
{
	PG_RETURN_TIMESTAMPTZ(timestamp_from_us(status_reached_us()));
}

/* This is the test by which snowflake_advance() refuses an ID. */
Datum
snowflake_is_a_leap_away(PG_FUNCTION_ARGS)
{
	int64 tick_us = us_from_timestamp(PG_GETARG_TIMESTAMPTZ(0));
	Policy policy = settings_policy();
	Shared *shared;
	bool too_far;

	horizon_load();

	shared = shared_lock();
	too_far = horizon_is_a_leap_away(&shared->generator, tick_us, read_clocks(),
									 &policy);
	shared_unlock();

	PG_RETURN_BOOL(too_far);
}

Datum
snowflake_time_of(PG_FUNCTION_ARGS)
{
	int64 tick_us;

	if (!id_read_tick(text_layout_arg(fcinfo, 1), PG_GETARG_INT64(0), &tick_us))
		PG_RETURN_NULL();
	PG_RETURN_TIMESTAMPTZ(timestamp_from_us(tick_us));
}

Datum
snowflake_has_own_number(PG_FUNCTION_ARGS)
{
	OwnIds own = own_ids(text_layout_arg(fcinfo, 1));

	PG_RETURN_BOOL(own_ids_include(&own, PG_GETARG_INT64(0)));
}

/* The generator refuses the same epochs, in fault_check_epoch(). */
Datum
snowflake_refused_epoch(PG_FUNCTION_ARGS)
{
	EpochDoubt doubt;
	Row row = {0};

	if (!epoch_is_refused(layout_arg(fcinfo, 0)->epoch_ms, &doubt))
		PG_RETURN_NULL();
	row_add_text(&row, doubt.diagnosis);
	row_add_text(&row, doubt.hint);
	return row_return(&row, fcinfo);
}

static bool
exceeds(int64 id, Datum value)
{
	Datum number = DirectFunctionCall1(int8_numeric, Int64GetDatum(id));

	return DatumGetBool(DirectFunctionCall2(numeric_gt, number, value));
}

/*
 * One server's IDs grow with the tick, even where the time is not the top
 * field, so a binary search finds the first tick with an ID above the value.
 */
Datum
snowflake_exceeded_at(PG_FUNCTION_ARGS)
{
	Datum value = PG_GETARG_DATUM(0);
	const Layout *layout = layout_arg(fcinfo, 1);
	OwnIds own = own_ids(layout);
	int64 low = 0;
	int64 high = layout_last_tick(layout);

	if (!exceeds(own_ids_highest(&own, high), value))
		PG_RETURN_TIMESTAMPTZ(DT_NOEND);

	while (low < high)
	{
		int64 middle = low + (high - low) / 2;

		if (exceeds(own_ids_highest(&own, middle), value))
			high = middle;
		else
			low = middle + 1;
	}
	PG_RETURN_TIMESTAMPTZ(timestamp_from_us(layout_tick_start(layout, low)));
}
