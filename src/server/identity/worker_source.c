/*
 * worker_source.c
 *		Working out an identity from the settings and the machine.
 *
 * Whatever is missing or unusable becomes the identity's problem, never 0.
 */
#include "postgres.h"

#include <unistd.h>

#include "core/ascii.h"
#include "core/host_name.h"
#include "server/compat.h"
#include "server/identity/stray_names.h"
#include "server/identity/worker_source.h"

#define WORKER_ID_VARIABLE "SNOWFLAKE_WORKER_ID"

#define set_problem(identity, ...) \
	snprintf((identity)->problem, sizeof((identity)->problem), __VA_ARGS__)

/* A setting's text, or NULL if it is unset. */
static const char *
setting_text(const char *name)
{
	return find_setting(name)->source == PGC_S_DEFAULT ?
			   NULL :
			   GetConfigOption(name, false, false);
}

static void
take_number(Identity *identity, int32 *number, const char *origin,
			const char *text)
{
	if (text != NULL && !parse_node_number(text, number))
		set_problem(identity,
					"%s is \"%.64s\", which is not a whole number, 0 or more.",
					origin, text);
}

/* The number that ends a name, less its domain: db-3.example is 3. */
static bool
parse_ordinal(const char *name, int32 *ordinal)
{
	const char *end = name + strcspn(name, ".");
	const char *number;

	while (end > name && ascii_is_space(end[-1]))
		end--;
	number = end;
	while (number > name && ascii_is_digit(number[-1]))
		number--;

	/* An address ends in a number too. */
	return !(number == name && *end == '.') &&
		   parse_node_number(pnstrdup(number, end - number), ordinal);
}

/*
 * The variable's value if it is a name, such as a pod's, or else NULL.  What
 * starts like a number and is none, as -3 or 0x10, must not pass for a name.
 */
static const char *
name_in_environment(void)
{
	const char *text = getenv(WORKER_ID_VARIABLE);
	const char *hyphen;

	if (text == NULL)
		return NULL;
	while (ascii_is_space(*text))
		text++;
	hyphen = strrchr(text, '-');
	return ascii_is_letter(*text) || (hyphen != NULL && hyphen > text &&
									  ascii_is_letter(hyphen[-1])) ?
			   text :
			   NULL;
}

static void
take_from_environment(Identity *identity)
{
	const char *text = getenv(WORKER_ID_VARIABLE);
	const char *name = name_in_environment();

	if (text == NULL)
		set_problem(identity,
					"%s is not set in the environment that the server was started in.",
					WORKER_ID_VARIABLE);
	else if (name != NULL ? !parse_ordinal(name, &identity->worker) :
							!parse_node_number(text, &identity->worker))
		set_problem(identity,
					"%s is \"%.64s\", which is not a whole number, 0 or more, or a name that ends in one.",
					WORKER_ID_VARIABLE, text);
}

static char *
host_name(void)
{
	char host[256] = "";

	(void) gethostname(host, sizeof(host) - 1);
	return pstrdup(host);
}

static void
take_from_hostname(Identity *identity)
{
	char *host = host_name();

	if (!parse_ordinal(host, &identity->worker))
		set_problem(identity,
					"The host name \"%.64s\" does not end in a worker number, as \"db-3\" does.",
					host);
}

/* If the number comes from a name, and may be an accident there, says so. */
char *
doubt_about_name(IdentitySource source)
{
	bool of_host = source == SOURCE_HOSTNAME;
	const char *name = of_host						? host_name() :
					   source == SOURCE_ENVIRONMENT ? name_in_environment() :
													  NULL;
	const char *doubt = name != NULL ? host_name_doubt(name) : NULL;

	if (doubt == NULL)
		return NULL;
	return psprintf("The %s \"%s\" looks %s, so another server's may end in the same worker number.",
					of_host ? "host name" : WORKER_ID_VARIABLE " value", name,
					doubt);
}

/* What this process's settings and stray names call for. */
Identity
configured_identity(List *strays)
{
	const char *source = setting_text(WORKER_SOURCE_SETTING);
	const char *worker = setting_text(WORKER_ID_SETTING);
	const char *registry = setting_text(REGISTRY_SETTING);
	Identity identity = {.source = SOURCE_SETTING,
						 .uses_registry =
							 registry != NULL && registry[0] != '\0'};
	ListCell *cell;

	take_number(&identity, &identity.datacenter, DATACENTER_ID_SETTING,
				setting_text(DATACENTER_ID_SETTING));

	if (source != NULL && !parse_worker_source(source, &identity.source))
		set_problem(&identity,
					"%s is \"%.64s\", not one of setting, environment, hostname and lease.",
					WORKER_SOURCE_SETTING, source);
	else if (identity.source == SOURCE_ENVIRONMENT)
		take_from_environment(&identity);
	else if (identity.source == SOURCE_HOSTNAME)
		take_from_hostname(&identity);
	else if (identity.source == SOURCE_LEASE && !identity.uses_registry)
		set_problem(&identity, "%s is \"lease\", but %s is not set.",
					WORKER_SOURCE_SETTING, REGISTRY_SETTING);
	else if (identity.source == SOURCE_SETTING && worker == NULL)
		identity.source = SOURCE_UNSET;
	else if (identity.source == SOURCE_SETTING)
		take_number(&identity, &identity.worker, WORKER_ID_SETTING, worker);

	if (identity.uses_registry && !shared_state()->preloaded)
		set_problem(&identity,
					"%s needs \"snowflake\" in shared_preload_libraries, and a restart.",
					REGISTRY_SETTING);

	/* A misspelt name comes last, as it is the likely cause of the others. */
	foreach(cell, strays)
	{
		const StrayName *stray = lfirst(cell);

		if (stray->dangerous && stray->server_wide)
			set_problem(&identity, "%s", stray->problem);
	}
	return identity;
}
