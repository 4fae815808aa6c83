-- Generating IDs

CREATE FUNCTION snowflake_nextval() RETURNS bigint
AS 'MODULE_PATHNAME' LANGUAGE C VOLATILE STRICT PARALLEL UNSAFE;

COMMENT ON FUNCTION snowflake_nextval() IS
'a new ID, larger than every ID that this server has returned';

CREATE FUNCTION snowflake_lastval() RETURNS bigint
AS 'MODULE_PATHNAME' LANGUAGE C VOLATILE STRICT PARALLEL UNSAFE;

COMMENT ON FUNCTION snowflake_lastval() IS
'the last ID generated in this session';
