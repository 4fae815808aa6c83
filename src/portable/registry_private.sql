-- Managed hosts tend to have default privileges, which must not reach the registry.
DO $$
DECLARE
    grantee text;
BEGIN
    FOR grantee IN
        SELECT DISTINCT CASE acl.grantee WHEN 0 THEN 'PUBLIC' ELSE acl.grantee::regrole::text END
        FROM pg_default_acl d, aclexplode(d.defaclacl) acl
        WHERE pg_get_userbyid(d.defaclrole) = current_user AND acl.grantee <> d.defaclrole
    LOOP
        EXECUTE 'REVOKE ALL ON SCHEMA snowflake_registry FROM ' || grantee;
        EXECUTE 'REVOKE ALL ON ALL TABLES IN SCHEMA snowflake_registry FROM ' || grantee;
        EXECUTE 'REVOKE ALL ON ALL FUNCTIONS IN SCHEMA snowflake_registry FROM ' || grantee;
    END LOOP;
END
$$;
