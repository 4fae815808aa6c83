-- Taking IDs apart, and putting them together

CREATE OR REPLACE FUNCTION @schema@.snowflake_parse(id bigint,
    OUT generated_at timestamptz, OUT datacenter_id integer,
    OUT worker_id integer, OUT sequence integer, OUT rollback_count integer)
AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;

CREATE OR REPLACE FUNCTION @schema@.snowflake_parse(id bigint, layout @schema@.snowflake_layout,
    OUT generated_at timestamptz, OUT datacenter_id integer,
    OUT worker_id integer, OUT sequence integer, OUT rollback_count integer)
AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;

COMMENT ON FUNCTION @schema@.snowflake_parse(bigint) IS
'the fields of an ID';
COMMENT ON FUNCTION @schema@.snowflake_parse(bigint, @schema@.snowflake_layout) IS
'the fields of an ID, in the given layout';

CREATE OR REPLACE FUNCTION @schema@.snowflake_time(id bigint)
RETURNS timestamptz
AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;

CREATE OR REPLACE FUNCTION @schema@.snowflake_time(id bigint, layout @schema@.snowflake_layout)
RETURNS timestamptz
AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;

COMMENT ON FUNCTION @schema@.snowflake_time(bigint) IS
'when an ID was generated';
COMMENT ON FUNCTION @schema@.snowflake_time(bigint, @schema@.snowflake_layout) IS
'when an ID was generated, in the given layout';

CREATE OR REPLACE FUNCTION @schema@.snowflake_compose(generated_at timestamptz,
    datacenter_id integer, worker_id integer, sequence integer)
RETURNS bigint
AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE PARALLEL SAFE;

CREATE OR REPLACE FUNCTION @schema@.snowflake_compose(generated_at timestamptz,
    datacenter_id integer, worker_id integer, sequence integer, layout @schema@.snowflake_layout)
RETURNS bigint
AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE PARALLEL SAFE;

COMMENT ON FUNCTION @schema@.snowflake_compose(timestamptz, integer, integer, integer) IS
'the ID that has these fields';
COMMENT ON FUNCTION @schema@.snowflake_compose(timestamptz, integer, integer, integer, @schema@.snowflake_layout) IS
'the ID that has these fields, in the given layout';
