/*
 * config_files.c
 *		Looking into the configuration files without applying them.
 */
#include "postgres.h"

#include "utils/builtins.h"

#include "server/compat.h"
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

/* Do the files disagree with what this session last read from them? */
bool
config_files_would_change(const ConfigVariable *entries, const char *name)
{
	const struct config_generic *setting = find_setting(name);
	const char *text = config_files_lookup(entries, name);
	int number;
	bool flag;

	if (setting->reset_source > PGC_S_FILE)
		return false;
	if (text == NULL || setting->reset_source != PGC_S_FILE)
		return text != NULL || setting->reset_source == PGC_S_FILE;

	if (setting->vartype == PGC_INT)
		return !parse_int(text, &number, setting->flags, NULL) ||
			   number != ((const struct config_int *) setting)->reset_val;
	if (setting->vartype == PGC_BOOL)
		return !parse_bool(text, &flag) ||
			   flag != ((const struct config_bool *) setting)->reset_val;
	return pg_strcasecmp(text, GetConfigOptionResetString(name)) != 0;
}
