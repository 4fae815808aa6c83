/*
 * lease.c
 *		The server's lease on a worker number, as sessions see it.
 *
 * Nothing here talks to the registry.
 */
#include "postgres.h"

#include "core/horizon.h"
#include "server/clocks.h"
#include "server/identity/identity.h"
#include "server/lease/lease.h"

/* Is the lease worker's claim the one that this identity calls for? */
bool
lease_is_for(const Lease *lease, const Identity *identity)
{
	return lease->claim.token[0] != '\0' && !lease->spent &&
		   lease->claim.datacenter == identity->datacenter &&
		   lease->claim.worker == identity_claimed_worker(identity);
}

bool
lease_serves(const Lease *lease, const Identity *identity)
{
	return lease->held && lease_is_for(lease, identity);
}

/* The published identity, with a leased number filled in. */
Identity
lease_identity(void)
{
	const Shared *shared = shared_locked();
	Identity identity = shared->identity;

	if (identity.uses_registry && lease_serves(&shared->lease, &identity))
		identity.worker = shared->lease.term.worker;
	return identity;
}

/* Wake the lease worker, and tell whether calls may still wait for it. */
static bool
has_patience(Lease *lease)
{
	if (lease->latch != NULL)
		SetLatch(lease->latch);
	if (lease->patience_end_us == 0)
		lease->patience_end_us = steady_clock_us() + LEASE_PATIENCE_US;
	return steady_clock_us() < lease->patience_end_us;
}

/* Is a missing lease worth a short wait?  Only until it is first asked for. */
bool
lease_is_imminent(void)
{
	Shared *shared = shared_locked();
	Lease *lease = &shared->lease;

	return !(lease->answered && lease_is_for(lease, &shared->identity)) &&
		   has_patience(lease);
}

/*
 * Is a tick beyond the lease worth a short wait?  Where ranges go by our own
 * time, the next renewal covers it, so it is unless renewals are failing.
 */
bool
lease_will_grow(void)
{
	Lease *lease = &shared_locked()->lease;

	return lease->by_own_time && lease->problem[0] == '\0' &&
		   has_patience(lease);
}

/*
 * Stop issuing under this lease, because the generator is about to forget which
 * of its ticks it has used.  The lease worker tells the registry, and asks for a
 * new range.  That starts after them, or is another number's.  Inherited ticks
 * count as used, since they may be from before the number was leased.
 */
void
lease_spend(void)
{
	Lease *lease = &shared_locked()->lease;

	lease->spent = lease->claim.token[0] != '\0';
	if (lease->spent)
		lease->used_us =
			max64(lease->used_us,
				  generator_latest_tick_us(&shared_locked()->generator));
}

/* Would the lease drag the server along after a registry with a wild clock? */
bool
lease_is_a_leap_away(const Lease *lease, const Generator *gen, int64 wall_us,
					 const Policy *policy)
{
	return policy->max_leap_us > 0 && lease->term.start_us > gen->floor_us &&
		   lease->term.start_us - max64(wall_us, gen->horizon_us) >
			   policy->max_leap_us;
}

/*
 * Keep the generator beyond the start of the lease.  No tick is open the first
 * time, since a new lease retires them all.  Returns false if it is a leap away.
 */
bool
lease_enter(const Policy *policy)
{
	Shared *shared = shared_locked();
	const Lease *lease = &shared->lease;
	Generator *gen = &shared->generator;
	int64 start_us = lease->term.start_us;
	Reading reading;

	Assert(lease->held);
	if (likely(start_us <= gen->floor_us))
		return true;

	reading = read_clocks();
	if (lease_is_a_leap_away(lease, gen, reading.wall_us, policy))
		return false;
	generator_inherit(gen, reading, start_us, start_us - HORIZON_STEP_US);
	return true;
}

/* Why the last attempt at a lease failed or none was made, or else NULL. */
const char *
lease_problem(const Lease *lease)
{
	/* The postmaster only logs that it has turned a worker away. */
	if (lease->latch == NULL)
		return "the lease worker is not running; it needs a free slot in max_worker_processes when the server starts";
	return lease->problem[0] != '\0' ? pstrdup(lease->problem) : NULL;
}

/* Why the lease allows no ID for that time, as a sentence or two. */
char *
lease_obstacle(const Lease *lease, const Identity *identity, int64 now_us)
{
	const char *problem = lease_problem(lease);
	bool failed = problem != NULL &&
				  (lease->latch == NULL || lease_is_for(lease, identity));

	if (!lease_serves(lease, identity))
		return psprintf("The server has no lease: %s.",
						failed ? problem : "the registry has not answered yet");
	if (now_us <= lease->term.start_us)
		return psprintf("The lease starts at %s, more than snowflake.max_clock_leap beyond this server's clock.",
						instant_text(lease->term.start_us));
	return psprintf("The lease ends at %s, but the next ID is for %s: %s.",
					instant_text(lease->term.end_us), instant_text(now_us),
					failed ?
						problem :
						"either a renewal is overdue or this server is ahead of the registry's clock");
}

void
lease_refuse(const Lease *lease, const Identity *identity, int64 now_us)
{
	ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
			errmsg("cannot generate IDs without a valid lease on a worker number"),
			errdetail("%s", lease_obstacle(lease, identity, now_us)),
			errhint("Check snowflake.registry, the clocks, and who holds the numbers (in PostgreSQL, the view snowflake_registry.holders).  The server keeps trying by itself."));
}
