/*
 * survey.c
 *		Inheriting every database's copy of the horizon, on a new timeline.
 *
 * After a promotion or a restore the horizon file is as old as the base backup,
 * and after pg_upgrade it is missing.  Only the databases' copies then know of
 * the latest IDs, so no session generates until the highest of them has been
 * inherited.  The first ID writes the file under the new timeline, and later
 * starts need no survey.
 *
 * A process can read only its own database, so a surveyor, which is a background
 * worker, visits each of the others in order of OID.  Whichever waiting session
 * finds that none is out sends the next.  All progress and all deadlines are in
 * shared memory, so it does not matter how often those sessions are cancelled.
 */
#include "postgres.h"

#include "access/heapam.h"
#include "access/htup_details.h"
#include "access/table.h"
#include "access/xact.h"
#include "access/xlog.h"
#include "catalog/pg_database.h"
#include "commands/dbcommands.h"
#include "commands/extension.h"
#include "miscadmin.h"
#include "postmaster/bgworker.h"
#include "storage/ipc.h"
#include "tcop/tcopprot.h"
#include "utils/lsyscache.h"

#include "core/horizon.h"
#include "server/clocks.h"
#include "server/compat.h"
#include "server/horizon/copy.h"
#include "server/horizon/survey.h"
#include "server/shared.h"
#include "server/wait.h"

/* How long we wait for a worker slot, for a lock, and for a whole visit. */
#define SLOT_PATIENCE_US US_PER_SECOND
#define LOCK_PATIENCE "5s"
#define VISIT_PATIENCE_US (10 * US_PER_SECOND)

#define POLL_US (2 * US_PER_MS)

/* Survey.passed, once there is nothing left to visit. */
#define ALL_DATABASES OID_MAX

/* The connection limit of a database whose DROP was interrupted. */
#define HALF_DROPPED (-2)

PGDLLEXPORT void snowflake_surveyor(Datum database);

/* Survey.round, from before we read our copy.  A reset may lower that copy. */
static uint32 my_round;

static Survey *
lock_survey(void)
{
	return &shared_lock()->horizon.survey;
}

static void
join_round(void)
{
	my_round = lock_survey()->round;
	shared_unlock();
}

/* Move on from a database, if it is the one whose turn it is. */
static void
pass(Survey *survey, Oid database, bool missed)
{
	if (survey->round != my_round || survey->visiting != database)
		return;
	Assert(survey->passed < database);
	survey->passed = database;
	survey->visiting = InvalidOid;
	if (missed)
	{
		survey->missed++;
		survey->missed_database = database;
	}
}

/* Note our database's copy, in the same hold of the lock as we pass it. */
static void
note_copy(Survey *survey, int64 copy_us)
{
	if (survey->round == my_round && copy_us > survey->highest_us)
	{
		survey->highest_us = copy_us;
		survey->highest_database = MyDatabaseId;
	}
}

static void
miss_unless_passed(int code, Datum database)
{
	pass(lock_survey(), DatumGetObjectId(database), true);
	shared_unlock();
}

void
snowflake_surveyor(Datum database)
{
	int64 copy_us = 0;
	Survey *survey;

	pqsignal(SIGTERM, die);
	BackgroundWorkerUnblockSignals();
	(void) shared_state();
	join_round();
	before_shmem_exit(miss_unless_passed, database);
	SetConfigOption("lock_timeout", LOCK_PATIENCE, PGC_SUSET, PGC_S_OVERRIDE);
	BackgroundWorkerInitializeConnectionByOid(DatumGetObjectId(database),
											  InvalidOid,
											  BGWORKER_BYPASS_ALLOWCONN);
	StartTransactionCommand();

	/* Without the extension, a sequence of our name could be anyone's. */
	if (OidIsValid(get_extension_oid("snowflake", true)))
		copy_us = copy_read_if_foreign();
	CommitTransactionCommand();

	survey = lock_survey();
	pass(survey, MyDatabaseId, false);
	note_copy(survey, copy_us);
	shared_unlock();
}

/* We have set Survey.visiting.  Take that back if no slot is free yet. */
static void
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
	};
	bool sent = RegisterDynamicBackgroundWorker(&worker, NULL);
	Survey *survey = lock_survey();

	if (sent)
		survey->slot_deadline_us = 0;
	else if (survey->slot_deadline_us == 0)
		survey->slot_deadline_us = steady_clock_us() + SLOT_PATIENCE_US;

	if (!sent && steady_clock_us() > survey->slot_deadline_us)
		pass(survey, database, true);
	else if (!sent && survey->visiting == database)
		survey->visiting = InvalidOid;
	shared_unlock();
}

/* Take the survey a step further.  Returns false once our round is over. */
static bool
step(List *databases, int64 own_copy_us)
{
	Survey *survey = lock_survey();
	Oid next = InvalidOid;
	bool send = false;
	bool finished;
	ListCell *cell;

	if (survey->round != my_round)
	{
		shared_unlock();
		return false;
	}

	foreach(cell, databases)
		if (lfirst_oid(cell) > survey->passed &&
			(next == InvalidOid || lfirst_oid(cell) < next))
			next = lfirst_oid(cell);

	if (survey->visiting != InvalidOid)
	{
		if (steady_clock_us() > survey->visit_deadline_us)
			pass(survey, survey->visiting, true);
	}
	else if (next == InvalidOid)
		survey->passed = ALL_DATABASES;
	else if (next == MyDatabaseId)
	{
		survey->passed = next;
		note_copy(survey, own_copy_us);
	}
	else
	{
		survey->visiting = next;
		survey->visit_deadline_us = steady_clock_us() + VISIT_PATIENCE_US;
		send = true;
	}
	finished = survey->passed == ALL_DATABASES;
	shared_unlock();

	if (send)
		send_surveyor(next);
	return !finished;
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
		Form_pg_database database = (Form_pg_database) GETSTRUCT(row);

		if (database->datconnlimit != HALF_DROPPED)
			databases = lappend_oid(databases, database->oid);
	}
	table_endscan(scan);
	table_close(catalog, AccessShareLock);
	return databases;
}

static const char *
name_of(Oid database)
{
	const char *name = get_database_name(database);

	return name != NULL ? name : psprintf("%u", database);
}

/*
 * A file of this timeline covers every copy.  After pg_upgrade, timelines count
 * from 1 again, which only the system identifier shows.
 */
static bool
is_due(void)
{
	uint32 timeline = GetWALInsertionTimeLine();
	HorizonState *horizon = &shared_lock()->horizon;
	const Origin *origin = &horizon->origin;
	bool due;

	if (origin->timeline == timeline &&
		(origin->system == 0 ||
		 origin->system == (uint32) GetSystemIdentifier()))
		horizon->survey.done = true;
	due = !horizon->survey.done;
	shared_unlock();
	return due;
}

static bool
may_inherit_highest(const Policy *policy)
{
	Shared *shared = shared_locked();

	return horizon_may_inherit(&shared->generator,
							   shared->horizon.survey.highest_us,
							   shared->horizon.abandoned_us, read_clocks(),
							   policy);
}

/*
 * Why the highest copy cannot be inherited, or NULL.  It may be sound and our
 * clock slow, and then any database would make IDs for times that were used.
 */
const char *
survey_problem(const Policy *policy)
{
	Survey survey = *lock_survey();
	bool too_far = !survey.done && !may_inherit_highest(policy);

	shared_unlock();
	if (!too_far)
		return NULL;
	if (get_database_name(survey.highest_database) == NULL)
	{
		survey_start_again();
		return NULL;
	}
	return psprintf("Database \"%s\" may hold IDs up to %s, which is more than snowflake.max_clock_leap beyond the clock, or among the times that a reset gave up.",
					name_of(survey.highest_database),
					instant_text(survey.highest_us));
}

/* A database that cannot be read must not stop the others for good. */
static void
warn_of_missed(const Survey *survey)
{
	ereport(WARNING,
			errmsg_plural("could not read snowflake's horizon in %d database",
						  "could not read snowflake's horizon in %d databases",
						  survey->missed, survey->missed),
			errdetail("The last is \"%s\".  %s",
					  name_of(survey->missed_database),
					  survey->slot_deadline_us != 0 ?
						  "No slot of max_worker_processes was free." :
						  "It could not be opened, or was locked."),
			errhint("After a promotion, restore or upgrade onto a slow clock, generate one ID in each database that uses snowflake."),
			errhidestmt(true));
}

/* Inherit the highest copy, unless a reset has made the survey start again. */
static void
conclude(const Policy *policy)
{
	Shared *shared = shared_lock();
	Survey survey = shared->horizon.survey;
	Horizon highest = horizon_presume(survey.highest_us, policy);
	bool concluded = !survey.done && survey.passed == ALL_DATABASES &&
					 may_inherit_highest(policy);

	if (concluded)
	{
		generator_inherit(&shared->generator, read_clocks(), highest.horizon_us,
						  highest.reached_us);
		shared->horizon.survey.done = true;
	}
	shared_unlock();

	if (concluded && survey.missed > 0)
		warn_of_missed(&survey);
}

/* No tick has been opened yet, since every session comes here first. */
void
survey_databases(const Policy *policy)
{
	while (is_due())
	{
		List *databases = all_databases();
		int64 own_copy_us;
		const char *problem;

		join_round();
		own_copy_us = copy_read_if_foreign();
		while (step(databases, own_copy_us))
		{
			(void) wait_sleep(WAIT_FOR_SURVEY, POLL_US);
			CHECK_FOR_INTERRUPTS();
		}
		conclude(policy);

		if ((problem = survey_problem(policy)) != NULL)
			ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
					errmsg("a database's horizon is too far in the future"),
					errdetail("%s", problem),
					errhint("Correct the clock if it is slow.  Otherwise give the server a new worker number, unless it leases one, and run SELECT snowflake_reset_horizon() in that database, or continue from the horizon by generating one ID with snowflake.max_clock_leap set to 0."));
	}
}

/* A copy is lower or gone, and may be the one that holds up the survey. */
void
survey_start_again(void)
{
	Survey *survey = lock_survey();

	*survey = (Survey){.done = survey->done, .round = survey->round + 1};
	shared_unlock();
}
