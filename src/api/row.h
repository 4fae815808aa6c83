/*
 * row.h
 *		Building the result of a function that has OUT parameters.
 */
#ifndef SNOWFLAKE_ROW_H
#define SNOWFLAKE_ROW_H

#include "access/htup_details.h"
#include "funcapi.h"
#include "utils/builtins.h"

#define ROW_MAX_COLUMNS 24

typedef struct Row
{
	int columns;
	Datum values[ROW_MAX_COLUMNS];
	bool nulls[ROW_MAX_COLUMNS];
} Row;

/* Add the next column, as NULL unless "present". */
static inline void
row_add_if(Row *row, bool present, Datum value)
{
	Assert(row->columns < ROW_MAX_COLUMNS);
	row->values[row->columns] = value;
	row->nulls[row->columns++] = !present;
}

static inline void
row_add(Row *row, Datum value)
{
	row_add_if(row, true, value);
}

/* NULL for a null pointer. */
static inline void
row_add_text(Row *row, const char *text)
{
	row_add_if(row, text != NULL, text ? CStringGetTextDatum(text) : 0);
}

/* The function's row type, allocated in the given context. */
static inline TupleDesc
result_row_type(FunctionCallInfo fcinfo, MemoryContext context)
{
	MemoryContext previous = MemoryContextSwitchTo(context);
	TupleDesc type;

	if (get_call_result_type(fcinfo, NULL, &type) != TYPEFUNC_COMPOSITE)
		elog(ERROR, "return type must be a row type");
	BlessTupleDesc(type);
	MemoryContextSwitchTo(previous);
	return type;
}

static inline Datum
row_form(Row *row, TupleDesc type)
{
	if (type->natts > row->columns)
		elog(ERROR, "the snowflake library is older than its SQL definitions");
	return HeapTupleGetDatum(heap_form_tuple(type, row->values, row->nulls));
}

/* Form the result of a function that returns one row. */
static inline Datum
row_return(Row *row, FunctionCallInfo fcinfo)
{
	FmgrInfo *function = fcinfo->flinfo;

	if (function->fn_extra == NULL)
		function->fn_extra = result_row_type(fcinfo, function->fn_mcxt);
	return row_form(row, function->fn_extra);
}

#endif
