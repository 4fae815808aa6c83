-- What the SQL edition finds in the place of src/check/c_edition.sql.

-- This reads the generator's state for any role.
CREATE FUNCTION snowflake_internal.edition_findings(OUT severity text, OUT problem text, OUT hint text)
RETURNS SETOF record
LANGUAGE sql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
    SELECT f.severity, f.problem, f.hint
    FROM snowflake_internal.peek('snowflake_internal.identity') identity,
         snowflake_internal.identity_problem(identity) obstacle,
         LATERAL (SELECT snowflake_internal.reached_ms() - snowflake_internal.wall_ms()) l (lead_ms),
    LATERAL (VALUES
        (obstacle IS NOT NULL, 'error', 'IDs cannot be generated: ' || obstacle, snowflake_internal.identity_remedy()),
        (obstacle IS NULL AND identity = 0, 'warning',
         'The numbers were never set, so this database is worker 0, and so is any copy of it.',
         snowflake_internal.identity_remedy()),
        (lead_ms > 5000, 'warning',
         format('IDs are %s ahead of the clock.', make_interval(days => least(lead_ms / 86400000, 1e9)::integer,
                                                                secs => lead_ms / 1000 % 86400)),
         'They stay unique.  Correct a slow clock, or lower the load.  After a wrong leap, see snowflake_reset_horizon().')
    ) f (found, severity, problem, hint)
    WHERE f.found
$$;
