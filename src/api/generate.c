/*
 * generate.c
 *		SQL functions that generate IDs.
 */
#include "postgres.h"

#include "api/args.h"
#include "api/layout.h"
#include "api/row.h"
#include "api/standbys.h"
#include "server/issue/issue.h"

PG_FUNCTION_INFO_V1(snowflake_nextval);
PG_FUNCTION_INFO_V1(snowflake_nextval_in);
PG_FUNCTION_INFO_V1(snowflake_id_in);
PG_FUNCTION_INFO_V1(snowflake_nextvals);
PG_FUNCTION_INFO_V1(snowflake_reserve);
PG_FUNCTION_INFO_V1(snowflake_lastval);

/* The progress of a set-returning call. */
typedef struct Bulk
{
	Layout layout;
	int64 wanted; /* IDs still to be issued */
	Run run;	  /* issued, but not yet returned */
} Bulk;

/* Negative until the session has generated an ID. */
static int64 last_id = -1;

Datum
snowflake_nextval(PG_FUNCTION_ARGS)
{
	last_id = issue_id(default_permit);
	PG_RETURN_INT64(last_id);
}

Datum
snowflake_nextval_in(PG_FUNCTION_ARGS)
{
	last_id = issue_id(permit_for(layout_arg(fcinfo, 0)));
	PG_RETURN_INT64(last_id);
}

Datum
snowflake_id_in(PG_FUNCTION_ARGS)
{
	last_id = issue_id(permit_for(text_layout_arg(fcinfo, 0)));
	PG_RETURN_INT64(last_id);
}

static FuncCallContext *
bulk_begin(FunctionCallInfo fcinfo)
{
	FuncCallContext *context;
	Bulk *bulk;

	if (PG_GETARG_INT64(0) < 0)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("the number of IDs must not be negative"));

	context = SRF_FIRSTCALL_INIT();
	bulk = MemoryContextAllocZero(context->multi_call_memory_ctx, sizeof(Bulk));
	bulk->layout = *layout_arg(fcinfo, 1);
	bulk->wanted = PG_GETARG_INT64(0);
	context->user_fctx = bulk;
	return context;
}

/* Issue as much of what is wanted as one tick has.  False when done. */
static bool
bulk_next_run(Bulk *bulk, const char *caller)
{
	if (bulk->wanted == 0)
		return false;
	bulk->run = issue_run(permit_for(&bulk->layout), bulk->wanted, caller);
	bulk->wanted -= bulk->run.count;
	return true;
}

Datum
snowflake_nextvals(PG_FUNCTION_ARGS)
{
	FuncCallContext *context =
		SRF_IS_FIRSTCALL() ? bulk_begin(fcinfo) : SRF_PERCALL_SETUP();
	Bulk *bulk = context->user_fctx;

	if (bulk->run.count == 0 && !bulk_next_run(bulk, "snowflake_nextvals()"))
		SRF_RETURN_DONE(context);

	last_id = bulk->run.first_id;
	if (--bulk->run.count > 0)
		bulk->run.first_id += bulk->run.step;
	SRF_RETURN_NEXT(context, Int64GetDatum(last_id));
}

Datum
snowflake_reserve(PG_FUNCTION_ARGS)
{
	FuncCallContext *context =
		SRF_IS_FIRSTCALL() ? bulk_begin(fcinfo) : SRF_PERCALL_SETUP();
	Bulk *bulk = context->user_fctx;
	Row row = {0};

	if (!bulk_next_run(bulk, "snowflake_reserve()"))
		SRF_RETURN_DONE(context);
	if (context->call_cntr == 0)
	{
		context->tuple_desc =
			result_row_type(fcinfo, context->multi_call_memory_ctx);

		/* No row need ever take these IDs to a standby. */
		(void) make_commit_wait_for_standbys();
	}

	last_id = bulk->run.first_id + (bulk->run.count - 1) * bulk->run.step;
	row_add(&row, Int64GetDatum(bulk->run.first_id));
	row_add(&row, Int64GetDatum(last_id));
	row_add(&row, Int64GetDatum(bulk->run.step));
	SRF_RETURN_NEXT(context, row_form(&row, context->tuple_desc));
}

Datum
snowflake_lastval(PG_FUNCTION_ARGS)
{
	if (last_id < 0)
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("no ID has been generated in this session yet"),
				errhint("Behind a connection pool, use INSERT ... RETURNING instead."));
	PG_RETURN_INT64(last_id);
}
