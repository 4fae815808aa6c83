-- Earlier scripts granted nothing on the tables, so the server has no record of what
-- default privileges gave on them.  They gave the same on the view, which has one.
-- src/shared/grants.sql takes those rights back.
INSERT INTO pg_init_privs (objoid, classoid, objsubid, privtype, initprivs)
SELECT c.oid, classoid, objsubid, privtype,
       array_remove(initprivs, makeaclitem('pg_monitor'::regrole, relowner, 'SELECT', false))
FROM pg_init_privs, pg_class c
WHERE (classoid, objoid, objsubid) = (c.tableoid, 'snowflake_registry.holders'::regclass, 0)
  AND c.oid IN ('snowflake_registry.leases'::regclass, 'snowflake_registry.datacenters'::regclass)
  AND EXISTS (SELECT FROM unnest(initprivs) item, aclexplode(ARRAY[item]) given
              WHERE given.grantee <> relowner
                AND (given.grantee, privilege_type) <> ('pg_monitor'::regrole, 'SELECT'))
  AND NOT EXISTS (SELECT FROM pg_init_privs own WHERE (own.classoid, own.objoid) = (c.tableoid, c.oid));
