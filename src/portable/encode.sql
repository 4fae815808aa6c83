-- IDs as text, read as unsigned numbers.  This follows src/core/id_text.c.

CREATE OR REPLACE FUNCTION snowflake_internal.alphabet_named(format text) RETURNS snowflake_internal.alphabet
LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    name text := snowflake_internal.spelling(format);
BEGIN
    PERFORM snowflake_internal.check_size(format);
    CASE name
        WHEN 'base62' THEN
            RETURN (name, '0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz'::text, 11);
        WHEN 'base32' THEN RETURN (name, '0123456789ABCDEFGHJKMNPQRSTVWXYZ'::text, 13);
        WHEN 'hex' THEN RETURN (name, '0123456789abcdef'::text, 16);
        WHEN 'decimal' THEN RETURN (name, '0123456789'::text, 1);
        ELSE RAISE invalid_parameter_value USING
            MESSAGE = format('unknown ID format "%s"', format),
            HINT = 'The formats are base62, base32, hex and decimal.';
    END CASE;
END
$$;

CREATE OR REPLACE FUNCTION snowflake_internal.write_id(id bigint, alphabet snowflake_internal.alphabet)
RETURNS text
LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    base integer := length(alphabet.digits);
    rest numeric := id + CASE WHEN id < 0 THEN 18446744073709551616 ELSE 0 END;
    written text := '';
BEGIN
    WHILE rest > 0 OR length(written) < alphabet.width LOOP
        written := substr(alphabet.digits, (rest % base)::integer + 1, 1) || written;
        rest := div(rest, base);
    END LOOP;
    RETURN written;
END
$$;

-- For text that is no ID, this gives NULL if "quiet", and otherwise an error.
CREATE OR REPLACE FUNCTION snowflake_internal.read_id(encoded text, alphabet snowflake_internal.alphabet,
    quiet boolean)
RETURNS bigint
LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    typed text COLLATE "C" := encoded;
    symbol text COLLATE "C";
    digit integer;
    id numeric;
BEGIN
    IF quiet AND octet_length(typed) > 1024 THEN
        RETURN NULL;
    END IF;
    PERFORM snowflake_internal.check_size(typed);

    IF alphabet.name = 'hex' THEN
        typed := regexp_replace(ltrim(typed, snowflake_internal.separators()), '^0[xX]', '');
    END IF;
    typed := translate(typed, snowflake_internal.separators()
                              || CASE alphabet.name WHEN 'base32' THEN '-' ELSE '' END, '');

    FOREACH symbol IN ARRAY string_to_array(typed, NULL) LOOP
        -- Crockford's alphabet leaves out the letters that look like 0 and 1.
        digit := strpos(alphabet.digits, CASE alphabet.name
                            WHEN 'base32' THEN translate(upper(symbol), 'OIL', '011')
                            WHEN 'hex' THEN lower(symbol) ELSE symbol END) - 1;
        id := coalesce(id, 0) * length(alphabet.digits) + digit;
        EXIT WHEN digit < 0 OR id >= 18446744073709551616;
    END LOOP;

    IF digit >= 0 AND id < 18446744073709551616 THEN
        RETURN id - CASE WHEN id > 9223372036854775807 THEN 18446744073709551616 ELSE 0 END;
    ELSIF quiet THEN
        RETURN NULL;
    ELSIF digit >= 0 THEN
        RAISE numeric_value_out_of_range USING
            MESSAGE = format('%s ID "%s" does not fit in 64 bits', alphabet.name, encoded);
    END IF;
    RAISE invalid_text_representation USING
        MESSAGE = format('invalid %s ID "%s"', alphabet.name, encoded),
        DETAIL = coalesce('"' || symbol || '" is not a digit in this format.', 'It has no digits.');
END
$$;

CREATE OR REPLACE FUNCTION @schema@.snowflake_to_text(id bigint, format text DEFAULT 'base62')
RETURNS text IMMUTABLE STRICT PARALLEL SAFE
RETURN snowflake_internal.write_id(id, snowflake_internal.alphabet_named(format));

CREATE OR REPLACE FUNCTION @schema@.snowflake_from_text(encoded text, format text DEFAULT 'base62')
RETURNS bigint IMMUTABLE STRICT PARALLEL SAFE
RETURN snowflake_internal.read_id(encoded, snowflake_internal.alphabet_named(format), quiet => false);

CREATE OR REPLACE FUNCTION @schema@.snowflake_try_from_text(encoded text, format text DEFAULT 'base62')
RETURNS bigint IMMUTABLE STRICT PARALLEL SAFE
RETURN snowflake_internal.read_id(encoded, snowflake_internal.alphabet_named(format), quiet => true);
