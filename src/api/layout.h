/*
 * layout.h
 *		A layout that an SQL function is given as text.
 */
#ifndef SNOWFLAKE_API_LAYOUT_H
#define SNOWFLAKE_API_LAYOUT_H

#include "fmgr.h"

#include "core/layout.h"

extern const Layout *text_layout_arg(FunctionCallInfo fcinfo, int n);

#endif
