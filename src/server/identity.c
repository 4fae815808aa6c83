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

#include "access/xlog.h"
#include "postmaster/interrupt.h"

#include "server/clocks.h"
#include "server/compat.h"
#include "server/config_files.h"
#include "server/identity.h"
#include "server/settings.h"
#include "server/shared.h"
#include "server/worker_source.h"

/* How often a statement that runs across a reload reads the files. */
#define REREAD_INTERVAL_US (250 * US_PER_MS)

const char *const identity_source_names[] = {
	[SOURCE_UNKNOWN] = "unknown",	[SOURCE_UNSET] = "unset",
	[SOURCE_SETTING] = "setting",	[SOURCE_ENVIRONMENT] = "environment",
	[SOURCE_HOSTNAME] = "hostname", [SOURCE_LEASE] = "lease",
};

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
	else if (!identity->uses_registry)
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

/* The published identity, with a leased number filled in.  Needs the lock. */
Identity
identity_in_force(void)
{
	const Shared *shared = shared_state();
	Identity identity = shared->identity;

	if (identity.uses_registry && lease_serves(&shared->lease, &identity))
		identity.worker = shared->lease.term.worker;
	return identity;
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

/*
 * Who is about to write the horizon file, given who last did.  A restored or
 * promoted copy starts a new timeline, which is the one sign of a clone that a
 * server without a registry can see.
 */
Origin
identity_origin(Origin previous)
{
	Identity identity;
	Origin origin = {.timeline = GetWALInsertionTimeLine()};

	shared_lock();
	identity = identity_in_force();
	shared_unlock();
	if (identity.source == SOURCE_UNKNOWN || identity.problem[0] != '\0')
		return previous;
	origin.datacenter = identity.datacenter;
	origin.worker = identity.worker;

	if (!identity.uses_registry && previous.timeline != 0 &&
		previous.timeline != origin.timeline &&
		previous.datacenter == origin.datacenter &&
		previous.worker == origin.worker)
		ereport(WARNING,
				errmsg("this server may be a clone: it generates on a new timeline under its old snowflake worker number"),
				errdetail("It was datacenter %d, worker %d on timeline %u, and is now on timeline %u.",
						  origin.datacenter, origin.worker, previous.timeline,
						  origin.timeline),
				errhint("That is safe if the original has stopped for good.  Otherwise change snowflake.worker_id, or use a registry."),
				errhidestmt(true));
	return origin;
}

void
identity_report_unset(int elevel)
{
	ereport(elevel,
			errmsg("snowflake.worker_id is not set, so this server is worker 0"),
			errhint("That suits a single server.  Where several make IDs for the same data, give each its own number."),
			errhidestmt(true));
}
