/*
 * largest.c
 *		The largest value in a key column, for the health check.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/htup_details.h"
#include "access/relation.h"
#include "access/xlog.h"
#include "catalog/namespace.h"
#include "catalog/pg_am.h"
#include "catalog/pg_inherits.h"
#include "catalog/pg_type.h"
#include "executor/spi.h"
#include "miscadmin.h"
#include "utils/acl.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/rls.h"
#include "utils/snapmgr.h"

#include "core/arith.h"

PG_FUNCTION_INFO_V1(snowflake_largest);

/* Does an index hold every row, in the order of a bigint column? */
static bool
orders_by(Relation index, AttrNumber column)
{
	return index->rd_rel->relam == BTREE_AM_OID &&
		   index->rd_index->indisvalid &&
		   index->rd_index->indkey.values[0] == column &&
		   index->rd_opcintype[0] == INT8OID &&
		   heap_attisnull(index->rd_indextuple, Anum_pg_index_indpred, NULL);
}

static int64
largest_in_index(Relation table, Relation index, AttrNumber column)
{
	bool descending = index->rd_indoption[0] & INDOPTION_DESC;
	ScanKeyData not_null;
	SysScanDesc scan;
	HeapTuple row;
	bool isnull;
	int64 largest = 0;

	ScanKeyEntryInitialize(&not_null, SK_ISNULL | SK_SEARCHNOTNULL, column,
						   InvalidStrategy, InvalidOid, InvalidOid, InvalidOid,
						   0);
	scan = systable_beginscan_ordered(table, index, GetActiveSnapshot(), 1,
									  &not_null);
	row = systable_getnext_ordered(scan, descending ? ForwardScanDirection :
													  BackwardScanDirection);

	/*
	 * heap_getattr() is inline, and in newer headers it calls a function that
	 * older minor versions lack.  The library would then not load in those.
	 */
	if (row != NULL)
		largest = DatumGetInt64(SPI_getbinval(row, RelationGetDescr(table),
											  column, &isnull));
	systable_endscan_ordered(scan);
	return largest;
}

static bool
has_readable_rows(Relation table)
{
	return table->rd_rel->relkind == RELKIND_RELATION &&
		   !RELATION_IS_OTHER_TEMP(table) &&
		   (RelationIsPermanent(table) || !RecoveryInProgress());
}

/* Keeps no lock, since thousands of tables would fill the lock table. */
static int64
largest_in_table(Oid relid, const char *name)
{
	Relation table = try_relation_open(relid, AccessShareLock);
	AttrNumber column = get_attnum(relid, name);
	List *indexes = NIL;
	bool found = false;
	int64 largest = 0;

	if (table == NULL)
		return 0;
	if (column > 0 && has_readable_rows(table))
		indexes = RelationGetIndexList(table);

	for (int i = 0; i < list_length(indexes) && !found; i++)
	{
		Relation index = index_open(list_nth_oid(indexes, i), AccessShareLock);

		found = orders_by(index, column);
		if (found)
			largest = largest_in_index(table, index, column);
		index_close(index, AccessShareLock);
	}
	relation_close(table, AccessShareLock);
	return largest;
}

/* May the caller read a column, in every row? */
static bool
may_read(Relation table, const char *name)
{
	Oid relid = RelationGetRelid(table);
	AttrNumber column = get_attnum(relid, name);

	/* An error without USAGE on the schema. */
	(void)
		LookupExplicitNamespace(get_namespace_name(RelationGetNamespace(table)),
								false);

	return column > 0 &&
		   (pg_class_aclcheck(relid, GetUserId(), ACL_SELECT) == ACLCHECK_OK ||
			pg_attribute_aclcheck(relid, column, GetUserId(), ACL_SELECT) ==
				ACLCHECK_OK) &&
		   check_enable_rls(relid, InvalidOid, true) != RLS_ENABLED;
}

/*
 * The largest value of a bigint column, or 0 if none is positive, no index
 * tells, or the caller may not see every row.
 *
 * This is not a query because planning one evaluates the table's index
 * expressions, which would run its owner's code as the caller, and locks all
 * its partitions at once.
 */
Datum
snowflake_largest(PG_FUNCTION_ARGS)
{
	Oid relid = PG_GETARG_OID(0);
	const char *name = NameStr(*PG_GETARG_NAME(1));
	Relation table = try_relation_open(relid, AccessShareLock);
	List *tables = NIL;
	int64 largest = 0;

	if (table == NULL)
		PG_RETURN_INT64(0);
	if (may_read(table, name))
		tables = table->rd_rel->relkind == RELKIND_PARTITIONED_TABLE ?
					 find_all_inheritors(relid, NoLock, NULL) :
					 list_make1_oid(relid);

	for (int i = 0; i < list_length(tables); i++)
	{
		CHECK_FOR_INTERRUPTS();
		largest =
			max64(largest, largest_in_table(list_nth_oid(tables, i), name));
	}
	relation_close(table, AccessShareLock);
	PG_RETURN_INT64(largest);
}
