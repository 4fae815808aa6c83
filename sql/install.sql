-- This test needs the C edition.
-- Every public object is documented.
SELECT pg_describe_object(classid, objid, 0) AS undocumented
FROM pg_depend
WHERE refobjid = (SELECT oid FROM pg_extension WHERE extname = 'snowflake')
  AND deptype = 'e'
  AND classid IN ('pg_proc'::regclass, 'pg_class'::regclass)
  AND (pg_identify_object(classid, objid, 0)).schema = 'public'
  AND obj_description(objid, classid::regclass::name) IS NULL;

-- Another schema, an empty search_path, and IDs continue across the change.
SELECT snowflake_nextval() AS before \gset
DROP EXTENSION snowflake;
CREATE SCHEMA "Odd ""one""";
SET search_path = '';
ALTER DEFAULT PRIVILEGES GRANT ALL ON SEQUENCES TO PUBLIC;
CREATE EXTENSION snowflake SCHEMA "Odd ""one""";
SELECT last_value >= extract(epoch FROM "Odd ""one""".snowflake_time(:before)) * 1e6 AS seeded
FROM snowflake_internal.horizon;
SELECT "Odd ""one""".snowflake_nextval() > :before AS continues;
SELECT worker_id FROM "Odd ""one""".snowflake_parse("Odd ""one""".snowflake_lastval());
SELECT worker_source FROM "Odd ""one""".snowflake_status;

SELECT count(*) AS findings FROM "Odd ""one""".snowflake_check() WHERE severity = 'error';

-- Default privileges do not reach the horizon.
SELECT pg_catalog.has_sequence_privilege('pg_monitor', 'snowflake_internal.horizon', 'UPDATE');
ALTER DEFAULT PRIVILEGES REVOKE ALL ON SEQUENCES FROM PUBLIC;

DROP EXTENSION snowflake;
RESET search_path;
DROP SCHEMA "Odd ""one""";
CREATE EXTENSION snowflake;
