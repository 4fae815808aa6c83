-- Decoding IDs

CREATE FUNCTION snowflake_parse(id bigint,
    OUT generated_at timestamptz, OUT datacenter_id integer,
    OUT worker_id integer, OUT sequence integer, OUT rollback_count integer)
AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;

COMMENT ON FUNCTION snowflake_parse(bigint) IS 'the fields of an ID';

CREATE FUNCTION snowflake_time(id bigint) RETURNS timestamptz
AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;

COMMENT ON FUNCTION snowflake_time(bigint) IS 'when an ID was generated';
