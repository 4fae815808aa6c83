-- Converting a key to IDs, by ordinary DDL and with the caller's rights: lock,
-- look for blockers, announce, alter.  An error at any point undoes it all.

CREATE FUNCTION snowflake_internal.require_own_table(relation regclass) RETURNS void
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF NOT EXISTS (SELECT FROM pg_class WHERE oid = relation AND relkind IN ('r', 'p')) THEN
        RAISE wrong_object_type USING MESSAGE = format('%s is not a table', relation);
    END IF;
    IF NOT snowflake_internal.may_alter(relation) THEN
        RAISE insufficient_privilege USING
            MESSAGE = format('must be owner of table %s', relation);
    END IF;
END
$$;

CREATE FUNCTION snowflake_internal.require_own_integer(relation regclass, key name)
RETURNS void
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    type regtype := atttypid FROM pg_attribute WHERE (attrelid, attname) = (relation, key);
    parent regclass := min(inhparent)
        FROM pg_inherits JOIN pg_attribute ON attrelid = inhparent
        WHERE (inhrelid, attname) = (relation, key);
BEGIN
    IF snowflake_internal.base_type(type) NOT IN ('smallint'::regtype, 'integer', 'bigint') THEN
        RAISE datatype_mismatch USING
            MESSAGE = format('column %s.%I is of type %s', relation, key, type),
            HINT = 'Only a smallint, integer or bigint column can be converted.';
    END IF;
    IF parent IS NOT NULL THEN
        RAISE wrong_object_type USING
            MESSAGE = format('column %s.%I is inherited', relation, key),
            HINT = format('Convert %s, which includes its partitions and children.',
                          coalesce(pg_partition_root(relation), parent));
    END IF;
END
$$;

-- Locks every table that will change, so that what is checked stays true.
CREATE FUNCTION snowflake_internal.lock_for_conversion(relation regclass, key name)
RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    pending regclass[] := ARRAY[relation];
    locked regclass[] := '{}';
BEGIN
    -- An older snapshot would miss what was committed while we waited.
    IF current_setting('transaction_isolation') IN ('repeatable read', 'serializable') THEN
        RAISE invalid_transaction_state USING
            MESSAGE = 'cannot convert a table at this isolation level',
            DETAIL = 'The transaction might not see the newest keys and foreign keys.',
            HINT = 'Start it with BEGIN ISOLATION LEVEL READ COMMITTED.';
    END IF;

    -- A table can gain foreign keys until it is locked, so look again each time.
    WHILE pending IS NOT NULL LOOP
        EXECUTE 'LOCK TABLE ' || array_to_string(pending, ', ');
        locked := locked || pending;

        SELECT array_agg(DISTINCT rel) INTO pending
        FROM snowflake_internal.narrow_columns(relation, key)
        WHERE parents = 0 AND rel <> ALL (locked) AND snowflake_internal.may_alter(rel);
    END LOOP;
END
$$;

-- The statements that remain to be run, in order.  ALTER TABLE carries types
-- and defaults down to partitions and children.
CREATE FUNCTION snowflake_internal.conversion(relation regclass, key name, layout text)
RETURNS text[]
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT array_agg(statement ORDER BY step, rel <> relation, statement COLLATE "C")
    FROM (
        -- A serial's sequence is set free, not dropped: it may have other users,
        -- and those in function bodies and applications leave no trace.
        SELECT 1, rel,
               CASE WHEN is_identity THEN format('ALTER TABLE %s ALTER %I DROP IDENTITY', rel, key)
                    ELSE format('ALTER SEQUENCE %s OWNED BY NONE', sequence) END
        FROM snowflake_internal.key_sequences(relation, key)
        UNION ALL
        -- One statement a table, so that it is rewritten once.
        SELECT 2, rel,
               format('ALTER TABLE %s %s', rel,
                      string_agg(format('ALTER %I TYPE bigint', col), ', ' ORDER BY num))
        FROM snowflake_internal.narrow_columns(relation, key)
        WHERE parents = 0
        GROUP BY rel
        UNION ALL
        SELECT 3, relation,
               format('ALTER TABLE %s ALTER %I SET DEFAULT %s.snowflake_nextval(%s)',
                      relation, key, snowflake_internal.extension_schema(),
                      CASE WHEN NOT snowflake_internal.same_layout(layout, 'default')
                           THEN quote_literal(layout) END)
        WHERE EXISTS (SELECT FROM snowflake_internal.key_columns(relation, key) k
                      WHERE snowflake_internal.same_layout(k.layout, conversion.layout) IS NOT TRUE)
    ) steps (step, rel, statement)
$$;

-- Tells what the conversion costs, and what an application will notice.
CREATE FUNCTION snowflake_internal.announce_conversion(relation regclass, key name)
RETURNS void
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    label text := format('%s.%I', relation, key);
    rewritten text := string_agg(DISTINCT rel::text COLLATE "C", ', ' ORDER BY rel::text COLLATE "C")
        FROM snowflake_internal.narrow_columns(relation, key) WHERE parents = 0;
    old record;
BEGIN
    SELECT * INTO old FROM snowflake_internal.key_columns(relation, key) WHERE rel = relation;

    IF rewritten IS NOT NULL THEN
        RAISE NOTICE 'widening to bigint rewrites %', rewritten USING
            DETAIL = 'Reads and writes wait until the transaction ends.';
    END IF;

    IF old.identity = 'a' THEN
        RAISE WARNING 'column % loses GENERATED ALWAYS', label USING
            DETAIL = 'An INSERT or UPDATE can then supply its own value.';
    END IF;

    IF old.identity <> '' OR old.old_default LIKE 'nextval(%' THEN
        RAISE WARNING 'lastval() and currval() will no longer give the value of %', label USING
            HINT = 'Use INSERT ... RETURNING, or snowflake_lastval().';
    ELSIF old.old_default IS NOT NULL AND old.layout IS NULL THEN
        RAISE WARNING 'column % loses its default, %', label, old.old_default;
    END IF;

    IF EXISTS (SELECT FROM snowflake_internal.key_columns(relation, key)
               JOIN pg_partitioned_table ON partrelid = rel
               WHERE partstrat <> 'h' AND num = ANY (partattrs)) THEN
        RAISE WARNING 'new values of % may fit none of its partitions', label USING
            HINT = 'Add partitions with bounds from snowflake_min() before the next INSERT.';
    END IF;
END
$$;

CREATE FUNCTION snowflake_convert(relation regclass, column_name name DEFAULT NULL,
    layout snowflake_layout DEFAULT 'default', dry_run boolean DEFAULT false)
RETURNS SETOF text
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    key name;
    statement text;
BEGIN
    IF num_nulls(relation, layout, dry_run) > 0 THEN
        RAISE null_value_not_allowed USING
            MESSAGE = 'relation, layout and dry_run must not be null';
    END IF;
    PERFORM snowflake_internal.require_own_table(relation);
    key := snowflake_internal.choose_key(relation, column_name);
    PERFORM snowflake_internal.require_own_integer(relation, key);

    -- Ahead of the locks, so that a repeated migration holds nobody up.
    IF snowflake_internal.conversion(relation, key, layout::text) IS NULL THEN
        RAISE NOTICE 'column %.% is already converted', relation, quote_ident(key);
        RETURN;
    END IF;

    IF NOT dry_run THEN
        PERFORM snowflake_internal.lock_for_conversion(relation, key);
    END IF;
    PERFORM snowflake_internal.refuse_if_blocked(relation, key, layout::text);
    PERFORM snowflake_internal.announce_conversion(relation, key);

    FOR statement IN SELECT unnest(snowflake_internal.conversion(relation, key, layout::text)) LOOP
        IF NOT dry_run THEN
            EXECUTE statement;
        END IF;
        RETURN NEXT statement || ';';
    END LOOP;
END
$$;

COMMENT ON FUNCTION snowflake_convert IS
'make an integer key draw IDs, widening it and what references it; returns the statements';
