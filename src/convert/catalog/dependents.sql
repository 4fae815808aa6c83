-- The objects that use a column, and so stand in the way of a change of its type.

-- The objects that use another, or one column of it.  A view stands for its rule.
CREATE FUNCTION snowflake_internal.users_of(used_class regclass, used oid, num integer)
RETURNS TABLE (class regclass, id oid, part integer)
LANGUAGE plpgsql STABLE ROWS 3 SET search_path = pg_catalog, pg_temp
SET plan_cache_mode = force_generic_plan AS $$
BEGIN
    RETURN QUERY
    SELECT CASE WHEN view IS NULL THEN classid::regclass ELSE 'pg_class'::regclass END,
           coalesce(view, objid), objsubid
    FROM pg_depend
    LEFT JOIN LATERAL (SELECT ev_class FROM pg_rewrite
                       WHERE (tableoid, oid, rulename) = (classid, objid, '_RETURN')
                       OFFSET 0) rule (view) ON true
    WHERE (refclassid, refobjid) = (used_class, used) AND deptype <> 'i'
      AND refobjsubid BETWEEN coalesce(num, 0) AND coalesce(num, 32767);
END
$$;

CREATE FUNCTION snowflake_internal.relkind_of(class regclass, id oid) RETURNS "char"
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp
SET plan_cache_mode = force_generic_plan AS $$
BEGIN
    RETURN (SELECT relkind FROM pg_class WHERE oid = id AND class = 'pg_class'::regclass);
END
$$;

-- The objects that make ALTER COLUMN TYPE refuse a column.  The server itself
-- rebuilds indexes, constraints, statistics and the column's own default.
CREATE FUNCTION snowflake_internal.column_users(relation regclass, num smallint)
RETURNS TABLE (class regclass, id oid, part integer)
LANGUAGE sql STABLE ROWS 1 SET search_path = pg_catalog, pg_temp AS $$
    SELECT * FROM snowflake_internal.users_of('pg_class', relation, num) u
    WHERE CASE u.class
          WHEN 'pg_class'::regclass
          THEN u.part <> 0 OR snowflake_internal.relkind_of(u.class, u.id) IN ('v', 'm')
          WHEN 'pg_attrdef'::regclass
          THEN (SELECT adnum <> num FROM pg_attrdef WHERE oid = u.id)
          WHEN 'pg_trigger'::regclass
          THEN u.id NOT IN (SELECT trigger FROM snowflake_internal.shadows(relation)
                            WHERE trigger IS NOT NULL)
          ELSE u.class IN ('pg_rewrite'::regclass, 'pg_policy'::regclass,
                           'pg_proc'::regclass, 'pg_publication_rel'::regclass) END
$$;

-- Open sessions have compiled a table's triggers for the narrow type.  Where we may
-- not touch the function, a new trigger makes them compile it again.
CREATE FUNCTION snowflake_internal.outdated_triggers(relation regclass)
RETURNS TABLE (class regclass, id oid, part integer)
LANGUAGE sql STABLE ROWS 1 SET search_path = pg_catalog, pg_temp AS $$
    SELECT t.tableoid, t.oid, 0
    FROM pg_trigger t JOIN pg_proc p ON p.oid = tgfoid
    WHERE tgrelid = relation AND prolang = (SELECT oid FROM pg_language WHERE lanname = 'plpgsql')
      AND NOT snowflake_internal.may_recompile(p.oid) AND has_function_privilege(p.oid, 'EXECUTE')
      AND NOT snowflake_internal.is_filler(p.proname)
$$;

-- The objects that use a table's row type, or a function that takes or returns it.
CREATE FUNCTION snowflake_internal.row_type_readers(relation regclass) RETURNS TABLE (class regclass, id oid)
LANGUAGE sql STABLE ROWS 1 SET search_path = pg_catalog, pg_temp AS $$
    SELECT class, id
    FROM pg_type t, unnest(ARRAY[t.oid, typarray]) type, snowflake_internal.users_of('pg_type', type, NULL)
    WHERE t.oid = (SELECT reltype FROM pg_class WHERE oid = relation)
    UNION
    SELECT class, id FROM snowflake_internal.row_functions(ARRAY[relation]) f, snowflake_internal.users_of('pg_proc', f, NULL)
$$;

-- PostgreSQL 14 does not record which columns a query takes from a function in FROM.
CREATE FUNCTION snowflake_internal.unrecorded_users(relation regclass)
RETURNS TABLE (class regclass, id oid, part integer)
LANGUAGE sql STABLE ROWS 1 SET search_path = pg_catalog, pg_temp AS $$
    SELECT class, id, 0 FROM snowflake_internal.row_type_readers(relation), pg_class c
    WHERE c.oid = relation
      AND snowflake_internal.tree_of(class, id)
          ~ format('RANGETBLFUNCTION :funcexpr [{]FUNCEXPR :funcid [0-9]+ :funcresulttype %s ', reltype)
$$;

-- What would go if a view were dropped, but for its own columns' defaults.
CREATE FUNCTION snowflake_internal.view_users(view regclass)
RETURNS TABLE (class regclass, id oid, part integer)
LANGUAGE sql STABLE ROWS 1 SET search_path = pg_catalog, pg_temp AS $$
    SELECT u.*
    FROM pg_class c JOIN pg_type t ON t.oid = c.reltype,
         LATERAL (VALUES (c.tableoid, c.oid), (t.tableoid, t.oid), (t.tableoid, t.typarray))
             used (class, id),
         snowflake_internal.users_of(used.class, used.id, NULL) u
    WHERE c.oid = view AND c.relkind IN ('v', 'm')
      AND (u.class, u.id) <> ('pg_class'::regclass, view)
      AND (u.class::oid, u.id) NOT IN (SELECT tableoid, oid FROM pg_attrdef WHERE adrelid = view)
$$;

CREATE FUNCTION snowflake_internal.dependents(narrow snowflake_internal.narrow_column[])
RETURNS SETOF snowflake_internal.dependent
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    WITH RECURSIVE found (class, id, part, depth, cause) AS (
        SELECT u.*, 1, format('%s.%I', n.rel, n.col) COLLATE "C"
        FROM unnest(narrow) n,
             LATERAL (SELECT * FROM snowflake_internal.column_users(n.rel, n.num)
                      UNION ALL SELECT * FROM snowflake_internal.outdated_triggers(n.rel)
                      UNION ALL SELECT * FROM snowflake_internal.unrecorded_users(n.rel)
                                WHERE current_setting('server_version_num')::integer < 150000) u
        UNION
        -- The bound ends the search among views that were made to form a circle.
        SELECT u.*, f.depth + 1, f.cause
        FROM found f, snowflake_internal.view_users(f.id) u
        WHERE f.class = 'pg_class'::regclass AND f.depth < 1000
    )
    SELECT class, id, min(part), max(depth), min(cause) FROM found
    -- A managed child's triggers go and come with those of its parent.
    WHERE (class::oid, id) NOT IN (SELECT t.tableoid, t.oid
                                   FROM snowflake_internal.hook_managed_children() child
                                   JOIN pg_inherits ON inhrelid = child
                                   JOIN pg_trigger t ON t.tgrelid = child
                                   JOIN pg_trigger p ON (p.tgrelid, p.tgname) = (inhparent, t.tgname))
    GROUP BY class, id
$$;

-- The relation that must be locked, and owned, to drop a dependent.
CREATE FUNCTION snowflake_internal.relation_of(d snowflake_internal.dependent) RETURNS regclass
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT CASE (d).class
        WHEN 'pg_class'::regclass
        THEN coalesce((SELECT indrelid FROM pg_index WHERE indexrelid = (d).id), (d).id)
        WHEN 'pg_rewrite'::regclass THEN (SELECT ev_class FROM pg_rewrite WHERE oid = (d).id)
        WHEN 'pg_trigger'::regclass THEN (SELECT tgrelid FROM pg_trigger WHERE oid = (d).id)
        WHEN 'pg_policy'::regclass THEN (SELECT polrelid FROM pg_policy WHERE oid = (d).id)
        WHEN 'pg_publication_rel'::regclass
        THEN (SELECT prrelid FROM pg_publication_rel WHERE oid = (d).id)
        WHEN 'pg_statistic_ext'::regclass
        THEN (SELECT stxrelid FROM pg_statistic_ext WHERE oid = (d).id) END
$$;

CREATE FUNCTION snowflake_internal.describe(d snowflake_internal.dependent) RETURNS text
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT coalesce((SELECT pg_describe_object('pg_class'::regclass, adrelid, adnum)
                     FROM pg_attrdef WHERE (tableoid, oid) = ((d).class, (d).id)),
                    pg_describe_object((d).class, (d).id, (d).part))
$$;

-- What stores whole rows of a table, however deeply they are wrapped in arrays,
-- domains and other row types.
CREATE FUNCTION snowflake_internal.row_type_users(rel regclass) RETURNS SETOF text
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp SET enable_seqscan = off SET jit = off
SET plan_cache_mode = force_generic_plan AS $$
BEGIN
    RETURN QUERY
    WITH RECURSIVE users (type, stored_in) AS (
        SELECT reltype, NULL::text FROM pg_class WHERE oid = rel
        UNION
        SELECT CASE WHEN classid = 'pg_type'::regclass THEN objid
                    WHEN relkind IN ('c', 'v', 'f') THEN reltype END,
               CASE WHEN relkind NOT IN ('c', 'v', 'f')
                    THEN pg_describe_object(classid, objid, objsubid) END
        FROM users
        JOIN pg_depend ON (refclassid, refobjid) = ('pg_type'::regclass, type)
        LEFT JOIN pg_class c ON (classid, objid) = (c.tableoid, c.oid)
    )
    SELECT stored_in::text FROM users WHERE stored_in IS NOT NULL;
END
$$;
