-- The health check's findings about the columns whose defaults draw IDs.

-- The readable columns whose default draws IDs, less those of partitions that
-- their parent stands for.
CREATE FUNCTION snowflake_internal.id_columns(
    OUT relation regclass, OUT name name, OUT type regtype, OUT default_id oid)
RETURNS SETOF record
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp SET jit = off AS $$
    WITH columns AS MATERIALIZED (
        SELECT a.attrelid, a.attnum, a.attname, a.atttypid, ad.oid AS default_id
        FROM pg_attrdef ad
        JOIN pg_attribute a ON (a.attrelid, a.attnum) = (ad.adrelid, ad.adnum)
        JOIN pg_class c ON c.oid = a.attrelid
        WHERE snowflake_internal.draws_ids(ad.oid)
          AND c.relkind IN ('r', 'p')
          AND (c.relpersistence = 'p' OR NOT pg_is_in_recovery())
          AND NOT pg_is_other_temp_schema(c.relnamespace)
          AND has_schema_privilege(c.relnamespace, 'USAGE')
          AND has_column_privilege(c.oid, a.attnum, 'SELECT')
    )
    SELECT attrelid, attname, atttypid, default_id
    FROM columns
    WHERE (attrelid, attname) NOT IN (
        SELECT i.inhrelid, parent.attname
        FROM columns parent
        JOIN pg_inherits i ON i.inhparent = parent.attrelid
        JOIN pg_partitioned_table t ON t.partrelid = i.inhparent)
    ORDER BY attrelid, attnum
$$;

-- The findings about one column whose default draws IDs.
CREATE FUNCTION snowflake_internal.check_column(
    relation regclass, name name, type regtype, default_id oid,
    OUT severity text, OUT problem text, OUT hint text)
RETURNS SETOF record
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET lock_timeout = '100ms' AS $$
DECLARE
    label text := format('%s.%I', relation, name);
    layout text;
    format text;
    casts regtype[];  -- NULL if the default is not recognised
    epoch timestamptz;
    life_end timestamptz;
    suspect bigint;
    made timestamptz;
BEGIN
    SELECT d.layout, d.format, d.types INTO layout, format, casts
    FROM snowflake_internal.read_default(default_id) d;
    epoch := snowflake_internal.time_of(0, layout);
    life_end := snowflake_internal.life_end(layout);

    -- With a wrong epoch, every date that follows from it would mislead.
    IF snowflake_internal.refused_epoch(layout) IS NOT NULL THEN
        RETURN QUERY SELECT 'error',
            format('The epoch in the layout of column %s %s.', label, r.diagnosis),
            'Correct the column''s default.  ' || r.hint
        FROM snowflake_internal.refused_epoch(layout) r;
        RETURN;
    ELSIF epoch > now() THEN
        RETURN QUERY SELECT 'error',
            format('The layout of column %s does not begin until %s.', label,
                   snowflake_internal.utc_date(epoch)),
            'Correct the epoch in the column''s default, or the server''s clock.';
        RETURN;
    END IF;

    IF type <> 'bigint'::regtype THEN
        RETURN QUERY SELECT * FROM snowflake_internal.check_type(
            relation, name, layout, format, casts IS NOT NULL);
    END IF;
    IF cardinality(casts) > 0 THEN
        RETURN QUERY SELECT * FROM snowflake_internal.check_casts(label, default_id);
    END IF;

    IF NOT snowflake_internal.is_supported(layout) THEN
        RETURN QUERY SELECT 'error',
            format('The SQL edition cannot generate IDs in the layout of column %s.', label),
            'Move the column to a layout with ticks of 1 ms, and a sequence of at least 6 bits.';
    ELSIF snowflake_internal.too_narrow(layout) THEN
        RETURN QUERY SELECT 'error',
            format('The layout of column %s has no room for this server''s worker or datacenter number.', label),
            'Give the server numbers that fit.  The error from an insert names the range.';
    END IF;

    IF snowflake_internal.severity_at(life_end) IS NOT NULL THEN
        RETURN QUERY SELECT snowflake_internal.severity_at(life_end),
            format('The layout of column %s ends on %s.', label,
                   snowflake_internal.utc_date(life_end)),
            'Move the column to a layout that lasts longer and whose IDs start above the present ones.';
    END IF;

    IF layout IS NULL OR format IS NOT NULL THEN
        RETURN;
    END IF;

    IF EXISTS (SELECT FROM pg_partitioned_table WHERE partrelid = relation) THEN
        RETURN QUERY SELECT * FROM snowflake_internal.check_partitions(relation, name, layout);
    END IF;

    suspect := snowflake_internal.largest(relation, name);
    IF suspect = 0 THEN
        RETURN;
    END IF;

    made := snowflake_internal.time_of(suspect, layout);
    IF made IS NULL THEN
        RETURN QUERY SELECT 'error',
            format('Column %s does not agree with the layout in its default: ID %s is too large for the layout.',
                   label, suspect),
            snowflake_internal.advice_for(suspect, layout);
        RETURN;
    END IF;

    -- This server cannot repeat an ID that carries another worker's number, so
    -- that one may be a little ahead.  It may hide one with our number, though.
    IF made <= snowflake_internal.reached() OR
       NOT (snowflake_internal.has_own_number(suspect, layout) OR
            snowflake_internal.is_a_leap_away(made))
    THEN
        suspect := snowflake_internal.largest_own(relation, name, layout);
    END IF;
    IF suspect > 0 THEN
        RETURN QUERY SELECT 'error',
            format('Column %s holds IDs above the generator, which could issue them again.', label),
            snowflake_internal.advice_for(suspect, layout);
    END IF;
EXCEPTION
    WHEN lock_not_available THEN
        RETURN QUERY SELECT 'notice',
            format('Column %s was not checked, because its table is locked.', label),
            'Check again later.';
    WHEN data_exception OR program_limit_exceeded THEN
        RETURN QUERY SELECT 'error',
            format('The default of column %s fails: %s.', label, SQLERRM),
            'Correct the layout or the format in the default.';
END
$$;

-- Foreign keys are followed once for each kind of default, not for each key,
-- so that many keys which reach the same columns do not multiply the work.
CREATE FUNCTION snowflake_internal.check_columns(OUT severity text, OUT problem text, OUT hint text)
RETURNS SETOF record
LANGUAGE sql SET search_path = pg_catalog, pg_temp AS $$
    WITH keys AS MATERIALIZED (
        SELECT * FROM snowflake_internal.id_columns()
    ), kinds AS (
        SELECT d.layout, d.format, d.types IS NOT NULL AS recognised,
               array_agg((k.relation, k.name)::snowflake_internal.column_ref) AS seeds
        FROM keys k, snowflake_internal.read_default(k.default_id) d
        WHERE k.relation IN (SELECT confrelid FROM pg_constraint WHERE contype = 'f'
                             UNION SELECT inhparent FROM pg_inherits)
          AND (k.type <> 'bigint'::regtype OR (SELECT snowflake_internal.any_reference_narrows()))
        GROUP BY 1, 2, 3
    )
    SELECT finding.*
    FROM keys k,
         snowflake_internal.check_column(k.relation, k.name, k.type, k.default_id) finding
    UNION ALL
    (SELECT DISTINCT finding.*
     FROM kinds, snowflake_internal.check_references(seeds, layout, format, recognised) finding
     ORDER BY problem)
$$;
