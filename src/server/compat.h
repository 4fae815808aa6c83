/*
 * compat.h
 *		What differs between PostgreSQL 14 and 19.
 */
#ifndef SNOWFLAKE_COMPAT_H
#define SNOWFLAKE_COMPAT_H

#include "utils/guc.h"
#include "utils/guc_tables.h"

#if PG_VERSION_NUM < 140000
#error "snowflake needs PostgreSQL 14 or later"
#endif

#define HAVE_SHMEM_REQUEST_HOOK (PG_VERSION_NUM >= 150000)
#define HAVE_NAMED_DSM (PG_VERSION_NUM >= 170000)
#define HAVE_NAMED_WAIT_EVENTS (PG_VERSION_NUM >= 170000)

#if PG_VERSION_NUM >= 160000
#include "varatt.h"
#endif

#if HAVE_NAMED_DSM
#include "storage/dsm_registry.h"
#endif

/* From 19 on, a tranche is named once, and not in each process. */
#if PG_VERSION_NUM >= 190000
#define new_tranche(name) LWLockNewTrancheId(name)
#define register_tranche(tranche, name) ((void) 0)
#else
#define new_tranche(name) LWLockNewTrancheId()
#define register_tranche(tranche, name) LWLockRegisterTranche(tranche, name)
#endif

#if PG_VERSION_NUM >= 150000
#include "common/pg_prng.h"
#define random_uint32() pg_prng_uint32(&pg_global_prng_state)
#else
#define random_uint32() ((uint32) random())
#define GetWALInsertionTimeLine() (RecoveryInProgress() ? 0 : ThisTimeLineID)
#endif

#if PG_VERSION_NUM >= 170000
#define lock_is_held(tag, mode) LockHeldByMe(tag, mode, false)
#else
#define lock_is_held(tag, mode) LockHeldByMe(tag, mode)
#endif

#if PG_VERSION_NUM >= 160000
#define make_range_or_error(type, lower, upper) \
	make_range(type, lower, upper, false, NULL)
#else
#define make_range_or_error(type, lower, upper) \
	make_range(type, lower, upper, false)
#endif

/* Every setting and placeholder that this process knows, in order of name. */
static inline struct config_generic **
all_settings(int *count)
{
#if PG_VERSION_NUM >= 160000
	return get_guc_variables(count);
#else
	*count = GetNumConfigOptions();
	return get_guc_variables();
#endif
}

/* A setting or its placeholder, or NULL if there is neither. */
static inline struct config_generic *
find_setting(const char *name)
{
#if PG_VERSION_NUM >= 160000
	return find_option(name, false, true, ERROR);
#else
	int count;
	struct config_generic **settings = all_settings(&count);

	for (int i = 0; i < count; i++)
		if (pg_strcasecmp(settings[i]->name, name) == 0)
			return settings[i];
	return NULL;
#endif
}

#endif
