/*
 * layout.c
 *		The type snowflake_layout.
 */
#include "postgres.h"

#include "access/xact.h"
#include "catalog/pg_type.h"
#include "common/hashfn.h"
#include "libpq/pqformat.h"
#include "nodes/primnodes.h"
#include "utils/array.h"

#include "api/args.h"
#include "api/layout.h"
#include "api/row.h"
#include "core/epoch_doubt.h"
#include "core/generator.h"
#include "core/layout_text.h"
#include "core/presets.h"
#include "server/clocks.h"

/* The binary form is this byte, then the text form. */
#define BINARY_VERSION 1

PG_FUNCTION_INFO_V1(snowflake_layout_in);
PG_FUNCTION_INFO_V1(snowflake_layout_out);
PG_FUNCTION_INFO_V1(snowflake_layout_recv);
PG_FUNCTION_INFO_V1(snowflake_layout_send);
PG_FUNCTION_INFO_V1(snowflake_layout_from_text);
PG_FUNCTION_INFO_V1(snowflake_layout_eq);
PG_FUNCTION_INFO_V1(snowflake_layout_ne);
PG_FUNCTION_INFO_V1(snowflake_layout_hash);
PG_FUNCTION_INFO_V1(snowflake_describe);
PG_FUNCTION_INFO_V1(snowflake_presets);

/* The last text that one call site has parsed, and the result. */
typedef struct ParseCache
{
	Layout layout;
	bool is_constant; /* this call site can never have another text */
	char text[MAX_INPUT_BYTES + 1];
} ParseCache;

static void
epoch_context(void *arg)
{
	errcontext("epoch of a snowflake layout");
}

static bool
parse_timestamp(const char *text, int64_t *instant_us)
{
	ErrorContextCallback context = {.previous = error_context_stack,
									.callback = epoch_context};

	error_context_stack = &context;
	*instant_us = us_from_timestamp(DatumGetTimestampTz(
		DirectFunctionCall3(timestamptz_in, CStringGetDatum(text),
							ObjectIdGetDatum(InvalidOid), Int32GetDatum(-1))));
	error_context_stack = context.previous;
	return true;
}

static char *
preset_list(void)
{
	StringInfoData list;

	initStringInfo(&list);
	for (const Preset *preset = presets; preset->name != NULL; preset++)
		appendStringInfo(&list, "%s%s", list.len > 0 ? ", " : "", preset->name);
	return list.data;
}

/*
 * One statement can parse the same text many times, so we keep quiet about an
 * epoch that it has just been warned of.
 */
static void
warn_of_doubtful_epoch(const Layout *layout)
{
	static TimestampTz warned_statement;
	static int64 warned_epoch_ms;
	EpochDoubt doubt;

	if (!epoch_is_doubtful(layout->epoch_ms, &doubt) ||
		(warned_statement == GetCurrentStatementStartTimestamp() &&
		 warned_epoch_ms == layout->epoch_ms))
		return;
	warned_statement = GetCurrentStatementStartTimestamp();
	warned_epoch_ms = layout->epoch_ms;

	ereport(WARNING, errmsg("the layout's epoch %s", doubt.diagnosis),
			errdetail("As Unix milliseconds, %lld is %s.",
					  (long long) layout->epoch_ms,
					  instant_text(layout_tick_start(layout, 0))),
			errhint("%s", doubt.hint));
}

static Layout *
parse(const char *text)
{
	Layout *layout = palloc(sizeof(Layout));
	LayoutError error;
	char example[LAYOUT_TEXT_SIZE];

	check_input_size(strlen(text));
	if (layout_parse(text, parse_timestamp, layout, &error))
	{
		warn_of_doubtful_epoch(layout);
		return layout;
	}

	layout_format(&default_layout, example);
	if (error.unknown_preset)
		ereport(ERROR, errcode(ERRCODE_INVALID_TEXT_REPRESENTATION),
				errmsg("unknown snowflake layout \"%s\"", text),
				errdetail("The presets are %s.", preset_list()),
				errhint("Name one of them, or write a specification such as \"%s\".",
						example));
	ereport(ERROR, errcode(ERRCODE_INVALID_TEXT_REPRESENTATION),
			error.part_length > 0 ?
				errmsg("invalid snowflake layout at \"%.*s\"",
					   error.part_length, error.part) :
				errmsg("incomplete snowflake layout \"%s\"", text),
			errdetail("%s", error.reason),
			errhint("A specification looks like \"%s\".", example));
}

static char *
format(const Layout *layout)
{
	char *text = palloc(LAYOUT_TEXT_SIZE);

	layout_format(layout, text);
	return text;
}

Datum
snowflake_layout_in(PG_FUNCTION_ARGS)
{
	PG_RETURN_POINTER(parse(PG_GETARG_CSTRING(0)));
}

/* Never a preset's name: several presets can stand for one layout. */
Datum
snowflake_layout_out(PG_FUNCTION_ARGS)
{
	PG_RETURN_CSTRING(format(layout_arg(fcinfo, 0)));
}

Datum
snowflake_layout_recv(PG_FUNCTION_ARGS)
{
	StringInfo buffer = (StringInfo) PG_GETARG_POINTER(0);
	int version = pq_getmsgbyte(buffer);
	int length = buffer->len - buffer->cursor;

	if (version != BINARY_VERSION)
		ereport(ERROR, errcode(ERRCODE_INVALID_BINARY_REPRESENTATION),
				errmsg("unsupported snowflake layout version %d", version));
	check_input_size(length);
	PG_RETURN_POINTER(parse(pq_getmsgtext(buffer, length, &length)));
}

Datum
snowflake_layout_send(PG_FUNCTION_ARGS)
{
	char *text = format(layout_arg(fcinfo, 0));
	StringInfoData buffer;

	pq_begintypsend(&buffer);
	pq_sendbyte(&buffer, BINARY_VERSION);
	pq_sendtext(&buffer, text, (int) strlen(text));
	PG_RETURN_BYTEA_P(pq_endtypsend(&buffer));
}

/* Unlike get_fn_expr_arg_stable(), this does not count a parameter as constant. */
static bool
argument_is_constant(const FmgrInfo *function, int n)
{
	const FuncExpr *call = (const FuncExpr *) function->fn_expr;

	return call != NULL && IsA(call, FuncExpr) &&
		   call->funcid == function->fn_oid &&
		   IsA(list_nth(call->args, n), Const);
}

/*
 * The layout that argument n names.  It is nearly always the same for each row,
 * so we keep the last one in fn_extra.  The result lasts until the next call.
 */
const Layout *
text_layout_arg(FunctionCallInfo fcinfo, int n)
{
	FmgrInfo *function = fcinfo->flinfo;
	ParseCache *cache = function->fn_extra;
	const char *text;
	const Layout *layout;

	if (cache != NULL && cache->is_constant)
		return &cache->layout;
	text = short_text_arg(fcinfo, n);
	if (cache != NULL && strcmp(cache->text, text) == 0)
		return &cache->layout;

	layout = parse(text);
	if (cache == NULL)
		cache = MemoryContextAlloc(function->fn_mcxt, sizeof(ParseCache));
	cache->layout = *layout;
	cache->is_constant = argument_is_constant(function, n);
	strlcpy(cache->text, text, sizeof(cache->text));
	function->fn_extra = cache;
	return &cache->layout;
}

Datum
snowflake_layout_from_text(PG_FUNCTION_ARGS)
{
	Layout *layout = palloc(sizeof(Layout));

	*layout = *text_layout_arg(fcinfo, 0);
	PG_RETURN_POINTER(layout);
}

static bool
arguments_equal(FunctionCallInfo fcinfo)
{
	return memcmp(layout_arg(fcinfo, 0), layout_arg(fcinfo, 1),
				  sizeof(Layout)) == 0;
}

Datum
snowflake_layout_eq(PG_FUNCTION_ARGS)
{
	PG_RETURN_BOOL(arguments_equal(fcinfo));
}

Datum
snowflake_layout_ne(PG_FUNCTION_ARGS)
{
	PG_RETURN_BOOL(!arguments_equal(fcinfo));
}

Datum
snowflake_layout_hash(PG_FUNCTION_ARGS)
{
	return hash_any((const unsigned char *) layout_arg(fcinfo, 0),
					sizeof(Layout));
}

Datum
snowflake_describe(PG_FUNCTION_ARGS)
{
	const Layout *layout = layout_arg(fcinfo, 0);
	int64 workers = (layout_field_max(layout, FIELD_DATACENTER) + 1) *
					(layout_field_max(layout, FIELD_WORKER) + 1);
	Row row = {0};

	row_add(&row, CStringGetTextDatum(format(layout)));
	row_add(&row, Int64GetDatum(workers));
	row_add(&row, Int64GetDatum(tick_capacity(layout) * US_PER_SECOND /
								layout_unit_us(layout)));
	row_add(&row,
			TimestampTzGetDatum(timestamp_from_us(layout_tick_start(layout,
																	0))));
	row_add(&row,
			TimestampTzGetDatum(timestamp_from_us(layout_last_instant(layout))));
	return row_return(&row, fcinfo);
}

Datum
snowflake_presets(PG_FUNCTION_ARGS)
{
	ArrayBuildState *names =
		initArrayResult(TEXTOID, CurrentMemoryContext, false);

	for (const Preset *preset = presets; preset->name != NULL; preset++)
		accumArrayResult(names, CStringGetTextDatum(preset->name), false,
						 TEXTOID, CurrentMemoryContext);
	return makeArrayResult(names, CurrentMemoryContext);
}
