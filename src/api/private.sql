-- ALTER DEFAULT PRIVILEGES must not hand the generator's state to an application's
-- role, nor let one create functions beside ours.  Both editions use this file.
DO $$
DECLARE
    grantee text;
BEGIN
    FOR grantee IN
        SELECT DISTINCT CASE acl.grantee WHEN 0::oid THEN 'PUBLIC'
                        ELSE acl.grantee::regrole::text END
        FROM pg_catalog.pg_default_acl d, pg_catalog.aclexplode(d.defaclacl) acl
        WHERE pg_catalog.pg_get_userbyid(d.defaclrole) = current_user
          AND acl.grantee <> d.defaclrole
    LOOP
        EXECUTE 'REVOKE CREATE ON SCHEMA snowflake_internal FROM ' || grantee;
        EXECUTE 'REVOKE ALL ON ALL SEQUENCES IN SCHEMA snowflake_internal FROM ' || grantee;
        EXECUTE 'REVOKE ALL ON ALL TABLES IN SCHEMA snowflake_internal FROM ' || grantee;
    END LOOP;
END
$$;
