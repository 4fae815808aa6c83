/*
 * hosts.c
 *		Taking a connection string apart, into one for each address.
 *
 * The addresses are those that libpq would try, in its order: each address of
 * each host, whether the list is in the string, a service or the environment.
 */
#include "postgres.h"

#include <netdb.h>

#include "lib/stringinfo.h"
#include "libpq-fe.h"
#include "libpq/pqcomm.h"

#include "stores/postgres/hosts.h"

/* The value of an option, or NULL if it is not given. */
static const char *
find_option(const PQconninfoOption *options, const char *keyword)
{
	for (; options->keyword != NULL; options++)
		if (strcmp(options->keyword, keyword) == 0)
			return options->val;
	return NULL;
}

static const char *
option_value(const PQconninfoOption *options, const char *keyword)
{
	const char *value = find_option(options, keyword);

	return value ? value : "";
}

/*
 * Has a slip moved the password to where messages quote it?  In a URI, an
 * unescaped "@" or "/" does, or a missing host.  Elsewhere an empty value does,
 * as in "user= password=secret".
 */
static bool
is_misread(const char *conninfo, const PQconninfoOption *options)
{
	const char *port = option_value(options, "port");

	for (const PQconninfoOption *option = options; option->keyword; option++)
		if (option->val != NULL && option->dispchar[0] != '*' &&
			strstr(option->val, "password=") != NULL)
			return true;

	return port[strspn(port, "0123456789, ")] != '\0' ||
		   (strstr(conninfo, "://") != NULL &&
			(strchr(option_value(options, "host"), '@') != NULL ||
			 strchr(option_value(options, "dbname"), '@') != NULL));
}

/* What libpq would fill in.  It takes the service only from the environment. */
static PQconninfoOption *
read_defaults(const char *service)
{
	const char *inherited = getenv("PGSERVICE");
	PQconninfoOption *defaults;

	if (service == NULL)
		return PQconndefaults();

	inherited = inherited ? pstrdup(inherited) : NULL;
	setenv("PGSERVICE", service, true);
	defaults = PQconndefaults();
	if (inherited != NULL)
		setenv("PGSERVICE", inherited, true);
	else
		unsetenv("PGSERVICE");
	return defaults;
}

static const char *
value_in_force(const PQconninfoOption *options,
			   const PQconninfoOption *defaults, const char *keyword)
{
	const char *value = find_option(options, keyword);

	return value ? value : option_value(defaults, keyword);
}

/* The elements of a list with commas.  As in libpq, any of them may be empty. */
static List *
split(const char *text)
{
	List *elements = NIL;

	for (bool more = *text != '\0'; more;)
	{
		size_t length = strcspn(text, ",");

		elements = lappend(elements, pnstrdup(text, length));
		more = text[length] == ',';
		text += length + 1;
	}
	return elements;
}

/* What a list says of host n.  A single port serves all hosts. */
static char *
element(const List *list, int n)
{
	return list == NIL ? "" : list_nth(list, Min(n, list_length(list) - 1));
}

/* In a connection string, a later option overrides an earlier one. */
static void
append_option(StringInfo conninfo, const char *keyword, const char *value)
{
	appendStringInfo(conninfo, " %s='", keyword);
	for (; *value != '\0'; value++)
	{
		if (*value == '\'' || *value == '\\')
			appendStringInfoChar(conninfo, '\\');
		appendStringInfoChar(conninfo, *value);
	}
	appendStringInfoChar(conninfo, '\'');
}

static char *
take_options(const PQconninfoOption *options, Hosts *hosts)
{
	PQconninfoOption *defaults = read_defaults(find_option(options, "service"));
	StringInfoData text;

	if (defaults == NULL)
		return "out of memory";
	hosts->timeout_s =
		strtol(value_in_force(options, defaults, "connect_timeout"), NULL, 10);
	hosts->names = split(value_in_force(options, defaults, "host"));
	hosts->numbers = split(value_in_force(options, defaults, "hostaddr"));
	hosts->ports = split(value_in_force(options, defaults, "port"));
	PQconninfoFree(defaults);

	initStringInfo(&text);
	append_option(&text, "fallback_application_name", "snowflake");
	for (; options->keyword != NULL; options++)
		if (options->val != NULL)
			append_option(&text, options->keyword, options->val);
	hosts->options = text.data;

	hosts->count =
		Max(list_length(hosts->numbers ? hosts->numbers : hosts->names), 1);
	if ((hosts->names != NIL && list_length(hosts->names) != hosts->count) ||
		(list_length(hosts->ports) > 1 &&
		 list_length(hosts->ports) != hosts->count))
		return "the connection string's lists of host, hostaddr and port differ in length";
	return NULL;
}

/* Returns NULL, or why the string is of no use. */
char *
hosts_parse(const char *conninfo, Hosts *hosts)
{
	/* libpq's own complaint could quote the password. */
	PQconninfoOption *options = PQconninfoParse(conninfo, NULL);
	char *problem =
		"the connection string is not valid, or is a URI with characters that need percent-encoding";

	*hosts = (Hosts){0};
	if (options != NULL && !is_misread(conninfo, options))
		problem = take_options(options, hosts);
	PQconninfoFree(options);
	return problem;
}

/*
 * The values of hostaddr to try for a host; there is at least one.  An empty one
 * leaves it to libpq to find a socket, or to say why the name is unknown.
 */
static List *
look_up(const char *name, char *number)
{
	struct addrinfo hint = {.ai_family = AF_UNSPEC, .ai_socktype = SOCK_STREAM};
	struct addrinfo *found = NULL;
	List *addresses = NIL;

	if (number[0] != '\0' || name[0] == '\0' || is_unixsock_path(name) ||
		getaddrinfo(name, NULL, &hint, &found) != 0)
		return list_make1(number);

	for (const struct addrinfo *each = found; each; each = each->ai_next)
	{
		char text[NI_MAXHOST] = "";

		(void) getnameinfo(each->ai_addr, each->ai_addrlen, text, sizeof(text),
						   NULL, 0, NI_NUMERICHOST);
		addresses = lappend(addresses, pstrdup(text));
	}
	freeaddrinfo(found);
	return addresses;
}

/* A connection string for the next address, or NULL if all have been given. */
char *
hosts_next(Hosts *hosts)
{
	StringInfoData conninfo;
	int n;

	if (hosts->addresses == NIL)
	{
		if (hosts->begun == hosts->count)
			return NULL;
		n = hosts->begun++;
		hosts->addresses =
			look_up(element(hosts->names, n), element(hosts->numbers, n));
	}
	n = hosts->begun - 1;

	initStringInfo(&conninfo);
	appendStringInfoString(&conninfo, hosts->options);
	append_option(&conninfo, "host", element(hosts->names, n));
	append_option(&conninfo, "hostaddr", linitial(hosts->addresses));
	append_option(&conninfo, "port", element(hosts->ports, n));
	hosts->addresses = list_delete_first(hosts->addresses);
	return conninfo.data;
}
