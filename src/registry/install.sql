-- Whoever owns the schema could replace the table in it.
DO $$
BEGIN
    IF NOT (SELECT r.rolsuper
            FROM pg_catalog.pg_namespace n
            JOIN pg_catalog.pg_roles r ON r.oid = n.nspowner
            WHERE n.nspname = 'snowflake_registry'::name) THEN
        RAISE 'schema "snowflake_registry" must be owned by a superuser'
            USING ERRCODE = 'insufficient_privilege';
    END IF;
END
$$;
