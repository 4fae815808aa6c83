-- Counters on ordinary sequences

CREATE OR REPLACE FUNCTION @schema@.snowflake_segment(sequence regclass) RETURNS int8range
AS 'MODULE_PATHNAME' LANGUAGE C VOLATILE STRICT PARALLEL UNSAFE;

COMMENT ON FUNCTION @schema@.snowflake_segment(regclass) IS
'the next range of dense numbers, as long as the sequence''s increment';

CREATE OR REPLACE FUNCTION @schema@.snowflake_daily_serial(sequence regclass,
    digits integer DEFAULT 6, zone text DEFAULT 'UTC')
RETURNS bigint
AS 'MODULE_PATHNAME' LANGUAGE C VOLATILE STRICT PARALLEL UNSAFE;

COMMENT ON FUNCTION @schema@.snowflake_daily_serial(regclass, integer, text) IS
'today''s date followed by a counter, such as 20261225000001';
