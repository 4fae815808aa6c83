-- The release of the SQL in this database.  tools/join-sql fills in the number.

CREATE OR REPLACE FUNCTION @schema@.snowflake_version() RETURNS text STABLE PARALLEL SAFE
RETURN '@version@';

COMMENT ON FUNCTION @schema@.snowflake_version() IS 'the release that is installed in this database';
