-- ALTER DEFAULT PRIVILEGES must not hand the generator's state to an application's role.
DO $$
DECLARE
    relation regclass;
    grantee text;
BEGIN
    FOR relation, grantee IN
        SELECT DISTINCT c.oid, CASE acl.grantee WHEN 0::oid THEN 'PUBLIC'
                               ELSE acl.grantee::regrole::text END
        FROM pg_catalog.pg_class c, pg_catalog.aclexplode(c.relacl) acl
        WHERE c.relnamespace = 'snowflake_internal'::regnamespace::oid
          AND acl.grantee <> c.relowner
    LOOP
        EXECUTE pg_catalog.format('REVOKE ALL ON %s FROM %s', relation, grantee);
    END LOOP;
END
$$;
