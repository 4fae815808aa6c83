/*
 * disk.c
 *		Watches and holds up the calls on the horizon file; see Disk.pm.
 */

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): libc's are reserved */
#include <dlfcn.h>
#include <fcntl.h>
#include <poll.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define PATH_SIZE 1024

/* Note the call, then wait for as long as it is held for this process. */
static void
pass(const char *call, const char *file)
{
	const char *directory = getenv("DISK_DIRECTORY");
	char path[PATH_SIZE];
	FILE *log;

	if (directory == NULL || strstr(file, "snowflake.horizon") == NULL)
		return;

	(void) snprintf(path, sizeof(path), "%s/calls", directory);
	log = fopen(path, "a");
	if (log == NULL)
		abort();
	(void) fprintf(log, "%s %d\n", call, getpid());
	(void) fclose(log);

	(void) snprintf(path, sizeof(path), "%s/%s.%d", directory, call, getpid());
	if (access(path, F_OK) != 0)
		return;
	(void) snprintf(path + strlen(path), sizeof(path) - strlen(path), ".held");
	close(creat(path, 0600));
	*strrchr(path, '.') = '\0';
	while (access(path, F_OK) == 0)
		poll(NULL, 0, 5);
}

static void
pass_descriptor(const char *call, int fd)
{
	char link[PATH_SIZE];
	char file[PATH_SIZE] = "";

	(void) snprintf(link, sizeof(link), "/proc/self/fd/%d", fd);
	if (readlink(link, file, sizeof(file) - 1) > 0)
		pass(call, file);
}

int
open(const char *file, int flags, ...)
{
	va_list more;
	int mode;

	va_start(more, flags);
	mode = flags & O_CREAT ? va_arg(more, int) : 0;
	va_end(more);
	pass("open", file);
	return openat(AT_FDCWD, file, flags, mode);
}

ssize_t
pwrite(int fd, const void *bytes, size_t count, off_t offset)
{
	__typeof__(pwrite) *real = dlsym(RTLD_NEXT, "pwrite");

	pass_descriptor("pwrite", fd);
	return real(fd, bytes, count, offset);
}

int
fsync(int fd)
{
	__typeof__(fsync) *real = dlsym(RTLD_NEXT, "fsync");

	pass_descriptor("fsync", fd);
	return real(fd);
}

/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
