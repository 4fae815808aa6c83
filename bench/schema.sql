-- The extension, and what its rivals need. Every topic starts from this.

CREATE EXTENSION snowflake;

CREATE SEQUENCE cache_1 CACHE 1;
CREATE SEQUENCE cache_1000 CACHE 1000;

-- The usual way to make Snowflake IDs without an extension. It has our layout,
-- but no answer to a clock that steps back.
CREATE SEQUENCE plpgsql_sequence;
CREATE FUNCTION plpgsql_snowflake() RETURNS bigint
LANGUAGE plpgsql AS $$
DECLARE
    epoch_ms CONSTANT bigint := 1577836800000;
    worker   CONSTANT bigint := 1;
    now_ms   bigint := floor(date_part('epoch', clock_timestamp()) * 1000);
BEGIN
    RETURN ((now_ms - epoch_ms) << 22) | (worker << 12)
        | (nextval('plpgsql_sequence') % 4096);
END
$$;
