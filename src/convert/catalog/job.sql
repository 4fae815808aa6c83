-- What a conversion must change.  The offline way, the plan and each of the
-- plan's steps all start from this one analysis, which only reads the catalogs.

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

CREATE FUNCTION snowflake_internal.narrow_tables(job snowflake_internal.job) RETURNS SETOF regclass
LANGUAGE sql STABLE ROWS 10 SET search_path = pg_catalog, pg_temp AS $$
    SELECT rel FROM unnest((job).narrow) GROUP BY rel ORDER BY rel::text COLLATE "C"
$$;
