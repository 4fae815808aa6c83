-- Counters on ordinary sequences

CREATE FUNCTION snowflake_segment(sequence regclass) RETURNS int8range
AS 'MODULE_PATHNAME' LANGUAGE C VOLATILE STRICT PARALLEL UNSAFE;

COMMENT ON FUNCTION snowflake_segment IS
'the next range of dense numbers, as long as the sequence''s increment';

CREATE FUNCTION snowflake_daily_serial(sequence regclass,
    digits integer DEFAULT 6, zone text DEFAULT 'UTC')
RETURNS bigint
AS 'MODULE_PATHNAME' LANGUAGE C VOLATILE STRICT PARALLEL UNSAFE;

COMMENT ON FUNCTION snowflake_daily_serial IS
'today''s date followed by a counter, such as 20261225000001';
