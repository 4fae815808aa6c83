/*
 * keeper_link.c
 *		Starting the keeper, waking it and asking it.
 *
 * The postmaster never restarts a keeper: it would wait for the wall clock,
 * which may have stepped back.  Whoever next needs a keeper starts one.  If the
 * library is preloaded, the first to do so is the lease worker, by which time
 * the workers of other extensions have been given their slots.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "postmaster/bgworker.h"
#include "postmaster/interrupt.h"

#include "server/clocks.h"
#include "server/keeper_link.h"
#include "server/shared.h"
#include "server/wait.h"

/* How long the postmaster may take to free the slot of a keeper that left. */
#define SLOT_PATIENCE_US (50 * US_PER_MS)

static bool
start_keeper(Summons summons)
{
	BackgroundWorker worker = {
		.bgw_name = "snowflake keeper",
		.bgw_type = "snowflake keeper",
		.bgw_flags = BGWORKER_SHMEM_ACCESS,
		.bgw_start_time = BgWorkerStart_ConsistentState,
		.bgw_restart_time = BGW_NEVER_RESTART,
		.bgw_library_name = "$libdir/snowflake",
		.bgw_function_name = "snowflake_keeper",
	};

	memcpy(worker.bgw_extra, &summons, sizeof(summons));
	return RegisterDynamicBackgroundWorker(&worker, NULL);
}

/*
 * Wake the keeper, or start one, without waiting for it.  Returns false if
 * there is none, and no slot for one.
 */
bool
keeper_summon(void)
{
	int64 now_us = steady_clock_us();
	KeeperState *keeper = &shared_state()->keeper;
	KeeperState before;
	Summons summons;

	/* Note under the lock that one is coming, so that only we start it. */
	shared_lock();
	before = *keeper;
	summons = (Summons){keeper->asked, shared_locked()->identity_vouchers};
	if (before.latch == NULL && now_us >= before.expected_until_us)
		keeper->expected_until_us = now_us + KEEPER_PATIENCE_US;
	shared_unlock();

	if (before.latch != NULL)
		SetLatch(before.latch);
	if (before.latch != NULL || now_us < before.expected_until_us)
		return true;

	if (start_keeper(summons))
		return true;

	shared_lock();
	keeper->expected_until_us = 0;
	shared_unlock();
	return false;
}

/* Keep summoning for as long as a slot may be about to come free. */
bool
keeper_can_run(void)
{
	int64 waited_us = 0;

	while (!keeper_summon())
	{
		if (waited_us > SLOT_PATIENCE_US)
			return false;
		waited_us += wait_sleep(WAIT_FOR_KEEPER, US_PER_MS);
		CHECK_FOR_INTERRUPTS();
	}
	return true;
}

/*
 * Wait until a keeper has published the identity that the postmaster's
 * settings call for, as they are now or later.  Returns false if none can run,
 * or if it is late.
 */
bool
keeper_confirm(void)
{
	int64 deadline_us = steady_clock_us() + KEEPER_PATIENCE_US;
	KeeperState *keeper = &shared_state()->keeper;
	uint32 request;
	bool answered = false;

	shared_lock();
	request = ++keeper->asked;
	shared_unlock();

	while (!answered && steady_clock_us() < deadline_us &&
		   !ShutdownRequestPending && keeper_can_run())
	{
		(void) wait_sleep(WAIT_FOR_KEEPER, US_PER_MS);
		CHECK_FOR_INTERRUPTS();

		shared_lock();
		answered = (int32) (keeper->answered - request) >= 0;
		shared_unlock();
	}
	return answered;
}
