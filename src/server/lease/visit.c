/*
 * visit.c
 *		Loading the module for the registry's store, and opening it.
 *
 * Each request is a visit of its own, with a new connection.  That follows a
 * failover, a reload and a changed certificate for free.
 */
#include "postgres.h"

#include "fmgr.h"
#include "miscadmin.h"
#include "postmaster/interrupt.h"
#include "storage/fd.h"
#include "storage/latch.h"

#include "server/clocks.h"
#include "server/lease/visit.h"
#include "server/settings.h"
#include "server/wait.h"

/* For everything that is still done after a request to shut down. */
#define SHUTDOWN_GRACE_US US_PER_SECOND

/* Is the present visit worth delaying a shutdown a little? */
static bool outlasts_shutdown;

static int64
time_left_us(int64 deadline_us)
{
	static int64 grace_end_us = 0;

	if (!ShutdownRequestPending)
		grace_end_us = 0;
	else
	{
		if (!outlasts_shutdown)
			return 0;
		if (grace_end_us == 0)
			grace_end_us = steady_clock_us() + SHUTDOWN_GRACE_US;
		deadline_us = min64(deadline_us, grace_end_us);
	}
	return max64(deadline_us - steady_clock_us(), 0);
}

static int
await(pgsocket socket, int events, int64 deadline_us)
{
	int64 left_us;

	while ((left_us = time_left_us(deadline_us)) > 0)
	{
		int came = WaitLatchOrSocket(MyLatch,
									 events | WL_LATCH_SET | WL_TIMEOUT |
										 WL_EXIT_ON_PM_DEATH,
									 socket, left_us / US_PER_MS + 1,
									 wait_event(WAIT_FOR_REGISTRY));

		ResetLatch(MyLatch);
		if (came & events)
			return came & events;
	}
	return 0;
}

/* A missing module must not end the lease worker, for a reload may mend it. */
static const char *
load_module(StoreKind kind, const Store **store)
{
	static const Store *loaded[STORE_KIND_COUNT];
	MemoryContext context = CurrentMemoryContext;
	const char *volatile problem = NULL;

	if (loaded[kind] == NULL)
	{
		PG_TRY();
		{
			StoreEntry entry = (StoreEntry)
				load_external_function(psprintf("$libdir/snowflake_%s",
												store_names[kind]),
									   "snowflake_store", true, NULL);

			loaded[kind] = entry();
		}
		PG_CATCH();
		{
			MemoryContextSwitchTo(context);
			problem = psprintf("install the module snowflake_%s: %s",
							   store_names[kind], CopyErrorData()->message);
			FlushErrorState();
		}
		PG_END_TRY();
	}
	if (problem != NULL)
		return problem;

	if (loaded[kind]->interface != STORE_INTERFACE)
		return psprintf("the module snowflake_%s is of another release; install the same one as snowflake, and restart",
						store_names[kind]);
	*store = loaded[kind];
	return NULL;
}

/* The file's first line is "user:password". */
static const char *
read_credentials(Visit *visit)
{
	char *line = palloc0(STORE_FILE_SIZE);
	FILE *file = AllocateFile(visit->address.credentials_file, "r");
	char *colon = NULL;

	/* People may have put the password itself where the file's name belongs. */
	if (file == NULL)
		return psprintf("could not open the credentials_file: %m");
	if (fgets(line, STORE_FILE_SIZE, file) != NULL)
		colon = strchr(line, ':');
	FreeFile(file);
	if (colon == NULL || colon == line)
		return "the first line of the credentials_file must be user:password";

	line[strcspn(line, "\r\n")] = '\0';
	*colon = '\0';
	visit->user = line;
	visit->password = colon + 1;
	return NULL;
}

/* Returns NULL, or why the store cannot be used.  visit_end() follows either. */
const char *
visit_begin(bool during_shutdown, const Store **store)
{
	Visit *visit = palloc0(sizeof(Visit));
	const char *problem =
		store_address_parse(registry_conninfo, &visit->address);

	*store = NULL;
	outlasts_shutdown = during_shutdown;
	visit->setting = registry_conninfo;
	visit->time_left_us = time_left_us;
	visit->await = await;

	if (problem == NULL && visit->address.credentials_file[0] != '\0')
		problem = read_credentials(visit);
	if (problem == NULL)
		problem = load_module(visit->address.kind, store);
	return *store == NULL ? problem : (*store)->open(visit);
}

void
visit_end(const Store *store)
{
	if (store != NULL)
		store->close();
}
