-- Roles belong to the cluster, so this one may exist already, and it outlives
-- DROP EXTENSION.
DO $$
BEGIN
    IF pg_catalog.to_regrole('snowflake_registry_client') IS NULL THEN
        CREATE ROLE snowflake_registry_client NOLOGIN;
    END IF;
END
$$;

REVOKE EXECUTE
ON FUNCTION grant_until, lowest_free_worker, acquire, renew, release, force_release
FROM PUBLIC;

GRANT USAGE ON SCHEMA snowflake_registry TO snowflake_registry_client, pg_monitor;
GRANT EXECUTE ON FUNCTION acquire, renew, release TO snowflake_registry_client;
GRANT SELECT ON holders TO pg_monitor;
