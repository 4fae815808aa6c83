/*
 * install.c
 *		The work of CREATE EXTENSION that SQL cannot do.
 */
#include "postgres.h"

#include "fmgr.h"

#include "server/horizon/horizon.h"
#include "server/identity/identity.h"
#include "server/status.h"

PG_FUNCTION_INFO_V1(snowflake_install);

Datum
snowflake_install(PG_FUNCTION_ARGS)
{
	horizon_seed();
	if (status_read().identity.source == SOURCE_UNSET)
		identity_report_unset(NOTICE);
	PG_RETURN_VOID();
}
