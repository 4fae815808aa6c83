-- Finding IDs by time

CREATE OR REPLACE FUNCTION @schema@.snowflake_min(ts timestamptz)
RETURNS bigint
AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;

CREATE OR REPLACE FUNCTION @schema@.snowflake_min(ts timestamptz, layout @schema@.snowflake_layout)
RETURNS bigint
AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;

COMMENT ON FUNCTION @schema@.snowflake_min(timestamptz) IS
'the lowest ID of the tick that holds an instant';
COMMENT ON FUNCTION @schema@.snowflake_min(timestamptz, @schema@.snowflake_layout) IS
'the lowest ID of the tick that holds an instant, in the given layout';

CREATE OR REPLACE FUNCTION @schema@.snowflake_max(ts timestamptz)
RETURNS bigint
AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;

CREATE OR REPLACE FUNCTION @schema@.snowflake_max(ts timestamptz, layout @schema@.snowflake_layout)
RETURNS bigint
AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;

COMMENT ON FUNCTION @schema@.snowflake_max(timestamptz) IS
'the highest ID of the tick that holds an instant';
COMMENT ON FUNCTION @schema@.snowflake_max(timestamptz, @schema@.snowflake_layout) IS
'the highest ID of the tick that holds an instant, in the given layout';

-- The planner turns snowflake_within() into comparisons with these two.
CREATE OR REPLACE FUNCTION snowflake_internal.lowest_id(tstzrange, @schema@.snowflake_layout)
RETURNS bigint AS 'MODULE_PATHNAME', 'snowflake_lowest_id'
LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;

CREATE OR REPLACE FUNCTION snowflake_internal.highest_id(tstzrange, @schema@.snowflake_layout)
RETURNS bigint AS 'MODULE_PATHNAME', 'snowflake_highest_id'
LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;

CREATE OR REPLACE FUNCTION snowflake_internal.within_support(internal)
RETURNS internal AS 'MODULE_PATHNAME', 'snowflake_within_support'
LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;

CREATE OR REPLACE FUNCTION @schema@.snowflake_within(id bigint, period tstzrange)
RETURNS boolean SUPPORT snowflake_internal.within_support
AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;

CREATE OR REPLACE FUNCTION @schema@.snowflake_within(id bigint, period tstzrange,
    layout @schema@.snowflake_layout)
RETURNS boolean SUPPORT snowflake_internal.within_support
AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;

COMMENT ON FUNCTION @schema@.snowflake_within(bigint, tstzrange) IS
'whether an ID was generated in a period';
COMMENT ON FUNCTION @schema@.snowflake_within(bigint, tstzrange, @schema@.snowflake_layout) IS
'whether an ID was generated in a period, in the given layout';
