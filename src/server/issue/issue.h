/*
 * issue.h
 *		Issuing IDs.
 */
#ifndef SNOWFLAKE_ISSUE_H
#define SNOWFLAKE_ISSUE_H

#include "access/xact.h"

#include "server/issue/permit.h"

/* Evenly spaced IDs from one tick. */
typedef struct Run
{
	int64 first_id;
	int64 step;
	int64 count;
} Run;

extern Run issue_run(Permit *permit, int64 wanted, const char *caller);
extern void issue_accept_clock(void);

/* Issue one ID in the permit's layout. */
static inline int64
issue_id(Permit *permit)
{
	int64 id;

	if (likely(!XactReadOnly && permit_draw(permit, &id)))
		return id;
	return issue_run(permit, 1, "snowflake_nextval()").first_id;
}

#endif
