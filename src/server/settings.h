/*
 * settings.h
 *		The snowflake.* settings.
 */
#ifndef SNOWFLAKE_SETTINGS_H
#define SNOWFLAKE_SETTINGS_H

#include "nodes/pg_list.h"

#include "core/generator.h"
#include "server/identity.h"

#define WORKER_ID_SETTING "snowflake.worker_id"
#define DATACENTER_ID_SETTING "snowflake.datacenter_id"
#define WORKER_SOURCE_SETTING "snowflake.worker_source"
#define REGISTRY_SETTING "snowflake.registry"

/* May hold a password, so it belongs in no message. */
extern char *registry_conninfo;

/* Set whenever this session reads the identity settings anew. */
extern bool identity_settings_changed;

extern void settings_init(void);
extern Policy settings_policy(void);
extern int64 settings_lease_duration_us(void);
extern const char *settings_rejected(void);
extern List *settings_pending(void);
extern void settings_require_valid(void);
extern bool parse_node_number(const char *text, int32 *number);
extern bool parse_worker_source(const char *text, IdentitySource *source);

#endif
