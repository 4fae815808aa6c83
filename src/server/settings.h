/*
 * settings.h
 *		The snowflake.* settings.
 */
#ifndef SNOWFLAKE_SETTINGS_H
#define SNOWFLAKE_SETTINGS_H

#include "nodes/pg_list.h"

#include "core/generator.h"

#define WORKER_ID_SETTING "snowflake.worker_id"
#define DATACENTER_ID_SETTING "snowflake.datacenter_id"

/* Set whenever this session reads the identity settings anew. */
extern bool identity_settings_changed;

extern void settings_init(void);
extern Policy settings_policy(void);
extern const char *settings_rejected(void);
extern List *settings_pending(void);
extern void settings_require_valid(void);
extern bool parse_node_number(const char *text, int32 *number);

#endif
