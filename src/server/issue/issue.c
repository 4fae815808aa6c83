/*
 * issue.c
 *		Issuing IDs: the path through the lock.
 *
 * A session comes here about once a tick.  It asks the core for a decision
 * under the lock, and carries out anything slow (sleeping, extending the
 * horizon, reporting) after releasing it, then asks again.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "core/horizon.h"
#include "server/compat.h"
#include "server/horizon/horizon.h"
#include "server/identity/identity.h"
#include "server/issue/fault.h"
#include "server/issue/issue.h"
#include "server/keeper_link.h"
#include "server/lease/lease.h"
#include "server/rejected.h"
#include "server/wait.h"

/* Sleep in slices, so as to notice a clock that is corrected meanwhile. */
#define LONGEST_SLEEP_US (100 * US_PER_MS)

#define LEASE_POLL_US (10 * US_PER_MS)

/* What one visit to the lock found. */
typedef struct Attempt
{
	int64 node_bits;
	Reading reading;
	Decision decision;
	ClockState old_fault;
	ClockState new_fault;
	bool wake_keeper;
} Attempt;

/* Release the lock, and raise the error for a lease that allows no ID. */
static void
unlock_and_refuse_for_lease(int64 now_us)
{
	Lease lease = shared_locked()->lease;
	Identity identity = shared_locked()->identity;

	shared_unlock();
	lease_refuse(&lease, &identity, now_us);
}

/* Answer a tick beyond the lease.  Returns how long we waited for a renewal. */
static int64
await_renewal(int64 tick_us, int64 waited_us)
{
	const Lease *lease = &shared_lock()->lease;

	/* The lease may have grown, or been lost, since the decision. */
	if (lease->held && tick_us > lease->term.end_us &&
		(waited_us > LEASE_PATIENCE_US || !lease_will_grow()))
		unlock_and_refuse_for_lease(tick_us);
	shared_unlock();
	return wait_sleep(WAIT_FOR_LEASE, LEASE_POLL_US);
}

/*
 * Take the lock once the session knows its database's horizon and the server
 * has a number that it may use in this layout.  Completes the request, and
 * sets the bits that the number contributes to each ID.
 */
static Shared *
lock_when_ready(Request *request, const Policy *policy, int64 *node_bits)
{
	for (;;)
	{
		Shared *shared;
		Identity identity;
		bool leased;

		CHECK_FOR_INTERRUPTS();

		shared = shared_lock();
		identity = lease_identity();
		leased = lease_serves(&shared->lease, &identity);
		request->covered_us = horizon_covered_us();

		if (unlikely(!identity_fits(&identity, request->layout)))
		{
			shared_unlock();
			identity_refuse(&identity, request->layout);
		}
		else if (unlikely(request->covered_us < 0))
		{
			shared_unlock();
			horizon_attach();
		}
		else if (!identity.uses_registry || (leased && lease_enter(policy)))
		{
			request->lease_end_us =
				identity.uses_registry ? shared->lease.term.end_us : 0;
			*node_bits = identity_bits(&identity, request->layout);
			return shared;
		}
		else if (!leased && lease_is_imminent())
		{
			shared_unlock();
			(void) wait_sleep(WAIT_FOR_LEASE, LEASE_POLL_US);
		}
		else
			unlock_and_refuse_for_lease(wall_clock_us());
	}
}

/*
 * Get a decision, and if it is to issue, take the IDs and renew the permit.
 * Returns an empty run otherwise.
 */
static Run
decide_and_take(const Request *request, const Policy *policy, int64 wanted,
				Permit *permit, Attempt *attempt)
{
	Shared *shared = shared_locked();
	Generator *gen = &shared->generator;
	Decision *decision = &attempt->decision;
	const Layout *layout = request->layout;
	Run run = {.step = layout_put(layout, FIELD_SEQUENCE, 1)};
	Window *window = NULL;
	uint64 offset = 0;

	/* A reading from before we had the lock could look like a step back. */
	attempt->reading = read_clocks();

	/* This runs twice at most: a closed tick is not joined again. */
	while (run.count == 0)
	{
		*decision = generator_decide(gen, request, attempt->reading, policy);
		if (decision->slot < 0)
			return run;

		window = &shared->windows[decision->slot].window;
		if (decision->action == ACTION_OPEN)
		{
			run.count = window_open(window, decision->first_sequence,
									decision->end_sequence, wanted);
			offset = 0;
		}
		else if (decision->action == ACTION_JOIN)
		{
			run.count = window_take(window, wanted, &offset);
			gen->slots[decision->slot].closed = run.count == 0;
		}
		else
		{
			if (gen->slots[decision->slot].closed)
				window_retire(window);
			return run;
		}
	}

	Assert(decision->tick_us <= min64(gen->horizon_us, request->covered_us));
	Assert(request->lease_end_us == 0 ||
		   (decision->tick_us > shared->lease.term.start_us &&
			decision->tick_us <= shared->lease.term.end_us));

	permit->from_us = attempt->reading.wall_us;
	permit->span_us = decision->valid_us;
	permit->counter = &window->counter;
	permit->first_ticket = window->first_ticket;
	permit->size = window->size;
	permit->step = run.step;
	permit->first_id = decision->tick_bits | attempt->node_bits |
					   window->first_sequence * run.step;

	if (request->lease_end_us > 0)
		shared->lease.used_us = max64(shared->lease.used_us, decision->tick_us);

	/* If no keeper comes to choose the next such tick, we try again later. */
	attempt->wake_keeper = decision->tick_us >= shared->keeper.wake_at_tick_us;
	if (attempt->wake_keeper)
		shared->keeper.wake_at_tick_us = decision->tick_us + HORIZON_NEAR_US;

	run.first_id = permit->first_id + (int64) offset * run.step;
	return run;
}

/*
 * Issue from one to "wanted" IDs in the permit's layout, and renew the permit.
 * "caller" names the SQL function for messages.
 */
Run
issue_run(Permit *permit, int64 wanted, const char *caller)
{
	Policy policy = settings_policy();
	Request request = {.layout = &permit->layout,
					   .bulk = wanted > 1,
					   .random = random_uint32()};
	int64 margin_us = 0;
	int64 lease_waited_us = 0;
	const char *problem;

	Assert(wanted > 0);
	permit->span_us = 0;
	PreventCommandIfReadOnly(caller);
	PreventCommandIfParallelMode(caller);
	rejected_refuse();
	fault_check_epoch(request.layout);
	problem = identity_refresh();
	if (unlikely(problem != NULL))
		identity_refuse_session(problem);

	for (;;)
	{
		Attempt attempt = {0};
		Shared *shared = lock_when_ready(&request, &policy, &attempt.node_bits);
		Run run;
		int64 sleep_us;

		attempt.old_fault = shared->generator.clock.fault;
		run = decide_and_take(&request, &policy, wanted, permit, &attempt);
		attempt.new_fault = shared->generator.clock.fault;
		shared_unlock();

		if (unlikely(attempt.new_fault != attempt.old_fault))
			fault_report_change(attempt.old_fault, attempt.new_fault,
								attempt.reading, attempt.decision.now_us);

		sleep_us = min64(attempt.decision.wait_us, LONGEST_SLEEP_US);
		switch (attempt.decision.action)
		{
			case ACTION_OPEN:
			case ACTION_JOIN:
				if (unlikely(attempt.wake_keeper))
					(void) keeper_summon();
				return run;
			case ACTION_WAIT_ROLLBACK:
				request.rollback_waited_us +=
					wait_sleep(WAIT_FOR_CLOCK, sleep_us);
				break;
			case ACTION_WAIT_DRIFT:
				request.drift_waited_us += wait_sleep(WAIT_FOR_DRIFT, sleep_us);
				break;
			case ACTION_EXTEND:
				/* A disk slower than the step would keep us extending. */
				if (horizon_extend(attempt.decision.tick_us,
								   attempt.decision.reached_us, margin_us))
					margin_us = max64(2 * margin_us, HORIZON_STEP_US);
				break;
			case ACTION_REFUSE_LEASE:
				lease_waited_us +=
					await_renewal(attempt.decision.tick_us, lease_waited_us);
				break;
			case ACTION_REFUSE_ROLLBACK:
			case ACTION_REFUSE_EARLY:
			case ACTION_REFUSE_LATE:
				fault_refuse(&attempt.decision, request.layout,
							 attempt.reading);
		}
	}
}

/* Follow a clock that has leapt forward. */
void
issue_accept_clock(void)
{
	Shared *shared;

	horizon_attach();

	shared = shared_lock();
	clock_believe(&shared->generator.clock, read_clocks());
	shared_retire_all_ticks();
	shared_unlock();
}
