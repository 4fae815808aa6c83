/*
 * plain_select.c
 *		A preloaded select() that lets the keeper see the moved clock.
 *
 * libfaketime shows real time for the duration of its own select().  Before
 * PostgreSQL 16, the postmaster starts background workers from signal handlers
 * that interrupt that call, so they would keep real time for good.  This goes
 * straight to the C library instead, and must be loaded ahead of libfaketime.
 */

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): libc's are reserved */
#include <dlfcn.h>
#include <gnu/lib-names.h>
#include <stddef.h>
#include <sys/select.h>

int
select(int count, fd_set *reads, fd_set *writes, fd_set *errors,
	   struct timeval *timeout)
{
	static int (*libc_select)(int, fd_set *, fd_set *, fd_set *,
							  struct timeval *);

	if (libc_select == NULL)
		libc_select = dlsym(dlopen(LIBC_SO, RTLD_LAZY), "select");
	return libc_select(count, reads, writes, errors, timeout);
}

/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
