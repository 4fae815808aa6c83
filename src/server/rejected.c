/*
 * rejected.c
 *		Values that a setting rejected when the library was loaded.
 *
 * A value given before the library is loaded sits in a placeholder.  If the
 * real setting then rejects it, the server merely warns and uses the default,
 * even where the value had displaced a good one from the configuration file.
 * We note such rejections, and refuse to generate while one stands.  A
 * rejected SET displaces nothing, so for that the server's warning is enough.
 */
#include "postgres.h"

#include "utils/memutils.h"

#include "server/rejected.h"
#include "server/setting_list.h"

typedef struct Rejection
{
	char *name;
	char *value;
	GucSource source;
	bool watched; /* see watch_line() */
} Rejection;

static List *rejections = NIL;

/* Take every value for rejected until its setting has accepted it. */
void
rejected_note_placeholders(void)
{
	List *placeholders = setting_list(true);
	MemoryContext previous = MemoryContextSwitchTo(TopMemoryContext);
	ListCell *cell;

	foreach(cell, placeholders)
	{
		const struct config_generic *placeholder = lfirst(cell);
		Rejection *rejection;

		if (placeholder->reset_source == PGC_S_DEFAULT)
			continue;
		rejection = palloc0(sizeof(Rejection));
		rejection->name = pstrdup(placeholder->name);
		rejection->value = pstrdup(GetConfigOptionResetString(rejection->name));
		rejection->source = placeholder->reset_source;
		rejections = lappend(rejections, rejection);
	}
	MemoryContextSwitchTo(previous);
}

/*
 * Have the server tell us when a bad line is corrected or removed.  We say that
 * the default came from line 0 of the file.  A reload records the real line if
 * the value is now good, resets the source if the line is gone, and otherwise
 * leaves both alone.
 */
static bool
watch_line(struct config_generic *setting)
{
	setting->sourceline = 0;
	return set_config_option(setting->name,
							 pstrdup(GetConfigOptionResetString(setting->name)),
							 PGC_SIGHUP, PGC_S_FILE, GUC_ACTION_SET, true,
							 DEBUG1, false) != 0;
}

static bool
stands(const Rejection *rejection)
{
	const struct config_generic *setting = find_setting(rejection->name);

	if (rejection->watched)
		return setting->reset_source == PGC_S_FILE && setting->sourceline == 0;
	return setting->reset_source < rejection->source;
}

void
rejected_forget_accepted(void)
{
	ListCell *cell;

	foreach(cell, rejections)
	{
		Rejection *rejection = lfirst(cell);
		struct config_generic *setting = find_setting(rejection->name);

		if (!stands(rejection))
			rejections = foreach_delete_current(rejections, cell);
		else if (setting->flags & GUC_SUPERUSER_ONLY)
			rejection->value = "(hidden)";
		else if (rejection->source == PGC_S_FILE)
			rejection->watched = watch_line(setting);
	}
}

static const Rejection *
standing_rejection(void)
{
	while (rejections != NIL && !stands(linitial(rejections)))
		rejections = list_delete_first(rejections);
	return rejections != NIL ? linitial(rejections) : NULL;
}

/* The name of a setting whose given value was rejected, or NULL. */
const char *
rejected_setting(void)
{
	const Rejection *rejection = standing_rejection();

	return rejection ? rejection->name : NULL;
}

/* Raise an error if there is such a setting. */
void
rejected_refuse(void)
{
	const Rejection *rejection = standing_rejection();

	if (likely(rejection == NULL))
		return;

	ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
			errmsg("cannot generate IDs because the value of \"%s\" was rejected",
				   rejection->name),
			errdetail("The value \"%s\" (source: %s) is invalid, or may not be set in that way.",
					  rejection->value, GucSource_Names[rejection->source]),
			is_server_wide(rejection->source) ?
				errhint("Correct it in the server's configuration, then run SELECT pg_reload_conf().") :
				errhint("Connect again without it.  Server-wide settings are made with ALTER SYSTEM."));
}
