/*
 * unapplied.c
 *		Values that were given to a setting but are not in force.
 *
 * A value given before the library is loaded sits in a placeholder.  If the
 * real setting then rejects it, the server merely warns and uses the default,
 * even where the value had displaced a good one from the configuration file.
 * We note such rejections, and refuse to generate while one stands.  A
 * rejected SET displaces nothing, so for that the server's warning is enough.
 */
#include "postgres.h"

#include "utils/memutils.h"

#include "server/compat.h"
#include "server/config_files.h"
#include "server/settings.h"
#include "server/unapplied.h"

typedef struct Placeholder
{
	const char *name;
	GucSource source; /* PGC_S_DEFAULT unless a rejected value is noted */
	char *value;
} Placeholder;

static const char *const setting_names[] = {ALL_SETTINGS};
static Placeholder placeholders[lengthof(setting_names)];

#define PLACEHOLDERS_END (placeholders + lengthof(placeholders))

void
unapplied_note_placeholders(void)
{
	for (size_t i = 0; i < lengthof(setting_names); i++)
	{
		Placeholder *p = &placeholders[i];
		const struct config_generic *setting = find_setting(setting_names[i]);

		p->name = setting_names[i];
		if (setting == NULL || setting->reset_source == PGC_S_DEFAULT)
			continue;
		p->source = setting->reset_source;
		p->value = strcmp(p->name, REGISTRY_SETTING) == 0 ?
					   "(hidden)" :
					   MemoryContextStrdup(TopMemoryContext,
										   GetConfigOptionResetString(p->name));
	}
}

static bool
is_displaced(const Placeholder *placeholder)
{
	return placeholder->source != PGC_S_DEFAULT &&
		   find_setting(placeholder->name)->reset_source < placeholder->source;
}

void
unapplied_forget_accepted(void)
{
	for (Placeholder *p = placeholders; p < PLACEHOLDERS_END; p++)
		if (!is_displaced(p))
			p->source = PGC_S_DEFAULT;
}

static bool
is_gone_from_files(const char *name)
{
	ConfigVariable *entries;
	bool gone =
		config_files_read(&entries) && !config_files_lookup(entries, name);

	FreeConfigVariables(entries);
	return gone;
}

/* A rejection stands until a good value replaces it or its line is removed. */
static const Placeholder *
standing_rejection(void)
{
	for (Placeholder *p = placeholders; p < PLACEHOLDERS_END; p++)
	{
		if (p->source == PGC_S_FILE &&
			(!is_displaced(p) || is_gone_from_files(p->name)))
			p->source = PGC_S_DEFAULT;
		if (is_displaced(p))
			return p;
	}
	return NULL;
}

/* The name of a setting whose given value was not applied, or NULL. */
const char *
unapplied_rejected(void)
{
	const Placeholder *rejected = standing_rejection();

	return rejected ? rejected->name : NULL;
}

void
unapplied_refuse_rejected(void)
{
	const Placeholder *rejected = standing_rejection();

	if (likely(rejected == NULL))
		return;

	ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
			errmsg("cannot generate IDs because the value of \"%s\" was rejected",
				   rejected->name),
			errdetail("The value \"%s\" (source: %s) is invalid, or may not be set in that way.",
					  rejected->value, GucSource_Names[rejected->source]),
			rejected->source <= PGC_S_ARGV ?
				errhint("Correct it in the server's configuration, then run SELECT pg_reload_conf().") :
				errhint("Connect again without it.  Server-wide settings are made with ALTER SYSTEM."));
}

/* The names of the settings that a reload would change. */
List *
unapplied_pending(void)
{
	ConfigVariable *entries;
	List *names = NIL;

	(void) config_files_read(&entries);
	for (size_t i = 0; i < lengthof(setting_names); i++)
		if (config_files_would_change(entries, setting_names[i]))
			names = lappend(names, pstrdup(setting_names[i]));
	FreeConfigVariables(entries);
	return names;
}
