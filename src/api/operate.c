/*
 * operate.c
 *		SQL functions that watch and steer the generator.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/builtins.h"

#include "api/args.h"
#include "api/id.h"
#include "api/row.h"
#include "server/clocks.h"
#include "server/horizon/horizon.h"
#include "server/issue/issue.h"
#include "server/status.h"

PG_FUNCTION_INFO_V1(snowflake_status);
PG_FUNCTION_INFO_V1(snowflake_advance);
PG_FUNCTION_INFO_V1(snowflake_accept_clock);
PG_FUNCTION_INFO_V1(snowflake_reset_horizon);

static Datum
interval_from_us(int64 duration_us)
{
	Interval *interval = palloc0(sizeof(Interval));

	interval->time = duration_us;
	return IntervalPGetDatum(interval);
}

/* New columns go at the end, where an older definition ignores them. */
Datum
snowflake_status(PG_FUNCTION_ARGS)
{
	Status status = status_read();
	const Identity *identity = &status.identity;
	bool usable =
		identity->source != SOURCE_UNKNOWN && identity->problem[0] == '\0';
	Row row = {0};

	row_add_if(&row, usable, Int32GetDatum(identity->datacenter));
	row_add_if(&row,
			   usable && (status.leased || identity->source != SOURCE_LEASE),
			   Int32GetDatum(identity->worker));
	row_add(&row, CStringGetTextDatum(identity_source_names[identity->source]));
	row_add(&row, CStringGetTextDatum(clock_state_names[status.clock_state]));
	row_add(&row, interval_from_us(status.lead_us));
	row_add_if(&row, status.horizon_us > 0,
			   TimestampTzGetDatum(timestamp_from_us(status.horizon_us)));
	row_add(&row, BoolGetDatum(status.preloaded));
	row_add(&row, Int64GetDatum(sizeof(Shared)));
	row_add(&row, Int64GetDatum(status.counters.ticks_opened));
	row_add(&row, Int64GetDatum(status.counters.ticks_borrowed));
	row_add(&row, Int64GetDatum(status.counters.rollback_waits));
	row_add(&row, Int64GetDatum(status.counters.drift_waits));
	row_add(&row, Int64GetDatum(status.counters.clock_rollbacks));
	row_add(&row, Int64GetDatum(status.counters.clock_leaps));
	row_add(&row, Int64GetDatum(status.horizon_writes));
	row_add_text(&row, status.problem);
	row_add_if(&row, status.leased,
			   TimestampTzGetDatum(timestamp_from_us(status.lease_end_us)));
	row_add_if(&row, status.leased, interval_from_us(status.lease_left_us));
	row_add_text(&row, status.lease_problem);
	return row_return(&row, fcinfo);
}

Datum
snowflake_advance(PG_FUNCTION_ARGS)
{
	PreventCommandIfReadOnly("snowflake_advance()");
	horizon_advance(id_tick_us(layout_arg(fcinfo, 1), PG_GETARG_INT64(0)),
					PG_GETARG_BOOL(2));
	PG_RETURN_VOID();
}

Datum
snowflake_accept_clock(PG_FUNCTION_ARGS)
{
	PreventCommandIfReadOnly("snowflake_accept_clock()");
	issue_accept_clock();
	PG_RETURN_VOID();
}

Datum
snowflake_reset_horizon(PG_FUNCTION_ARGS)
{
	PreventCommandIfReadOnly("snowflake_reset_horizon()");
	horizon_reset();
	PG_RETURN_VOID();
}
