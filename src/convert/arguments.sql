-- Turning what the caller has named into keys and columns.

CREATE FUNCTION snowflake_internal.require_own_table(relation regclass) RETURNS void
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF relation IS NULL THEN
        RAISE null_value_not_allowed USING MESSAGE = 'a relation must not be null';
    END IF;
    IF NOT EXISTS (SELECT FROM pg_class WHERE oid = relation AND relkind IN ('r', 'p')) THEN
        RAISE wrong_object_type USING MESSAGE = format('%s is not a table', relation);
    END IF;
    IF NOT snowflake_internal.may_alter(relation) THEN
        RAISE insufficient_privilege USING
            MESSAGE = format('must be owner of table %s', relation);
    END IF;
END
$$;

-- An integer column of one of the caller's tables; by default its primary key.
CREATE FUNCTION snowflake_internal.own_integer(relation regclass, column_name name)
RETURNS snowflake_internal.column_ref
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    key name;
    type regtype;
BEGIN
    PERFORM snowflake_internal.require_own_table(relation);
    key := snowflake_internal.choose_key(relation, column_name);
    type := atttypid FROM pg_attribute WHERE (attrelid, attname) = (relation, key);

    IF snowflake_internal.base_type(type) NOT IN ('smallint'::regtype, 'integer', 'bigint') THEN
        RAISE datatype_mismatch USING
            MESSAGE = format('column %s.%I is of type %s', relation, key, type),
            HINT = 'Only a smallint, integer or bigint column can be converted.';
    END IF;
    RETURN (relation, key);
END
$$;

CREATE FUNCTION snowflake_internal.named_key(relation regclass, column_name name)
RETURNS snowflake_internal.column_ref
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    key snowflake_internal.column_ref := snowflake_internal.own_integer(relation, column_name);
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

-- The primary keys of these tables.  NULL stands for each of the caller's tables
-- whose key is one serial or identity column, and makes its own values.
CREATE FUNCTION snowflake_internal.named_keys(relations regclass[])
RETURNS snowflake_internal.column_ref[]
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp SET jit = off AS $$
    SELECT coalesce(array_agg(key ORDER BY (key).rel::text COLLATE "C"), '{}')
    FROM (
        SELECT snowflake_internal.named_key(relation, NULL)
        FROM (SELECT DISTINCT unnest(relations)) named (relation)
        UNION ALL
        SELECT (conrelid, attname)::snowflake_internal.column_ref
        FROM pg_constraint JOIN pg_attribute ON (attrelid, ARRAY[attnum]) = (conrelid, conkey)
        WHERE relations IS NULL AND contype = 'p' AND attinhcount = 0
          AND conrelid IN (SELECT snowflake_internal.user_tables()::oid)
          AND snowflake_internal.may_alter(conrelid)
          AND snowflake_internal.base_type(atttypid) IN ('smallint'::regtype, 'integer', 'bigint')
          AND CASE WHEN snowflake_internal.may_alter(conrelid)
                   THEN snowflake_internal.is_serial(conrelid, attnum) END
          AND NOT snowflake_internal.has_foreign_key(conrelid, attnum)
    ) keys (key)
$$;

-- The columns that "also" names, written as in SQL and found in the caller's path.
CREATE FUNCTION snowflake_internal.named_columns(also text[], path text)
RETURNS snowflake_internal.column_ref[]
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    columns snowflake_internal.column_ref[] := '{}';
    entry text;
    parts text[];
    table_name text;
    column_name name;
    relation regclass;
BEGIN
    FOREACH entry IN ARRAY coalesce(also, '{}') LOOP
        parts := parse_ident(entry);
        IF coalesce(cardinality(parts), 0) NOT IN (2, 3) THEN
            RAISE invalid_parameter_value USING
                MESSAGE = format('%s in "also" does not name a column', quote_nullable(entry)),
                HINT = 'Write table.column or schema.table.column, with one column to an element.';
        END IF;
        table_name := string_agg(quote_ident(part), '.') FROM unnest(trim_array(parts, 1)) part;

        -- Nothing but this cast runs under the caller's path.
        PERFORM set_config('search_path', path, true);
        relation := table_name::pg_catalog.regclass;
        PERFORM pg_catalog.set_config('search_path', 'pg_catalog, pg_temp', true);

        -- A name in mixed case may go without its quotes, if that is unambiguous.
        SELECT CASE count(*) WHEN 1 THEN min(attname::text) ELSE parts[cardinality(parts)] END
        INTO column_name FROM pg_attribute
        WHERE attrelid = relation AND lower(attname) = parts[cardinality(parts)];
        columns := columns || snowflake_internal.own_integer(relation, column_name);
    END LOOP;
    RETURN columns;
END
$$;
