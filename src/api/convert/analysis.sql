-- What a conversion must change.  The offline way, the plan and each of the
-- plan's steps all start from this one analysis, which only reads the catalogs.

-- A key, in its own table (the root) or in a partition or child.  "layout" is
-- NULL unless the default is a bare call of the generator.
CREATE TYPE snowflake_internal.key_column AS (
    root regclass, rel regclass, col name, num smallint, is_narrow boolean,
    identity "char", default_id oid, layout text);

-- A column that has to be widened.
CREATE TYPE snowflake_internal.narrow_column AS (
    rel regclass, col name, num smallint, type regtype, parents integer);

-- An object that has to be dropped and created again, or else is a blocker.  It
-- uses the narrow column "cause" through a chain of up to "depth" objects.
CREATE TYPE snowflake_internal.dependent AS (
    class regclass, id oid, part integer, depth integer, cause text);

CREATE TYPE snowflake_internal.job AS (
    keys snowflake_internal.column_ref[],
    also snowflake_internal.column_ref[],
    layout text,
    tables regclass[],                        -- all that hold the keys' values
    changing snowflake_internal.key_column[], -- the keys that need a new default
    narrow snowflake_internal.narrow_column[],
    dependents snowflake_internal.dependent[]);

CREATE FUNCTION snowflake_internal.key_columns(key snowflake_internal.column_ref)
RETURNS SETOF snowflake_internal.key_column
LANGUAGE sql STABLE ROWS 1 SET search_path = pg_catalog, pg_temp AS $$
    WITH RECURSIVE family (member) AS (
        SELECT (key).rel::oid
        UNION
        SELECT inhrelid FROM family JOIN pg_inherits ON inhparent = member
    )
    SELECT (key).rel, attrelid::regclass, attname, attnum,
           snowflake_internal.base_type(atttypid) <> 'bigint'::regtype,
           attidentity, d.oid, snowflake_internal.layout_of_default(d.oid)
    FROM family
    JOIN pg_attribute ON (attrelid, attname) = (member, (key).col)
    LEFT JOIN pg_attrdef d ON (adrelid, adnum) = (attrelid, attnum)
$$;

-- The sequences that a column owns, as a serial or an identity column.
CREATE FUNCTION snowflake_internal.owned_sequences(relation regclass, num smallint)
RETURNS TABLE (sequence regclass, is_identity boolean)
LANGUAGE sql STABLE ROWS 1 SET search_path = pg_catalog, pg_temp AS $$
    SELECT objid, deptype = 'i' FROM pg_depend
    WHERE (refclassid, refobjid, refobjsubid) = ('pg_class'::regclass, relation, num)
      AND CASE WHEN classid = 'pg_class'::regclass
               THEN (SELECT relkind = 'S' FROM pg_class WHERE oid = objid) END
$$;

-- The objects that use another, or one column of it.  A view stands for its rule.
CREATE FUNCTION snowflake_internal.users_of(used_class regclass, used oid, num integer)
RETURNS TABLE (class regclass, id oid, part integer)
LANGUAGE sql STABLE ROWS 3 SET search_path = pg_catalog, pg_temp AS $$
    SELECT CASE WHEN view IS NULL THEN classid ELSE 'pg_class'::regclass END,
           coalesce(view, objid), objsubid
    FROM pg_depend
    LEFT JOIN LATERAL (SELECT ev_class FROM pg_rewrite
                       WHERE (tableoid, oid, rulename) = (classid, objid, '_RETURN')
                       OFFSET 0) rule (view) ON true
    WHERE (refclassid, refobjid) = (used_class, used) AND deptype <> 'i'
      AND refobjsubid BETWEEN coalesce(num, 0) AND coalesce(num, 32767)
$$;

CREATE FUNCTION snowflake_internal.relkind_of(class regclass, id oid) RETURNS "char"
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT relkind FROM pg_class WHERE oid = id AND class = 'pg_class'::regclass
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
    UNION ALL
    -- Open sessions have compiled these triggers for the narrow type.  Where we
    -- may not touch the function, a new trigger makes them compile it again.
    SELECT t.tableoid, t.oid, 0
    FROM pg_trigger t JOIN pg_proc p ON p.oid = tgfoid
    WHERE tgrelid = relation AND prolang = (SELECT oid FROM pg_language WHERE lanname = 'plpgsql')
      AND NOT snowflake_internal.may_recompile(p.oid) AND has_function_privilege(p.oid, 'EXECUTE')
      AND NOT snowflake_internal.is_filler(p.proname)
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
        FROM unnest(narrow) n, snowflake_internal.column_users(n.rel, n.num) u
        UNION
        -- The bound ends the search among views that were made to form a circle.
        SELECT u.*, f.depth + 1, f.cause
        FROM found f, snowflake_internal.view_users(f.id) u
        WHERE f.class = 'pg_class'::regclass AND f.depth < 1000
    )
    SELECT class, id, min(part), max(depth), min(cause) FROM found
    -- TimescaleDB drops and creates a chunk's triggers with those of its hypertable.
    WHERE (class::oid, id) NOT IN (SELECT t.tableoid, t.oid
                                   FROM snowflake_internal.chunks() chunk
                                   JOIN pg_inherits ON inhrelid = chunk
                                   JOIN pg_trigger t ON t.tgrelid = chunk
                                   JOIN pg_trigger p ON (p.tgrelid, p.tgname) = (inhparent, t.tgname))
    GROUP BY class, id
$$;

CREATE FUNCTION snowflake_internal.analyze_job(
    keys snowflake_internal.column_ref[], also snowflake_internal.column_ref[], layout text)
RETURNS snowflake_internal.job
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp
SET enable_seqscan = off SET jit = off AS $$
DECLARE
    job snowflake_internal.job := (keys, also, layout);
BEGIN
    SELECT coalesce(array_agg(DISTINCT rel), '{}'),
           coalesce(array_agg((rel, col, attnum, atttypid, attinhcount)::snowflake_internal.narrow_column
                              ORDER BY rel::text COLLATE "C", attnum)
                    FILTER (WHERE snowflake_internal.base_type(atttypid)
                                  IN ('smallint'::regtype, 'integer')), '{}')
    INTO job.tables, job.narrow
    FROM snowflake_internal.tied_columns(keys || also)
    JOIN pg_attribute ON (attrelid, attname) = (rel, col);

    -- A new default goes to the whole family, if any member lacks it.
    job.changing := ARRAY(
        SELECT k
        FROM unnest(keys) key, snowflake_internal.key_columns(key) k
        WHERE EXISTS (SELECT FROM snowflake_internal.key_columns(key) member
                      WHERE snowflake_internal.same_layout(member.layout, job.layout) IS NOT TRUE));

    job.dependents := ARRAY(
        SELECT d FROM snowflake_internal.dependents(job.narrow) d
        ORDER BY d.depth, (pg_identify_object(d.class, d.id, 0)).identity COLLATE "C");
    RETURN job;
END
$$;

CREATE FUNCTION snowflake_internal.is_done(job snowflake_internal.job) RETURNS boolean
LANGUAGE sql IMMUTABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT cardinality((job).changing) + cardinality((job).narrow) = 0
$$;

-- The objects of one catalog that use a narrow column.
CREATE FUNCTION snowflake_internal.on_narrow_columns(job snowflake_internal.job, catalog regclass)
RETURNS SETOF oid
LANGUAGE sql STABLE ROWS 10 SET search_path = pg_catalog, pg_temp AS $$
    SELECT DISTINCT u.id
    FROM unnest((job).narrow) n, snowflake_internal.users_of('pg_class', n.rel, n.num) u
    WHERE u.class = catalog
$$;

-- The indexes that hold a narrow column, or use it in an expression.
CREATE FUNCTION snowflake_internal.narrow_indexes(job snowflake_internal.job) RETURNS SETOF oid
LANGUAGE sql STABLE ROWS 10 SET search_path = pg_catalog, pg_temp AS $$
    SELECT id FROM snowflake_internal.on_narrow_columns(job, 'pg_class') id JOIN pg_class ON oid = id
    WHERE relkind IN ('i', 'I') AND NOT snowflake_internal.is_shadow_index(relname)
    UNION
    SELECT conindid
    FROM snowflake_internal.on_narrow_columns(job, 'pg_constraint') id
    JOIN pg_constraint ON oid = id
    WHERE contype IN ('p', 'u', 'x')
$$;

-- The foreign keys that are rebuilt with a narrow column or one of those indexes.
CREATE FUNCTION snowflake_internal.narrow_foreign_keys(job snowflake_internal.job)
RETURNS SETOF oid
LANGUAGE sql STABLE ROWS 10 SET search_path = pg_catalog, pg_temp AS $$
    SELECT oid
    FROM (SELECT snowflake_internal.on_narrow_columns(job, 'pg_constraint')
          UNION
          SELECT u.id
          FROM snowflake_internal.narrow_indexes(job) index,
               snowflake_internal.users_of('pg_class', index, NULL) u
          WHERE u.class = 'pg_constraint'::regclass) found (id)
    JOIN pg_constraint ON oid = id
    WHERE contype = 'f'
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
