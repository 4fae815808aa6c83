/*
 * range.c
 *		SQL functions that turn time into bounds on IDs.
 */
#include "postgres.h"

#include "utils/rangetypes.h"

#include "api/args.h"
#include "server/clocks.h"

PG_FUNCTION_INFO_V1(snowflake_min);
PG_FUNCTION_INFO_V1(snowflake_max);
PG_FUNCTION_INFO_V1(snowflake_lowest_id);
PG_FUNCTION_INFO_V1(snowflake_highest_id);
PG_FUNCTION_INFO_V1(snowflake_within);

/* Inclusive bounds; none lies between them if lowest > highest. */
typedef struct IdRange
{
	int64 lowest;
	int64 highest;
} IdRange;

static const Layout *
ordered_layout_arg(FunctionCallInfo fcinfo, int n)
{
	const Layout *layout = layout_arg(fcinfo, n);

	if (!layout_is_time_ordered(layout))
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("IDs of this layout are not in time order"),
				errdetail("The layout has another field above the time."),
				errhint("Compare snowflake_time(id, layout) instead, which can have an index of its own."));
	return layout;
}

/* The IDs of the tick that holds the first argument. */
static IdRange
ids_of_instant(FunctionCallInfo fcinfo)
{
	const Layout *layout = ordered_layout_arg(fcinfo, 1);
	int64 tick =
		layout_tick_at(layout, us_from_timestamp(PG_GETARG_TIMESTAMPTZ(0)));
	int64 last_tick = layout_last_tick(layout);
	int64 largest = layout_tick_max(layout, last_tick);

	if (tick < 0)
		return (IdRange){0, -1};
	if (tick > last_tick)
		return (IdRange){largest, largest};
	return (IdRange){layout_tick_min(layout, tick),
					 layout_tick_max(layout, tick)};
}

Datum
snowflake_min(PG_FUNCTION_ARGS)
{
	PG_RETURN_INT64(ids_of_instant(fcinfo).lowest);
}

Datum
snowflake_max(PG_FUNCTION_ARGS)
{
	PG_RETURN_INT64(ids_of_instant(fcinfo).highest);
}

/* The last tick that starts before a bound, or at it if "at" is set. */
static int64
last_tick_before(const Layout *layout, const RangeBound *bound, bool at)
{
	int64 instant_us = us_from_timestamp(DatumGetTimestampTz(bound->val));

	return layout_tick_at(layout, at ? instant_us : instant_us - 1);
}

/* The IDs whose ticks start within argument n; the layout follows it. */
static IdRange
ids_of_period(FunctionCallInfo fcinfo, int n)
{
	const Layout *layout = ordered_layout_arg(fcinfo, n + 1);
	RangeType *period = PG_GETARG_RANGE_P(n);
	int64 first = 0;
	int64 last = layout_last_tick(layout);
	RangeBound lower;
	RangeBound upper;
	bool empty;

	range_deserialize(range_get_typcache(fcinfo, RangeTypeGetOid(period)),
					  period, &lower, &upper, &empty);
	if (!empty && !lower.infinite)
		first = max64(first,
					  last_tick_before(layout, &lower, !lower.inclusive) + 1);
	if (!empty && !upper.infinite)
		last = min64(last, last_tick_before(layout, &upper, upper.inclusive));

	/* With these bounds the planner can prune every partition. */
	if (empty || first > last)
		return (IdRange){PG_INT64_MAX, PG_INT64_MIN};
	return (IdRange){layout_tick_min(layout, first),
					 layout_tick_max(layout, last)};
}

Datum
snowflake_lowest_id(PG_FUNCTION_ARGS)
{
	PG_RETURN_INT64(ids_of_period(fcinfo, 0).lowest);
}

Datum
snowflake_highest_id(PG_FUNCTION_ARGS)
{
	PG_RETURN_INT64(ids_of_period(fcinfo, 0).highest);
}

/* Runs only where range_support.c has declined to rewrite the call. */
Datum
snowflake_within(PG_FUNCTION_ARGS)
{
	int64 id = PG_GETARG_INT64(0);
	IdRange ids = ids_of_period(fcinfo, 1);

	PG_RETURN_BOOL(id >= ids.lowest && id <= ids.highest);
}
