-- The registry as a script, for a host that installs no files.  The role that runs
-- it needs CREATEROLE.  It owns the schema, which must not exist yet.
CREATE SCHEMA snowflake_registry;

SET LOCAL search_path = snowflake_registry, pg_temp;
