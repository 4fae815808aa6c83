/*
 * identity.c
 *		The datacenter and worker numbers that this server puts in its IDs.
 *
 * Sessions apply a reload at different moments, and read the files as they are
 * by then, so none of them generates by its own settings.  The identity in
 * force is the one in shared memory.  Publishing a new one closes every open
 * tick, so all sessions switch together and IDs keep increasing.
 *
 * It is the keeper that publishes.  A session whose settings disagree with the
 * published identity cannot tell which of the two is out of date, so it has the
 * keeper confirm.  Only if there is no keeper to be had does a session publish
 * its own settings.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "postmaster/interrupt.h"
#include "utils/timestamp.h"

#include "server/identity/identity.h"
#include "server/identity/stray_names.h"
#include "server/identity/worker_source.h"
#include "server/keeper_link.h"

static bool
is_published(const Identity *identity)
{
	return memcmp(identity, &shared_locked()->identity, sizeof(Identity)) == 0;
}

static void
log_identity(const Identity *identity)
{
	ListCell *cell;

	if (identity->problem[0] != '\0')
		ereport(LOG, errmsg("snowflake cannot generate IDs"),
				errdetail("%s", identity->problem), errhidestmt(true));
	else if (identity->source == SOURCE_UNSET)
		identity_report_unset(LOG);
	else if (!identity->uses_registry)
		ereport(LOG,
				errmsg("snowflake generates as datacenter %d, worker %d",
					   identity->datacenter, identity->worker),
				errhidestmt(true));

	foreach(cell, identity_doubts(identity))
	{
		const Doubt *doubt = lfirst(cell);

		ereport(WARNING, errmsg("snowflake's configuration is doubtful"),
				errdetail("%s", doubt->problem), errhint("%s", doubt->hint),
				errhidestmt(true));
	}
}

/* When this process's settings were last read, or inherited. */
static TimestampTz
settings_as_of(void)
{
	/* The clock may have stepped back since the postmaster read them. */
	if (PgReloadTime > GetCurrentTimestamp())
		return MyStartTimestamp;
	return Max(MyStartTimestamp, PgReloadTime);
}

/*
 * Publish an identity, unless its settings may be out of date and there is one
 * already.  Then release the lock, and return whether it is the published one.
 */
static bool
publish_and_unlock(const Identity *identity, bool outdated)
{
	Shared *shared = shared_locked();
	bool same = is_published(identity);
	bool change =
		!same && (!outdated || shared->identity.source == SOURCE_UNKNOWN);

	if (change)
	{
		shared->identity = *identity;
		shared->identity_as_of = settings_as_of();
		shared_retire_all_ticks();
	}
	shared_unlock();

	if (change)
		log_identity(identity);
	return same || change;
}

/*
 * The first thing that a keeper does.  "vouchers" is what the count was before
 * its start.  Returns false if it takes a later keeper to tell the identity.
 */
bool
identity_publish_inherited(uint32 vouchers)
{
	Identity identity = configured_identity(stray_names());
	Shared *shared = shared_lock();
	bool outdated =
		ConfigReloadPending || shared->identity_vouchers != vouchers;

	return publish_and_unlock(&identity, outdated) && !ConfigReloadPending;
}

/*
 * Stand in for the keeper.  A session's settings are out of date if it has yet
 * to apply a reload.  They are also if the published ones are more recent,
 * which happens when its own reload failed on a typo that was made after the
 * postmaster had read the files.
 */
static void
publish_own(const Identity *identity)
{
	TimestampTz now = GetCurrentTimestamp();
	Shared *shared = shared_lock();

	/* A publication from the future means that the clock has stepped back. */
	bool overtaken = settings_as_of() < shared->identity_as_of &&
					 shared->identity_as_of <= now;

	shared->identity_vouchers++;
	(void) publish_and_unlock(identity, ConfigReloadPending || overtaken);
}

/*
 * Make sure that the published identity is no older than this session's
 * settings.  Returns NULL, or why this session alone must not generate.
 */
const char *
identity_refresh(void)
{
	/* A reload that only adds a stray name assigns none of our settings. */
	static TimestampTz reload_seen = 0;
	List *strays;
	ListCell *cell;
	Identity identity;
	Shared *shared;
	bool agreed;

	if (likely(!identity_settings_changed && reload_seen == PgReloadTime))
		return NULL;

	strays = stray_names();
	foreach(cell, strays)
	{
		const StrayName *stray = lfirst(cell);

		if (stray->dangerous && !stray->server_wide)
			return stray->problem;
	}
	identity = configured_identity(strays);

	shared = shared_lock();
	agreed = is_published(&identity);
	if (agreed)
		shared->identity_vouchers++;
	shared_unlock();
	if (!agreed && !keeper_confirm())
		publish_own(&identity);

	identity_settings_changed = false;
	reload_seen = PgReloadTime;
	return NULL;
}

static List *
add_doubt(List *doubts, const char *problem, const char *hint)
{
	Doubt *doubt = palloc(sizeof(Doubt));

	*doubt = (Doubt){problem, hint};
	return lappend(doubts, doubt);
}

/* A Doubt for each thing in the settings that deserves a second look. */
List *
identity_doubts(const Identity *identity)
{
	List *doubts = NIL;
	ListCell *cell;
	char *name_doubt = identity->problem[0] == '\0' ?
						   doubt_about_name(identity->source) :
						   NULL;

	if (name_doubt != NULL)
		doubts =
			add_doubt(doubts, name_doubt,
					  "Give each server its own snowflake.worker_id, or lease the number from a registry.");

	foreach(cell, stray_names())
	{
		const StrayName *stray = lfirst(cell);

		/* A dangerous name for the whole server is the identity's problem. */
		if (!stray->dangerous || !stray->server_wide)
			doubts =
				add_doubt(doubts, stray->problem,
						  "Its value has no effect.  Correct the name, or remove it.");
	}
	return doubts;
}

bool
identity_fits(const Identity *identity, const Layout *layout)
{
	return identity->problem[0] == '\0' &&
		   identity->datacenter <= layout_field_max(layout, FIELD_DATACENTER) &&
		   identity->worker <= layout_field_max(layout, FIELD_WORKER);
}

/* The detail of an error about a number that does not fit its field. */
int
errdetail_field(const Layout *layout, Field field)
{
	if (layout->width[field] == 0)
		return errdetail("The layout has no %s field, so the number must be 0.",
						 field_names[field]);
	return errdetail("The layout allows %s numbers from 0 to %d.",
					 field_names[field], (int) layout_field_max(layout, field));
}

/* Raise the error for an identity that does not fit. */
void
identity_refuse(const Identity *identity, const Layout *layout)
{
	bool is_worker = identity->worker > layout_field_max(layout, FIELD_WORKER);
	Field field = is_worker ? FIELD_WORKER : FIELD_DATACENTER;

	if (identity->problem[0] != '\0')
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("cannot generate IDs without a valid worker and datacenter number"),
				errdetail("%s", identity->problem),
				errhint("Correct it in the server's configuration, then run SELECT pg_reload_conf()."));

	ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
			errmsg("%s number %d does not fit the layout", field_names[field],
				   is_worker ? identity->worker : identity->datacenter),
			errdetail_field(layout, field),
			is_worker && identity->source > SOURCE_SETTING ?
				errhint("The number comes from the %s.  Change it there, or use a layout with more worker bits.",
						identity_source_names[identity->source]) :
				errhint("Change %s with ALTER SYSTEM, then run SELECT pg_reload_conf().",
						is_worker ? WORKER_ID_SETTING : DATACENTER_ID_SETTING));
}

/* Raise the error for what identity_refresh() has returned. */
void
identity_refuse_session(const char *problem)
{
	ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
			errmsg("cannot generate IDs without a valid worker and datacenter number"),
			errdetail("%s", problem),
			errhint("Remove it from this session, or from the settings of its role or database.  Server-wide settings are made with ALTER SYSTEM."));
}

void
identity_report_unset(int elevel)
{
	ereport(elevel,
			errmsg("snowflake.worker_id is not set, so this server is worker 0"),
			errhint("That suits a single server.  Where several make IDs for the same data, give each its own number."),
			errhidestmt(true));
}
