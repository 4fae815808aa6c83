/*
 * range_support.c
 *		Planner support for snowflake_within().
 *
 * The call becomes
 *
 *		id >= lowest_id(period, layout) AND id <= highest_id(period, layout)
 *
 * Plain comparisons bring index scans, statistics and partition pruning with
 * them: at plan time if the bounds fold to constants, else at run time.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "catalog/namespace.h"
#include "catalog/pg_operator.h"
#include "catalog/pg_proc.h"
#include "catalog/pg_type.h"
#include "fmgr.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "nodes/supportnodes.h"
#include "optimizer/clauses.h"
#include "optimizer/optimizer.h"
#include "utils/catcache.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"

#include "core/layout.h"

PG_FUNCTION_INFO_V1(snowflake_within_support);

/* Find a function of ours.  The parser would ask for rights on its schema. */
static Oid
find_function(Oid schema, const char *name, Oid *layout_type)
{
	CatCList *candidates =
		SearchSysCacheList1(PROCNAMEARGSNSP, CStringGetDatum(name));
	Oid function = InvalidOid;

	for (int i = 0; i < candidates->n_members; i++)
	{
		Form_pg_proc candidate =
			(Form_pg_proc) GETSTRUCT(&candidates->members[i]->tuple);

		if (candidate->pronamespace == schema && candidate->pronargs == 2)
		{
			function = candidate->oid;
			*layout_type = candidate->proargtypes.values[1];
		}
	}
	ReleaseSysCacheList(candidates);

	if (!OidIsValid(function))
		elog(ERROR, "could not find snowflake's function \"%s\"", name);
	return function;
}

/* Build "id operator bound(period, layout)" from the call's arguments. */
static Expr *
compare_with_bound(List *args, const char *operator, Oid schema,
				   const char *bound)
{
	Oid layout_type = InvalidOid;
	Oid function = find_function(schema, bound, &layout_type);
	List *name =
		list_make2(makeString("pg_catalog"), makeString(pstrdup(operator)));
	Node *layout;
	FuncExpr *call;

	if (list_length(args) > 2)
		layout = lthird(args);
	else
		layout =
			(Node *) makeConst(layout_type, -1, InvalidOid, sizeof(Layout),
							   PointerGetDatum(&default_layout), false, false);

	call = makeFuncExpr(function, INT8OID,
						copyObjectImpl(list_make2(lsecond(args), layout)),
						InvalidOid, InvalidOid, COERCE_EXPLICIT_CALL);
	return make_opclause(OpernameGetOprid(name, INT8OID, INT8OID), BOOLOID,
						 false, copyObjectImpl(linitial(args)), (Expr *) call,
						 InvalidOid, InvalidOid);
}

Datum
snowflake_within_support(PG_FUNCTION_ARGS)
{
	SupportRequestSimplify *request =
		(SupportRequestSimplify *) PG_GETARG_POINTER(0);
	List *args;
	Oid schema;
	Expr *bounds;

	if (!IsA(request, SupportRequestSimplify))
		PG_RETURN_POINTER(NULL);

	/* The rewrite evaluates every argument twice. */
	args = request->fcall->args;
	if (contain_volatile_functions((Node *) args) ||
		contain_subplans((Node *) args) ||
		expression_returns_set((Node *) args))
		PG_RETURN_POINTER(NULL);

	schema = get_func_namespace(fcinfo->flinfo->fn_oid);
	bounds = make_andclause(list_make2(compare_with_bound(args, ">=", schema,
														  "lowest_id"),
									   compare_with_bound(args, "<=", schema,
														  "highest_id")));

	/* The planner takes our result as already simplified. */
	PG_RETURN_POINTER(eval_const_expressions(request->root, (Node *) bounds));
}
