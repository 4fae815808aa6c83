/*
 * args.h
 *		Arguments that several SQL functions take.
 */
#ifndef SNOWFLAKE_ARGS_H
#define SNOWFLAKE_ARGS_H

#include "access/detoast.h"
#include "fmgr.h"
#include "utils/builtins.h"

#include "core/layout.h"

#define MAX_INPUT_BYTES 1024

/* Argument n, or the default layout in the overload that lacks it. */
static inline const Layout *
layout_arg(FunctionCallInfo fcinfo, int n)
{
	return PG_NARGS() > n ? (const Layout *) PG_GETARG_POINTER(n) :
							&default_layout;
}

static inline void
check_input_size(size_t bytes)
{
	if (bytes > MAX_INPUT_BYTES)
		ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
				errmsg("input is too long"),
				errdetail("It has %zu bytes, and the limit is %d.", bytes,
						  MAX_INPUT_BYTES));
}

/* The length of a text argument, found without detoasting it. */
static inline size_t
text_arg_bytes(FunctionCallInfo fcinfo, int n)
{
	return toast_raw_datum_size(PG_GETARG_DATUM(n)) - VARHDRSZ;
}

/* A text argument.  A long one is refused. */
static inline char *
short_text_arg(FunctionCallInfo fcinfo, int n)
{
	check_input_size(text_arg_bytes(fcinfo, n));
	return text_to_cstring(PG_GETARG_TEXT_PP(n));
}

#endif
