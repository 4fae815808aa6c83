-- When things run out, for the health check.

-- Why the generator would refuse a layout's epoch, or NULL if it would not.
CREATE FUNCTION snowflake_internal.refused_epoch(layout @schema@.snowflake_layout,
    OUT diagnosis text, OUT hint text)
AS 'MODULE_PATHNAME', 'snowflake_refused_epoch'
LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;

-- From when on can this server's IDs exceed a value?  Infinity if they never do.
CREATE FUNCTION snowflake_internal.exceeded_at(value numeric, layout @schema@.snowflake_layout)
RETURNS timestamptz
AS 'MODULE_PATHNAME', 'snowflake_exceeded_at'
LANGUAGE C STABLE STRICT PARALLEL RESTRICTED;

-- The severity of something that fails from a time on, or NULL if that is far off.
CREATE FUNCTION snowflake_internal.severity_at(failure timestamptz) RETURNS text
STABLE
RETURN CASE WHEN failure <= now() THEN 'error'
            WHEN failure < now() + interval '5 years' THEN 'warning' END;

CREATE FUNCTION snowflake_internal.utc_date(ts timestamptz) RETURNS text
STABLE
RETURN to_char(ts AT TIME ZONE 'UTC', 'YYYY-MM-DD');
