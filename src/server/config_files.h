/*
 * config_files.h
 *		Looking into the configuration files without applying them.
 */
#ifndef SNOWFLAKE_CONFIG_FILES_H
#define SNOWFLAKE_CONFIG_FILES_H

#include "utils/guc.h"

extern bool config_files_read(ConfigVariable **entries);
extern const char *config_files_lookup(const ConfigVariable *entries,
									   const char *name);

extern bool config_files_would_change(const ConfigVariable *entries,
									  const char *name);

#endif
