/*
 * partitions.c
 *		The bounds of a range partition, for the scripts up to release 0.2.0.
 *
 * Later releases have range_bounds() in partitions.sql.
 */
#include "postgres.h"

#include "catalog/pg_class.h"
#include "catalog/pg_type.h"
#include "nodes/parsenodes.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/numeric.h"
#include "utils/syscache.h"

#include "api/row.h"

PG_FUNCTION_INFO_V1(snowflake_range_bounds);

/* Read from the catalog, so that no partition is locked.  NULL if none. */
static PartitionBoundSpec *
partition_bound(Oid relid)
{
	HeapTuple row = SearchSysCache1(RELOID, ObjectIdGetDatum(relid));
	PartitionBoundSpec *bound = NULL;
	Datum stored;
	bool isnull;

	if (!HeapTupleIsValid(row))
		return NULL;
	stored = SysCacheGetAttr(RELOID, row, Anum_pg_class_relpartbound, &isnull);
	if (!isnull)
		bound = stringToNode(TextDatumGetCString(stored));
	ReleaseSysCache(row);
	return bound;
}

/* Add the first column of a bound as a numeric, or NULL if it is no number. */
static void
add_bound(Row *row, List *columns)
{
	const PartitionRangeDatum *bound = linitial(columns);
	const Const *value = (const Const *) bound->value;

	if (bound->kind != PARTITION_RANGE_DATUM_VALUE)
	{
		const char *infinity = bound->kind == PARTITION_RANGE_DATUM_MINVALUE ?
								   "-Infinity" :
								   "Infinity";

		row_add(row, DirectFunctionCall3(numeric_in, CStringGetDatum(infinity),
										 ObjectIdGetDatum(InvalidOid),
										 Int32GetDatum(-1)));
	}
	else if (getBaseType(value->consttype) == INT8OID)
		row_add(row, DirectFunctionCall1(int8_numeric, value->constvalue));
	else
		row_add_if(row, getBaseType(value->consttype) == NUMERICOID,
				   value->constvalue);
}

Datum
snowflake_range_bounds(PG_FUNCTION_ARGS)
{
	PartitionBoundSpec *bound = partition_bound(PG_GETARG_OID(0));
	Row row = {0};

	if (bound == NULL || bound->lowerdatums == NIL)
		PG_RETURN_NULL();
	add_bound(&row, bound->lowerdatums);
	add_bound(&row, bound->upperdatums);
	return row_return(&row, fcinfo);
}
