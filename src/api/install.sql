-- The state of the C edition in a database.

-- Nothing in this schema is for users to call, but the functions that run with
-- their rights must be able to name what is in it.
CREATE SCHEMA snowflake_internal;

-- Not marked for pg_dump, because an ordinary owner could not restore it.
CREATE SEQUENCE snowflake_internal.horizon MINVALUE 0;

COMMENT ON SEQUENCE snowflake_internal.horizon IS
'Unix microseconds after which no ID made in this database starts; do not change';

-- The server hides notices from install scripts, but this one should be seen.
CREATE FUNCTION snowflake_internal.install() RETURNS void
AS 'MODULE_PATHNAME', 'snowflake_install'
LANGUAGE C SET client_min_messages = notice;

SELECT snowflake_internal.install();

DROP FUNCTION snowflake_internal.install();
