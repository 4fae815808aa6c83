-- What a conversion must change.  The offline way, the plan and each of the
-- plan's steps all start from this one analysis, which only reads the catalogs.

CREATE FUNCTION snowflake_internal.analyze_job(
    keys snowflake_internal.column_ref[], also snowflake_internal.column_ref[], layout text)
RETURNS snowflake_internal.job
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    job snowflake_internal.job := (keys, also, layout, ARRAY(SELECT snowflake_internal.tied_columns(keys || also)));
BEGIN
    RETURN snowflake_internal.analyze_columns(job);
END
$$;

-- Fills in what follows from a job's columns.
CREATE FUNCTION snowflake_internal.analyze_columns(job snowflake_internal.job) RETURNS snowflake_internal.job
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp SET enable_seqscan = off SET jit = off AS $$
BEGIN
    SELECT coalesce(array_agg(DISTINCT rel), '{}'),
           coalesce(array_agg((rel, col, attnum, atttypid, wide_type, attinhcount)::snowflake_internal.narrow_column
                              ORDER BY rel::text COLLATE "C", attnum)
                    FILTER (WHERE wide_type <> snowflake_internal.base_type(atttypid)), '{}')
    INTO job.tables, job.narrow
    FROM unnest(job.columns) JOIN pg_attribute ON (attrelid, attname) = (rel, col),
         snowflake_internal.wide_type(atttypid) wide_type;

    -- A new default goes to the whole family, if any member lacks it.
    job.changing := ARRAY(
        SELECT k
        FROM unnest(job.keys) key, snowflake_internal.key_columns(key) k
        WHERE key IN (SELECT unnest(job.columns))
          AND EXISTS (SELECT FROM snowflake_internal.key_columns(key) member
                      WHERE snowflake_internal.same_layout(member.layout, job.layout) IS NOT TRUE));

    -- A switch can do without another role's sequence, but a widening cannot.
    job.sequences := ARRAY(
        SELECT sequence
        FROM unnest(job.columns) JOIN pg_attribute ON (attrelid, attname) = (rel, col),
             snowflake_internal.sequences_of(rel, attnum) sequence
        WHERE snowflake_internal.sequence_widening(sequence) IS NOT NULL
          AND (job.layout IS NULL OR snowflake_internal.may_alter(sequence))
          AND sequence NOT IN (SELECT snowflake_internal.hook_fixed_sequences(job))
        GROUP BY sequence ORDER BY sequence::text COLLATE "C");

    job.foreign_keys := ARRAY(SELECT snowflake_internal.narrow_foreign_keys(job));
    job.dependents := ARRAY(
        SELECT d FROM snowflake_internal.dependents(job.narrow) d
        ORDER BY d.depth, (pg_identify_object(d.class, d.id, 0)).identity COLLATE "C");
    job.fingerprint := snowflake_internal.fingerprint(job);
    RETURN job;
END
$$;

-- This changes with any DDL on what a job alters, or on an object that uses that.  It is
-- quick, so a job's statements can be worked out first and merely confirmed under the locks.
CREATE FUNCTION snowflake_internal.fingerprint(job snowflake_internal.job) RETURNS text
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp
SET plan_cache_mode = force_generic_plan SET enable_seqscan = off SET jit = off AS $$
DECLARE
    relations oid[] := ARRAY(
        SELECT rel FROM unnest(job.narrow)
        UNION SELECT rel FROM unnest(job.changing)
        UNION SELECT conrelid FROM pg_constraint WHERE oid = ANY (job.foreign_keys)
        UNION SELECT unnest(job.sequences)
        UNION SELECT id FROM unnest(job.dependents) WHERE class = 'pg_class'::regclass);
    objects oid[] := relations || ARRAY(SELECT objid FROM pg_depend
                                        WHERE refclassid = 'pg_class'::regclass AND refobjid = ANY (relations))
                     || ARRAY(SELECT indexrelid FROM pg_index WHERE indrelid = ANY (relations));
    -- A definition names these too, so they must keep their names.
    named oid[] := ARRAY(SELECT refobjid FROM pg_depend
                         WHERE classid = ANY ('{pg_rewrite, pg_policy, pg_trigger, pg_constraint}'::regclass[]::oid[])
                           AND objid = ANY (objects));
BEGIN
    RETURN (SELECT format('%s %s', count(*), sum(hashtext(xmin::text)))
            FROM (SELECT xmin FROM pg_class WHERE oid = ANY (objects || named)
                  UNION ALL SELECT xmin FROM pg_proc WHERE oid = ANY (named)
                  UNION ALL SELECT xmin FROM pg_attribute WHERE attrelid = ANY (objects)
                  UNION ALL SELECT xmin FROM pg_attrdef WHERE oid = ANY (objects)
                  UNION ALL SELECT xmin FROM pg_constraint WHERE oid = ANY (objects)
                  UNION ALL SELECT xmin FROM pg_depend WHERE refclassid = 'pg_class'::regclass AND refobjid = ANY (objects)
                  UNION ALL SELECT xmin FROM pg_description WHERE objoid = ANY (objects)
                  UNION ALL SELECT xmin FROM pg_index WHERE indrelid = ANY (relations)
                  UNION ALL SELECT xmin FROM pg_policy WHERE oid = ANY (objects)
                  UNION ALL SELECT xmin FROM pg_rewrite WHERE oid = ANY (objects)
                  UNION ALL SELECT xmin FROM pg_sequence WHERE seqrelid = ANY (objects)
                  UNION ALL SELECT xmin FROM pg_statistic_ext WHERE oid = ANY (objects)
                  UNION ALL SELECT xmin FROM pg_trigger WHERE oid = ANY (objects)) versions);
END
$$;

CREATE FUNCTION snowflake_internal.is_done(job snowflake_internal.job) RETURNS boolean
LANGUAGE sql IMMUTABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT cardinality((job).changing) + cardinality((job).narrow) + cardinality((job).sequences) = 0
$$;

-- The objects of one catalog that use a narrow column.
CREATE FUNCTION snowflake_internal.on_narrow_columns(job snowflake_internal.job, catalog regclass)
RETURNS SETOF oid
LANGUAGE plpgsql STABLE ROWS 10 SET search_path = pg_catalog, pg_temp
SET plan_cache_mode = force_generic_plan AS $$
BEGIN
    RETURN QUERY
    SELECT DISTINCT u.id
    FROM unnest((job).narrow) n, snowflake_internal.users_of('pg_class', n.rel, n.num) u
    WHERE u.class = catalog;
END
$$;

-- The indexes that hold a narrow column, or use it in an expression.
CREATE FUNCTION snowflake_internal.narrow_indexes(job snowflake_internal.job) RETURNS SETOF oid
LANGUAGE plpgsql STABLE ROWS 10 SET search_path = pg_catalog, pg_temp
SET plan_cache_mode = force_generic_plan AS $$
BEGIN
    RETURN QUERY
    SELECT id FROM snowflake_internal.on_narrow_columns(job, 'pg_class') id JOIN pg_class ON oid = id
    WHERE relkind IN ('i', 'I') AND NOT snowflake_internal.is_shadow_index(id)
    UNION
    SELECT conindid
    FROM snowflake_internal.on_narrow_columns(job, 'pg_constraint') id
    JOIN pg_constraint ON oid = id
    WHERE contype IN ('p', 'u', 'x');
END
$$;

-- The constraints that use a narrow column.  An exclusion constraint may do so only in
-- an expression of its index.
CREATE FUNCTION snowflake_internal.narrow_constraints(job snowflake_internal.job) RETURNS SETOF oid
LANGUAGE sql STABLE ROWS 10 SET search_path = pg_catalog, pg_temp AS $$
    SELECT snowflake_internal.on_narrow_columns(job, 'pg_constraint')
    UNION
    SELECT c.oid
    FROM snowflake_internal.on_narrow_columns(job, 'pg_class') id
    JOIN pg_index ON indexrelid = id AND indisexclusion
    JOIN pg_constraint c ON (conrelid, conindid) = (indrelid, id)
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

-- The same without partitions, which ALTER TABLE reaches through their root.
CREATE FUNCTION snowflake_internal.narrow_roots(job snowflake_internal.job) RETURNS SETOF regclass
LANGUAGE sql STABLE ROWS 10 SET search_path = pg_catalog, pg_temp AS $$
    SELECT rel FROM unnest((job).narrow) WHERE parents = 0 GROUP BY rel ORDER BY rel::text COLLATE "C"
$$;
