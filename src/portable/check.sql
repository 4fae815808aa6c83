-- What the SQL edition finds in the place of src/check/c_edition.sql.

CREATE FUNCTION snowflake_internal.edition_findings(OUT severity text, OUT problem text, OUT hint text)
RETURNS SETOF record
LANGUAGE sql SET search_path = pg_catalog, pg_temp AS $$
    SELECT 'error',
           format('New IDs of column %s.%I exceed the life of its layout, or %s.', rel, col, limited_by),
           coalesce('Run ' || next_step || '.', 'Move the column to a layout that lasts longer.')
    FROM snowflake_internal.visible_keys() key, snowflake_internal.key_usage(key)
    WHERE source = 'snowflake' AND used = 1
$$;
