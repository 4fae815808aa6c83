-- The type snowflake_layout

CREATE TYPE snowflake_layout;

CREATE FUNCTION snowflake_internal.layout_in(cstring) RETURNS snowflake_layout
AS 'MODULE_PATHNAME', 'snowflake_layout_in'
LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;

CREATE FUNCTION snowflake_internal.layout_out(snowflake_layout) RETURNS cstring
AS 'MODULE_PATHNAME', 'snowflake_layout_out'
LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;

CREATE FUNCTION snowflake_internal.layout_recv(internal) RETURNS snowflake_layout
AS 'MODULE_PATHNAME', 'snowflake_layout_recv'
LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;

CREATE FUNCTION snowflake_internal.layout_send(snowflake_layout) RETURNS bytea
AS 'MODULE_PATHNAME', 'snowflake_layout_send'
LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;

CREATE TYPE snowflake_layout (
    INPUT = snowflake_internal.layout_in,
    OUTPUT = snowflake_internal.layout_out,
    RECEIVE = snowflake_internal.layout_recv,
    SEND = snowflake_internal.layout_send,
    INTERNALLENGTH = 24,
    ALIGNMENT = double
);

COMMENT ON TYPE snowflake_layout IS 'which bits of an ID mean what';

-- Drivers bind strings as text or varchar.
CREATE FUNCTION snowflake_internal.layout(text) RETURNS snowflake_layout
AS 'MODULE_PATHNAME', 'snowflake_layout_from_text'
LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;

CREATE CAST (text AS snowflake_layout)
WITH FUNCTION snowflake_internal.layout(text) AS IMPLICIT;

CREATE CAST (varchar AS snowflake_layout)
WITH FUNCTION snowflake_internal.layout(text) AS IMPLICIT;

CREATE FUNCTION snowflake_internal.layout_eq(snowflake_layout, snowflake_layout)
RETURNS boolean AS 'MODULE_PATHNAME', 'snowflake_layout_eq'
LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;

CREATE FUNCTION snowflake_internal.layout_ne(snowflake_layout, snowflake_layout)
RETURNS boolean AS 'MODULE_PATHNAME', 'snowflake_layout_ne'
LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;

CREATE FUNCTION snowflake_internal.layout_hash(snowflake_layout)
RETURNS integer AS 'MODULE_PATHNAME', 'snowflake_layout_hash'
LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;

CREATE OPERATOR = (
    LEFTARG = snowflake_layout, RIGHTARG = snowflake_layout,
    FUNCTION = snowflake_internal.layout_eq, COMMUTATOR = =, NEGATOR = <>,
    RESTRICT = eqsel, JOIN = eqjoinsel, HASHES
);

CREATE OPERATOR <> (
    LEFTARG = snowflake_layout, RIGHTARG = snowflake_layout,
    FUNCTION = snowflake_internal.layout_ne, COMMUTATOR = <>, NEGATOR = =,
    RESTRICT = neqsel, JOIN = neqjoinsel
);

CREATE OPERATOR CLASS snowflake_layout_ops
DEFAULT FOR TYPE snowflake_layout USING hash AS
    OPERATOR 1 =,
    FUNCTION 1 snowflake_internal.layout_hash(snowflake_layout);

CREATE FUNCTION snowflake_describe(layout snowflake_layout,
    OUT specification text, OUT workers bigint, OUT ids_per_second bigint,
    OUT epoch timestamptz, OUT usable_until timestamptz)
AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;

COMMENT ON FUNCTION snowflake_describe IS
'a layout''s specification, capacity and life';

CREATE FUNCTION snowflake_internal.presets() RETURNS text[]
AS 'MODULE_PATHNAME', 'snowflake_presets'
LANGUAGE C STABLE STRICT PARALLEL SAFE;

CREATE VIEW snowflake_layouts AS
SELECT name, description.*
FROM pg_catalog.unnest(snowflake_internal.presets()) AS name,
     snowflake_describe(name::snowflake_layout) AS description;

COMMENT ON VIEW snowflake_layouts IS 'the layouts that have a name';

GRANT SELECT ON snowflake_layouts TO PUBLIC;
