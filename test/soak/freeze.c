/*
 * freeze.c
 *		A preloaded library that freezes a chosen process just before a write.
 *
 * The keeper spends microseconds in the horizon file, so a signal from outside
 * would hardly ever find it there.  Instead, a process stops itself at its next
 * pwrite() if its data directory holds a file named "freeze.PID".
 */
#define _GNU_SOURCE

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): libc's are reserved */
#include <dlfcn.h>
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

ssize_t
pwrite(int fd, const void *bytes, size_t count, off_t offset)
{
	static ssize_t (*next_pwrite)(int, const void *, size_t, off_t);
	int saved_errno = errno;
	char request[32];

	if (next_pwrite == NULL)
		next_pwrite = dlsym(RTLD_NEXT, "pwrite");

	snprintf(request, sizeof(request), "freeze.%d", (int) getpid());
	if (unlink(request) == 0)
		raise(SIGSTOP);

	errno = saved_errno;
	return next_pwrite(fd, bytes, count, offset);
}

/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
