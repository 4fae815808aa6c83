-- A layout as the functions work with it, and small helpers that they share.

-- An absent field has a width, a shift and a maximum of zero.  A maximum is the
-- largest value that leaves the ID's sign bit clear.
CREATE TYPE snowflake_internal.field AS (width integer, shift integer, maximum bigint);

CREATE TYPE snowflake_internal.layout AS (
    specification text, epoch_ms bigint, unit_ms integer, bits integer, last_tick bigint,
    "time" snowflake_internal.field, datacenter snowflake_internal.field,
    worker snowflake_internal.field, rollback snowflake_internal.field,
    sequence snowflake_internal.field);

CREATE FUNCTION snowflake_internal.mask(bits integer) RETURNS bigint
IMMUTABLE PARALLEL SAFE RETURN ~(-1::bigint << bits);

-- No layout lives past this Unix time, so that timestamptz holds every tick.
CREATE FUNCTION snowflake_internal.limit_ms() RETURNS bigint
IMMUTABLE PARALLEL SAFE RETURN 9000000000000000;

-- One multiplication would go through a float, which cannot hold every instant.
CREATE FUNCTION snowflake_internal.instant(unix_ms bigint) RETURNS timestamptz
IMMUTABLE PARALLEL SAFE
RETURN (timestamp 'epoch' + unix_ms / 3600000 * interval '1 hour'
                          + unix_ms % 3600000 * interval '1 ms') AT TIME ZONE interval '0';

CREATE FUNCTION snowflake_internal.check_size(input text) RETURNS void
LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF octet_length(input) > 1024 THEN
        RAISE program_limit_exceeded USING MESSAGE = 'input is too long',
            DETAIL = format('It has %s bytes, and the limit is 1024.', octet_length(input));
    END IF;
END
$$;

-- What people put between words, and leave around them.
CREATE FUNCTION snowflake_internal.separators() RETURNS text
IMMUTABLE PARALLEL SAFE RETURN E' ,\t\n\x0b\f\r';

-- A name without its letter case, separators, "-" and "_".
CREATE FUNCTION snowflake_internal.spelling(name text) RETURNS text
IMMUTABLE PARALLEL SAFE
RETURN translate(lower(name COLLATE "C"), snowflake_internal.separators() || '-_', '');
