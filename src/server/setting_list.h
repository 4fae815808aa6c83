/*
 * setting_list.h
 *		Listing the settings and placeholders whose names start with ours.
 */
#ifndef SNOWFLAKE_SETTING_LIST_H
#define SNOWFLAKE_SETTING_LIST_H

#include "nodes/pg_list.h"

#include "server/compat.h"

#define SETTING_PREFIX "snowflake."

/*
 * The settings that the library has defined, or else the placeholders, which
 * hold the values given to any other name.  Each is a config_generic.
 */
static inline List *
setting_list(bool placeholders)
{
	int count;
	struct config_generic **settings = all_settings(&count);
	List *ours = NIL;

	for (int i = 0; i < count; i++)
		if (((settings[i]->flags & GUC_CUSTOM_PLACEHOLDER) != 0) ==
				placeholders &&
			pg_strncasecmp(settings[i]->name, SETTING_PREFIX,
						   strlen(SETTING_PREFIX)) == 0)
			ours = lappend(ours, settings[i]);
	return ours;
}

/* Does a value from this source hold for the whole server? */
static inline bool
is_server_wide(GucSource source)
{
	return source <= PGC_S_ARGV;
}

#endif
