/*
 * worker_source.c
 *		Working out an identity from the settings and the machine.
 *
 * Whatever is missing or unusable becomes the identity's problem, never 0.
 */
#include "postgres.h"

#include <unistd.h>

#include "core/ascii.h"
#include "server/compat.h"
#include "server/config_files.h"
#include "server/settings.h"
#include "server/shared.h"
#include "server/worker_source.h"

#define WORKER_ID_VARIABLE "SNOWFLAKE_WORKER_ID"

#define set_problem(identity, ...) \
	snprintf((identity)->problem, sizeof((identity)->problem), __VA_ARGS__)

/*
 * A setting's text, or NULL if it is unset: as this session has it, or, given
 * the parsed files, as it would be after a reload.
 */
static const char *
setting_text(const char *name, ConfigVariable *const *files)
{
	GucSource source = find_setting(name)->source;

	if (files != NULL && source <= PGC_S_FILE)
		return config_files_lookup(*files, name);
	return source == PGC_S_DEFAULT ? NULL : GetConfigOption(name, false, false);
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

static void
take_from_environment(Identity *identity)
{
	const char *text = getenv(WORKER_ID_VARIABLE);

	if (text == NULL)
		set_problem(identity,
					"%s is not set in the environment that the server was started in.",
					WORKER_ID_VARIABLE);
	take_number(identity, &identity->worker, WORKER_ID_VARIABLE, text);
}

/* The number that ends the host's name, less its domain: db-3.example is 3. */
static void
take_from_hostname(Identity *identity)
{
	char host[256] = "";
	char *end;
	char *number;
	bool is_address;

	(void) gethostname(host, sizeof(host) - 1);
	number = end = host + strcspn(host, ".");
	while (number > host && ascii_is_digit(number[-1]))
		number--;
	is_address = number == host && *end == '.';

	if (is_address ||
		!parse_node_number(pnstrdup(number, end - number), &identity->worker))
		set_problem(identity,
					"The host name \"%.64s\" does not end in a worker number, as \"db-3\" does.",
					host);
}

/* What this session's settings call for; given the files, what those do. */
Identity
configured_identity(ConfigVariable *const *files)
{
	const char *source = setting_text(WORKER_SOURCE_SETTING, files);
	const char *worker = setting_text(WORKER_ID_SETTING, files);
	const char *registry = setting_text(REGISTRY_SETTING, files);
	Identity identity = {.source = SOURCE_SETTING,
						 .uses_registry =
							 registry != NULL && registry[0] != '\0'};

	take_number(&identity, &identity.datacenter, DATACENTER_ID_SETTING,
				setting_text(DATACENTER_ID_SETTING, files));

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
	return identity;
}
