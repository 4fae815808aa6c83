/*
 * server.c
 *		What the health check needs to know of the server.
 */
#include "postgres.h"

#include "api/args.h"
#include "api/row.h"
#include "server/identity/identity.h"
#include "server/keeper_link.h"
#include "server/status.h"

PG_FUNCTION_INFO_V1(snowflake_doubts);
PG_FUNCTION_INFO_V1(snowflake_keeper_can_run);
PG_FUNCTION_INFO_V1(snowflake_too_narrow);

Datum
snowflake_doubts(PG_FUNCTION_ARGS)
{
	FuncCallContext *context;
	const Doubt *doubt;
	Row row = {0};

	if (SRF_IS_FIRSTCALL())
	{
		Status status = status_read();
		MemoryContext previous;

		context = SRF_FIRSTCALL_INIT();
		previous = MemoryContextSwitchTo(context->multi_call_memory_ctx);
		context->user_fctx = identity_doubts(&status.identity);
		context->max_calls = list_length(context->user_fctx);
		context->tuple_desc = result_row_type(fcinfo, CurrentMemoryContext);
		MemoryContextSwitchTo(previous);
	}

	context = SRF_PERCALL_SETUP();
	if (context->call_cntr == context->max_calls)
		SRF_RETURN_DONE(context);

	doubt = list_nth(context->user_fctx, (int) context->call_cntr);
	row_add_text(&row, doubt->problem);
	row_add_text(&row, doubt->hint);
	SRF_RETURN_NEXT(context, row_form(&row, context->tuple_desc));
}

Datum
snowflake_keeper_can_run(PG_FUNCTION_ARGS)
{
	PG_RETURN_BOOL(keeper_can_run());
}

/* An identity that suits no layout is a finding about the server instead. */
Datum
snowflake_too_narrow(PG_FUNCTION_ARGS)
{
	Status status = status_read();

	PG_RETURN_BOOL(status.identity.problem[0] == '\0' &&
				   !identity_fits(&status.identity, layout_arg(fcinfo, 0)));
}
