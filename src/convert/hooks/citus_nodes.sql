-- What the conversions and the check both need to know of a Citus cluster.
-- PL/pgSQL looks up a name only when it runs the statement, so nothing here
-- needs Citus to be installed.

CREATE FUNCTION snowflake_internal.is_coordinator() RETURNS boolean
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF NOT snowflake_internal.has_extension('citus') THEN
        RETURN false;
    END IF;
    RETURN citus_is_coordinator();
END
$$;

-- Runs a query for one text value on the coordinator, which must be this server,
-- and on each other node, as the caller.  Where it fails on another node,
-- "answer" is NULL and "failure" says why.
CREATE FUNCTION snowflake_internal.ask_nodes(query text)
RETURNS TABLE (node text, answer text, failure text)
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    node := 'the coordinator';
    EXECUTE query INTO STRICT answer;
    RETURN NEXT;

    RETURN QUERY
    SELECT format('node %s:%s', nodename, nodeport),
           CASE WHEN success THEN result END,
           CASE WHEN NOT success THEN regexp_replace(result, '^ERROR: +', '') END
    FROM run_command_on_workers(query) ORDER BY nodename, nodeport;
END
$$;

-- What the check and the conversions say about nodes that have the same numbers.
CREATE FUNCTION snowflake_internal.shared_number(
    nodes text[], datacenter_id integer, worker_id integer, OUT problem text, OUT remedy text)
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT format('These Citus nodes are all worker %s of datacenter %s, and can make the same ID: %s.',
                  worker_id, datacenter_id, array_to_string(nodes, ', ')),
           'Have every node lease its number from a registry, or give each its own snowflake.worker_id.'
$$;
