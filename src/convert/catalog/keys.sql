-- The columns that make their own values, and how much room each has left.  Nothing
-- here reads a table or waits for one.

-- A sequence that a column only owns is taken to fill it, through the application.  A parent
-- stands for those of its partitions and children that have the same source.
CREATE FUNCTION snowflake_internal.filled_columns() RETURNS SETOF snowflake_internal.filled_column
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp SET jit = off AS $$
    WITH sources AS MATERIALIZED (
        SELECT attrelid, attname, attnum, atttypid, d.oid AS default_id,
               CASE WHEN attidentity <> '' THEN 'identity'
                    WHEN snowflake_internal.draws_ids(d.oid) THEN 'snowflake'
                    WHEN strpos(coalesce(adbin, typdefaultbin)::text,
                                format(':funcid %s ', 'nextval(regclass)'::regprocedure::oid)) > 0
                         OR d.oid IS NULL AND (attrelid, attnum::integer) IN (
                             SELECT refobjid, refobjsubid FROM pg_sequence JOIN pg_depend ON objid = seqrelid
                             WHERE classid = 'pg_class'::regclass)
                    THEN 'sequence' END AS source
        FROM pg_attribute
        JOIN pg_class c ON c.oid = attrelid
        JOIN pg_type t ON t.oid = atttypid
        LEFT JOIN pg_attrdef d ON (adrelid, adnum) = (attrelid, attnum)
        WHERE attnum > 0 AND relkind IN ('r', 'p') AND NOT pg_is_other_temp_schema(relnamespace)
    ), columns AS MATERIALIZED (
        SELECT attrelid::regclass AS rel, attname, attnum, atttypid::regtype, source, default_id,
               (SELECT sequence FROM snowflake_internal.sequences_of(attrelid, attnum) sequence
                WHERE source <> 'snowflake'
                -- A column can own one sequence and be filled by another.
                ORDER BY sequence IN (SELECT o.sequence FROM snowflake_internal.owned_sequences(attrelid, attnum) o)
                LIMIT 1)
        FROM sources WHERE source IS NOT NULL
    )
    SELECT * FROM columns child
    WHERE NOT EXISTS (SELECT FROM pg_inherits JOIN columns parent ON parent.rel = inhparent
                      WHERE (inhrelid, parent.attname) = (child.rel, child.attname)
                        AND (child.sequence IS NULL OR child.sequence = parent.sequence))
$$;

-- Monitoring needs a grant only on the sequence.
CREATE FUNCTION snowflake_internal.visible_keys() RETURNS SETOF snowflake_internal.filled_column
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT * FROM snowflake_internal.filled_columns()
    WHERE has_column_privilege(rel, num, 'SELECT, INSERT, UPDATE')
       OR has_sequence_privilege(sequence, 'SELECT, USAGE')
$$;

-- A type holds every whole number up to its capacity, which is NULL if it has no such
-- limit below bigint's.  The type and its modifier come back without their domains.
CREATE FUNCTION snowflake_internal.capacity(INOUT type regtype, INOUT typmod integer, OUT capacity numeric)
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    size integer;
    scale integer;
BEGIN
    -- Only the innermost of several domains can have a type modifier.
    WHILE (SELECT typtype = 'd' FROM pg_type WHERE oid = type) LOOP
        SELECT typbasetype, typtypmod INTO type, typmod FROM pg_type WHERE oid = type;
    END LOOP;

    IF type IN ('varchar'::regtype, 'bpchar', 'numeric') AND typmod >= 0 THEN
        -- A negative scale rounds values, so that they repeat.
        size := substring(format_type(type, typmod) FROM '[0-9]+');
        scale := coalesce(substring(format_type(type, typmod) FROM ',(-?[0-9]+)'), '0');
        capacity := CASE WHEN scale < 0 THEN 0 ELSE 10::numeric ^ least(size - scale, 19) - 1 END;
    ELSE
        capacity := CASE type WHEN 'smallint'::regtype THEN 2::numeric ^ 15 - 1
                              WHEN 'integer'::regtype THEN 2::numeric ^ 31 - 1
                              WHEN 'oid'::regtype THEN 2::numeric ^ 32 - 1
                              WHEN 'real'::regtype THEN 2::numeric ^ 24
                              WHEN 'double precision'::regtype THEN 2::numeric ^ 53 END;
    END IF;
END
$$;

-- Where a sequence stands, or NULL if the caller may not know or it is locked.
CREATE FUNCTION snowflake_internal.position_of(sequence regclass) RETURNS bigint
LANGUAGE plpgsql STRICT SET search_path = pg_catalog, pg_temp SET lock_timeout = '10 ms' AS $$
DECLARE
    value bigint;
BEGIN
    -- The function needs fewer rights, but it gives NULL after a RESTART, however high
    -- that was, and keeps its lock until the transaction ends.
    IF has_sequence_privilege(sequence, 'SELECT')
       AND (SELECT has_schema_privilege(relnamespace, 'USAGE') FROM pg_class WHERE oid = sequence) THEN
        EXECUTE format('SELECT last_value FROM %s', sequence) INTO value;
    ELSE
        value := pg_sequence_last_value(sequence);
    END IF;
    RAISE SQLSTATE 'SF000'; -- The rollback releases the lock.
EXCEPTION WHEN SQLSTATE 'SF000' OR insufficient_privilege OR lock_not_available OR undefined_table
               OR feature_not_supported THEN -- A standby cannot read an unlogged sequence.
    RETURN value;
END
$$;

-- How much of its range a key has used, what sets the end of that range, and the
-- statement that is next for the key.
CREATE FUNCTION snowflake_internal.key_usage(key snowflake_internal.filled_column,
    OUT used numeric, OUT limited_by text, OUT next_step text)
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET client_min_messages = error
SET plan_cache_mode = force_generic_plan AS $$
DECLARE
    narrowest record;
    sequence pg_sequence;
    direction integer;
    origin numeric;
    last numeric;
BEGIN
    SELECT rel, col, c.type, capacity, format_type(atttypid, atttypmod) AS type_name INTO narrowest
    FROM snowflake_internal.tied_columns(ARRAY[(key.rel, key.col)::snowflake_internal.column_ref])
    JOIN pg_attribute ON (attrelid, attname) = (rel, col),
         snowflake_internal.capacity(atttypid, atttypmod) c
    ORDER BY capacity, rel <> key.rel, attinhcount LIMIT 1;
    limited_by := format('the type of %s.%I, %s', narrowest.rel, narrowest.col, narrowest.type_name);

    IF narrowest.type IN ('smallint'::regtype, 'integer')
       OR snowflake_internal.sequence_widening(key.sequence) IS NOT NULL THEN
        next_step := CASE WHEN snowflake_internal.wide_type(key.type) IS NULL
                          THEN snowflake_internal.sequence_widening(key.sequence)
                          ELSE snowflake_internal.call_for('{}', ARRAY[(key.rel, key.col)::snowflake_internal.column_ref], NULL) END;
    ELSIF snowflake_internal.tree_of('pg_attrdef', key.default_id)
          ~ snowflake_internal.narrowing_pattern('FUNCEXPR :funcid ' || 'nextval(regclass)'::regprocedure::oid)
    THEN
        narrowest.capacity := CASE WHEN snowflake_internal.tree_of('pg_attrdef', key.default_id) ~ ':funcresulttype 21 '
                                   THEN 32767 ELSE 2147483647 END;
        limited_by := 'the cast in its default';
        next_step := format('ALTER TABLE %s ALTER %I SET DEFAULT nextval(%L::regclass)', key.rel, key.col, key.sequence);
    END IF;

    IF key.source = 'snowflake' THEN
        BEGIN
            used := snowflake_internal.life_used(snowflake_internal.layout_of_default(key.default_id),
                                                 narrowest.capacity);
        EXCEPTION WHEN data_exception OR program_limit_exceeded THEN
            RETURN; -- The check reports a default that cannot work.
        END;
    ELSE
        -- A sequence that counts down is measured as its mirror image.
        SELECT * INTO sequence FROM pg_sequence WHERE seqrelid = key.sequence;
        direction := sign(sequence.seqincrement);
        origin := least(0, direction * sequence.seqstart::numeric);
        last := direction * CASE direction WHEN 1 THEN sequence.seqmax ELSE sequence.seqmin END::numeric;

        IF narrowest.capacity <= last THEN
            last := narrowest.capacity;
        ELSE
            limited_by := format('sequence %s', key.sequence);
            next_step := coalesce(next_step, CASE WHEN last < 2::numeric ^ 62 AND NOT sequence.seqcycle THEN format(
                'ALTER SEQUENCE %s NO %sVALUE', key.sequence, CASE direction WHEN 1 THEN 'MAX' ELSE 'MIN' END) END);
        END IF;

        -- One that starts again before any type ends never runs out.
        IF NOT sequence.seqcycle OR last < greatest(sequence.seqmax, -sequence.seqmin::numeric) THEN
            used := (direction * snowflake_internal.position_of(key.sequence)::numeric - origin)
                    / nullif(last - origin, 0);
        END IF;
    END IF;
    used := CASE WHEN used > 1 THEN 1 WHEN used < 0 THEN 0 ELSE trim_scale(round(used, 10)) END;

    IF next_step IS NOT NULL THEN
        RETURN;
    ELSIF used > 0.5 AND narrowest.capacity < 2::numeric ^ 63 THEN
        next_step := format('ALTER TABLE %s ALTER %I TYPE %s', narrowest.rel, narrowest.col,
                            CASE WHEN narrowest.type IN ('varchar'::regtype, 'bpchar') THEN 'text' ELSE 'numeric' END);
    ELSIF key.source <> 'snowflake' AND snowflake_internal.base_type(key.type) = 'bigint'::regtype
          AND NOT snowflake_internal.has_foreign_key(key.rel, key.num) THEN
        next_step := snowflake_internal.switch_call(key.rel, key.col, 'default');
    END IF;
END
$$;
