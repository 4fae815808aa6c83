-- What a conversion must change.  The offline way, the plan and each of the
-- plan's steps all start from this one analysis, which only reads the catalogs.

CREATE FUNCTION snowflake_internal.analyze_job(
    keys snowflake_internal.column_ref[], also snowflake_internal.column_ref[], layout text)
RETURNS snowflake_internal.job
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp
SET enable_seqscan = off SET jit = off AS $$
DECLARE
    job snowflake_internal.job := (keys, also, layout);
    tied snowflake_internal.column_ref[] := ARRAY(SELECT snowflake_internal.tied_columns(keys || also));
BEGIN
    SELECT coalesce(array_agg(DISTINCT rel), '{}'),
           coalesce(array_agg((rel, col, attnum, atttypid, wide_type, attinhcount)::snowflake_internal.narrow_column
                              ORDER BY rel::text COLLATE "C", attnum)
                    FILTER (WHERE wide_type <> snowflake_internal.base_type(atttypid)), '{}')
    INTO job.tables, job.narrow
    FROM unnest(tied) JOIN pg_attribute ON (attrelid, attname) = (rel, col),
         snowflake_internal.wide_type(atttypid) wide_type;

    -- A new default goes to the whole family, if any member lacks it.
    job.changing := ARRAY(
        SELECT k
        FROM unnest(keys) key, snowflake_internal.key_columns(key) k
        WHERE EXISTS (SELECT FROM snowflake_internal.key_columns(key) member
                      WHERE snowflake_internal.same_layout(member.layout, job.layout) IS NOT TRUE));

    -- A switch can do without another role's sequence, but a widening cannot.
    job.sequences := ARRAY(
        SELECT sequence
        FROM unnest(tied) JOIN pg_attribute ON (attrelid, attname) = (rel, col),
             snowflake_internal.sequences_of(rel, attnum) sequence
        WHERE snowflake_internal.sequence_widening(sequence) IS NOT NULL
          AND (layout IS NULL OR snowflake_internal.may_alter(sequence))
          AND sequence NOT IN (SELECT snowflake_internal.hook_fixed_sequences(job))
        GROUP BY sequence ORDER BY sequence::text COLLATE "C");

    job.dependents := ARRAY(
        SELECT d FROM snowflake_internal.dependents(job.narrow) d
        ORDER BY d.depth, (pg_identify_object(d.class, d.id, 0)).identity COLLATE "C");
    RETURN job;
END
$$;

-- Columns as snowflake_widen() takes them.
CREATE FUNCTION snowflake_internal.targets(columns snowflake_internal.column_ref[]) RETURNS text[]
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT ARRAY(SELECT format('%s.%I', rel, col) FROM unnest(columns))
$$;

-- An array of text as people write it.  Unlike a literal, it doubles no quote in a name.
CREATE FUNCTION snowflake_internal.array_text(items text[]) RETURNS text
LANGUAGE sql IMMUTABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT coalesce('ARRAY[' || string_agg(quote_literal(item), ', ') || ']', 'ARRAY[]::text[]') FROM unnest(items) item
$$;

-- The query that asks for a job, for a hint.  A NULL layout means a widening alone.
CREATE FUNCTION snowflake_internal.call_for(keys snowflake_internal.column_ref[],
    also snowflake_internal.column_ref[], layout text, online boolean DEFAULT false)
RETURNS text
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT CASE WHEN layout IS NULL
                THEN format('SELECT %s.snowflake_widen%s(%s)', schema, CASE WHEN online THEN '_plan' END, targets)
                ELSE format('SELECT %s.snowflake_convert_%s(%s::regclass[]%s%s)', schema,
                            CASE WHEN online THEN 'plan' ELSE 'all' END,
                            snowflake_internal.array_text(ARRAY(SELECT rel::text FROM unnest(keys))),
                            CASE WHEN layout <> 'default' THEN format(', %L::%s.snowflake_layout', layout, schema) END,
                            CASE WHEN also <> '{}' THEN ', also => ' || targets END) END
    FROM snowflake_internal.extension_schema() schema,
         snowflake_internal.array_text(snowflake_internal.targets(also)) targets
$$;

-- The remedy for whatever only the online way refuses.
CREATE FUNCTION snowflake_internal.offline_remedy(job snowflake_internal.job) RETURNS text
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT format('Run %s, which is offline.', snowflake_internal.call_for((job).keys, (job).also, (job).layout))
$$;

CREATE FUNCTION snowflake_internal.is_done(job snowflake_internal.job) RETURNS boolean
LANGUAGE sql IMMUTABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT cardinality((job).changing) + cardinality((job).narrow) + cardinality((job).sequences) = 0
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
