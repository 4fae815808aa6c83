-- The registry as a script, for a host that installs no files.  The role that runs
-- it needs CREATEROLE, and becomes the owner of the schema.
CREATE SCHEMA snowflake_registry;
