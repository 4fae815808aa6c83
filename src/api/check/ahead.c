/*
 * ahead.c
 *		How a stored ID stands to the generator.
 *
 * These functions take the layout as text, because their callers' bodies do not
 * know the schema of the type.
 */
#include "postgres.h"

#include "access/xact.h"

#include "api/args.h"
#include "api/id.h"
#include "core/horizon.h"
#include "server/clocks.h"
#include "server/horizon/horizon.h"
#include "server/identity/identity.h"
#include "server/status.h"

PG_FUNCTION_INFO_V1(snowflake_reached);
PG_FUNCTION_INFO_V1(snowflake_is_a_leap_away);
PG_FUNCTION_INFO_V1(snowflake_time_of);
PG_FUNCTION_INFO_V1(snowflake_has_own_number);

extern Datum snowflake_layout_from_text(PG_FUNCTION_ARGS);

/* The layout in the second argument.  The cast keeps its cache in fn_extra. */
static const Layout *
text_layout_arg(FunctionCallInfo fcinfo)
{
	Datum layout =
		CallerFInfoFunctionCall1(snowflake_layout_from_text, fcinfo->flinfo,
								 InvalidOid, PG_GETARG_DATUM(1));

	return (const Layout *) DatumGetPointer(layout);
}

/*
 * This server's numbers, or NULL if they are not known.  They are read once in
 * a statement, so that a scan does not take the generator's lock for each row.
 */
static const Identity *
known_identity(void)
{
	static TimestampTz read_in_statement = 0;
	static Identity identity;
	static bool known;

	if (read_in_statement != GetCurrentStatementStartTimestamp())
	{
		Status status = status_read();

		identity = status.identity;
		known = identity.source != SOURCE_UNKNOWN &&
				(status.leased || identity.source != SOURCE_LEASE);
		read_in_statement = GetCurrentStatementStartTimestamp();
	}
	return known ? &identity : NULL;
}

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

	(void) horizon_load();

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

	if (!id_read_tick(text_layout_arg(fcinfo), PG_GETARG_INT64(0), &tick_us))
		PG_RETURN_NULL();
	PG_RETURN_TIMESTAMPTZ(timestamp_from_us(tick_us));
}

/* Numbers that do not fit the layout must change, so they count as unknown. */
Datum
snowflake_has_own_number(PG_FUNCTION_ARGS)
{
	int64 id = PG_GETARG_INT64(0);
	const Layout *layout = text_layout_arg(fcinfo);
	const Identity *own = known_identity();

	if (own == NULL || !identity_fits(own, layout))
		PG_RETURN_BOOL(true);
	PG_RETURN_BOOL(layout_get(layout, FIELD_DATACENTER, id) ==
					   own->datacenter &&
				   layout_get(layout, FIELD_WORKER, id) == own->worker);
}
