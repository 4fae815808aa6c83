\echo Use "CREATE EXTENSION snowflake" to load this file. \quit

-- Nothing in this schema is for users to call, but the functions that run with
-- their rights must be able to name what is in it.
CREATE SCHEMA snowflake_internal;

GRANT USAGE ON SCHEMA snowflake_internal TO PUBLIC;

-- Not marked for pg_dump, because an ordinary owner could not restore it.
CREATE SEQUENCE snowflake_internal.horizon MINVALUE 0;

-- ALTER DEFAULT PRIVILEGES must not hand it to an application's role.
DO $$
DECLARE
    grantee text;
BEGIN
    FOR grantee IN
        SELECT DISTINCT CASE acl.grantee WHEN 0::oid THEN 'PUBLIC'
                        ELSE acl.grantee::regrole::text END
        FROM pg_catalog.pg_class c, pg_catalog.aclexplode(c.relacl) acl
        WHERE c.oid = 'snowflake_internal.horizon'::regclass::oid
          AND acl.grantee <> c.relowner
    LOOP
        EXECUTE 'REVOKE ALL ON snowflake_internal.horizon FROM ' || grantee;
    END LOOP;
END
$$;

COMMENT ON SEQUENCE snowflake_internal.horizon IS
'Unix microseconds after which no ID made in this database starts; do not change';

-- The server hides notices from install scripts, but this one should be seen.
CREATE FUNCTION snowflake_internal.install() RETURNS void
AS 'MODULE_PATHNAME', 'snowflake_install'
LANGUAGE C SET client_min_messages = notice;

SELECT snowflake_internal.install();

DROP FUNCTION snowflake_internal.install();
