/*
 * slow_flush.c
 *		A slow disk, for bench/topics/slow_disk.pl to preload into a server.
 *
 * Each flush takes 100 ms longer while the file SLOW_FLUSH_MARKER exists.
 */

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): libc's are reserved */
#include <dlfcn.h>
#include <errno.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#define DELAY_NS 100000000

static int
flush_slowly(const char *name, int fd)
{
	int (*flush)(int) = (int (*)(int)) dlsym(RTLD_NEXT, name);
	const char *marker = getenv("SLOW_FLUSH_MARKER");
	struct timespec left = {.tv_nsec = DELAY_NS};

	/* A signal does not cut a real flush short either. */
	if (marker != NULL && access(marker, F_OK) == 0)
	{
		while (nanosleep(&left, &left) != 0 && errno == EINTR)
			continue;
	}
	return flush(fd);
}

int
fsync(int fd)
{
	return flush_slowly("fsync", fd);
}

int
fdatasync(int fd)
{
	return flush_slowly("fdatasync", fd);
}

/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
