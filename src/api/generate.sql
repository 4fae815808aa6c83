-- Generating IDs

CREATE OR REPLACE FUNCTION @schema@.snowflake_nextval() RETURNS bigint
AS 'MODULE_PATHNAME' LANGUAGE C VOLATILE STRICT PARALLEL UNSAFE;

COMMENT ON FUNCTION @schema@.snowflake_nextval() IS
'a new ID, larger than every ID that this server has returned';

CREATE OR REPLACE FUNCTION @schema@.snowflake_nextval(layout @schema@.snowflake_layout) RETURNS bigint
AS 'MODULE_PATHNAME', 'snowflake_nextval_in'
LANGUAGE C VOLATILE STRICT PARALLEL UNSAFE;

COMMENT ON FUNCTION @schema@.snowflake_nextval(@schema@.snowflake_layout) IS
'a new ID in the given layout';

-- Schema tools take any default with "nextval" in it for a sequence, and compare
-- a default's text with what they wrote.  A text argument is stored as typed.
CREATE OR REPLACE FUNCTION @schema@.snowflake_id() RETURNS bigint
AS 'MODULE_PATHNAME', 'snowflake_nextval'
LANGUAGE C VOLATILE STRICT PARALLEL UNSAFE;

CREATE OR REPLACE FUNCTION @schema@.snowflake_id(layout text) RETURNS bigint
AS 'MODULE_PATHNAME', 'snowflake_id_in'
LANGUAGE C VOLATILE STRICT PARALLEL UNSAFE;

COMMENT ON FUNCTION @schema@.snowflake_id() IS
'snowflake_nextval, for schema tools';
COMMENT ON FUNCTION @schema@.snowflake_id(text) IS
'snowflake_nextval, for schema tools, in the given layout';

CREATE OR REPLACE FUNCTION @schema@.snowflake_nextvals(n bigint)
RETURNS SETOF bigint
AS 'MODULE_PATHNAME' LANGUAGE C VOLATILE STRICT PARALLEL UNSAFE;

CREATE OR REPLACE FUNCTION @schema@.snowflake_nextvals(n bigint, layout @schema@.snowflake_layout)
RETURNS SETOF bigint
AS 'MODULE_PATHNAME' LANGUAGE C VOLATILE STRICT PARALLEL UNSAFE;

COMMENT ON FUNCTION @schema@.snowflake_nextvals(bigint) IS
'n new IDs';
COMMENT ON FUNCTION @schema@.snowflake_nextvals(bigint, @schema@.snowflake_layout) IS
'n new IDs, in the given layout';

CREATE OR REPLACE FUNCTION @schema@.snowflake_reserve(n bigint)
RETURNS TABLE (first_id bigint, last_id bigint, step bigint)
AS 'MODULE_PATHNAME' LANGUAGE C VOLATILE STRICT PARALLEL UNSAFE;

CREATE OR REPLACE FUNCTION @schema@.snowflake_reserve(n bigint, layout @schema@.snowflake_layout)
RETURNS TABLE (first_id bigint, last_id bigint, step bigint)
AS 'MODULE_PATHNAME' LANGUAGE C VOLATILE STRICT PARALLEL UNSAFE;

COMMENT ON FUNCTION @schema@.snowflake_reserve(bigint) IS
'n new IDs as evenly spaced runs';
COMMENT ON FUNCTION @schema@.snowflake_reserve(bigint, @schema@.snowflake_layout) IS
'n new IDs as evenly spaced runs, in the given layout';

CREATE OR REPLACE FUNCTION @schema@.snowflake_lastval() RETURNS bigint
AS 'MODULE_PATHNAME' LANGUAGE C VOLATILE STRICT PARALLEL UNSAFE;

COMMENT ON FUNCTION @schema@.snowflake_lastval() IS
'the last ID generated in this session';
