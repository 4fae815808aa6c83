/*
 * worker_source.h
 *		Working out an identity from the settings and the machine.
 */
#ifndef SNOWFLAKE_WORKER_SOURCE_H
#define SNOWFLAKE_WORKER_SOURCE_H

#include "nodes/pg_list.h"

#include "server/shared.h"

extern Identity configured_identity(List *strays);
extern char *doubt_about_name(IdentitySource source);

#endif
