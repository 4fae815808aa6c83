/*
 * remote.h
 *		Running one query on another server, from a background worker.
 */
#ifndef SNOWFLAKE_REMOTE_H
#define SNOWFLAKE_REMOTE_H

#include "server/store.h"

#define REMOTE_MAX_VALUES 5

typedef struct RemoteQuery
{
	const char *sql; /* must return one row of integers */
	int parameter_count;
	const char *parameters[REMOTE_MAX_VALUES];

	int64 results[REMOTE_MAX_VALUES]; /* zero for NULL */
	int sqlstate;					  /* if the other server raised an error */
	bool sent;						  /* did it go out to a server? */
} RemoteQuery;

extern char *remote_run(const Visit *visit, RemoteQuery *query);

#endif
