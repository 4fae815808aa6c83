/*
 * pending.c
 *		Settings that the configuration files would change, for the health check.
 *
 * This is the only code that looks into the files, and nothing but a finding
 * comes of it.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "utils/array.h"
#include "utils/builtins.h"

#include "server/setting_list.h"

PG_FUNCTION_INFO_V1(snowflake_pending_settings);

/* The value that the files give a setting, or NULL.  The last entry wins. */
static const char *
value_in_files(const ConfigVariable *entries, const char *name)
{
	const char *value = NULL;

	for (const ConfigVariable *entry = entries; entry; entry = entry->next)
		if (!entry->ignore && pg_strcasecmp(entry->name, name) == 0)
			value = entry->value;
	return value;
}

/* Does that value differ from what this session last read from the files? */
static bool
would_change(const struct config_generic *setting, const char *text)
{
	const char *current = GetConfigOptionResetString(setting->name);
	int number;
	bool flag;

	if (setting->reset_source > PGC_S_FILE)
		return false;
	if (text == NULL || setting->reset_source != PGC_S_FILE)
		return text != NULL || setting->reset_source == PGC_S_FILE;

	if (setting->vartype == PGC_INT &&
		parse_int(text, &number, setting->flags, NULL))
		text = psprintf("%d", number);
	else if (setting->vartype == PGC_BOOL && parse_bool(text, &flag))
		text = flag ? "on" : "off";
	return pg_strcasecmp(text, current) != 0;
}

Datum
snowflake_pending_settings(PG_FUNCTION_ARGS)
{
	ArrayBuildState *names =
		initArrayResult(TEXTOID, CurrentMemoryContext, false);
	ConfigVariable *entries = NULL;
	ConfigVariable *tail = NULL;
	ListCell *cell;

	(void) ParseConfigFile(ConfigFileName, true, NULL, 0, 0, DEBUG3, &entries,
						   &tail);
	(void) ParseConfigFile(PG_AUTOCONF_FILENAME, false, NULL, 0, 0, DEBUG3,
						   &entries, &tail);

	foreach(cell, setting_list(false))
	{
		const struct config_generic *setting = lfirst(cell);

		if (would_change(setting, value_in_files(entries, setting->name)))
			accumArrayResult(names, CStringGetTextDatum(setting->name), false,
							 TEXTOID, CurrentMemoryContext);
	}
	return makeArrayResult(names, CurrentMemoryContext);
}
