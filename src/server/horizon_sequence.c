/*
 * horizon_sequence.c
 *		The copy of the horizon in the current database.
 *
 * It is a sequence because setval() is WAL-logged but not transactional: the
 * record precedes every row that it covers, and survives an abort.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/inval.h"

#include "server/grant.h"
#include "server/horizon_sequence.h"
#include "server/sequence.h"

int64 horizon_sequence_seen_us = -1;

static Oid sequence = InvalidOid;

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

/* Waiting for the sequence under the horizon lock would stall everyone. */
void
horizon_sequence_open(void)
{
	sequence = sequence_find("snowflake_internal", "horizon");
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
	int64 horizon_us;
	int entry;

	(void) sequence_get(sequence, &horizon_us);
	entry = own_entry(own);

	*inherited = own->database[entry] != MyDatabaseId ||
				 own->horizon_us[entry] != horizon_us;
	return horizon_us;
}

void
horizon_sequence_write(OwnHorizons *own, int64 horizon_us)
{
	int entry = own_entry(own);

	sequence_set(sequence, horizon_us);
	own->database[entry] = MyDatabaseId;
	own->horizon_us[entry] = horizon_us;
}
