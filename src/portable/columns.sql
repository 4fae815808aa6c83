-- What the check's findings about columns rest on.  src/check/c_edition.sql has the
-- same functions for the C edition, and says what each one returns.

CREATE FUNCTION snowflake_internal.is_supported(layout text) RETURNS boolean
IMMUTABLE STRICT
RETURN (snowflake_internal.mold_for(layout)).clock_width IS NOT NULL;

-- This asks as refuse_draw() does, and takes the error apart.
CREATE FUNCTION snowflake_internal.refused_epoch(layout text, OUT diagnosis text, OUT hint text)
LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    epoch_ms CONSTANT bigint := (snowflake_internal.layout_named(layout)).epoch_ms;
BEGIN
    IF epoch_ms <= 9999999999 THEN
        PERFORM snowflake_internal.doubt_epoch(epoch_ms, refuse => true);
    END IF;
EXCEPTION WHEN invalid_parameter_value THEN
    diagnosis := replace(SQLERRM, 'the layout''s epoch ', '');
    GET STACKED DIAGNOSTICS hint = PG_EXCEPTION_HINT;
END
$$;

CREATE FUNCTION snowflake_internal.too_narrow(layout text) RETURNS boolean
STRICT
RETURN EXISTS (SELECT FROM snowflake_internal.layout_named(layout) l, @schema@.snowflake_worker()
               WHERE datacenter_id > (l.datacenter).maximum OR worker_id > (l.worker).maximum);

-- The highest ID of a tick that has the bits from own_numbers().
CREATE FUNCTION snowflake_internal.highest_own(l snowflake_internal.layout, bits bigint, tick bigint)
RETURNS bigint IMMUTABLE
RETURN (tick << (l)."time".shift) | bits | ((l).sequence.maximum << (l).sequence.shift);

-- Each tick adds the same amount, even where the time is not the top field.
CREATE FUNCTION snowflake_internal.exceeded_at(value numeric, layout text) RETURNS timestamptz
LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    l CONSTANT snowflake_internal.layout := snowflake_internal.layout_named(layout);
    first CONSTANT bigint := snowflake_internal.highest_own(l, (snowflake_internal.own_numbers(l)).bits, 0);
    tick CONSTANT numeric := CASE WHEN value < first THEN 0
                                  ELSE div(value - first, 2::numeric ^ (l."time").shift) + 1 END;
BEGIN
    RETURN CASE WHEN tick > l.last_tick THEN 'infinity' ELSE snowflake_internal.tick_start(l, tick::bigint) END;
END
$$;

-- The tables that hold the rows of a relation, and have an index in the order of a
-- bigint column.  pg_partition_tree() would lock them all.
--
-- Planning a query evaluates the table's index expressions, with the caller's rights.
-- An owner can add one at any moment, so only the caller's own tables are safe to query.
CREATE FUNCTION snowflake_internal.searchable_tables(relation regclass, name name) RETURNS SETOF text
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp SET plan_cache_mode = force_generic_plan AS $$
BEGIN
    RETURN QUERY
    WITH RECURSIVE tree (id) AS (
        SELECT relation::oid WHERE NOT row_security_active(relation)
        UNION ALL
        SELECT inhrelid
        FROM tree
        JOIN pg_partitioned_table ON partrelid = id
        JOIN pg_inherits ON inhparent = id AND NOT inhdetachpending
    )
    SELECT format('%s.%I', relnamespace::regnamespace, relname)
    FROM pg_class c
    WHERE c.oid = ANY (ARRAY(TABLE tree))
      AND relkind = 'r'
      AND pg_get_userbyid(relowner) = current_user
      AND (relpersistence = 'p' OR NOT pg_is_in_recovery())
      AND NOT row_security_active(c.oid)
      AND EXISTS (SELECT FROM pg_index
                  JOIN pg_attribute ON (attrelid, attnum) = (indrelid, indkey[0])
                  JOIN pg_opclass o ON o.oid = indclass[0]
                  JOIN pg_am am ON am.oid = opcmethod
                  WHERE indrelid = c.oid AND attname = name AND indisvalid AND indpred IS NULL
                    AND (amname, opcname, opcnamespace) = ('btree', 'int8_ops', 'pg_catalog'::regnamespace));
END
$$;

-- The largest value for which a condition holds, or else 0.  The settings keep the
-- planner to the index.
CREATE FUNCTION snowflake_internal.largest(relation regclass, name name, condition text DEFAULT 'true')
RETURNS bigint
LANGUAGE plpgsql STRICT SET search_path = pg_catalog, pg_temp
SET enable_seqscan = off SET enable_indexscan = on AS $$
DECLARE
    part text;
    value bigint;
    largest bigint := 0;
BEGIN
    FOR part IN SELECT snowflake_internal.searchable_tables(relation, name) LOOP
        BEGIN
            EXECUTE format('SELECT max(value) FROM (SELECT %I FROM ONLY %s) t (value) WHERE %s', name, part, condition)
            INTO value;
            largest := greatest(largest, value);
            RAISE SQLSTATE 'SF000'; -- The rollback releases the locks.
        EXCEPTION WHEN SQLSTATE 'SF000' OR insufficient_privilege OR undefined_table OR undefined_column THEN
            CONTINUE; -- A table may have changed since the look at the catalog.
        END;
    END LOOP;
    RETURN largest;
END
$$;

CREATE FUNCTION snowflake_internal.largest_own(relation regclass, name name, layout text) RETURNS bigint
LANGUAGE plpgsql STRICT SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    l CONSTANT snowflake_internal.layout := snowflake_internal.layout_named(layout);
    tick CONSTANT bigint := least(snowflake_internal.tick_at(l, snowflake_internal.reached()), l.last_tick);
    own CONSTANT record := snowflake_internal.own_numbers(l);
    largest CONSTANT bigint := snowflake_internal.largest(relation, name, format(
        'value > %s AND value <= %s AND value & %s = %s',
        CASE WHEN tick < 0 THEN 0 ELSE snowflake_internal.highest_own(l, own.bits, tick) END,
        snowflake_internal.highest_own(l, own.bits, l.last_tick), own.mask, own.bits));
BEGIN
    -- Another session may have drawn and stored that ID meanwhile.
    RETURN CASE WHEN largest > 0 AND snowflake_internal.time_of(largest, layout) > snowflake_internal.reached()
                THEN largest ELSE 0 END;
END
$$;
