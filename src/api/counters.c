/*
 * counters.c
 *		Segments and daily serials, on ordinary sequences.
 *
 * Core's nextval() can repeat after a crash, since it leaves flushing its WAL
 * to the commit of whatever stores the value.  These numbers may never be
 * stored in this database, so they are flushed before they are returned.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/xact.h"
#include "access/xlog.h"
#include "catalog/pg_class.h"
#include "catalog/pg_sequence.h"
#include "catalog/pg_type.h"
#include "commands/sequence.h"
#include "miscadmin.h"
#include "storage/lmgr.h"
#include "utils/acl.h"
#include "utils/builtins.h"
#include "utils/datetime.h"
#include "utils/lsyscache.h"
#include "utils/rangetypes.h"
#include "utils/syscache.h"

#include "api/sequence_use.h"
#include "api/standbys.h"
#include "server/clocks.h"
#include "server/compat.h"
#include "server/sequence.h"
#include "server/status.h"

#define MAX_DIGITS 10

/* Dates as numbers: YYYYMMDD. */
#define FIRST_DAY 10000101
#define LAST_DAY 99991231
#define UNIX_EPOCH_DAY 19700101

/* How many values nextval() logs in advance, and so skips after a crash. */
#define NEXTVAL_LOGS_AHEAD 32

/* Citus gives each node's copy of a sequence a share of this many values. */
#define CITUS_SHARE (INT64CONST(1) << 48)

PG_FUNCTION_INFO_V1(snowflake_segment);
PG_FUNCTION_INFO_V1(snowflake_daily_serial);

static char *
qualified_name(Oid sequence)
{
	return quote_qualified_identifier(get_namespace_name(get_rel_namespace(sequence)),
									  get_rel_name(sequence));
}

/* Unless "suitable", refuse the sequence and show how to change it. */
static void
require_option(bool suitable, Oid sequence, const char *option)
{
	if (!suitable)
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("sequence \"%s\" has options that do not suit this counter",
					   get_rel_name(sequence)),
				errhint("Run ALTER SEQUENCE %s %s.", qualified_name(sequence),
						option));
}

static bool
may(Oid sequence, AclMode any_of)
{
	return pg_class_aclcheck(sequence, GetUserId(), any_of) == ACLCHECK_OK;
}

/* Lock a sequence, check what both counters need, and return its options. */
static FormData_pg_sequence
open_counter(Oid sequence, const char *caller)
{
	FormData_pg_sequence options;
	HeapTuple tuple;

	PreventCommandIfReadOnly(caller);
	LockRelationOid(sequence, RowExclusiveLock);

	tuple = SearchSysCache1(SEQRELID, ObjectIdGetDatum(sequence));
	if (!HeapTupleIsValid(tuple))
		ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
				errmsg("\"%s\" is not a sequence",
					   DatumGetCString(DirectFunctionCall1(
						   regclassout, ObjectIdGetDatum(sequence)))));
	memcpy(&options, GETSTRUCT(tuple),
		   offsetof(FormData_pg_sequence, seqcycle) + sizeof(bool));
	ReleaseSysCache(tuple);

	if (!may(sequence, ACL_USAGE | ACL_UPDATE))
		aclcheck_error(ACLCHECK_NO_PRIV, OBJECT_SEQUENCE,
					   get_rel_name(sequence));

	if (get_rel_persistence(sequence) != RELPERSISTENCE_PERMANENT)
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("sequence \"%s\" is unlogged or temporary",
					   get_rel_name(sequence)),
				errdetail("It would start again after a crash."),
				errhint("Use a permanent, logged sequence."));
	require_option(!options.seqcycle, sequence, "NO CYCLE");
	return options;
}

/* Flush the WAL that covers the value just taken, whoever wrote it. */
static void
make_durable(void)
{
	XLogFlush(make_commit_wait_for_standbys());
}

static Datum
closed_int8range(int64 first, int64 last)
{
	RangeBound lower = {
		.val = Int64GetDatum(first), .inclusive = true, .lower = true};
	RangeBound upper = {.val = Int64GetDatum(last), .inclusive = true};

	return PointerGetDatum(make_range_or_error(lookup_type_cache(INT8RANGEOID,
																 TYPECACHE_RANGE_INFO),
											   &lower, &upper));
}

Datum
snowflake_segment(PG_FUNCTION_ARGS)
{
	Oid sequence = PG_GETARG_OID(0);
	FormData_pg_sequence options =
		open_counter(sequence, "snowflake_segment()");
	int64 last;
	int64 first;

	require_option(options.seqincrement > 0, sequence, "INCREMENT BY 1000");
	last = nextval_internal(sequence, false);
	make_durable();

	first = (uint64) last - options.seqmin < (uint64) options.seqincrement ?
				options.seqmin :
				last - options.seqincrement + 1;
	return closed_int8range(first, last);
}

/* The date in a time zone, as YYYYMMDD. */
static int64
today_in(Datum zone)
{
	TimestampTz now = timestamp_from_us(status_clock_us());
	Timestamp local =
		DatumGetTimestamp(DirectFunctionCall2(timestamptz_zone, zone,
											  TimestampTzGetDatum(now)));
	int year;
	int month;
	int day;

	/* POSIX offsets go up to a week, which would strand other callers. */
	if (local - now > USECS_PER_DAY || now - local > USECS_PER_DAY)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("time zone \"%s\" is more than a day from UTC",
					   TextDatumGetCString(zone)));

	j2date((int) floor_div(local, USECS_PER_DAY) + POSTGRES_EPOCH_JDATE, &year,
		   &month, &day);
	return year * INT64CONST(10000) + month * INT64CONST(100) + day;
}

/* Could a daily serial, of any number of digits, have this value? */
static bool
starts_with_date(int64 value)
{
	int64 date = value / 10;
	int64 month;
	int64 day;

	while (date > LAST_DAY)
		date /= 10;
	month = date / 100 % 100;
	day = date % 100;
	return date >= UNIX_EPOCH_DAY && month >= 1 && month <= MONTHS_PER_YEAR &&
		   day >= 1 && day <= 31;
}

/*
 * A daily serial sets its sequence, which core allows only with UPDATE.  USAGE
 * is enough for us, but only on a sequence that shows no sign of another use.
 * "last" is its last value, if it is "used".
 */
static void
require_own_sequence(Oid sequence, SequenceUse use, bool used, int64 last)
{
	const char *sign;

	if (use == SEQUENCE_USE_NEXTVAL)
		sign =
			"An identity column, or a default that calls nextval(), draws from it.";
	else if (used && !starts_with_date(last))
		sign = "It has given a value that is not a daily serial.";
	else if (!used && use == SEQUENCE_USE_OWNED)
		sign = "It belongs to a column, and has yet to give a daily serial.";
	else
		return;

	ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
			errmsg("permission denied to take daily serials from sequence \"%s\"",
				   get_rel_name(sequence)),
			errdetail("%s", sign),
			errhint("Give the counter a sequence of its own, or call it as a role with UPDATE on this one."));
}

/*
 * Citus copies a sequence that a distributed table uses to every node, with
 * bounds that keep the copies apart.  Only the coordinator's keeps its own.  Two
 * copies would each count the day from 1, even if the date fitted their bounds.
 */
static void
refuse_citus_copy(Oid sequence, const FormData_pg_sequence *options)
{
	if (options->seqmin > CITUS_SHARE && options->seqmin % CITUS_SHARE == 1 &&
		options->seqmax - options->seqmin == CITUS_SHARE)
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("sequence \"%s\" is a Citus worker node's copy",
					   get_rel_name(sequence)),
				errdetail("A daily serial needs one counter for the whole cluster."),
				errhint("Take daily serials on the coordinator."));
}

/* The serial after "last", when each day has the numbers 1 to per_day - 1. */
static int64
next_serial(Oid sequence, int64 last, int64 today, int64 per_day)
{
	int64 day = last / per_day;

	if (day > LAST_DAY && !starts_with_date(last))
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("sequence \"%s\" is above every daily serial",
					   get_rel_name(sequence)),
				errhint("Give the counter a sequence of its own, which starts at 1."));

	/* USAGE alone must not let a role put the sequence out of others' reach. */
	if (day > LAST_DAY ||
		(day < FIRST_DAY && last > LAST_DAY && !may(sequence, ACL_UPDATE)))
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("sequence \"%s\" is in use with another number of digits",
					   get_rel_name(sequence)),
				errhint("Pass the same number as before.  It can only be raised, by a role with UPDATE on the sequence."));

	if (day < today)
		return today * per_day + 1;

	/* A later day than today means that the clock stepped back: stay on it. */
	if (last % per_day == per_day - 1)
		ereport(ERROR, errcode(ERRCODE_SEQUENCE_GENERATOR_LIMIT_EXCEEDED),
				errmsg("sequence \"%s\" has no serial left for the day",
					   get_rel_name(sequence)),
				errdetail("All %lld are taken.", (long long) (per_day - 1)),
				errhint("Pass a larger number of digits."));
	return last + 1;
}

Datum
snowflake_daily_serial(PG_FUNCTION_ARGS)
{
	Oid sequence = PG_GETARG_OID(0);
	int digits = PG_GETARG_INT32(1);
	FormData_pg_sequence options =
		open_counter(sequence, "snowflake_daily_serial()");
	int64 today = today_in(DirectFunctionCall1(btrim1, PG_GETARG_DATUM(2)));
	bool may_set = may(sequence, ACL_UPDATE);
	SequenceUse use = may_set ? SEQUENCE_USE_UNKNOWN : sequence_use(sequence);
	int64 per_day = 1;
	bool used;
	int64 last;
	int64 serial;

	if (digits < 1 || digits > MAX_DIGITS)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("digits must be from 1 to %d", MAX_DIGITS));
	while (digits-- > 0)
		per_day *= 10;

	refuse_citus_copy(sequence, &options);
	require_option(options.seqincrement == 1, sequence, "INCREMENT BY 1");
	require_option(options.seqcache == 1, sequence, "CACHE 1");
	require_option(options.seqmax >= (today + 1) * per_day - 1, sequence,
				   "AS bigint NO MAXVALUE");

	/* This lock keeps out other daily serials, but not nextval(). */
	LockDatabaseObject(RelationRelationId, sequence, 0, ExclusiveLock);
	used = sequence_get(sequence, &last);
	if (!may_set)
		require_own_sequence(sequence, use, used, last);
	if (!used)
		last = nextval_internal(sequence, false) - 1; /* its start value */

	/* Check before advancing, since one past a full day looks like tomorrow. */
	serial = next_serial(sequence, last, today, per_day);

	/*
	 * setval() skips nothing after a crash, but it would rewind a nextval() that
	 * ran since we read the sequence, and no sign shows every such user.  So a
	 * role with only USAGE steps with nextval() itself, except to open a day,
	 * and where a crash would skip over the day's end.
	 */
	if (!may_set && used && serial == last + 1 &&
		serial % per_day + NEXTVAL_LOGS_AHEAD < per_day)
		serial = nextval_internal(sequence, false);
	else
		sequence_set(sequence, serial);
	UnlockDatabaseObject(RelationRelationId, sequence, 0, ExclusiveLock);

	make_durable();
	PG_RETURN_INT64(serial);
}
