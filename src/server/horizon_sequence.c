/*
 * horizon_sequence.c
 *		The copy of the horizon in the current database.
 *
 * It is a sequence because setval() is WAL-logged but not transactional: the
 * record precedes every row that it covers, and survives an abort.
 *
 * Ordinary roles have no rights on the sequence, so we act as the bootstrap superuser.
 * No user code runs meanwhile, and an abort restores the caller's identity.
 */
#include "postgres.h"

#include "catalog/namespace.h"
#include "catalog/pg_authid.h"
#include "catalog/pg_class.h"
#include "fmgr.h"
#include "miscadmin.h"
#include "utils/fmgrprotos.h"
#include "utils/inval.h"
#include "utils/syscache.h"

#include "server/grant.h"
#include "server/horizon_sequence.h"

typedef struct Caller
{
	Oid user;
	int context;
} Caller;

int64 horizon_sequence_seen_us = -1;

static Oid sequence = InvalidOid;

static Caller
become_superuser(void)
{
	Caller caller;

	GetUserIdAndSecContext(&caller.user, &caller.context);
	SetUserIdAndSecContext(BOOTSTRAP_SUPERUSERID,
						   caller.context | SECURITY_LOCAL_USERID_CHANGE);
	return caller;
}

static void
become_caller(Caller caller)
{
	SetUserIdAndSecContext(caller.user, caller.context);
}

/* The sequence may be gone, with the extension or with its creation. */
static void
invalidate(Datum arg, Oid relid)
{
	if (relid == sequence || relid == InvalidOid)
	{
		horizon_sequence_seen_us = -1;
		grants_revoke();
	}
}

void
horizon_sequence_init(void)
{
	CacheRegisterRelcacheCallback(invalidate, (Datum) 0);
}

/* Find the sequence, and take now the lock that setval() will want. */
void
horizon_sequence_open(void)
{
	RangeVar name = {.type = T_RangeVar,
					 .schemaname = "snowflake_internal",
					 .relname = "horizon",
					 .relpersistence = RELPERSISTENCE_PERMANENT};
	Caller caller = become_superuser();

	sequence = RangeVarGetRelid(&name, RowExclusiveLock, false);
	become_caller(caller);

	/* Waiting for this catalog under the horizon lock would stall everyone. */
	(void) SearchSysCacheExists1(SEQRELID, ObjectIdGetDatum(sequence));
}

/* This database's entry, or else the one to replace. */
static int
own_entry(const OwnHorizons *own)
{
	int oldest = 0;

	for (int i = 0; i < OWN_HORIZON_COUNT; i++)
	{
		if (own->database[i] == MyDatabaseId)
			return i;
		if (own->horizon_us[i] < own->horizon_us[oldest])
			oldest = i;
	}
	return oldest;
}

int64
horizon_sequence_read(const OwnHorizons *own, bool *inherited)
{
	LOCAL_FCINFO(call, 1);
	Caller caller = become_superuser();
	int entry = own_entry(own);
	Datum value;
	int64 horizon_us;

	/* Not DirectFunctionCall1: a sequence that was never set gives NULL. */
	InitFunctionCallInfoData(*call, NULL, 1, InvalidOid, NULL, NULL);
	call->args[0] = (NullableDatum){ObjectIdGetDatum(sequence), false};
	value = pg_sequence_last_value(call);
	become_caller(caller);

	horizon_us = call->isnull ? 0 : DatumGetInt64(value);
	*inherited = own->database[entry] != MyDatabaseId ||
				 own->horizon_us[entry] != horizon_us;
	return horizon_us;
}

void
horizon_sequence_write(OwnHorizons *own, int64 horizon_us)
{
	Caller caller = become_superuser();
	int entry = own_entry(own);

	DirectFunctionCall2(setval_oid, ObjectIdGetDatum(sequence),
						Int64GetDatum(horizon_us));
	become_caller(caller);

	own->database[entry] = MyDatabaseId;
	own->horizon_us[entry] = horizon_us;
}
