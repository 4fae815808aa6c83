-- How far the unfinished jobs are.  This reads no table and waits for none.

-- The recorded jobs, and one more for whatever is left without a record: a job that
-- release 0.2.0 began, or the shadows of a partition that was detached.
CREATE FUNCTION snowflake_internal.unfinished_jobs() RETURNS SETOF snowflake_internal.job_record
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    WITH records AS MATERIALIZED (
        SELECT * FROM snowflake_internal.job_records()
    ), left_over (rel, col) AS (
        SELECT rel::regclass, s.col
        FROM (SELECT DISTINCT conrelid FROM pg_constraint
              WHERE conname ~ '_snowflake$' AND contype = 'c' AND coninhcount = 0) tables (rel),
             snowflake_internal.shadows(rel) s
        UNION
        -- A swapped column comes last.
        SELECT rel, (SELECT attname FROM pg_attribute
                     WHERE attrelid = rel AND atttypid::regtype IN ('bigint', 'bigint[]') ORDER BY attnum DESC LIMIT 1)
        FROM snowflake_internal.marked_roots() rel
    )
    TABLE records
    UNION ALL
    SELECT NULL, '{}', columns, NULL, columns, NULL
    FROM (SELECT array_agg((rel, col)::snowflake_internal.column_ref ORDER BY rel::text COLLATE "C", col)
          FROM left_over
          WHERE col IS NOT NULL
            AND rel NOT IN (SELECT t.rel FROM records r, snowflake_internal.tied_columns(r.columns) t)) found (columns)
    WHERE columns IS NOT NULL
$$;

-- The step that a job has reached, or NULL at its end.  Of a table's share, which goes by its
-- rows, the copy counts for 0.6, the indexes for 0.3 and the validation for the rest.
CREATE FUNCTION snowflake_internal.progress_of(r snowflake_internal.job_record, OUT step text, OUT done numeric)
LANGUAGE sql SET search_path = pg_catalog, pg_temp SET jit = off AS $$
    WITH columns AS MATERIALIZED (
        SELECT member, attnum, s.shadow_num, s.copied,
               snowflake_internal.wide_type(atttypid) <> snowflake_internal.base_type(atttypid) AS is_narrow
        FROM unnest((r).columns) c, snowflake_internal.family(c.rel) member
        JOIN pg_attribute ON attrelid = member
        LEFT JOIN LATERAL snowflake_internal.shadows(member) s ON s.col = attname
        WHERE attname = c.col
    ), tables AS (
        SELECT member, bool_or(is_narrow) AS is_narrow, bool_or(is_narrow AND copied IS NULL) AS lacks_shadow,
               bool_and(copied) AS is_copied,
               sum((SELECT count(*) FROM pg_index WHERE indrelid = member AND attnum = ANY (indkey))) AS indexes,
               sum((SELECT count(*) FROM pg_index WHERE indrelid = member AND shadow_num = ANY (indkey) AND indisvalid)) AS built
        FROM columns GROUP BY member
    ), states (rank, step, done, weight) AS (
        SELECT state.*, 1 + CASE WHEN relkind = 'p' THEN 0
                                 WHEN reltuples < 0 THEN 100::numeric * relpages ELSE reltuples::numeric END
        FROM tables JOIN pg_class ON oid = member, snowflake_internal.position_of((r).id) copier, LATERAL (
            SELECT 1, 'add_shadows', 0 WHERE lacks_shadow
            UNION ALL
            SELECT 2, 'copy_rows', CASE WHEN copier / 1000 = member::oid::bigint THEN 0.6 * (copier % 1000) / 1000 ELSE 0 END
            WHERE NOT is_copied
            UNION ALL
            SELECT 3, 'indexes', 0.6 + 0.3 * built / indexes WHERE is_narrow AND built < indexes AND relkind = 'r'
            UNION ALL
            SELECT 4, 'swap', 0.9 WHERE is_narrow
            UNION ALL
            SELECT 6, NULL, 1
            ORDER BY 1 LIMIT 1) state
        UNION ALL
        SELECT 4, 'swap', 0, 0 FROM unnest((r).keys) key, snowflake_internal.key_columns(key) k WHERE k.layout IS NULL
        UNION ALL
        SELECT 5, 'validate', 0, 0 FROM snowflake_internal.tied_columns((r).columns)
        WHERE rel IN (SELECT snowflake_internal.marked_roots())
    )
    SELECT (array_agg(step ORDER BY rank))[1],
           trunc(least(sum(done * weight) / nullif(sum(weight), 0), CASE WHEN min(rank) < 6 THEN 0.9 END), 3)
    FROM states
$$;
