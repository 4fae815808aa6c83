-- Managed hosts tend to have default privileges, which must not reach the tokens
-- or the ranges.  Only what grants.sql has given to pg_monitor stays.
DO $$
DECLARE
    relation regclass;
    grantee text;
BEGIN
    FOR relation, grantee IN
        SELECT DISTINCT c.oid, CASE acl.grantee WHEN 0 THEN 'PUBLIC' ELSE acl.grantee::regrole::text END
        FROM pg_class c, aclexplode(c.relacl) acl
        WHERE c.relnamespace = 'snowflake_registry'::regnamespace
          AND acl.grantee NOT IN (c.relowner, 'pg_monitor'::regrole)
    LOOP
        EXECUTE format('REVOKE ALL ON %s FROM %s', relation, grantee);
    END LOOP;
END
$$;
