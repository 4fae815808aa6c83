/*
 * lease_worker.h
 *		The background worker that keeps the server's lease.
 */
#ifndef SNOWFLAKE_LEASE_WORKER_H
#define SNOWFLAKE_LEASE_WORKER_H

extern void lease_worker_init(void);
extern PGDLLEXPORT void snowflake_lease_worker(Datum arg);

#endif
