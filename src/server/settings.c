/*
 * settings.c
 *		The snowflake.* settings.
 *
 * A value given before the library is loaded sits in a placeholder.  If the
 * real setting then rejects it, the server merely warns and uses the default,
 * even where the value had displaced a good one from the configuration file.
 * We note such rejections, and refuse to generate while one stands.  A
 * rejected SET displaces nothing, so for that the server's warning is enough.
 */
#include "postgres.h"

#include <ctype.h>

#include "common/string.h"
#include "tcop/pquery.h"
#include "utils/memutils.h"

#include "core/ascii.h"
#include "server/compat.h"
#include "server/config_files.h"
#include "server/grant.h"
#include "server/settings.h"

typedef struct Placeholder
{
	const char *name;
	GucSource source; /* PGC_S_DEFAULT unless a rejected value is noted */
	char *value;
} Placeholder;

static Placeholder placeholders[] = {
	{.name = WORKER_ID_SETTING},
	{.name = DATACENTER_ID_SETTING},
	{.name = WORKER_SOURCE_SETTING},
	{.name = REGISTRY_SETTING},
	{.name = "snowflake.lease_duration"},
	{.name = "snowflake.rollback_wait"},
	{.name = "snowflake.on_clock_rollback"},
	{.name = "snowflake.max_drift"},
	{.name = "snowflake.max_clock_leap"},
	{.name = "snowflake.random_start"},
};

#define PLACEHOLDERS_END (placeholders + lengthof(placeholders))

static const struct config_enum_entry rollback_options[] = {
	{"continue", false, false},
	{"error", true, false},
	{NULL, 0, false},
};

char *registry_conninfo;
bool identity_settings_changed;

static bool settings_defined;
static char *worker_id;
static char *datacenter_id;
static char *worker_source;
static int lease_duration_s = 60;
static int rollback_wait_ms = 5;
static int refuse_rollback = false;
static int max_drift_ms = 1000;
static int max_clock_leap_s = 7 * SECS_PER_DAY;
static bool random_start = true;

/* Parse a worker or datacenter number: decimal, even with leading zeroes. */
bool
parse_node_number(const char *text, int32 *number)
{
	char *end;

	errno = 0;
	*number = strtoint(text, &end, 10);
	if (errno != 0 || end == text || *number < 0)
		return false;
	while (isspace((unsigned char) *end))
		end++;
	return *end == '\0';
}

bool
parse_worker_source(const char *text, IdentitySource *source)
{
	for (int i = SOURCE_SETTING; i <= SOURCE_LEASE; i++)
		if (ascii_spells(text, text + strlen(text), identity_source_names[i]))
		{
			*source = (IdentitySource) i;
			return true;
		}
	return false;
}

/*
 * The identity settings are strings so that a typo in a file is kept, and
 * stops generation.  An integer or enum setting would drop it and go on as
 * worker 0.  A statement such as ALTER SYSTEM can be refused outright.
 */
static bool
may_refuse(const char *value)
{
	return settings_defined && ActivePortal != NULL && value != NULL;
}

static bool
check_worker_source(char **value, void **extra, GucSource source)
{
	IdentitySource parsed;

	if (!may_refuse(*value) || parse_worker_source(*value, &parsed))
		return true;
	GUC_check_errhint("Available values: setting, environment, hostname, lease.");
	return false;
}

static bool
check_node_number(char **value, void **extra, GucSource source)
{
	int32 number;

	if (!may_refuse(*value) || parse_node_number(*value, &number))
		return true;
	GUC_check_errdetail("The value must be a whole number, 0 or more.");
	return false;
}

static void
assign_identity(const char *value, void *extra)
{
	identity_settings_changed = true;
	grants_revoke();
}

static void
assign_policy(int value, void *extra)
{
	grants_revoke();
}

static void
define_settings(void)
{
	DefineCustomStringVariable(WORKER_ID_SETTING,
							   "Sets the worker number in this server's IDs.",
							   "Servers whose IDs meet must differ in worker or datacenter.",
							   &worker_id, "0", PGC_SIGHUP, 0,
							   check_node_number, assign_identity, NULL);
	DefineCustomStringVariable(DATACENTER_ID_SETTING,
							   "Sets the datacenter number in this server's IDs.",
							   NULL, &datacenter_id, "0", PGC_SIGHUP, 0,
							   check_node_number, assign_identity, NULL);
	DefineCustomStringVariable(WORKER_SOURCE_SETTING,
							   "Sets where the worker number comes from.",
							   "One of setting, environment, hostname and lease.",
							   &worker_source, "setting", PGC_SIGHUP, 0,
							   check_worker_source, assign_identity, NULL);
	DefineCustomStringVariable(
		REGISTRY_SETTING,
		"Sets the connection string of the registry that leases worker numbers.",
		NULL, &registry_conninfo, "", PGC_SIGHUP, GUC_SUPERUSER_ONLY, NULL,
		assign_identity, NULL);
	DefineCustomIntVariable("snowflake.lease_duration",
							"Sets how long a lease outlasts its last renewal.",
							NULL, &lease_duration_s, lease_duration_s, 1,
							SECS_PER_DAY, PGC_SIGHUP, GUC_UNIT_S, NULL, NULL,
							NULL);
	DefineCustomIntVariable("snowflake.rollback_wait",
							"Sets the largest step back of the clock that is waited out.",
							NULL, &rollback_wait_ms, rollback_wait_ms, 0,
							INT_MAX, PGC_SUSET, GUC_UNIT_MS, NULL,
							assign_policy, NULL);
	DefineCustomEnumVariable("snowflake.on_clock_rollback",
							 "Sets what a step back beyond snowflake.rollback_wait does.",
							 NULL, &refuse_rollback, refuse_rollback,
							 rollback_options, PGC_SUSET, 0, NULL,
							 assign_policy, NULL);
	DefineCustomIntVariable("snowflake.max_drift",
							"Sets how far ahead of the clock load may push IDs.",
							"0 waits for each tick.", &max_drift_ms,
							max_drift_ms, 0, INT_MAX, PGC_SUSET, GUC_UNIT_MS,
							NULL, assign_policy, NULL);
	DefineCustomIntVariable("snowflake.max_clock_leap",
							"Sets the largest step forward of the clock that is followed.",
							"0 follows every step.", &max_clock_leap_s,
							max_clock_leap_s, 0, INT_MAX, PGC_SUSET, GUC_UNIT_S,
							NULL, assign_policy, NULL);
	DefineCustomBoolVariable("snowflake.random_start",
							 "Starts each tick at a random sequence number.",
							 NULL, &random_start, random_start, PGC_SUSET, 0,
							 NULL, NULL, NULL);
}

static bool
is_displaced(const Placeholder *placeholder)
{
	return placeholder->source != PGC_S_DEFAULT &&
		   find_setting(placeholder->name)->reset_source < placeholder->source;
}

void
settings_init(void)
{
	for (Placeholder *p = placeholders; p < PLACEHOLDERS_END; p++)
	{
		const struct config_generic *setting = find_setting(p->name);

		if (setting == NULL || setting->reset_source == PGC_S_DEFAULT)
			continue;
		p->source = setting->reset_source;
		p->value = strcmp(p->name, REGISTRY_SETTING) == 0 ?
					   "(hidden)" :
					   MemoryContextStrdup(TopMemoryContext,
										   GetConfigOptionResetString(p->name));
	}

	define_settings();
	settings_defined = true;
	MarkGUCPrefixReserved("snowflake");

	for (Placeholder *p = placeholders; p < PLACEHOLDERS_END; p++)
	{
		if (!is_displaced(p))
			p->source = PGC_S_DEFAULT;
	}
}

Policy
settings_policy(void)
{
	return (Policy){
		.rollback_wait_us = rollback_wait_ms * US_PER_MS,
		.max_drift_us = max_drift_ms * US_PER_MS,
		.max_leap_us = max_clock_leap_s * US_PER_SECOND,
		.refuse_rollback = refuse_rollback,
		.random_start = random_start,
	};
}

int64
settings_lease_duration_us(void)
{
	return lease_duration_s * US_PER_SECOND;
}

static bool
is_gone_from_files(const char *name)
{
	ConfigVariable *entries;
	bool gone =
		config_files_read(&entries) && !config_files_lookup(entries, name);

	FreeConfigVariables(entries);
	return gone;
}

/* A rejection stands until a good value replaces it or its line is removed. */
static const Placeholder *
standing_rejection(void)
{
	for (Placeholder *p = placeholders; p < PLACEHOLDERS_END; p++)
	{
		if (p->source == PGC_S_FILE &&
			(!is_displaced(p) || is_gone_from_files(p->name)))
			p->source = PGC_S_DEFAULT;
		if (is_displaced(p))
			return p;
	}
	return NULL;
}

/* The name of a setting whose given value was not applied, or NULL. */
const char *
settings_rejected(void)
{
	const Placeholder *rejected = standing_rejection();

	return rejected ? rejected->name : NULL;
}

void
settings_require_valid(void)
{
	const Placeholder *rejected = standing_rejection();

	if (likely(rejected == NULL))
		return;

	ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
			errmsg("cannot generate IDs because the value of \"%s\" was rejected",
				   rejected->name),
			errdetail("The value \"%s\" (source: %s) is invalid, or may not be set in that way.",
					  rejected->value, GucSource_Names[rejected->source]),
			rejected->source <= PGC_S_ARGV ?
				errhint("Correct it in the server's configuration, then run SELECT pg_reload_conf().") :
				errhint("Connect again without it.  Server-wide settings are made with ALTER SYSTEM."));
}

/* The names of the settings that a reload would change. */
List *
settings_pending(void)
{
	ConfigVariable *entries;
	List *names = NIL;

	(void) config_files_read(&entries);
	for (Placeholder *p = placeholders; p < PLACEHOLDERS_END; p++)
		if (config_files_would_change(entries, p->name))
			names = lappend(names, pstrdup(p->name));
	FreeConfigVariables(entries);
	return names;
}
