-- The findings that need C.  src/portable/check.sql stands in for this file.

CREATE FUNCTION snowflake_internal.edition_findings(OUT severity text, OUT problem text, OUT hint text)
RETURNS SETOF record
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF pg_has_role('pg_monitor', 'USAGE') THEN
        RETURN QUERY SELECT * FROM snowflake_internal.check_server();
        RETURN QUERY SELECT * FROM snowflake_internal.check_grants();
        RETURN QUERY SELECT * FROM snowflake_internal.hook_findings();
    END IF;

    -- Foreign keys are followed once for each kind of default, not for each key,
    -- so that many keys which reach the same columns do not multiply the work.
    RETURN QUERY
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
     ORDER BY problem);
END
$$;
