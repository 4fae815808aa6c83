/*
 * keeper.c
 *		The background worker that publishes the identity and moves the horizon.
 *
 * The keeper does the server-wide and the slow work, so that sessions only draw
 * IDs.  Nothing depends on it for safety: while it is absent or late, sessions
 * do both jobs themselves.  It connects to no database and takes no heavyweight
 * lock, so no DROP DATABASE or shutdown has to wait for it.
 *
 * The keeper never reads a configuration file.  By the time that it did, the
 * file might hold a change that has not been applied, or a typo that hides one
 * that has.  But a new process inherits exactly the settings that the
 * postmaster has applied.  So a keeper publishes the identity once, when it
 * starts, and answers a reload by making way for a new keeper.
 *
 * A background worker ignores signals for a moment after its start, so a new
 * keeper can miss a reload.  Two things make up for that.  Its predecessor
 * listens until it is in office.  And it changes no identity that a session has
 * found right in the meantime, but leaves that to a later keeper.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "postmaster/bgworker.h"
#include "postmaster/interrupt.h"
#include "storage/ipc.h"
#include "utils/memutils.h"

#include "server/clocks.h"
#include "server/horizon/horizon.h"
#include "server/identity/identity.h"
#include "server/keeper_link.h"
#include "server/shared.h"
#include "server/wait.h"

PGDLLEXPORT void snowflake_keeper(Datum arg);

/* Become the keeper, unless another process already is. */
static bool
take_office(void)
{
	Shared *shared = shared_lock();
	bool vacant = shared->keeper.latch == NULL;

	if (vacant)
	{
		shared->keeper.latch = MyLatch;
		shared->keeper.expected_until_us = 0;
	}
	shared_unlock();
	return vacant;
}

static void
leave_office(int code, Datum arg)
{
	Shared *shared = shared_lock();

	if (shared->keeper.latch == MyLatch)
		shared->keeper.latch = NULL;
	shared_unlock();
}

/* Tell sessions that their requests, up to this one, have been met. */
static void
answer(uint32 request)
{
	Shared *shared = shared_lock();

	shared->keeper.answered = request;
	shared_unlock();
}

/* May the postmaster's settings have changed since we started? */
static bool
may_be_outdated(uint32 answered)
{
	Shared *shared = shared_lock();
	bool asked_again = shared->keeper.asked != answered;

	shared_unlock();
	return asked_again || ConfigReloadPending;
}

static bool
successor_is_on_its_way(void)
{
	Shared *shared = shared_lock();
	bool expected = steady_clock_us() < shared->keeper.expected_until_us;

	shared_unlock();
	return expected;
}

static void
hand_over(void)
{
	Shared *shared;

	ConfigReloadPending = false;
	leave_office(0, 0);
	(void) keeper_summon();
	while (successor_is_on_its_way() && !ShutdownRequestPending)
		(void) wait_sleep(WAIT_FOR_KEEPER, US_PER_MS);

	/* If we fill the last slot, the next call has to start our successor. */
	shared = shared_lock();
	shared->keeper.wake_at_tick_us = 0;
	if (ConfigReloadPending)
		shared->keeper.asked++;
	shared_unlock();

	if (ConfigReloadPending && !ShutdownRequestPending)
		(void) keeper_summon();
}

void
snowflake_keeper(Datum arg)
{
	MemoryContext context =
		AllocSetContextCreate(TopMemoryContext, "snowflake keeper",
							  ALLOCSET_SMALL_SIZES);
	Summons summons;

	pqsignal(SIGHUP, SignalHandlerForConfigReload);
	pqsignal(SIGTERM, SignalHandlerForShutdownRequest);
	BackgroundWorkerUnblockSignals();
	MemoryContextSwitchTo(context);
	memcpy(&summons, MyBgworkerEntry->bgw_extra, sizeof(summons));

	if (!take_office())
		proc_exit(0);
	before_shmem_exit(leave_office, 0);

	if (identity_publish_inherited(summons.vouchers))
	{
		answer(summons.asked);

		/* An error ends the process.  A session then meets and reports it. */
		while (!ShutdownRequestPending && !may_be_outdated(summons.asked))
		{
			(void) wait_sleep(WAIT_FOR_WORK, horizon_keep_ahead());
			MemoryContextReset(context);
		}
	}

	if (!ShutdownRequestPending)
		hand_over();
	proc_exit(0);
}
