-- Describing layouts

CREATE OR REPLACE FUNCTION @schema@.snowflake_describe(layout @schema@.snowflake_layout,
    OUT specification text, OUT workers bigint, OUT ids_per_second bigint,
    OUT epoch timestamptz, OUT usable_until timestamptz)
AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;

COMMENT ON FUNCTION @schema@.snowflake_describe(@schema@.snowflake_layout) IS
'a layout''s specification, capacity and life';

CREATE OR REPLACE FUNCTION snowflake_internal.presets() RETURNS text[]
AS 'MODULE_PATHNAME', 'snowflake_presets'
LANGUAGE C STABLE STRICT PARALLEL SAFE;

CREATE OR REPLACE VIEW @schema@.snowflake_layouts AS
SELECT name, description.*
FROM pg_catalog.unnest(snowflake_internal.presets()) AS name,
     @schema@.snowflake_describe(name::@schema@.snowflake_layout) AS description;

-- PostGraphile 4 would give the view the same name as the type, and refuse to start.
COMMENT ON VIEW @schema@.snowflake_layouts IS E'@omit\nthe layouts that have a name';
