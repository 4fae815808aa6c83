/*
 * store_address.c
 *		Reading the setting that says where the registry is.
 *
 *		zookeeper://host:port,host:port/path?option=value&option=value
 *
 * and the same with etcd.  Anything without a scheme is a libpq string.  People
 * may put a password anywhere in it, so no message quotes any part of it.
 */
#include "core/store_address.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/ascii.h"

#define DIGITS "0123456789"
#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
#define NAME_CHARACTERS LETTERS DIGITS "._-"

const char *const store_names[STORE_KIND_COUNT] = {"postgres", "zookeeper",
												   "etcd"};

static const int default_ports[STORE_KIND_COUNT] = {
	[STORE_ZOOKEEPER] = 2181,
	[STORE_ETCD] = 2379,
};

/*
 * Copy the text up to one of the delimiters, without the spaces around it, and
 * move to that delimiter.  Returns false if it does not fit.
 */
static bool
take(const char **text, const char *delimiters, char *part, size_t size)
{
	const char *start = *text;
	const char *end = start + strcspn(start, delimiters);

	*text = end;
	while (start < end && ascii_is_space(*start))
		start++;
	while (end > start && ascii_is_space(end[-1]))
		end--;
	return snprintf(part, size, "%.*s", (int) (end - start), start) <
		   (int) size;
}

static bool
is_number(const char *text, long least, long most)
{
	return text[strspn(text, DIGITS)] == '\0' &&
		   strtol(text, NULL, 10) >= least && strtol(text, NULL, 10) <= most;
}

/* Check a host, and give it the default port if it has none. */
static bool
complete_host(char *host, int default_port)
{
	char *rest = host + strspn(host, NAME_CHARACTERS);

	if (*host == '[')
	{
		rest = host + 1 + strspn(host + 1, DIGITS "abcdefABCDEF:.");
		if (*rest++ != ']')
			return false;
	}
	if (rest == host)
		return false;
	if (*rest != '\0')
		return *rest == ':' && is_number(rest + 1, 1, 65535);

	(void) snprintf(rest, STORE_HOST_SIZE - (rest - host), ":%d", default_port);
	return true;
}

static const char *
parse_hosts(const char **text, StoreAddress *address)
{
	for (;; (*text)++)
	{
		char *host;

		if (address->host_count == MAX_STORE_HOSTS)
			return "the registry's address has more than 16 hosts";
		host = address->hosts[address->host_count++];
		if (!take(text, ",/?", host, STORE_HOST_SIZE - sizeof(":65535")) ||
			!complete_host(host, default_ports[address->kind]))
			return "the registry's address must list its hosts as host:port, with commas between them";
		if (**text != ',')
			return NULL;
	}
}

/* One path has one spelling, or a fleet could split over two sets of records. */
static const char *
parse_path(const char **text, char path[STORE_PATH_SIZE])
{
	bool fits = take(text, "?", path, STORE_PATH_SIZE);
	size_t length = strlen(path);

	while (length > 0 && path[length - 1] == '/')
		path[--length] = '\0';
	if (length == 0)
		return "the registry's address needs a path after its hosts, such as /snowflake";
	if (!fits || strspn(path, NAME_CHARACTERS "/") < length ||
		strstr(path, "//") != NULL)
		return "the registry's path must be short, with only letters, digits, \".\", \"_\" and \"-\" between its slashes";
	return NULL;
}

static const char *
parse_option(const char **text, StoreAddress *address)
{
	const struct
	{
		const char *name;
		char *file;
	} files[] = {
		{"ca_file", address->ca_file},
		{"cert_file", address->cert_file},
		{"key_file", address->key_file},
		{"credentials_file", address->credentials_file},
	};
	const char *name = *text;
	const char *name_end = name + strcspn(name, "=&");
	char value[STORE_FILE_SIZE];

	*text = name_end + (*name_end == '=');
	if (!take(text, "&", value, sizeof(value)) || value[0] == '\0')
		return "each option in the registry's address is name=value, with \"&\" between options";

	for (size_t i = 0; i < sizeof(files) / sizeof(files[0]); i++)
		if (ascii_spells(name, name_end, files[i].name))
		{
			memcpy(files[i].file, value, sizeof(value));
			return NULL;
		}

	if (!ascii_spells(name, name_end, "timeout"))
		return "the options of the registry's address are ca_file, cert_file, key_file, credentials_file and timeout";
	if (!is_number(value, 1, 3600))
		return "the timeout in the registry's address is a number of seconds, from 1 to 3600";
	address->timeout_us = strtol(value, NULL, 10) * US_PER_SECOND;
	return NULL;
}

/* Parse what follows the scheme. */
static const char *
parse_rest(const char *text, StoreAddress *address)
{
	const char *problem;

	if (strcspn(text, "@") < strcspn(text, "?"))
		return "the registry's address must not hold a user or password; name a credentials_file instead";

	problem = parse_hosts(&text, address);
	if (problem == NULL)
		problem = parse_path(&text, address->path);
	while (problem == NULL && *text++ != '\0')
		problem = parse_option(&text, address);
	if (problem != NULL)
		return problem;

	if ((address->cert_file[0] == '\0') != (address->key_file[0] == '\0') ||
		(address->cert_file[0] != '\0' && address->ca_file[0] == '\0'))
		return "a client certificate needs all of ca_file, cert_file and key_file in the registry's address";
	return NULL;
}

/* Returns NULL, or what is wrong with the text. */
const char *
store_address_parse(const char *text, StoreAddress *address)
{
	const char *scheme_end;

	memset(address, 0, sizeof(*address));
	address->timeout_us = STORE_TIMEOUT_US;
	while (ascii_is_space(*text))
		text++;
	scheme_end = text + strspn(text, NAME_CHARACTERS "+");
	if (strncmp(scheme_end, "://", 3) != 0 ||
		ascii_spells(text, scheme_end, "postgresql"))
		return NULL;

	for (int kind = 0; kind < STORE_KIND_COUNT; kind++)
		if (ascii_spells(text, scheme_end, store_names[kind]))
		{
			address->kind = (StoreKind) kind;
			return kind == STORE_POSTGRES ? NULL :
											parse_rest(scheme_end + 3, address);
		}
	return "the registry's address has an unknown scheme; use zookeeper://, etcd:// or a libpq connection string";
}
