/*
 * defaults.c
 *		Recognising a column's default that draws IDs.
 *
 * This reads the stored expression tree.  Its text would depend on settings,
 * and evaluating any of it could run the table owner's code as the caller.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/table.h"
#include "access/transam.h"
#include "catalog/dependency.h"
#include "catalog/indexing.h"
#include "catalog/pg_attrdef.h"
#include "catalog/pg_proc.h"
#include "catalog/pg_type.h"
#include "commands/extension.h"
#include "executor/spi.h"
#include "nodes/nodeFuncs.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"

#include "api/row.h"
#include "core/id_text.h"

PG_FUNCTION_INFO_V1(snowflake_draws_ids);
PG_FUNCTION_INFO_V1(snowflake_read_default);

/* The functions that return one new ID.  Each takes a layout, or nothing. */
static const char *const generator_names[] = {"snowflake_nextval",
											  "snowflake_id"};

/* The casts that a value passes through. */
typedef struct Casts
{
	ArrayBuildState *types;
	ArrayBuildState *typmods;
} Casts;

/* The expression of a row of pg_attrdef, or NULL if there is no such row. */
static Node *
default_expression(Oid default_id)
{
	Relation catalog = table_open(AttrDefaultRelationId, AccessShareLock);
	Node *expression = NULL;
	ScanKeyData key;
	SysScanDesc scan;
	HeapTuple row;

	ScanKeyInit(&key, Anum_pg_attrdef_oid, BTEqualStrategyNumber, F_OIDEQ,
				ObjectIdGetDatum(default_id));
	scan =
		systable_beginscan(catalog, AttrDefaultOidIndexId, true, NULL, 1, &key);
	row = systable_getnext(scan);
	if (row != NULL)
		expression = stringToNode(SPI_getvalue(row, RelationGetDescr(catalog),
											   Anum_pg_attrdef_adbin));
	systable_endscan(scan);
	table_close(catalog, AccessShareLock);
	return expression;
}

/* Is this our function of that name, and not a user's namesake? */
static bool
is_our_function(Oid function, const char *name)
{
	const char *actual = get_func_name(function);

	return actual != NULL && strcmp(actual, name) == 0 &&
		   getExtensionOfObject(ProcedureRelationId, function) ==
			   get_extension_oid("snowflake", false);
}

static bool
is_call_of(const Node *node, const char *name)
{
	return IsA(node, FuncExpr) &&
		   is_our_function(((const FuncExpr *) node)->funcid, name);
}

static bool
is_generator_call(const Node *node)
{
	for (size_t i = 0; i < lengthof(generator_names); i++)
		if (is_call_of(node, generator_names[i]))
			return true;
	return false;
}

static bool
contains_generator_call(Node *node, void *context)
{
	return node != NULL &&
		   (is_generator_call(node) ||
			expression_tree_walker(node, contains_generator_call, context));
}

/* Argument n of a call, given by position or by name, or NULL if omitted. */
static Node *
call_argument(Node *call, int n)
{
	ListCell *cell;

	foreach(cell, castNode(FuncExpr, call)->args)
	{
		Node *argument = lfirst(cell);

		if (!IsA(argument, NamedArgExpr))
		{
			if (foreach_current_index(cell) == n)
				return argument;
		}
		else if (((NamedArgExpr *) argument)->argnumber == n)
			return (Node *) ((NamedArgExpr *) argument)->arg;
	}
	return NULL;
}

/* What a cast is applied to.  NULL for a user's cast, or any other node. */
static Node *
cast_operand(Node *node)
{
	if (IsA(node, RelabelType))
		return (Node *) ((RelabelType *) node)->arg;
	if (IsA(node, CoerceViaIO))
		return (Node *) ((CoerceViaIO *) node)->arg;
	if (IsA(node, CoerceToDomain))
		return (Node *) ((CoerceToDomain *) node)->arg;
	if (IsA(node, CollateExpr))
		return (Node *) ((CollateExpr *) node)->arg;
	if (IsA(node, FuncExpr))
	{
		FuncExpr *call = (FuncExpr *) node;

		if ((call->funcformat == COERCE_EXPLICIT_CAST ||
			 call->funcformat == COERCE_IMPLICIT_CAST) &&
			(call->funcid < FirstNormalObjectId || is_call_of(node, "layout")))
			return linitial(call->args);
	}
	return NULL;
}

/* Was a cast added by the server, to make the default suit its column? */
static bool
is_implicit(Node *cast)
{
	return strip_implicit_coercions(cast) != cast;
}

/* The expression under any casts.  The written ones are added to "casts". */
static Node *
strip_casts(Node *node, const Casts *casts)
{
	for (Node *operand; (operand = cast_operand(node)) != NULL; node = operand)
	{
		if (is_implicit(node) || IsA(node, CollateExpr))
			continue;
		accumArrayResult(casts->types, ObjectIdGetDatum(exprType(node)), false,
						 REGTYPEOID, CurrentMemoryContext);
		accumArrayResult(casts->typmods, Int32GetDatum(exprTypmod(node)), false,
						 INT4OID, CurrentMemoryContext);
	}
	return node;
}

/* The text of a string or layout literal, or NULL for anything else. */
static const char *
literal_text(Node *node)
{
	Node *operand = cast_operand(node);
	const Const *literal = (const Const *) node;
	Oid output;
	bool is_varlena;

	if (operand != NULL)
	{
		const char *text = literal_text(operand);
		int32 typmod = exprTypmod(node);

		/* A cast to varchar(n) cuts a longer string short. */
		if (text != NULL && typmod >= VARHDRSZ)
			return pnstrdup(text, typmod - VARHDRSZ);
		return text;
	}
	if (!IsA(node, Const) || literal->constisnull)
		return NULL;
	if (literal->consttype == TEXTOID || literal->consttype == VARCHAROID ||
		literal->consttype == BPCHAROID)
		return TextDatumGetCString(literal->constvalue);

	getTypeOutputInfo(literal->consttype, &output, &is_varlena);
	if (is_our_function(output, "layout_out"))
		return OidOutputFunctionCall(output, literal->constvalue);
	return NULL;
}

/* Argument n of a call if it is a literal, or "omitted" if there is none. */
static const char *
literal_argument(Node *call, int n, const char *omitted)
{
	Node *argument = call_argument(call, n);

	return argument == NULL ? omitted : literal_text(argument);
}

Datum
snowflake_draws_ids(PG_FUNCTION_ARGS)
{
	PG_RETURN_BOOL(contains_generator_call(default_expression(PG_GETARG_OID(0)),
										   NULL));
}

/* See read_default() in defaults.sql. */
Datum
snowflake_read_default(PG_FUNCTION_ARGS)
{
	Node *node = default_expression(PG_GETARG_OID(0));
	Casts casts = {initArrayResult(REGTYPEOID, CurrentMemoryContext, false),
				   initArrayResult(INT4OID, CurrentMemoryContext, false)};
	const char *format = NULL;
	Row row = {0};

	if (node == NULL)
		PG_RETURN_NULL();
	node = strip_casts(node, &casts);

	if (is_call_of(node, "snowflake_to_text"))
	{
		format = literal_argument(node, 1, "base62");
		if (format == NULL)
			PG_RETURN_NULL();
		node = call_argument(node, 0);

		/* A generated ID is never negative, so this is a mere cast to text. */
		if (id_format_named(format) == FORMAT_DECIMAL)
			format = NULL;
	}
	if (!is_generator_call(node))
		PG_RETURN_NULL();

	row_add_text(&row, literal_argument(node, 0, "default"));
	row_add_text(&row, format);
	row_add(&row, makeArrayResult(casts.types, CurrentMemoryContext));
	row_add(&row, makeArrayResult(casts.typmods, CurrentMemoryContext));
	return row_return(&row, fcinfo);
}
