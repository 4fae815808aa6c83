/*
 * identity.c
 *		The datacenter and worker numbers that this server puts in its IDs.
 *
 * Sessions apply a reload at different moments, so none of them generates by
 * its own settings.  The identity in force is the one in shared memory.  The
 * first session to learn of a change publishes it there and closes every open
 * tick, so all sessions switch together and IDs keep increasing.
 */
#include "postgres.h"

#include "postmaster/interrupt.h"

#include "server/clocks.h"
#include "server/compat.h"
#include "server/config_files.h"
#include "server/identity.h"
#include "server/settings.h"
#include "server/shared.h"

/* How often a statement that runs across a reload reads the files. */
#define REREAD_INTERVAL_US (250 * US_PER_MS)

const char *const identity_source_names[] = {
	[SOURCE_UNKNOWN] = "unknown",
	[SOURCE_UNSET] = "unset",
	[SOURCE_SETTING] = "setting",
};

/*
 * A setting's text, or NULL if it is unset: as this session has it, or, given
 * the parsed files, as it would be after a reload.
 */
static const char *
setting_text(const char *name, ConfigVariable *const *files)
{
	GucSource source = find_setting(name)->source;

	if (files != NULL && source <= PGC_S_FILE)
		return config_files_lookup(*files, name);
	return source == PGC_S_DEFAULT ? NULL : GetConfigOption(name, false, false);
}

static void
take_number(Identity *identity, int32 *number, const char *origin,
			const char *text)
{
	if (text != NULL && !parse_node_number(text, number))
		snprintf(identity->problem, sizeof(identity->problem),
				 "%s is \"%.64s\", which is not a whole number, 0 or more.",
				 origin, text);
}

static Identity
configured_identity(ConfigVariable *const *files)
{
	const char *worker = setting_text(WORKER_ID_SETTING, files);
	Identity identity = {.source = worker ? SOURCE_SETTING : SOURCE_UNSET};

	take_number(&identity, &identity.datacenter, DATACENTER_ID_SETTING,
				setting_text(DATACENTER_ID_SETTING, files));
	take_number(&identity, &identity.worker, WORKER_ID_SETTING, worker);
	return identity;
}

/* The identity that a reload would bring; false if the files are broken. */
static bool
identity_in_files(Identity *identity)
{
	ConfigVariable *files;
	bool valid = config_files_read(&files);

	if (valid)
		*identity = configured_identity(&files);
	FreeConfigVariables(files);
	return valid;
}

static bool
same_identity(const Identity *a, const Identity *b)
{
	return memcmp(a, b, sizeof(Identity)) == 0;
}

static void
publish(const Identity *identity)
{
	Shared *shared = shared_lock();
	bool changed = !same_identity(identity, &shared->identity);

	if (changed)
	{
		shared->identity = *identity;
		shared_retire_all_ticks();
	}
	shared_unlock();

	if (!changed || identity->problem[0] != '\0')
		return;
	if (identity->source == SOURCE_UNSET)
		identity_report_unset(LOG);
	else
		ereport(LOG,
				errmsg("snowflake generates as datacenter %d, worker %d",
					   identity->datacenter, identity->worker),
				errhidestmt(true));
}

/*
 * Publish this session's settings, unless it is we who are out of date: the
 * files agree with the server, or are broken so that our reload failed.
 * Returns false if that cannot be told yet.
 */
static bool
publish_settings(void)
{
	Identity ours = configured_identity(NULL);
	Identity in_force = shared_lock()->identity;
	Identity in_files;

	shared_unlock();
	if (same_identity(&ours, &in_force))
		return true;

	if (in_force.source != SOURCE_UNKNOWN)
	{
		if (!identity_in_files(&in_files))
			return false;
		if (same_identity(&in_files, &in_force))
			return true;
	}
	publish(&ours);
	return true;
}

/* Publish whatever this session knows that the server does not. */
void
identity_refresh(void)
{
	static int64 next_reread_us = 0;
	static bool undecided = false;
	Identity in_files;

	if (unlikely(identity_settings_changed))
	{
		undecided = !publish_settings();
		identity_settings_changed = false;
	}

	if (likely(!ConfigReloadPending && !undecided) ||
		steady_clock_us() < next_reread_us)
		return;
	next_reread_us = steady_clock_us() + REREAD_INTERVAL_US;

	/*
	 * The server applies a reload between statements only.  Ours may be the
	 * one session that generates, and may run for hours, so we look at what
	 * the pending reload will find.
	 */
	if (!ConfigReloadPending)
		undecided = !publish_settings();
	else if (identity_in_files(&in_files))
		publish(&in_files);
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
			errhint("Change %s with ALTER SYSTEM, then run SELECT pg_reload_conf().",
					is_worker ? WORKER_ID_SETTING : DATACENTER_ID_SETTING));
}

void
identity_report_unset(int elevel)
{
	ereport(elevel,
			errmsg("snowflake.worker_id is not set, so this server is worker 0"),
			errhint("That suits a single server.  Where several make IDs for the same data, give each its own number."),
			errhidestmt(true));
}
