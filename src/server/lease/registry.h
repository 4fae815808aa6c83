/*
 * registry.h
 *		The lease worker's requests to the registry, whatever its store.
 *
 * Every call ends in bounded time, and may be repeated if its answer was lost.
 * Only registry_release() outlasts a request to shut down, and only briefly.
 */
#ifndef SNOWFLAKE_REGISTRY_H
#define SNOWFLAKE_REGISTRY_H

#include "core/ranges.h"

extern void registry_init(void (*load_horizon)(void));

/*
 * Each returns NULL, or why it failed, in words that any role may see.  Once a
 * number is held, the claim names it.  registry_renew() sets *end_us to zero if
 * the number has been taken away.
 */
extern const char *registry_acquire(const Claim *claim, const char *holder,
									Term *term, bool *may_arrive);
extern const char *registry_renew(const Claim *claim, int64 *end_us);
extern const char *registry_release(const Claim *claim, int64 used_us);

extern bool registry_would_move_end(void);

#endif
