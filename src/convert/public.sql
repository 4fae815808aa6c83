-- The public functions of the conversion.
--
-- Those that take names as text look them up in the caller's search_path, so they
-- have no SET clause.  Their bodies use no operator, and no name that is not qualified.

CREATE OR REPLACE FUNCTION @schema@.snowflake_convert(relation regclass, column_name name DEFAULT NULL,
    layout @schema@.snowflake_layout DEFAULT 'default', dry_run boolean DEFAULT false)
RETURNS SETOF text
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN QUERY SELECT snowflake_internal.convert(
        ARRAY[snowflake_internal.named_key(relation, column_name)], '{}',
        snowflake_internal.short_layout(layout::text), dry_run);
END
$$;

COMMENT ON FUNCTION @schema@.snowflake_convert(regclass, name, @schema@.snowflake_layout, boolean) IS
'make an integer key draw IDs, widening it and what references it; returns the statements';

CREATE OR REPLACE FUNCTION @schema@.snowflake_convert_all(relations regclass[] DEFAULT NULL,
    layout @schema@.snowflake_layout DEFAULT 'default', dry_run boolean DEFAULT false,
    also text[] DEFAULT '{}')
RETURNS SETOF text
LANGUAGE sql AS $$
    SELECT snowflake_internal.convert(
        snowflake_internal.named_keys(relations),
        snowflake_internal.named_columns(also, pg_catalog.current_setting('search_path')),
        snowflake_internal.short_layout(layout::pg_catalog.text), dry_run)
$$;

COMMENT ON FUNCTION @schema@.snowflake_convert_all(regclass[], @schema@.snowflake_layout, boolean, text[]) IS
'convert the keys of many tables at once, rewriting each table once; returns the statements';

CREATE OR REPLACE FUNCTION @schema@.snowflake_convert_plan(relations regclass[] DEFAULT NULL,
    layout @schema@.snowflake_layout DEFAULT 'default', also text[] DEFAULT '{}',
    undo boolean DEFAULT false)
RETURNS SETOF text
LANGUAGE sql AS $$
    SELECT snowflake_internal.plan(
        relations,
        snowflake_internal.named_columns(also, pg_catalog.current_setting('search_path')),
        snowflake_internal.short_layout(layout::pg_catalog.text), undo)
$$;

COMMENT ON FUNCTION @schema@.snowflake_convert_plan(regclass[], @schema@.snowflake_layout, text[], boolean) IS
'the statements that remain to convert tables online; changes nothing';
