/*
 * issue.h
 *		Issuing IDs.
 */
#ifndef SNOWFLAKE_ISSUE_H
#define SNOWFLAKE_ISSUE_H

#include "access/xact.h"

#include "server/grant.h"

/* Evenly spaced IDs from one tick. */
typedef struct Run
{
	int64 first_id;
	int64 step;
	int64 count;
} Run;

extern Run issue_run(Grant *grant, int64 wanted, const char *caller);

/* Issue one ID in the grant's layout. */
static inline int64
issue_id(Grant *grant)
{
	int64 id;

	if (likely(!XactReadOnly && grant_draw(grant, &id)))
		return id;
	return issue_run(grant, 1, "snowflake_nextval()").first_id;
}

#endif
