/*
 * two_addresses.c
 *		A preloaded resolver, for which "two.invalid" is 127.0.0.2 and 127.0.0.1.
 */

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): libc's are reserved */
#include <dlfcn.h>
#include <netdb.h>
#include <string.h>

int
getaddrinfo(const char *name, const char *service, const struct addrinfo *hint,
			struct addrinfo **found)
{
	int (*resolve)(const char *, const char *, const struct addrinfo *,
				   struct addrinfo **) = dlsym(RTLD_NEXT, "getaddrinfo");
	int status;

	if (name == NULL || strcmp(name, "two.invalid") != 0)
		return resolve(name, service, hint, found);

	status = resolve("127.0.0.2", service, hint, found);
	return status ? status :
					resolve("127.0.0.1", service, hint, &(*found)->ai_next);
}

/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
