/*
 * sequence_use.c
 *		What the catalog says that a sequence is for.
 *
 * A default that names a sequence depends on it, but so does one that passes it
 * to a counter.  Only the expression itself tells the two apart.  No table is
 * opened here, so a counter never waits for one.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/htup_details.h"
#include "access/table.h"
#include "catalog/dependency.h"
#include "catalog/pg_attrdef.h"
#include "catalog/pg_class.h"
#include "catalog/pg_depend.h"
#include "catalog/pg_type.h"
#include "nodes/nodeFuncs.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"

#include "api/sequence_use.h"

/* Does the expression call nextval() on the sequence whose OID is "context"? */
static bool
calls_nextval(Node *node, void *context)
{
	if (node == NULL)
		return false;
	if (IsA(node, FuncExpr) && ((FuncExpr *) node)->funcid == F_NEXTVAL)
	{
		Node *argument = linitial(((FuncExpr *) node)->args);

		/* A computed argument may turn out to be our sequence. */
		return !IsA(argument, Const) ||
			   DatumGetObjectId(((Const *) argument)->constvalue) ==
				   *(Oid *) context;
	}
	return expression_tree_walker(node, calls_nextval, context);
}

/* The expression of a row of pg_attrdef, or NULL if it has just been dropped. */
static Node *
column_default(Oid default_id)
{
	Relation catalog = table_open(AttrDefaultRelationId, AccessShareLock);
	Node *expression = NULL;
	ScanKeyData key;
	SysScanDesc scan;
	HeapTuple tuple;

	ScanKeyInit(&key, Anum_pg_attrdef_oid, BTEqualStrategyNumber, F_OIDEQ,
				ObjectIdGetDatum(default_id));
	scan =
		systable_beginscan(catalog, AttrDefaultOidIndexId, true, NULL, 1, &key);
	tuple = systable_getnext(scan);
	if (HeapTupleIsValid(tuple))
	{
		Datum values[Natts_pg_attrdef];
		bool nulls[Natts_pg_attrdef];

		heap_deform_tuple(tuple, RelationGetDescr(catalog), values, nulls);
		Assert(!nulls[Anum_pg_attrdef_adbin - 1]);
		expression =
			stringToNode(TextDatumGetCString(values[Anum_pg_attrdef_adbin - 1]));
	}
	systable_endscan(scan);
	table_close(catalog, AccessShareLock);
	return expression;
}

/* The defaults, of columns and of domains, that name the sequence. */
static List *
defaults_naming(Oid sequence)
{
	Relation catalog = table_open(DependRelationId, AccessShareLock);
	List *defaults = NIL;
	ScanKeyData keys[2];
	SysScanDesc scan;
	HeapTuple tuple;

	ScanKeyInit(&keys[0], Anum_pg_depend_refclassid, BTEqualStrategyNumber,
				F_OIDEQ, ObjectIdGetDatum(RelationRelationId));
	ScanKeyInit(&keys[1], Anum_pg_depend_refobjid, BTEqualStrategyNumber,
				F_OIDEQ, ObjectIdGetDatum(sequence));
	scan = systable_beginscan(catalog, DependReferenceIndexId, true, NULL,
							  lengthof(keys), keys);
	while (HeapTupleIsValid(tuple = systable_getnext(scan)))
	{
		Form_pg_depend dependent = (Form_pg_depend) GETSTRUCT(tuple);

		if (dependent->classid == AttrDefaultRelationId)
			defaults = lappend(defaults, column_default(dependent->objid));
		else if (dependent->classid == TypeRelationId)
			defaults = lappend(defaults, get_typdefault(dependent->objid));
	}
	systable_endscan(scan);
	table_close(catalog, AccessShareLock);
	return defaults;
}

SequenceUse
sequence_use(Oid sequence)
{
	List *defaults = defaults_naming(sequence);
	Oid table;
	int32 column;

	if (calls_nextval((Node *) defaults, &sequence) ||
		sequenceIsOwned(sequence, DEPENDENCY_INTERNAL, &table, &column))
		return SEQUENCE_USE_NEXTVAL;
	if (defaults == NIL &&
		sequenceIsOwned(sequence, DEPENDENCY_AUTO, &table, &column))
		return SEQUENCE_USE_OWNED;
	return SEQUENCE_USE_UNKNOWN;
}
