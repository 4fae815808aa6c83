-- The health check's findings about a Citus cluster, for its coordinator.

-- Only the C edition has this hook.
CREATE FUNCTION snowflake_internal.hook_findings(
    OUT severity text, OUT problem text, OUT hint text)
RETURNS SETOF record
LANGUAGE sql SET search_path = pg_catalog, pg_temp AS $$
    WITH nodes AS MATERIALIZED (
        SELECT node, failure, ordinality, s.*
        FROM snowflake_internal.ask_nodes(
                 'SELECT pg_catalog.to_json(s)::text FROM snowflake_internal.status() s') WITH ORDINALITY,
             json_to_record(answer::json) s (datacenter_id integer, worker_id integer, problem text)
        WHERE (SELECT snowflake_internal.is_coordinator())
    )
    SELECT 'error', shared.*
    FROM (SELECT array_agg(node ORDER BY ordinality) AS names, datacenter_id, worker_id
          FROM nodes WHERE failure IS NULL AND problem IS NULL
          GROUP BY datacenter_id, worker_id HAVING count(*) > 1) numbers,
         snowflake_internal.shared_number(names, datacenter_id, worker_id) shared
    UNION ALL
    -- The coordinator comes first, and check_server() has spoken for it.
    SELECT 'error', format('IDs cannot be generated on %s: %s', node, problem),
           format('Run SELECT %s.snowflake_nextval() there, whose error gives the remedy.',
                  snowflake_internal.extension_schema())
    FROM nodes WHERE problem IS NOT NULL AND ordinality > 1
    UNION ALL
    SELECT 'warning', format('The worker number of %s is not known: %s.', node, failure),
           'See that the node is running, and that your role can connect to it and has pg_monitor there.'
    FROM nodes WHERE failure IS NOT NULL
$$;
