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
#include "storage/latch.h"
#include "utils/wait_event.h"

#include "server/compat.h"
#include "server/fault.h"
#include "server/horizon.h"
#include "server/issue.h"
#include "server/settings.h"
#include "server/unapplied.h"

/* Sleep in slices, so as to notice a clock that is corrected meanwhile. */
#define MAX_SLEEP_MS 100

#define LEASE_POLL_US (10 * US_PER_MS)

/* What one visit to the lock found. */
typedef struct Attempt
{
	int64 node_bits;
	Reading reading;
	Decision decision;
	ClockState old_fault;
	ClockState new_fault;
} Attempt;

/* Sleep for part or all of wait_us.  Returns the time that passed. */
static int64
sleep_for(int64 wait_us)
{
	int64 start_us = steady_clock_us();

	(void) WaitLatch(MyLatch, WL_LATCH_SET | WL_TIMEOUT | WL_EXIT_ON_PM_DEATH,
					 min64((wait_us + US_PER_MS - 1) / US_PER_MS, MAX_SLEEP_MS),
					 PG_WAIT_EXTENSION);
	ResetLatch(MyLatch);
	return max64(steady_clock_us() - start_us, 1);
}

/* Needs the lock, and releases it. */
static void
refuse_for_lease(Shared *shared, int64 now_us)
{
	Lease lease = shared->lease;
	Identity identity = shared->identity;

	shared_unlock();
	lease_refuse(&lease, &identity, now_us);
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
		identity_refresh();

		shared = shared_lock();
		identity = identity_in_force();
		leased = lease_serves(&shared->lease, &identity);
		request->covered_us = horizon_covered_us(shared);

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
		else if (!identity.uses_registry ||
				 (leased &&
				  lease_enter(&shared->lease, &shared->generator, policy)))
		{
			request->lease_end_us =
				identity.uses_registry ? shared->lease.term.end_us : 0;
			*node_bits = identity_bits(&identity, request->layout);
			return shared;
		}
		else if (!leased && lease_is_imminent(&shared->lease, &identity))
		{
			shared_unlock();
			(void) sleep_for(LEASE_POLL_US);
		}
		else
			refuse_for_lease(shared, wall_clock_us());
	}
}

/*
 * Get a decision, and if it is to issue, take the IDs and renew the grant.
 * Needs the lock.  Returns an empty run otherwise.
 */
static Run
decide_and_take(Shared *shared, const Request *request, const Policy *policy,
				int64 wanted, Grant *grant, Attempt *attempt)
{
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

	grant->from_us = attempt->reading.wall_us;
	grant->span_us = decision->valid_us;
	grant->counter = &window->counter;
	grant->first_ticket = window->first_ticket;
	grant->size = window->size;
	grant->step = run.step;
	grant->first_id = decision->tick_bits | attempt->node_bits |
					  window->first_sequence * run.step;

	if (request->lease_end_us > 0)
		shared->lease.used_us = max64(shared->lease.used_us, decision->tick_us);

	run.first_id = grant->first_id + (int64) offset * run.step;
	return run;
}

/*
 * Issue from one to "wanted" IDs in the grant's layout, and renew the grant.
 * "caller" names the SQL function for messages.
 */
Run
issue_run(Grant *grant, int64 wanted, const char *caller)
{
	Policy policy = settings_policy();
	Request request = {.layout = &grant->layout,
					   .bulk = wanted > 1,
					   .random = random_uint32()};
	int64 margin_us = 0;

	grant->span_us = 0;
	PreventCommandIfReadOnly(caller);
	PreventCommandIfParallelMode(caller);
	unapplied_refuse_rejected();
	fault_check_epoch(request.layout);

	for (;;)
	{
		Attempt attempt;
		Shared *shared = lock_when_ready(&request, &policy, &attempt.node_bits);
		Run run;

		attempt.old_fault = shared->generator.clock.fault;
		run =
			decide_and_take(shared, &request, &policy, wanted, grant, &attempt);
		attempt.new_fault = shared->generator.clock.fault;
		shared_unlock();

		if (unlikely(attempt.new_fault != attempt.old_fault))
			fault_report_change(attempt.old_fault, attempt.new_fault,
								attempt.reading, attempt.decision.now_us);

		switch (attempt.decision.action)
		{
			case ACTION_OPEN:
			case ACTION_JOIN:
				return run;
			case ACTION_WAIT_ROLLBACK:
				request.rollback_waited_us +=
					sleep_for(attempt.decision.wait_us);
				break;
			case ACTION_WAIT_DRIFT:
				request.drift_waited_us += sleep_for(attempt.decision.wait_us);
				break;
			case ACTION_EXTEND:
				horizon_extend(attempt.decision.tick_us + margin_us,
							   attempt.decision.reached_us);

				/* A disk slower than the step would keep us extending. */
				margin_us = max64(2 * margin_us, HORIZON_STEP_US);
				break;
			case ACTION_REFUSE_LEASE:
				refuse_for_lease(shared_lock(), attempt.decision.tick_us);
				break;
			case ACTION_REFUSE_ROLLBACK:
			case ACTION_REFUSE_EARLY:
			case ACTION_REFUSE_LATE:
				fault_refuse(&attempt.decision, request.layout,
							 attempt.reading);
		}
	}
}
