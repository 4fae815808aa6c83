/*
 * stray_names.c
 *		Values given to snowflake.* names that are not settings.
 *
 * Two servers with snowflake.data_center_id 1 and 2 would both be datacenter 0,
 * and make the same IDs.  So a name that looks meant for the worker, the
 * datacenter or the epoch is dangerous, and stops generation.  Any other name
 * may be a harmless typo, or a setting of a later release.
 */
#include "postgres.h"

#include "utils/varlena.h"

#include "core/ascii.h"
#include "server/identity/stray_names.h"
#include "server/setting_list.h"
#include "server/settings.h"

/* A name within this many edits of a setting's is taken for a typo of it. */
#define TYPO_EDITS 2

/* What other generators and their users call the two numbers. */
static const struct
{
	const char *stem;
	const char *setting;
} synonyms[] = {
	{"worker", WORKER_ID_SETTING},
	{"work", WORKER_ID_SETTING},
	{"node", WORKER_ID_SETTING},
	{"machine", WORKER_ID_SETTING},
	{"server", WORKER_ID_SETTING},
	{"instance", WORKER_ID_SETTING},
	{"shard", WORKER_ID_SETTING},
	{"generator", WORKER_ID_SETTING},
	{"datacenter", DATACENTER_ID_SETTING},
	{"datacentre", DATACENTER_ID_SETTING},
	{"dc", DATACENTER_ID_SETTING},
	{"region", DATACENTER_ID_SETTING},
};

static const char *const number_words[] = {"",	 "id",	"no",
										   "nr", "num", "number"};

/* The name less our prefix, in lower case, and with only its letters. */
static char *
letters_of(const char *name)
{
	char *letters = palloc0(strlen(name));
	char *end = letters;

	for (const char *c = name + strlen(SETTING_PREFIX); *c != '\0'; c++)
		if (ascii_is_letter(*c))
			*end++ = (char) ascii_lower(*c);
	return letters;
}

static int
edits(const char *a, const char *b)
{
	return varstr_levenshtein(a, (int) strlen(a), b, (int) strlen(b), 1, 1, 1,
							  true);
}

/* The setting that a name was probably meant for, or NULL. */
static const char *
meant_setting(const char *letters)
{
	ListCell *cell;

	for (size_t i = 0; i < lengthof(synonyms); i++)
	{
		size_t length = strlen(synonyms[i].stem);

		if (strncmp(letters, synonyms[i].stem, length) != 0)
			continue;
		for (size_t j = 0; j < lengthof(number_words); j++)
			if (strcmp(letters + length, number_words[j]) == 0)
				return synonyms[i].setting;
		if (strcmp(letters + length, "src") == 0 ||
			strstr(letters, "source") != NULL)
			return WORKER_SOURCE_SETTING;
	}

	foreach(cell, setting_list(false))
	{
		const char *setting = ((struct config_generic *) lfirst(cell))->name;

		if (edits(letters, letters_of(setting)) <= TYPO_EDITS)
			return setting;
	}
	return NULL;
}

static StrayName *
judge(const struct config_generic *placeholder)
{
	StrayName *stray = palloc0(sizeof(StrayName));
	char *letters = letters_of(placeholder->name);
	const char *meant = meant_setting(letters);
	const char *advice = "";

	if (strstr(letters, "epoch") != NULL || edits(letters, "epoch") <= 1)
	{
		advice =
			"  The epoch is part of the layout that is passed to snowflake_nextval().";
		stray->dangerous = true;
	}
	else if (meant != NULL)
	{
		advice = psprintf("  Perhaps you meant %s.", meant);
		stray->dangerous = strcmp(meant, WORKER_ID_SETTING) == 0 ||
						   strcmp(meant, DATACENTER_ID_SETTING) == 0 ||
						   strcmp(meant, WORKER_SOURCE_SETTING) == 0;
	}
	stray->problem =
		psprintf("There is no setting %.64s.%s", placeholder->name, advice);
	stray->server_wide = is_server_wide(placeholder->source);
	return stray;
}

/* A StrayName for each such name that has a value in this process. */
List *
stray_names(void)
{
	List *strays = NIL;
	ListCell *cell;

	foreach(cell, setting_list(true))
	{
		const struct config_generic *placeholder = lfirst(cell);

		/* A placeholder outlives the removal of its value. */
		if (placeholder->source != PGC_S_DEFAULT)
			strays = lappend(strays, judge(placeholder));
	}
	return strays;
}
