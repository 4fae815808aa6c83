/*
 * sequence.h
 *		Reading and setting a sequence whatever the caller's rights on it.
 */
#ifndef SNOWFLAKE_SEQUENCE_H
#define SNOWFLAKE_SEQUENCE_H

extern Oid sequence_find(char *schema, char *name);
extern bool sequence_get(Oid sequence, int64 *value);
extern void sequence_set(Oid sequence, int64 value);

#endif
