/*
 * grant.h
 *		A session's leave to draw IDs from an open tick without the lock.
 *
 * Everything that could forbid an ID was checked when the grant was made.  It
 * ends when the clock leaves its span, when its window is used up or retired
 * (see window.h), or when the session revokes it.
 */
#ifndef SNOWFLAKE_GRANT_H
#define SNOWFLAKE_GRANT_H

#include "port/atomics.h"

#include "core/layout.h"
#include "server/clocks.h"

/* Layouts that a session can alternate between at full speed. */
#define GRANT_COUNT 8

typedef struct Grant
{
	int64 from_us;
	uint64 span_us; /* zero once revoked */
	pg_atomic_uint64 *counter;
	uint64 first_ticket;
	uint64 size;
	int64 first_id; /* what first_ticket stands for */
	int64 step;
	Layout layout;
} Grant;

extern Grant grants[GRANT_COUNT];

#define default_grant (&grants[0])

extern void grants_init(void);
extern void grants_revoke(void);
extern Grant *grant_for(const Layout *layout);

/* On x86-64 the builtin fetches only for reading, unless tuned for the CPU. */
static inline void
prefetch_for_write(const void *address)
{
#if defined(__GNUC__) && defined(__x86_64__)
	__asm__ volatile("prefetchw (%0)" : : "r"(address));
#elif defined(__GNUC__)
	__builtin_prefetch(address, 1);
#endif
}

/* Draw an ID if the grant still holds. */
static inline bool
grant_draw(const Grant *grant, int64 *id)
{
	uint64 offset;

	/* The counter can come over from another CPU while we read the clock. */
	prefetch_for_write(grant->counter);

	if (unlikely((uint64) (wall_clock_us() - grant->from_us) >= grant->span_us))
		return false;

	offset = pg_atomic_fetch_add_u64(grant->counter, 1) - grant->first_ticket;
	if (unlikely(offset >= grant->size))
		return false;

	*id = grant->first_id + (int64) offset * grant->step;
	return true;
}

#endif
