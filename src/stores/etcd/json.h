/*
 * json.h
 *		The JSON of etcd's gateway.
 */
#ifndef SNOWFLAKE_ETCD_JSON_H
#define SNOWFLAKE_ETCD_JSON_H

#include "utils/jsonb.h"

extern char *json_from_text(const char *text);
extern char *json_from_bytes(const char *bytes);

/*
 * Each of these returns NULL, zero or false if what it is asked for is missing
 * or of another type.  Each takes NULL for a value, so that calls can be nested.
 */
extern JsonbValue *json_parse(const char *text);
extern JsonbValue *json_field(const JsonbValue *object, const char *name);
extern JsonbValue *json_only_element(const JsonbValue *array);
extern char *json_as_text(const JsonbValue *value);
extern char *json_as_bytes(const JsonbValue *value);
extern int64 json_as_revision(const JsonbValue *value);
extern bool json_is_true(const JsonbValue *value);

#endif
