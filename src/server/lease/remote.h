/*
 * remote.h
 *		Running one query on another server, from a background worker.
 */
#ifndef SNOWFLAKE_REMOTE_H
#define SNOWFLAKE_REMOTE_H

#define REMOTE_MAX_VALUES 5

typedef struct RemoteQuery
{
	const char *sql; /* must return one row of integers */
	int parameter_count;
	const char *parameters[REMOTE_MAX_VALUES];
	bool during_shutdown; /* worth delaying a shutdown a little? */

	int64 results[REMOTE_MAX_VALUES]; /* zero for NULL */
	int sqlstate;					  /* if the other server raised an error */
} RemoteQuery;

extern char *remote_run(const char *conninfo, RemoteQuery *query);

#endif
