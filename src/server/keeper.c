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
 */
#include "postgres.h"

#include "miscadmin.h"
#include "postmaster/bgworker.h"
#include "postmaster/interrupt.h"
#include "storage/ipc.h"
#include "utils/memutils.h"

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

/*
 * May the postmaster's settings have changed since we started?  A session's
 * request counts as well as the signal, because a background worker ignores
 * signals for a moment after its start.
 */
static bool
may_be_outdated(uint32 answered)
{
	Shared *shared = shared_lock();
	bool asked_again = shared->keeper.asked != answered;

	shared_unlock();
	return asked_again || ConfigReloadPending;
}

/* The argument is the last request that was made before our start. */
void
snowflake_keeper(Datum arg)
{
	uint32 request = DatumGetUInt32(arg);
	MemoryContext context =
		AllocSetContextCreate(TopMemoryContext, "snowflake keeper",
							  ALLOCSET_SMALL_SIZES);

	pqsignal(SIGHUP, SignalHandlerForConfigReload);
	pqsignal(SIGTERM, SignalHandlerForShutdownRequest);
	BackgroundWorkerUnblockSignals();
	MemoryContextSwitchTo(context);

	if (!take_office())
		proc_exit(0);
	before_shmem_exit(leave_office, 0);

	identity_publish_inherited();
	if (!ConfigReloadPending)
		answer(request);

	/* An error ends the process.  A session then meets it, and reports it. */
	while (!ShutdownRequestPending && !may_be_outdated(request))
	{
		(void) wait_sleep(WAIT_FOR_WORK, horizon_keep_ahead());
		MemoryContextReset(context);
	}

	leave_office(0, 0);
	if (!ShutdownRequestPending && !keeper_summon())
	{
		/* We fill the last slot, so leave it to the next call to start one. */
		Shared *shared = shared_lock();

		shared->keeper.wake_at_tick_us = 0;
		shared_unlock();
	}
	proc_exit(0);
}
