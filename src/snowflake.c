/*
 * snowflake.c
 *		Module entry point.
 *
 * Loading must succeed whether or not the library is preloaded, and whatever
 * the settings are: pg_upgrade loads it, and so does every decoder.
 */
#include "postgres.h"

#include "fmgr.h"

#include "server/horizon/horizon.h"
#include "server/issue/issue.h"
#include "server/lease/lease.h"
#include "server/settings.h"
#include "server/shared.h"

PG_MODULE_MAGIC;

PGDLLEXPORT void _PG_init(void);

void
_PG_init(void)
{
	permits_init();
	settings_init(permits_revoke);
	shared_init();
	horizon_init(permits_revoke);
	lease_init(horizon_load);
}
