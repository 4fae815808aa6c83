/*
 * settings.c
 *		The snowflake.* settings.
 */
#include "postgres.h"

#include <ctype.h>

#include "common/string.h"
#include "tcop/pquery.h"

#include "core/ascii.h"
#include "server/compat.h"
#include "server/rejected.h"
#include "server/settings.h"

static const struct config_enum_entry rollback_options[] = {
	{"continue", false, false},
	{"error", true, false},
	{NULL, 0, false},
};

const char *const identity_source_names[] = {
	[SOURCE_UNKNOWN] = "unknown",	[SOURCE_UNSET] = "unset",
	[SOURCE_SETTING] = "setting",	[SOURCE_ENVIRONMENT] = "environment",
	[SOURCE_HOSTNAME] = "hostname", [SOURCE_LEASE] = "lease",
};

char *registry_conninfo;
bool identity_settings_changed;

static void (*change_callback)(void);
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
static int convert_pause_ms = 0; /* only SQL reads it */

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
	change_callback();
}

static void
assign_policy(int value, void *extra)
{
	change_callback();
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
	DefineCustomStringVariable(REGISTRY_SETTING,
							   "Sets the address of the registry that leases worker numbers.",
							   NULL, &registry_conninfo, "", PGC_SIGHUP,
							   GUC_SUPERUSER_ONLY, NULL, assign_identity, NULL);
	DefineCustomIntVariable(LEASE_DURATION_SETTING,
							"Sets how long a lease outlasts its last renewal.",
							NULL, &lease_duration_s, lease_duration_s, 1,
							SECS_PER_DAY, PGC_SIGHUP, GUC_UNIT_S, NULL, NULL,
							NULL);
	DefineCustomIntVariable(ROLLBACK_WAIT_SETTING,
							"Sets the largest step back of the clock that is waited out.",
							NULL, &rollback_wait_ms, rollback_wait_ms, 0,
							INT_MAX, PGC_SUSET, GUC_UNIT_MS, NULL,
							assign_policy, NULL);
	DefineCustomEnumVariable(ON_CLOCK_ROLLBACK_SETTING,
							 "Sets what a step back beyond snowflake.rollback_wait does.",
							 NULL, &refuse_rollback, refuse_rollback,
							 rollback_options, PGC_SUSET, 0, NULL,
							 assign_policy, NULL);
	DefineCustomIntVariable(MAX_DRIFT_SETTING,
							"Sets how far ahead of the clock load may push IDs.",
							"0 waits for each tick.", &max_drift_ms,
							max_drift_ms, 0, INT_MAX, PGC_SUSET, GUC_UNIT_MS,
							NULL, assign_policy, NULL);
	DefineCustomIntVariable(MAX_CLOCK_LEAP_SETTING,
							"Sets the largest step forward of the clock that is followed.",
							"0 follows every step.", &max_clock_leap_s,
							max_clock_leap_s, 0, INT_MAX, PGC_SUSET, GUC_UNIT_S,
							NULL, assign_policy, NULL);
	DefineCustomBoolVariable(RANDOM_START_SETTING,
							 "Starts each tick at a random sequence number.",
							 NULL, &random_start, random_start, PGC_SUSET, 0,
							 NULL, NULL, NULL);
	DefineCustomIntVariable(CONVERT_PAUSE_SETTING,
							"Sets how long an online conversion sleeps after each batch that it copies.",
							NULL, &convert_pause_ms, convert_pause_ms, 0,
							INT_MAX, PGC_USERSET, GUC_UNIT_MS, NULL, NULL,
							NULL);
}

/*
 * Define the settings.  on_change is called when one that bears on issuing an
 * ID is assigned.
 *
 * We do not reserve the prefix.  If we did, the server would drop a misspelt
 * name from a configuration file with only a line in its log, and we would go
 * on as worker 0.  As a placeholder the name stays where identity/stray_names.c
 * finds it, and ALTER SYSTEM RESET can remove it.
 */
void
settings_init(void (*on_change)(void))
{
	change_callback = on_change;
	rejected_note_placeholders();
	define_settings();
	settings_defined = true;
	rejected_forget_accepted();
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
