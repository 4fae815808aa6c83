/*
 * settings.h
 *		The snowflake.* settings.
 */
#ifndef SNOWFLAKE_SETTINGS_H
#define SNOWFLAKE_SETTINGS_H

#include "core/generator.h"

/* Where the worker number comes from. */
typedef enum IdentitySource
{
	SOURCE_UNKNOWN, /* nothing has been published yet */
	SOURCE_UNSET,
	SOURCE_SETTING,
	SOURCE_ENVIRONMENT,
	SOURCE_HOSTNAME,
	SOURCE_LEASE
} IdentitySource;

extern const char *const identity_source_names[];

#define WORKER_ID_SETTING "snowflake.worker_id"
#define DATACENTER_ID_SETTING "snowflake.datacenter_id"
#define WORKER_SOURCE_SETTING "snowflake.worker_source"
#define REGISTRY_SETTING "snowflake.registry"
#define LEASE_DURATION_SETTING "snowflake.lease_duration"
#define ROLLBACK_WAIT_SETTING "snowflake.rollback_wait"
#define ON_CLOCK_ROLLBACK_SETTING "snowflake.on_clock_rollback"
#define MAX_DRIFT_SETTING "snowflake.max_drift"
#define MAX_CLOCK_LEAP_SETTING "snowflake.max_clock_leap"
#define RANDOM_START_SETTING "snowflake.random_start"
#define CONVERT_PAUSE_SETTING "snowflake.convert_pause"

/* May hold a password, so it belongs in no message. */
extern char *registry_conninfo;

/* Set whenever this process reads the identity settings anew. */
extern bool identity_settings_changed;

extern void settings_init(void (*on_change)(void));
extern Policy settings_policy(void);
extern int64 settings_lease_duration_us(void);
extern bool parse_node_number(const char *text, int32 *number);
extern bool parse_worker_source(const char *text, IdentitySource *source);

#endif
