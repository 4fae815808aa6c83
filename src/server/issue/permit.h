/*
 * permit.h
 *		A session's permit to draw IDs from an open tick without the lock.
 *
 * Everything that could forbid an ID was checked when the permit was made.  It
 * ends when the clock leaves its span, when its window is used up or retired
 * (see server/window.h), or when the session revokes it.
 */
#ifndef SNOWFLAKE_PERMIT_H
#define SNOWFLAKE_PERMIT_H

#include "port/atomics.h"

#include "core/layout.h"
#include "server/clocks.h"

/* Layouts that a session can alternate between at full speed. */
#define PERMIT_COUNT 8

typedef struct Permit
{
	int64 from_us;
	uint64 span_us; /* zero once revoked */
	pg_atomic_uint64 *counter;
	uint64 first_ticket;
	uint64 size;
	int64 first_id; /* what first_ticket stands for */
	int64 step;
	Layout layout;
} Permit;

extern Permit permits[PERMIT_COUNT];

#define default_permit (&permits[0])

extern void permits_init(void);
extern void permits_revoke(void);
extern Permit *permit_for(const Layout *layout);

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

/* Draw an ID if the permit still holds. */
static inline bool
permit_draw(const Permit *permit, int64 *id)
{
	uint64 offset;

	/* The counter can come over from another CPU while we read the clock. */
	prefetch_for_write(permit->counter);

	if (unlikely((uint64) (wall_clock_us() - permit->from_us) >=
				 permit->span_us))
		return false;

	offset = pg_atomic_fetch_add_u64(permit->counter, 1) - permit->first_ticket;
	if (unlikely(offset >= permit->size))
		return false;

	*id = permit->first_id + (int64) offset * permit->step;
	return true;
}

#endif
