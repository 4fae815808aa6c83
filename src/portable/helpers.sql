-- Small helpers that the other files share.

CREATE OR REPLACE FUNCTION snowflake_internal.mask(bits integer) RETURNS bigint
IMMUTABLE PARALLEL SAFE RETURN ~(-1::bigint << bits);

-- No layout lives past this Unix time, so that timestamptz holds every tick.
CREATE OR REPLACE FUNCTION snowflake_internal.limit_ms() RETURNS bigint
IMMUTABLE PARALLEL SAFE RETURN 9000000000000000;

-- One multiplication would go through a float, which cannot hold every instant.
CREATE OR REPLACE FUNCTION snowflake_internal.instant(unix_ms bigint) RETURNS timestamptz
IMMUTABLE PARALLEL SAFE
RETURN (timestamp 'epoch' + unix_ms / 3600000 * interval '1 hour'
                          + unix_ms % 3600000 * interval '1 ms') AT TIME ZONE interval '0';

CREATE OR REPLACE FUNCTION snowflake_internal.check_size(input text) RETURNS void
LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF octet_length(input) > 1024 THEN
        RAISE program_limit_exceeded USING MESSAGE = 'input is too long',
            DETAIL = format('It has %s bytes, and the limit is 1024.', octet_length(input));
    END IF;
END
$$;

-- What people put between words, and leave around them.
CREATE OR REPLACE FUNCTION snowflake_internal.separators() RETURNS text
IMMUTABLE PARALLEL SAFE RETURN E' ,\t\n\x0b\f\r';

-- A name without its letter case, separators, "-" and "_".
CREATE OR REPLACE FUNCTION snowflake_internal.spelling(name text) RETURNS text
IMMUTABLE PARALLEL SAFE
RETURN translate(lower(name COLLATE "C"), snowflake_internal.separators() || '-_', '');
