/*
 * copy.c
 *		The current database's copy of the horizon.
 *
 * It is a sequence because setval() is WAL-logged but not transactional: the
 * record precedes every row that it covers, and survives an abort.  Writing it
 * needs no flush, so it is left to the sessions.
 *
 * Two setval() calls could cross and lower the copy, so they take a lock.  Each
 * database has its own.  It is released at once rather than at commit, and is
 * never held across a flush, a catalog access or a message to the client.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/transam.h"
#include "miscadmin.h"
#include "storage/lock.h"
#include "utils/guc.h"
#include "utils/syscache.h"

#include "server/compat.h"
#include "server/horizon/copy.h"
#include "server/sequence.h"
#include "server/shared.h"

/* These are as copy_open() last found them. */
static Oid sequence = InvalidOid;
static TransactionId database_xmin; /* of this database's row in the catalog */
static TransactionId next_xid;

/* Do all the waiting for catalogs now, before any lock of ours is taken. */
void
copy_open(void)
{
	HeapTuple row =
		SearchSysCache1(DATABASEOID, ObjectIdGetDatum(MyDatabaseId));

	if (!HeapTupleIsValid(row))
		elog(ERROR, "cache lookup failed for database %u", MyDatabaseId);
	database_xmin = HeapTupleHeaderGetXmin(row->t_data);
	ReleaseSysCache(row);

	next_xid = ReadNextTransactionId();
	sequence = sequence_find("snowflake_internal", "horizon");
}

Oid
copy_oid(void)
{
	return sequence;
}

/* The advisory locks of SQL end in 1 or 2, so no user can take this one. */
static LOCKTAG *
lock_tag(void)
{
	static LOCKTAG tag;

	SET_LOCKTAG_ADVISORY(tag, MyDatabaseId, 0x736E6F77, 0, 0x736E);
	return &tag;
}

void
copy_lock(void)
{
	int nest_level;

	if (LockAcquire(lock_tag(), ExclusiveLock, false, true) !=
		LOCKACQUIRE_NOT_AVAIL)
		return;

	/*
	 * An application sets lock_timeout to bound its waits for other
	 * transactions.  This wait is for a holder that has merely lost the CPU,
	 * and must not fail an insert.  A cancel still ends it.
	 */
	nest_level = NewGUCNestLevel();
	(void) set_config_option("lock_timeout", "0", PGC_USERSET, PGC_S_SESSION,
							 GUC_ACTION_SAVE, true, 0, false);
	(void) LockAcquire(lock_tag(), ExclusiveLock, false, false);
	AtEOXact_GUC(true, nest_level);
}

void
copy_unlock(void)
{
	LockRelease(lock_tag(), ExclusiveLock, false);
}

int64
copy_read(void)
{
	int64 horizon_us;

	(void) sequence_get(sequence, &horizon_us);
	return horizon_us;
}

void
copy_write(int64 horizon_us)
{
	Assert(lock_is_held(lock_tag(), ExclusiveLock));
	sequence_set(sequence, horizon_us);
}

/*
 * Did this start write that value?  Any other may cover IDs unknown to us.
 *
 * A database that is made from a template takes over the template's value.  An
 * older database that holds the same one has it by chance, from another server.
 */
bool
copy_is_own(int64 horizon_us)
{
	const OwnCopy *own = shared_locked()->horizon.own;

	for (const OwnCopy *entry = own;
		 entry < own + OWN_COPY_COUNT && entry->database != InvalidOid; entry++)
		if (entry->horizon_us == horizon_us && entry->sequence == sequence &&
			(entry->database == MyDatabaseId ||
			 TransactionIdFollowsOrEquals(database_xmin, entry->next_xid)))
			return true;
	return false;
}

/*
 * The value of this database's copy if the generator has to inherit it, or
 * else zero.  Works on a standby.  We do without the copy's lock, and so may
 * take a value that is just being replaced for a foreign one, which overstates
 * the result by a second at most.
 */
int64
copy_read_if_foreign(void)
{
	int64 copy_us;
	bool own;

	copy_open();
	copy_us = copy_read();

	shared_lock();
	own = copy_is_own(copy_us);
	shared_unlock();
	return own ? 0 : copy_us;
}

/*
 * This sequence's entry, or else the one to replace.  A sequence that is being
 * dropped keeps its own, since that may be rolled back.  Forgetting an entry is
 * safe, at the cost of a needless jump past that horizon, so the oldest makes
 * way when the table is full.
 */
static OwnCopy *
own_entry(void)
{
	OwnCopy *own = shared_locked()->horizon.own;
	OwnCopy *oldest = own;

	for (OwnCopy *entry = own; entry < own + OWN_COPY_COUNT; entry++)
	{
		if (entry->database == InvalidOid ||
			(entry->database == MyDatabaseId && entry->sequence == sequence))
			return entry;
		if (entry->horizon_us < oldest->horizon_us)
			oldest = entry;
	}
	return oldest;
}

/*
 * Note the value that we are about to write.  If the write fails, the old value
 * counts as foreign, which is the safe mistake.
 */
void
copy_note_own(int64 horizon_us)
{
	Assert(lock_is_held(lock_tag(), ExclusiveLock));
	*own_entry() = (OwnCopy){MyDatabaseId, sequence, next_xid, horizon_us};
}

void
copy_forget_own(void)
{
	HorizonState *horizon = &shared_locked()->horizon;

	memset(horizon->own, 0, sizeof(horizon->own));
}
