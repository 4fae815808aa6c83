/*
 * survey.c
 *		Inheriting every database's copy of the horizon, on a new timeline.
 *
 * After a promotion or a restore the horizon file is as old as the base backup,
 * and after pg_upgrade it is missing.  Only the databases' copies then know of
 * the latest IDs, so no session generates until all of them have been read.  The
 * first ID writes the file under the new timeline, and later starts need no
 * survey.
 *
 * A process can read only its own database, so a background worker visits each
 * of the others, in order of OID.  One session at a time leads the survey.  Its
 * progress is in shared memory, so if that session is cancelled, the next goes
 * on from there.
 */
#include "postgres.h"

#include "access/heapam.h"
#include "access/htup_details.h"
#include "access/table.h"
#include "access/xact.h"
#include "access/xlog.h"
#include "catalog/pg_database.h"
#include "commands/extension.h"
#include "miscadmin.h"
#include "postmaster/bgworker.h"
#include "tcop/tcopprot.h"

#include "server/clocks.h"
#include "server/compat.h"
#include "server/horizon/horizon.h"
#include "server/horizon/survey.h"
#include "server/shared.h"
#include "server/wait.h"

/* HorizonState.surveyed, once there is nothing left to visit. */
#define ALL_DATABASES OID_MAX

/* How long we wait for a worker slot, and for a worker that has one. */
#define SLOT_PATIENCE_US US_PER_SECOND
#define VISIT_PATIENCE_US (10 * US_PER_SECOND)

#define POLL_US (10 * US_PER_MS)

/* The connection limit of a database whose DROP was interrupted. */
#define HALF_DROPPED (-2)

typedef struct Database
{
	Oid oid;
	NameData name;
} Database;

PGDLLEXPORT void snowflake_surveyor(Datum arg);

static bool
is_surveyed(Oid database)
{
	bool surveyed = shared_lock()->horizon.surveyed >= database;

	shared_unlock();
	return surveyed;
}

static void
note_surveyed(Oid database)
{
	HorizonState *horizon = &shared_lock()->horizon;

	horizon->surveyed = Max(horizon->surveyed, database);
	shared_unlock();
}

void
snowflake_surveyor(Datum arg)
{
	pqsignal(SIGTERM, die);
	BackgroundWorkerUnblockSignals();
	BackgroundWorkerInitializeConnectionByOid(DatumGetObjectId(arg), InvalidOid,
											  BGWORKER_BYPASS_ALLOWCONN);
	StartTransactionCommand();

	/* Without the extension, a sequence of our name could be anyone's. */
	if (OidIsValid(get_extension_oid("snowflake", true)))
		horizon_inherit_copy();
	note_surveyed(MyDatabaseId);
	CommitTransactionCommand();
}

static int
compare_databases(const ListCell *a, const ListCell *b)
{
	Oid first = ((const Database *) lfirst(a))->oid;
	Oid second = ((const Database *) lfirst(b))->oid;

	return (first > second) - (first < second);
}

static List *
all_databases(void)
{
	Relation catalog = table_open(DatabaseRelationId, AccessShareLock);
	TableScanDesc scan = table_beginscan_catalog(catalog, 0, NULL);
	List *databases = NIL;
	HeapTuple row;

	while ((row = heap_getnext(scan, ForwardScanDirection)) != NULL)
	{
		Form_pg_database form = (Form_pg_database) GETSTRUCT(row);
		Database *database = palloc(sizeof(Database));

		*database = (Database){form->oid, form->datname};
		if (form->datconnlimit != HALF_DROPPED)
			databases = lappend(databases, database);
	}
	table_endscan(scan);
	table_close(catalog, AccessShareLock);

	list_sort(databases, compare_databases);
	return databases;
}

/* Returns false once the deadline has passed. */
static bool
pause_until(int64 deadline_us)
{
	(void) wait_sleep(WAIT_FOR_SURVEY, POLL_US);
	CHECK_FOR_INTERRUPTS();
	return steady_clock_us() < deadline_us;
}

/* Have a worker try to survey a database.  Returns false if no slot is free. */
static bool
send_surveyor(Oid database)
{
	BackgroundWorker worker = {
		.bgw_name = "snowflake surveyor",
		.bgw_type = "snowflake surveyor",
		.bgw_flags =
			BGWORKER_SHMEM_ACCESS | BGWORKER_BACKEND_DATABASE_CONNECTION,
		.bgw_start_time = BgWorkerStart_ConsistentState,
		.bgw_restart_time = BGW_NEVER_RESTART,
		.bgw_library_name = "$libdir/snowflake",
		.bgw_function_name = "snowflake_surveyor",
		.bgw_main_arg = ObjectIdGetDatum(database),
		.bgw_notify_pid = MyProcPid,
	};
	int64 deadline_us = steady_clock_us() + SLOT_PATIENCE_US;
	BackgroundWorkerHandle *handle;
	pid_t pid;

	while (!RegisterDynamicBackgroundWorker(&worker, &handle))
		if (!pause_until(deadline_us))
			return false;

	deadline_us = steady_clock_us() + VISIT_PATIENCE_US;
	while (GetBackgroundWorkerPid(handle, &pid) != BGWH_STOPPED)
		if (!pause_until(deadline_us))
		{
			TerminateBackgroundWorker(handle);
			break;
		}
	return true;
}

/* If so, it covers every copy.  After pg_upgrade, timelines count from 1 again. */
static bool
file_is_of_this_timeline(void)
{
	Origin origin = shared_lock()->horizon.origin;

	shared_unlock();
	return origin.timeline == GetWALInsertionTimeLine() &&
		   origin.system == (uint32) GetSystemIdentifier();
}

/*
 * A database that cannot be visited must not stop the others for good.  It is
 * passed over with a warning, and inherited when it is first used.
 */
void
survey_databases(void)
{
	List *databases;
	List *missed = NIL;
	ListCell *cell;
	LOCKTAG tag;
	bool has_slot = true;

	if (is_surveyed(ALL_DATABASES) || file_is_of_this_timeline())
		return;

	/* Do our own waiting for catalogs before others have to wait for us. */
	horizon_inherit_copy();
	databases = all_databases();

	SET_LOCKTAG_SNOWFLAKE(tag, InvalidOid);
	wait_for_lock(&tag);
	foreach(cell, databases)
	{
		Database *database = lfirst(cell);

		if (is_surveyed(database->oid))
			continue;
		if (database->oid == MyDatabaseId)
			note_surveyed(MyDatabaseId);
		else if (has_slot)
			has_slot = send_surveyor(database->oid);
		if (!is_surveyed(database->oid))
			missed = lappend(missed, database);
		note_surveyed(database->oid);
	}
	note_surveyed(ALL_DATABASES);
	LockRelease(&tag, ExclusiveLock, false);

	if (missed != NIL)
		ereport(WARNING,
				errmsg_plural("could not read snowflake's horizon in %d database",
							  "could not read snowflake's horizon in %d databases",
							  list_length(missed), list_length(missed)),
				errdetail("The first is \"%s\".  %s",
						  NameStr(((Database *) linitial(missed))->name),
						  has_slot ?
							  "It could not be opened, or was locked." :
							  "No slot of max_worker_processes was free."),
				errhint("After a promotion, restore or upgrade onto a slow clock, generate one ID in each database that uses snowflake."),
				errhidestmt(true));
}
