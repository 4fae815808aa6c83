-- When things run out, for the health check.

-- The severity of something that fails from a time on, or NULL if that is far off.
CREATE FUNCTION snowflake_internal.severity_at(failure timestamptz) RETURNS text
STABLE
RETURN CASE WHEN failure <= now() THEN 'error'
            WHEN failure < now() + interval '5 years' THEN 'warning' END;

CREATE FUNCTION snowflake_internal.utc_date(ts timestamptz) RETURNS text
STABLE
RETURN to_char(ts AT TIME ZONE 'UTC', 'YYYY-MM-DD');
