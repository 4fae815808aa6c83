/*
 * config_files.c
 *		Looking into the configuration files without applying them.
 */
#include "postgres.h"

#include "server/config_files.h"

/*
 * Parse the files as a reload would.  Returns false if a reload would reject
 * them.  Either way, the caller passes *entries to FreeConfigVariables().
 */
bool
config_files_read(ConfigVariable **entries)
{
	ConfigVariable *tail = NULL;

	*entries = NULL;
	if (!ParseConfigFile(ConfigFileName, true, NULL, 0, 0, DEBUG3, entries,
						 &tail) ||
		!ParseConfigFile(PG_AUTOCONF_FILENAME, false, NULL, 0, 0, DEBUG3,
						 entries, &tail))
		return false;

	/* One unknown name, other than an extension's, cancels a whole reload. */
	for (const ConfigVariable *entry = *entries; entry; entry = entry->next)
		if (!entry->ignore && strchr(entry->name, '.') == NULL &&
			GetConfigOption(entry->name, true, false) == NULL)
			return false;
	return true;
}

/* The value that the files give a setting, or NULL.  The last entry wins. */
const char *
config_files_lookup(const ConfigVariable *entries, const char *name)
{
	const char *value = NULL;

	for (const ConfigVariable *entry = entries; entry; entry = entry->next)
		if (!entry->ignore && pg_strcasecmp(entry->name, name) == 0)
			value = entry->value;
	return value;
}
