-- The layout that a column's default names.  Both editions use this file.

-- The layout of a default whose value is the ID itself, or else NULL.
CREATE FUNCTION snowflake_internal.layout_of_default(default_id oid)
RETURNS text
LANGUAGE sql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
    SELECT layout FROM snowflake_internal.read_default(default_id) WHERE format IS NULL
$$;

CREATE FUNCTION snowflake_layout_of(relation regclass, column_name name DEFAULT NULL)
RETURNS snowflake_layout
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

COMMENT ON FUNCTION snowflake_layout_of IS 'the layout in a column''s default';
