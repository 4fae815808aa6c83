/*
 * worker.c
 *		The background worker that keeps the server's lease.
 *
 * It starts when recovery has ended, so a standby holds no lease.  Its state
 * is all in shared memory: a successor carries on with the same lease,
 * while a restarted server is a new holder with a new token.
 *
 * Two orders matter.  A range is published only after the registry has
 * committed it, and is handed back only after sessions have been stopped.
 */
#include "postgres.h"

#include <unistd.h>

#include "miscadmin.h"
#include "postmaster/bgworker.h"
#include "postmaster/interrupt.h"
#include "postmaster/postmaster.h"
#include "storage/fd.h"
#include "storage/ipc.h"
#include "utils/builtins.h"
#include "utils/memutils.h"
#include "utils/pidfile.h"

#include "server/clocks.h"
#include "server/compat.h"
#include "server/identity/identity.h"
#include "server/lease/handback.h"
#include "server/lease/lease.h"
#include "server/lease/registry.h"
#include "server/wait.h"

#define RENEWALS_PER_DURATION 4
#define FIRST_RETRY_US (100 * US_PER_MS)
#define LONGEST_RETRY_US (5 * US_PER_SECOND)

/* The published identity can change without a signal reaching us. */
#define LONGEST_SLEEP_US US_PER_SECOND

PGDLLEXPORT void snowflake_lease_worker(Datum arg);

static BackgroundWorker lease_worker = {
	.bgw_name = "snowflake lease worker",
	.bgw_type = "snowflake lease worker",
	.bgw_flags = BGWORKER_SHMEM_ACCESS,
	.bgw_start_time = BgWorkerStart_RecoveryFinished,
	.bgw_restart_time = 1,
	.bgw_library_name = "snowflake",
	.bgw_function_name = "snowflake_lease_worker",
};

void
lease_init(void (*load_horizon)(void))
{
	registry_init(load_horizon);

	/* Even without a registry, so that a reload can bring one. */
	if (process_shared_preload_libraries_in_progress && !IsBinaryUpgrade)
		RegisterBackgroundWorker(&lease_worker);
}

/* How the registry shows this server to people. */
static char *
holder_name(void)
{
	char host[256] = "";

	(void) gethostname(host, sizeof(host) - 1);
	return psprintf("%s%s%s:%d", cluster_name, cluster_name[0] ? " on " : "",
					host, PostPortNumber);
}

/* Stop issuing under the present claim, and return what there was of it. */
static Lease
drop_claim(void)
{
	Shared *shared = shared_lock();
	Lease lease = shared->lease;

	shared->lease =
		(Lease){.latch = lease.latch, .patience_end_us = lease.patience_end_us};
	if (lease.held)
		shared_retire_all_ticks();
	shared_unlock();
	return lease;
}

/* The claim, naming the number that it has won, if any. */
static Claim
settled_claim(const Lease *lease)
{
	Claim claim = lease->claim;

	if (lease->held)
		claim.worker = lease->term.worker;
	return claim;
}

static void
hand_back(void)
{
	Lease lease = drop_claim();
	Claim claim = settled_claim(&lease);

	/* A claim whose answer was lost may be held without our knowing. */
	if (lease.asked)
		handback_now_or_later(&claim, lease.used_us);
}

static void
make_claim(const Identity *identity)
{
	Claim claim = {.datacenter = identity->datacenter,
				   .worker = identity_claimed_worker(identity)};
	char random_bytes[TOKEN_LENGTH / 2];
	Shared *shared;

	if (!pg_strong_random(random_bytes, sizeof(random_bytes)))
		ereport(ERROR, errcode(ERRCODE_INTERNAL_ERROR),
				errmsg("could not generate a random lease token"));
	hex_encode(random_bytes, sizeof(random_bytes), claim.token);

	shared = shared_lock();
	shared->lease.claim = claim;
	shared_unlock();
}

/* Publish how an attempt ended, and log it if that is news. */
static void
note_outcome(const char *problem)
{
	Lease *lease = &shared_state()->lease;
	char text[sizeof(lease->problem)] = "";
	bool changed;

	/* Sessions of any encoding will show it. */
	for (size_t i = 0; problem && problem[i] && i < sizeof(text) - 1; i++)
		text[i] =
			(char) (problem[i] >= ' ' && problem[i] <= '~' ? problem[i] : '?');

	shared_lock();
	changed = strcmp(lease->problem, text) != 0;
	memcpy(lease->problem, text, sizeof(text));
	lease->answered = true;
	lease->patience_end_us = 0;
	shared_unlock();

	if (changed && problem != NULL)
		ereport(WARNING,
				errmsg("could not lease a snowflake worker number: %s", text));
	else if (changed)
		ereport(LOG, errmsg("snowflake's lease is in order again"));
}

/* Returns NULL, or why there is no lease.  Sets *again if a new claim is needed. */
static const char *
acquire(const Claim *claim, bool *again)
{
	const char *problem = handback_pending();
	Shared *shared;
	bool was_doubtful;
	bool may_arrive;
	Term term;

	if (problem != NULL)
		return problem;

	shared = shared_lock();
	was_doubtful = shared->lease.doubtful;
	shared->lease.doubtful = true; /* we may be ended while we wait */
	shared->lease.asked = true;
	shared_unlock();
	problem = registry_acquire(claim, holder_name(), &term, &may_arrive);

	shared = shared_lock();
	shared->lease.doubtful = was_doubtful || may_arrive;
	shared_unlock();
	if (problem != NULL)
		return problem;

	/*
	 * An earlier request with this token may still be on its way.  If it arrives
	 * when our number has been taken away, it wins the token another lease, whose
	 * end a renewal would report as ours.  That would carry us into the range of
	 * our number's next holder.  So we use no token for which that can happen.
	 */
	if (was_doubtful)
	{
		hand_back();
		*again = true;
		return NULL;
	}

	shared = shared_lock();
	shared->lease.held = true;
	shared->lease.term = term;
	shared_retire_all_ticks();
	shared_unlock();

	ereport(LOG, errmsg("snowflake leased datacenter %d, worker %d",
						claim->datacenter, term.worker));
	return NULL;
}

/* Acquire or renew.  Returns the time until the next attempt. */
static int64
attend(const Lease *lease)
{
	static int64 retry_us = 0;
	int64 interval_us = settings_lease_duration_us() / RENEWALS_PER_DURATION;
	int64 end_us = 0;
	Claim claim = settled_claim(lease);
	bool again = false;
	const char *problem =
		lease->held ? registry_renew(&claim, &end_us) : acquire(&claim, &again);

	if (again)
		return 0;
	if (lease->held && problem == NULL && end_us == 0)
	{
		(void) drop_claim();
		ereport(WARNING,
				errmsg("snowflake lost its lease on datacenter %d, worker %d",
					   lease->claim.datacenter, lease->term.worker));
		return 0;
	}
	if (lease->held && problem == NULL)
	{
		Shared *shared = shared_lock();

		shared->lease.term.end_us = end_us;
		shared_unlock();
	}
	if (!ShutdownRequestPending)
		note_outcome(problem);

	/* The jitter keeps a fleet from returning to its registry all at once. */
	retry_us = problem ? min64(max64(2 * retry_us, FIRST_RETRY_US),
							   min64(interval_us, LONGEST_RETRY_US)) :
						 0;
	interval_us = problem ? retry_us : interval_us;
	return interval_us - random_uint32() % (interval_us / 4);
}

/* Do what is due.  Returns how long to sleep. */
static int64
tend_lease(int64 *due_us)
{
	Shared *shared;
	Identity identity;
	Lease lease;
	bool wanted;

	(void) identity_refresh();
	shared = shared_lock();
	identity = shared->identity;
	lease = shared->lease;
	shared_unlock();

	wanted = identity.uses_registry && identity.problem[0] == '\0';
	if (!wanted || !lease_is_for(&lease, &identity))
	{
		hand_back();
		if (!wanted)
			return registry_conninfo[0] == '\0' ? WAIT_FOREVER :
												  LONGEST_SLEEP_US;
		make_claim(&identity);
		*due_us = 0;
		return 0;
	}

	/* The identity was published before we had applied the reload. */
	if (registry_conninfo[0] == '\0')
		return LONGEST_SLEEP_US;

	if (steady_clock_us() >= *due_us ||
		(lease.held && lease.problem[0] == '\0' && registry_would_move_end()))
	{
		int64 pause_us = attend(&lease);

		*due_us = steady_clock_us() + pause_us;
		return min64(pause_us, LONGEST_SLEEP_US);
	}
	return min64(max64(*due_us - steady_clock_us(), 0) + 10 * US_PER_MS,
				 LONGEST_SLEEP_US);
}

/* SIGTERM does not say whether it is for us alone, but this file does. */
static bool
server_is_stopping(void)
{
	FILE *file = AllocateFile("postmaster.pid", "r");
	char line[MAXPGPATH] = "";
	int lines = 0;

	if (file == NULL)
		return true;
	while (lines < LOCK_FILE_LINE_PM_STATUS && fgets(line, sizeof(line), file))
		lines++;
	FreeFile(file);
	return strncmp(line, PM_STATUS_STOPPING, strlen(PM_STATUS_STOPPING)) == 0;
}

/*
 * Become the lease worker, unless another process is.  Two are started after a
 * crash that comes just as one has asked for a successor.
 */
static bool
take_office(void)
{
	Lease *lease = &shared_lock()->lease;
	bool vacant = lease->latch == NULL;

	if (vacant)
		lease->latch = MyLatch;
	shared_unlock();
	return vacant;
}

static void
leave_office(int code, Datum arg)
{
	Lease *lease = &shared_lock()->lease;

	if (lease->latch == MyLatch)
		lease->latch = NULL;
	shared_unlock();
}

static void
serve_until_terminated(void)
{
	int64 due_us = 0;

	while (!ShutdownRequestPending)
	{
		int64 sleep_us;

		if (ConfigReloadPending)
		{
			ConfigReloadPending = false;
			ProcessConfigFile(PGC_SIGHUP);
			due_us = 0; /* it may have brought the cure for a failure */
		}
		sleep_us = tend_lease(&due_us);
		MemoryContextReset(CurrentMemoryContext);

		/* A wait for the registry may have consumed the latch. */
		if (!ShutdownRequestPending && !ConfigReloadPending)
			(void) wait_sleep(WAIT_FOR_WORK, sleep_us);
	}
}

void
snowflake_lease_worker(Datum arg)
{
	pqsignal(SIGHUP, SignalHandlerForConfigReload);
	pqsignal(SIGTERM, SignalHandlerForShutdownRequest);
	BackgroundWorkerUnblockSignals();
	MemoryContextSwitchTo(AllocSetContextCreate(TopMemoryContext,
												"snowflake lease worker",
												ALLOCSET_SMALL_SIZES));
	(void) shared_state();
	before_shmem_exit(leave_office, 0);

	/*
	 * The postmaster times a restart by the wall clock, which may step back.  So
	 * a worker that is terminated by itself asks for a successor, which starts
	 * at once.  If there is no slot for one, it carries on.
	 */
	while (take_office())
	{
		serve_until_terminated();

		/* A shutdown that begins after the look below will signal us again. */
		ShutdownRequestPending = false;
		if (server_is_stopping())
		{
			ShutdownRequestPending = true;
			hand_back();
			break;
		}
		leave_office(0, 0);
		if (RegisterDynamicBackgroundWorker(&lease_worker, NULL))
			break;
		ereport(LOG,
				errmsg("snowflake lease worker carries on, as no slot is free for a successor"));
	}
	proc_exit(0);
}
