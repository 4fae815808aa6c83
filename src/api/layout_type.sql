-- The type snowflake_layout

CREATE TYPE @schema@.snowflake_layout;

CREATE FUNCTION snowflake_internal.layout_in(cstring) RETURNS @schema@.snowflake_layout
AS 'MODULE_PATHNAME', 'snowflake_layout_in'
LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;

CREATE FUNCTION snowflake_internal.layout_out(@schema@.snowflake_layout) RETURNS cstring
AS 'MODULE_PATHNAME', 'snowflake_layout_out'
LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;

CREATE FUNCTION snowflake_internal.layout_recv(internal) RETURNS @schema@.snowflake_layout
AS 'MODULE_PATHNAME', 'snowflake_layout_recv'
LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;

CREATE FUNCTION snowflake_internal.layout_send(@schema@.snowflake_layout) RETURNS bytea
AS 'MODULE_PATHNAME', 'snowflake_layout_send'
LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;

CREATE TYPE @schema@.snowflake_layout (
    INPUT = snowflake_internal.layout_in,
    OUTPUT = snowflake_internal.layout_out,
    RECEIVE = snowflake_internal.layout_recv,
    SEND = snowflake_internal.layout_send,
    INTERNALLENGTH = 24,
    ALIGNMENT = double
);

COMMENT ON TYPE @schema@.snowflake_layout IS 'which bits of an ID mean what';

-- Drivers bind strings as text or varchar.
CREATE FUNCTION snowflake_internal.layout(text) RETURNS @schema@.snowflake_layout
AS 'MODULE_PATHNAME', 'snowflake_layout_from_text'
LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;

CREATE CAST (text AS @schema@.snowflake_layout)
WITH FUNCTION snowflake_internal.layout(text) AS IMPLICIT;

CREATE CAST (varchar AS @schema@.snowflake_layout)
WITH FUNCTION snowflake_internal.layout(text) AS IMPLICIT;

CREATE FUNCTION snowflake_internal.layout_eq(@schema@.snowflake_layout, @schema@.snowflake_layout)
RETURNS boolean AS 'MODULE_PATHNAME', 'snowflake_layout_eq'
LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;

CREATE FUNCTION snowflake_internal.layout_ne(@schema@.snowflake_layout, @schema@.snowflake_layout)
RETURNS boolean AS 'MODULE_PATHNAME', 'snowflake_layout_ne'
LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;

CREATE FUNCTION snowflake_internal.layout_hash(@schema@.snowflake_layout)
RETURNS integer AS 'MODULE_PATHNAME', 'snowflake_layout_hash'
LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;

CREATE OPERATOR @schema@.= (
    LEFTARG = @schema@.snowflake_layout, RIGHTARG = @schema@.snowflake_layout,
    FUNCTION = snowflake_internal.layout_eq,
    COMMUTATOR = OPERATOR(@schema@.=), NEGATOR = OPERATOR(@schema@.<>),
    RESTRICT = eqsel, JOIN = eqjoinsel, HASHES
);

CREATE OPERATOR @schema@.<> (
    LEFTARG = @schema@.snowflake_layout, RIGHTARG = @schema@.snowflake_layout,
    FUNCTION = snowflake_internal.layout_ne,
    COMMUTATOR = OPERATOR(@schema@.<>), NEGATOR = OPERATOR(@schema@.=),
    RESTRICT = neqsel, JOIN = neqjoinsel
);

CREATE OPERATOR CLASS @schema@.snowflake_layout_ops
DEFAULT FOR TYPE @schema@.snowflake_layout USING hash AS
    OPERATOR 1 @schema@.=,
    FUNCTION 1 snowflake_internal.layout_hash(@schema@.snowflake_layout);
