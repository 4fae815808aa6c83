/*
 * settings.h
 *		The snowflake.* settings.
 */
#ifndef SNOWFLAKE_SETTINGS_H
#define SNOWFLAKE_SETTINGS_H

#include "core/generator.h"
#include "server/identity.h"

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

/* A setting must be listed here for unapplied.c to watch it. */
#define ALL_SETTINGS \
	WORKER_ID_SETTING, DATACENTER_ID_SETTING, WORKER_SOURCE_SETTING, \
		REGISTRY_SETTING, LEASE_DURATION_SETTING, ROLLBACK_WAIT_SETTING, \
		ON_CLOCK_ROLLBACK_SETTING, MAX_DRIFT_SETTING, MAX_CLOCK_LEAP_SETTING, \
		RANDOM_START_SETTING

/* May hold a password, so it belongs in no message. */
extern char *registry_conninfo;

/* Set whenever this session reads the identity settings anew. */
extern bool identity_settings_changed;

extern void settings_init(void);
extern Policy settings_policy(void);
extern int64 settings_lease_duration_us(void);
extern bool parse_node_number(const char *text, int32 *number);
extern bool parse_worker_source(const char *text, IdentitySource *source);

#endif
