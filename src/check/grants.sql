-- The health check's findings about rights with which a role can cause a repeated ID.

-- src/shared/grants.sql gives these to nobody, so each is a grant that a user has made.
CREATE FUNCTION snowflake_internal.check_grants(OUT severity text, OUT problem text, OUT hint text)
RETURNS SETOF record
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    WITH objects (class, id, kind, owner, acl) AS (
        SELECT p.tableoid, p.oid, 'FUNCTION', proowner, proacl
        FROM pg_proc p JOIN pg_namespace n ON n.oid = pronamespace
        WHERE CASE nspname
              WHEN 'snowflake_registry'
              THEN proname IN ('grant_until', 'take_worker', 'force_release')
              ELSE n.oid = snowflake_internal.extension_schema() AND probin IS NOT NULL
                   AND proname IN ('snowflake_advance', 'snowflake_accept_clock', 'snowflake_reset_horizon')
              END
        UNION ALL
        SELECT c.tableoid, c.oid, 'TABLE', relowner, relacl
        FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
        WHERE nspname = 'snowflake_internal'
           OR nspname = 'snowflake_registry' AND relname IN ('leases', 'datacenters', 'holders')
        UNION ALL
        SELECT tableoid, oid, 'SCHEMA', nspowner, nspacl FROM pg_namespace
        WHERE nspname IN ('snowflake_internal', 'snowflake_registry')
    )
    SELECT 'notice',
           format('Role %s has %s on %s, which can change the IDs that are made.', role, rights, identity),
           format('Unless that is meant, run REVOKE %s ON %s %s FROM %s.', rights, kind, identity, role)
    FROM objects, pg_identify_object(class, id, 0), LATERAL (
        SELECT snowflake_internal.role_name(grantee), string_agg(privilege_type, ', ' ORDER BY privilege_type)
        FROM aclexplode(acl)
        WHERE grantee <> owner AND (kind, privilege_type) <> ('SCHEMA', 'USAGE')
          AND (privilege_type <> 'SELECT' OR identity = 'snowflake_registry.leases') -- it has the tokens
        GROUP BY grantee) held (role, rights)
    ORDER BY 2
$$;
