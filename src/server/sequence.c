/*
 * sequence.c
 *		Reading and setting a sequence whatever the caller's rights on it.
 *
 * These act as the bootstrap superuser.  No user code runs meanwhile, and an
 * abort restores the caller's identity.
 */
#include "postgres.h"

#include "catalog/namespace.h"
#include "catalog/pg_authid.h"
#include "catalog/pg_class.h"
#include "fmgr.h"
#include "miscadmin.h"
#include "storage/sinval.h"
#include "utils/fmgrprotos.h"
#include "utils/syscache.h"

#include "server/sequence.h"

typedef struct Caller
{
	Oid user;
	int context;
} Caller;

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

/*
 * Find a sequence, and do now all the waiting that reading or setting it could
 * involve: for its lock, and for the catalogs.  Until the caller next locks a
 * relation, the functions below find all that they need in the caches.
 */
Oid
sequence_find(char *schema, char *name)
{
	RangeVar relation = {.type = T_RangeVar,
						 .schemaname = schema,
						 .relname = name,
						 .relpersistence = RELPERSISTENCE_PERMANENT};
	Caller caller = become_superuser();
	Oid sequence = RangeVarGetRelid(&relation, RowExclusiveLock, false);
	uint64 invalidations;
	int64 value;

	become_caller(caller);

	/* Filling one cache can take in a message that empties another. */
	do
	{
		invalidations = SharedInvalidMessageCounter;
		(void) sequence_get(sequence, &value);
		(void) SearchSysCacheExists1(SEQRELID, ObjectIdGetDatum(sequence));
	} while (invalidations != SharedInvalidMessageCounter);
	return sequence;
}

/* Read the last value.  False, and 0, if the sequence has yet to give one. */
bool
sequence_get(Oid sequence, int64 *value)
{
	LOCAL_FCINFO(call, 1);
	Caller caller = become_superuser();
	Datum result;

	/* Not DirectFunctionCall1, which cannot return NULL. */
	InitFunctionCallInfoData(*call, NULL, 1, InvalidOid, NULL, NULL);
	call->args[0] = (NullableDatum){ObjectIdGetDatum(sequence), false};
	result = pg_sequence_last_value(call);
	become_caller(caller);

	*value = call->isnull ? 0 : DatumGetInt64(result);
	return !call->isnull;
}

void
sequence_set(Oid sequence, int64 value)
{
	Caller caller = become_superuser();

	DirectFunctionCall2(setval_oid, ObjectIdGetDatum(sequence),
						Int64GetDatum(value));
	become_caller(caller);
}
