/*
 * worker_source.h
 *		Working out an identity from the settings and the machine.
 */
#ifndef SNOWFLAKE_WORKER_SOURCE_H
#define SNOWFLAKE_WORKER_SOURCE_H

#include "utils/guc.h"

#include "server/identity.h"

extern Identity configured_identity(ConfigVariable *const *files);

#endif
