/*
 * registry.h
 *		What the lease worker needs of a registry.
 *
 * Any store can serve that keeps the ranges of one worker number apart and
 * never forgets a grant.  Every call ends in bounded time, and may be repeated
 * if its answer was lost.  Only registry_release() outlasts a request to shut
 * down, and only briefly.
 */
#ifndef SNOWFLAKE_REGISTRY_H
#define SNOWFLAKE_REGISTRY_H

#include "server/shared.h"

/*
 * Each returns NULL, or why it failed, in words that any role may see.
 * registry_renew() sets *end_us to zero if the number has been taken away.
 */
extern char *registry_acquire(const Claim *claim, const char *holder,
							  int64 duration_us, Term *term);
extern char *registry_renew(const char *token, int64 duration_us,
							int64 *end_us);
extern char *registry_release(const char *token, int64 used_us);

#endif
