/*
 * lease.h
 *		The server's lease on a worker number, as sessions see it.
 *
 * With a registry, a server issues only ticks that start after its lease's
 * start and no later than its end.  The registry keeps the ranges of one
 * number apart, so IDs are unique whatever any clock says.
 *
 * The lease worker fills this in; sessions only note what they have used and
 * how long they have waited.  All of it is guarded by Shared.lock.
 */
#ifndef SNOWFLAKE_LEASE_H
#define SNOWFLAKE_LEASE_H

#include "core/generator.h"
#include "server/identity.h"
#include "server/registry.h"

typedef struct Lease
{
	Claim claim;   /* what the lease worker is asking for */
	bool asked;	   /* may the registry have seen it? */
	bool answered; /* has an attempt at it ended, well or badly? */
	bool held;
	Term term;			   /* if held */
	int64 used_us;		   /* the latest tick issued under claim.token */
	int64 patience_end_us; /* steady time until which calls may wait */
	char problem[256];	   /* why the last attempt failed, or empty */
} Lease;

extern bool lease_is_for(const Lease *lease, const Identity *identity);
extern bool lease_serves(const Lease *lease, const Identity *identity);
extern bool lease_is_imminent(Lease *lease, const Identity *identity);
extern bool lease_is_a_leap_away(const Lease *lease, const Generator *gen,
								 int64 wall_us, const Policy *policy);
extern bool lease_enter(const Lease *lease, Generator *gen,
						const Policy *policy);
extern char *lease_obstacle(const Lease *lease, const Identity *identity,
							int64 now_us);
extern void lease_refuse(const Lease *lease, const Identity *identity,
						 int64 now_us);

#endif
