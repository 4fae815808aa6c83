/*
 * snowflake.c
 *		Module entry point.
 *
 * Loading must succeed whether or not the library is preloaded, and whatever
 * the settings are: pg_upgrade loads it, and so does every decoder.
 */
#include "postgres.h"

#include "fmgr.h"

#include "server/grant.h"
#include "server/horizon_sequence.h"
#include "server/lease_worker.h"
#include "server/settings.h"
#include "server/shared.h"

PG_MODULE_MAGIC;

PGDLLEXPORT void _PG_init(void);

void
_PG_init(void)
{
	grants_init();
	settings_init();
	shared_init();
	horizon_sequence_init();
	lease_worker_init();
}
