/*
 * lease.h
 *		The server's lease on a worker number, as sessions see it.
 *
 * With a registry, a server issues only ticks that start after its lease's
 * start and no later than its end.  The registry keeps the ranges of one
 * number apart, so IDs are unique whatever any clock says.
 *
 * The lease worker fills in Shared.lease; sessions only note what they have
 * used, how long they have waited, and that a reset has spent the lease.
 */
#ifndef SNOWFLAKE_LEASE_H
#define SNOWFLAKE_LEASE_H

#include "server/shared.h"

/* How long calls wait, between them, for an answer that the registry owes. */
#define LEASE_PATIENCE_US (5 * US_PER_SECOND)

extern void lease_init(void (*load_horizon)(void));

/* These need Shared.lock. */
extern Identity lease_identity(void);
extern bool lease_is_imminent(void);
extern bool lease_will_grow(void);
extern void lease_spend(void);
extern bool lease_enter(const Policy *policy);

/* These work on copies too. */
extern bool lease_is_for(const Lease *lease, const Identity *identity);
extern bool lease_serves(const Lease *lease, const Identity *identity);
extern bool lease_is_a_leap_away(const Lease *lease, const Generator *gen,
								 int64 wall_us, const Policy *policy);
extern const char *lease_problem(const Lease *lease);
extern char *lease_obstacle(const Lease *lease, const Identity *identity,
							int64 now_us);
extern void lease_refuse(const Lease *lease, const Identity *identity,
						 int64 now_us);

#endif
