-- Roles belong to the cluster, so this one may exist already, and it outlives
-- DROP EXTENSION.
DO $$
BEGIN
    IF to_regrole('snowflake_registry_client') IS NULL THEN
        CREATE ROLE snowflake_registry_client NOLOGIN;
    END IF;
END
$$;
