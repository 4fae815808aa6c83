/*
 * window.h
 *		Sharing out the sequence numbers of an open tick.
 *
 * Each slot has a ticket counter that only ever grows.  An open tick is a
 * window of tickets, each of which stands for one sequence number.  Whoever
 * knows the window can draw a ticket with one atomic addition and no lock.
 *
 * Windows never overlap, and the counter is moved past a window to retire it.
 * A session with an outdated window therefore draws a ticket beyond its end,
 * whichever tick or layout the slot serves by now.  That ticket is lost, which
 * leaves a gap in the sequence numbers and does no harm.
 *
 * The functions here need Shared.lock; issue/permit.h has the path that does not.
 */
#ifndef SNOWFLAKE_WINDOW_H
#define SNOWFLAKE_WINDOW_H

#include "port/atomics.h"

#include "core/arith.h"

typedef struct Window
{
	pg_atomic_uint64 counter;
	uint64 first_ticket;
	uint32 first_sequence; /* what first_ticket stands for */
	uint32 size;
} Window;

typedef union PaddedWindow
{
	Window window;
	char padding[PG_CACHE_LINE_SIZE];
} PaddedWindow;

static inline void
window_init(Window *window)
{
	pg_atomic_init_u64(&window->counter, 0);
}

static inline void
window_retire(Window *window)
{
	if (window->size > 0)
		pg_atomic_fetch_add_u64(&window->counter, window->size);
	window->size = 0;
}

/*
 * Replace the window, and take up to "wanted" of its first tickets in the same
 * step, so that whoever opens a tick is sure of an ID.  Returns how many.
 */
static inline int64
window_open(Window *window, uint32 first_sequence, uint32 end_sequence,
			int64 wanted)
{
	uint32 size = end_sequence - first_sequence;
	int64 taken = min64(wanted, size);

	Assert(first_sequence < end_sequence && wanted > 0);
	window->first_ticket =
		pg_atomic_fetch_add_u64(&window->counter, window->size + taken) +
		window->size;
	window->first_sequence = first_sequence;
	window->size = size;
	return taken;
}

/* Take up to "wanted" tickets.  Returns how many, and where they start. */
static inline int64
window_take(Window *window, int64 wanted, uint64 *offset)
{
	*offset =
		pg_atomic_fetch_add_u64(&window->counter, min64(wanted, window->size)) -
		window->first_ticket;
	if (*offset >= window->size)
		return 0;
	return min64(wanted, (int64) (window->size - *offset));
}

#endif
