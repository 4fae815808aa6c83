/*
 * hung_resolver.c
 *		A library to preload, so that a test can use host names without DNS.
 *
 * The lookup of "hung.invalid" never ends, and "loopback.invalid" is 127.0.0.1.
 */
#include <dlfcn.h>
#include <netdb.h>
#include <string.h>
#include <unistd.h>

int
getaddrinfo(const char *name, const char *service, const struct addrinfo *req,
			struct addrinfo **pai)
{
	__typeof__(getaddrinfo) *real = dlsym(RTLD_NEXT, "getaddrinfo");

	while (name != NULL && strcmp(name, "hung.invalid") == 0)
		pause();
	if (name != NULL && strcmp(name, "loopback.invalid") == 0)
		name = "127.0.0.1";
	return real(name, service, req, pai);
}
