/*
 * shared.c
 *		Finding or creating the server-wide state.
 *
 * A preloaded library asks the postmaster for the space.  Otherwise the first
 * session to need it creates a pinned DSM segment.  Either way the state lasts
 * until the server stops or crashes, and the horizon takes over from there.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "storage/dsm.h"
#include "storage/ipc.h"
#include "storage/shmem.h"
#include "storage/spin.h"
#include "utils/memutils.h"

#include "server/compat.h"
#include "server/shared.h"

#define SHARED_NAME "snowflake"

/* Raise this with any change to Shared or to what its fields mean. */
#define SHARED_VERSION 3

/* Tries for the lock before sleeping on it. */
#define LOCK_SPINS 100

typedef struct Segment
{
	union
	{
		uint32 version; /* first in every release */
		char padding[PG_CACHE_LINE_SIZE];
	} header;
	Shared shared;
} Segment;

_Static_assert(sizeof(Segment) < 65536, "shared memory must stay under 64 kB");

static Segment *segment;
static Shared *shared;

static shmem_startup_hook_type previous_startup_hook;

static void
segment_init(void *address)
{
	Segment *created = address;

	memset(created, 0, sizeof(Segment));
	created->header.version = SHARED_VERSION;
	LWLockInitialize(&created->shared.lock, new_tranche(SHARED_NAME));
	ConditionVariableInit(&created->shared.horizon.turn_ended);
	generator_init(&created->shared.generator);
	for (int i = 0; i < GENERATOR_SLOTS; i++)
		window_init(&created->shared.windows[i].window);
}

static void
startup_hook(void)
{
	bool found;

	if (previous_startup_hook)
		previous_startup_hook();

	LWLockAcquire(AddinShmemInitLock, LW_EXCLUSIVE);
	segment = ShmemInitStruct(SHARED_NAME, sizeof(Segment), &found);
	if (!found)
	{
		segment_init(segment);
		segment->shared.preloaded = true;
	}
	LWLockRelease(AddinShmemInitLock);
}

#if HAVE_SHMEM_REQUEST_HOOK
static shmem_request_hook_type previous_request_hook;

static void
request_hook(void)
{
	if (previous_request_hook)
		previous_request_hook();
	RequestAddinShmemSpace(sizeof(Segment));
}
#endif

void
shared_init(void)
{
	if (!process_shared_preload_libraries_in_progress)
		return;

#if HAVE_SHMEM_REQUEST_HOOK
	previous_request_hook = shmem_request_hook;
	shmem_request_hook = request_hook;
#else
	RequestAddinShmemSpace(sizeof(Segment));
#endif
	previous_startup_hook = shmem_startup_hook;
	shmem_startup_hook = startup_hook;
}

#if PG_VERSION_NUM >= 190000
static void
segment_init_callback(void *address, void *arg)
{
	segment_init(address);
}
#endif

static Segment *
attach_dynamic(void)
{
	bool found;

#if PG_VERSION_NUM >= 190000
	return GetNamedDSMSegment(SHARED_NAME, sizeof(Segment),
							  segment_init_callback, &found, NULL);
#elif HAVE_NAMED_DSM
	return GetNamedDSMSegment(SHARED_NAME, sizeof(Segment), segment_init,
							  &found);
#else
	dsm_handle *handle;
	dsm_segment *mapping;

	/* Only a handle goes in main shared memory, whose spare space is small. */
	LWLockAcquire(AddinShmemInitLock, LW_EXCLUSIVE);
	handle = ShmemInitStruct(SHARED_NAME, sizeof(dsm_handle), &found);
	if (!found)
		*handle = DSM_HANDLE_INVALID;

	if (*handle == DSM_HANDLE_INVALID)
	{
		mapping = dsm_create(sizeof(Segment), 0);
		segment_init(dsm_segment_address(mapping));
		dsm_pin_segment(mapping);
		*handle = dsm_segment_handle(mapping);
	}
	else if ((mapping = dsm_attach(*handle)) == NULL)
		elog(ERROR, "could not attach to snowflake's shared memory");

	dsm_pin_mapping(mapping);
	LWLockRelease(AddinShmemInitLock);
	return dsm_segment_address(mapping);
#endif
}

Shared *
shared_state(void)
{
	if (likely(shared != NULL))
		return shared;

	if (segment == NULL)
		segment = attach_dynamic();

	/* Without preloading, new sessions load whatever library is on disk. */
	if (segment->header.version != SHARED_VERSION)
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("the snowflake library changed while the server was running"),
				errdetail("Shared memory has version %u, but the library needs %d.",
						  segment->header.version, SHARED_VERSION),
				errhint("Restart the server."));

	register_tranche(segment->shared.lock.tranche, SHARED_NAME);
	shared = &segment->shared;
	return shared;
}

/* The state, for a function whose caller holds the lock. */
Shared *
shared_locked(void)
{
	Assert(shared != NULL && LWLockHeldByMe(&shared->lock));
	return shared;
}

/*
 * Take the lock, and return the state that it guards.
 *
 * Busy sessions all reach the end of a tick together, and each needs the lock
 * for far less time than a sleep would take, so spin for it first.
 */
Shared *
shared_lock(void)
{
	LWLock *lock = &shared_state()->lock;

	Assert(!LWLockHeldByMe(lock));
	for (int i = 0; i < LOCK_SPINS; i++)
	{
		if (LWLockConditionalAcquire(lock, LW_EXCLUSIVE))
			return shared;
		pg_spin_delay();
	}
	LWLockAcquire(lock, LW_EXCLUSIVE);
	return shared;
}

void
shared_unlock(void)
{
	LWLockRelease(&shared->lock);
}

/* Stop sessions drawing on ticks that the core has closed. */
void
shared_retire_closed_ticks(void)
{
	Assert(LWLockHeldByMe(&shared->lock));
	for (int i = 0; i < GENERATOR_SLOTS; i++)
		if (shared->generator.slots[i].closed)
			window_retire(&shared->windows[i].window);
}

/* Move every session and layout on to a new tick. */
void
shared_retire_all_ticks(void)
{
	Assert(LWLockHeldByMe(&shared->lock));
	generator_close_ticks(&shared->generator);
	shared_retire_closed_ticks();
}
