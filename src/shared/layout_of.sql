-- The layout that a column's default names.

-- The layout of a default whose value is the ID itself, or else NULL.
CREATE OR REPLACE FUNCTION snowflake_internal.layout_of_default(default_id oid)
RETURNS text
LANGUAGE sql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
    SELECT layout FROM snowflake_internal.read_default(default_id) WHERE format IS NULL
$$;

-- The column that a caller means: the one named, or else the primary key.
CREATE OR REPLACE FUNCTION snowflake_internal.choose_key(relation regclass, column_name name)
RETURNS name
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    candidates name[];
BEGIN
    IF column_name IS NULL THEN
        SELECT array_agg(attname) INTO candidates
        FROM pg_constraint JOIN pg_attribute ON attrelid = conrelid AND attnum = ANY (conkey)
        WHERE conrelid = relation AND contype = 'p';

        IF cardinality(candidates) = 1 THEN
            RETURN candidates[1];
        END IF;
        RAISE invalid_parameter_value USING
            MESSAGE = format('table %s has no single-column primary key', relation),
            HINT = 'Name the column in the second argument.';
    END IF;

    SELECT array_agg(attname ORDER BY attnum) INTO candidates
    FROM pg_attribute
    WHERE attrelid = relation AND attnum > 0 AND NOT attisdropped
      AND lower(btrim(attname, '" ')) = lower(btrim(column_name, '" '));

    IF column_name = ANY (candidates) THEN
        RETURN column_name;
    END IF;
    RAISE undefined_column USING
        MESSAGE = format('column "%s" of table %s does not exist', column_name, relation),
        HINT = 'The name is case-sensitive and takes no double quotes.'
               || coalesce('  Perhaps you meant ' || quote_literal(candidates[1]) || '.', '');
END
$$;

CREATE OR REPLACE FUNCTION @schema@.snowflake_layout_of(relation regclass, column_name name DEFAULT NULL)
RETURNS @schema@.snowflake_layout
LANGUAGE plpgsql STABLE PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    key name;
    layout text;
BEGIN
    IF relation IS NULL THEN
        RETURN NULL;
    END IF;
    key := snowflake_internal.choose_key(relation, column_name);

    SELECT (snowflake_internal.read_default(d.oid)).layout INTO layout
    FROM pg_attribute JOIN pg_attrdef d ON (adrelid, adnum) = (attrelid, attnum)
    WHERE (attrelid, attname) = (relation, key);

    IF layout IS NULL THEN
        RAISE invalid_parameter_value USING
            MESSAGE = format('the default of column "%s" of table %s names no layout', key, relation),
            HINT = 'The default must be a call of snowflake_nextval() or snowflake_id(), with a literal layout or none.';
    END IF;
    RETURN layout;
END
$$;

COMMENT ON FUNCTION @schema@.snowflake_layout_of(regclass, name) IS
'the layout in a column''s default';
