-- Turning what the caller has named into keys and columns.

CREATE FUNCTION snowflake_internal.required(value anyelement, name text) RETURNS anyelement
LANGUAGE plpgsql IMMUTABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF value IS NULL THEN
        RAISE null_value_not_allowed USING MESSAGE = format('%s must not be null', name);
    END IF;
    RETURN value;
END
$$;

CREATE FUNCTION snowflake_internal.require_table(relation regclass) RETURNS void
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    PERFORM snowflake_internal.required(relation, 'a relation');
    IF NOT EXISTS (SELECT FROM pg_class WHERE oid = relation AND relkind IN ('r', 'p')) THEN
        RAISE wrong_object_type USING MESSAGE = format('%s is not a table', relation);
    END IF;
END
$$;

CREATE FUNCTION snowflake_internal.require_own_table(relation regclass) RETURNS void
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    PERFORM snowflake_internal.require_table(relation);
    IF NOT snowflake_internal.may_alter(relation) THEN
        RAISE insufficient_privilege USING
            MESSAGE = format('must be owner of table %s', relation);
    END IF;
END
$$;

-- An integer column of one of the caller's tables; by default its primary key.
CREATE FUNCTION snowflake_internal.own_integer(relation regclass, column_name name, or_array boolean)
RETURNS snowflake_internal.column_ref
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    key name;
    type regtype;
BEGIN
    PERFORM snowflake_internal.require_own_table(relation);
    key := snowflake_internal.choose_key(relation, column_name);
    type := atttypid FROM pg_attribute WHERE (attrelid, attname) = (relation, key);

    IF (snowflake_internal.wide_type(type) = 'bigint'::regtype
        OR snowflake_internal.wide_type(type) = 'bigint[]'::regtype AND or_array) IS NOT TRUE THEN
        RAISE datatype_mismatch USING
            MESSAGE = format('column %s.%I is of type %s', relation, key, type),
            HINT = 'Only a smallint, integer or bigint column can draw IDs.  An array of those can be widened.';
    END IF;
    RETURN (relation, key);
END
$$;

CREATE FUNCTION snowflake_internal.named_key(relation regclass, column_name name)
RETURNS snowflake_internal.column_ref
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    key snowflake_internal.column_ref := snowflake_internal.own_integer(relation, column_name, or_array => false);
    parent regclass := min(inhparent)
        FROM pg_inherits JOIN pg_attribute ON attrelid = inhparent
        WHERE (inhrelid, attname) = (relation, key.col);
BEGIN
    IF parent IS NOT NULL THEN
        RAISE wrong_object_type USING
            MESSAGE = format('column %s.%I is inherited', relation, key.col),
            HINT = format('Convert %s, which includes its partitions and children.',
                          coalesce(pg_partition_root(relation), parent));
    END IF;
    RETURN key;
END
$$;

-- A table's primary key, for the functions that have no argument to name a column.
CREATE FUNCTION snowflake_internal.primary_key(relation regclass) RETURNS snowflake_internal.column_ref
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    filled snowflake_internal.column_ref;
BEGIN
    RETURN snowflake_internal.named_key(relation, NULL);
EXCEPTION WHEN invalid_parameter_value THEN
    SELECT rel, col INTO filled FROM snowflake_internal.filled_columns() WHERE rel = relation ORDER BY num LIMIT 1;
    RAISE invalid_parameter_value USING
        MESSAGE = SQLERRM,
        HINT = CASE WHEN FOUND
                    THEN format('Leave it out.  Run the steps from %s, and then %s.',
                                snowflake_internal.call_for('{}', ARRAY[filled], NULL, online => true),
                                snowflake_internal.switch_call(relation, filled.col, 'default'))
                    ELSE 'Leave it out.  snowflake_widen_plan() and snowflake_convert() take the name of a column.' END;
END
$$;

-- The primary keys of these tables.  NULL stands for each of the caller's tables
-- whose key is one serial or identity column, and makes its own values.
CREATE FUNCTION snowflake_internal.named_keys(relations regclass[])
RETURNS snowflake_internal.column_ref[]
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp SET jit = off AS $$
    SELECT coalesce(array_agg(key ORDER BY (key).rel::text COLLATE "C"), '{}')
    FROM (
        SELECT snowflake_internal.primary_key(relation)
        FROM (SELECT DISTINCT unnest(relations)) named (relation)
        UNION ALL
        SELECT (conrelid, attname)::snowflake_internal.column_ref
        FROM pg_constraint JOIN pg_attribute ON (attrelid, ARRAY[attnum]) = (conrelid, conkey)
        WHERE relations IS NULL AND contype = 'p' AND attinhcount = 0
          AND conrelid IN (SELECT snowflake_internal.user_tables()::oid)
          AND snowflake_internal.wide_type(atttypid) = 'bigint'::regtype
          AND CASE WHEN snowflake_internal.may_alter(conrelid)
                   THEN snowflake_internal.is_serial(conrelid, attnum) END
          AND NOT snowflake_internal.has_foreign_key(conrelid, attnum)
    ) keys (key)
$$;

-- The same, with a warning if the caller has left the choice to us.
CREATE FUNCTION snowflake_internal.chosen_keys(relations regclass[]) RETURNS snowflake_internal.column_ref[]
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    keys snowflake_internal.column_ref[] := snowflake_internal.named_keys(relations);
BEGIN
    IF relations IS NULL THEN
        PERFORM snowflake_internal.announce_all_tables(keys);
    END IF;
    RETURN keys;
END
$$;

-- Every column that may be a key of these tables, which need not be the caller's.
-- NULL stands for all tables that have a column that makes its own values.
CREATE FUNCTION snowflake_internal.possible_keys(relations regclass[]) RETURNS snowflake_internal.column_ref[]
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp SET jit = off AS $$
    SELECT snowflake_internal.require_table(unnest(relations));
    SELECT ARRAY(
        SELECT (rel, col)::snowflake_internal.column_ref FROM snowflake_internal.filled_columns()
        WHERE snowflake_internal.wide_type(type) IS NOT NULL
          AND CASE WHEN relations IS NULL THEN rel IN (SELECT snowflake_internal.user_tables())
                   ELSE rel IN (SELECT snowflake_internal.root_of(r) FROM unnest(relations) r) END
        UNION
        SELECT (conrelid, attname)::snowflake_internal.column_ref
        FROM pg_constraint JOIN pg_attribute ON (attrelid, ARRAY[attnum]) = (conrelid, conkey)
        WHERE conrelid = ANY (relations) AND contype = 'p')
$$;

-- The table with this name in the caller's path, or NULL.
CREATE FUNCTION snowflake_internal.table_named(parts text[]) RETURNS regclass
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    name text := string_agg(quote_ident(part), '.') FROM unnest(parts) part WHERE cardinality(parts) <= 2;
BEGIN
    PERFORM set_config('search_path', snowflake_internal.callers_path(), true);
    RETURN pg_catalog.to_regclass(name);
END
$$;

-- The columns that these targets name.  A target is written as in SQL.  It is a column,
-- or a table, which stands for its columns that make their own values.
CREATE FUNCTION snowflake_internal.named_columns(targets text[])
RETURNS snowflake_internal.column_ref[]
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    columns snowflake_internal.column_ref[] := '{}';
    filled snowflake_internal.filled_column[];
    target text;
    parts text[];
    whole regclass;  -- the table, if the whole target names one
    prefix regclass; -- the table, if all but its last part does
    names name[];
BEGIN
    FOREACH target IN ARRAY coalesce(targets, '{}') LOOP
        parts := parse_ident(snowflake_internal.required(target, 'a target'));
        whole := snowflake_internal.table_named(parts);
        prefix := snowflake_internal.table_named(trim_array(parts, 1));

        -- A name in mixed case may go without its quotes, if that is unambiguous.
        names := ARRAY(SELECT attname FROM pg_attribute
                       WHERE attrelid = prefix AND parts[cardinality(parts)] IN (attname, lower(attname)));

        IF whole IS NOT NULL AND names <> '{}' THEN
            RAISE invalid_parameter_value USING
                MESSAGE = format('%L names both a table and a column', target),
                HINT = 'Write schema.table.column.';
        ELSIF whole IS NOT NULL THEN
            PERFORM snowflake_internal.require_own_table(whole);
            filled := coalesce(filled, ARRAY(SELECT snowflake_internal.filled_columns()));
            names := ARRAY(SELECT col FROM unnest(filled)
                           WHERE (rel = whole OR rel IN (SELECT inhparent FROM pg_inherits WHERE inhrelid = whole)
                                  OR rel = snowflake_internal.root_of(whole))
                             AND snowflake_internal.wide_type(type) IS NOT NULL);
            IF names = '{}' THEN
                RAISE invalid_parameter_value USING
                    MESSAGE = format('table %s has no integer column that a sequence fills', whole),
                    HINT = 'Name the column, as table.column.';
            END IF;
            columns := columns || ARRAY(SELECT (whole, unnest(names))::snowflake_internal.column_ref);
        ELSIF prefix IS NOT NULL AND names = '{}' THEN
            RAISE undefined_column USING
                MESSAGE = format('column "%s" of table %s does not exist', parts[cardinality(parts)], prefix);
        ELSIF prefix IS NOT NULL THEN
            columns := columns || snowflake_internal.own_integer(
                prefix, CASE cardinality(names) WHEN 1 THEN names[1] ELSE parts[cardinality(parts)] END,
                or_array => true);
        ELSE
            RAISE undefined_table USING
                MESSAGE = format('%L names no table, and no column of one', target),
                HINT = 'Write table or table.column, with its schema unless that is in the search_path.  '
                       'A name with capitals needs double quotes, as in ARRAY[''"Order"''].';
        END IF;
    END LOOP;
    RETURN columns;
END
$$;
