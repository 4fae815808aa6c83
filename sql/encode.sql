SET timezone = 'UTC';
SET datestyle = 'ISO';

-- A query's value, or its error.
CREATE FUNCTION pg_temp.outcome(query text, VARIADIC args text[]) RETURNS text
LANGUAGE plpgsql AS $$
DECLARE
    result text;
    detail text;
BEGIN
    EXECUTE format(query, VARIADIC args) INTO result;
    RETURN result;
EXCEPTION WHEN OTHERS THEN
    GET STACKED DIAGNOSTICS detail = PG_EXCEPTION_DETAIL;
    RETURN concat_ws(' | ', SQLSTATE, SQLERRM, nullif(detail, ''));
END $$;
\pset format unaligned
\pset tuples_only on
\pset fieldsep ' -> '

SELECT id, snowflake_to_text(id), snowflake_to_text(id, 'Base32'), snowflake_to_text(id, ' HEX '),
       snowflake_to_text(id, 'Decimal')
FROM unnest(ARRAY[0, 61, 9223372036854775807, -9223372036854775808, -1]) id;

-- Text as people type it, then text that is no ID.
SELECT format, quote_literal(encoded),
       pg_temp.outcome('SELECT snowflake_from_text(%L, %L)', encoded, format),
       pg_temp.outcome('SELECT quote_nullable(snowflake_try_from_text(%L, %L))', encoded, format)
FROM (VALUES
    ('base62', 'z'), ('base62', 'Z'), ('base62', ' 10, '),
    ('base32', 'a'), ('base32', '0000-0000-0001-0'), ('base32', 'oOiIlL'), ('base32', '001111'),
    ('hex', 'Ff'), ('hex', ' 0XFF'), ('hex', '00 00 01 00'), ('hex', '00000000000000000001'),
    ('base62', 'LygHa16AHYG'), ('base32', 'G000000000000'), ('hex', '10000000000000000'),
    ('decimal', ' 1,024 '), ('decimal', '007'), ('decimal', '9223372036854775808'),
    ('decimal', '18446744073709551615'), ('decimal', '18446744073709551616'),
    ('decimal', '-1'), ('decimal', '9.2e+17'),
    ('base62', ''), ('base32', ' - '), ('hex', '0x'),
    ('base62', '-1'), ('base62', 'café'), ('base32', 'U'), ('hex', 'o'), ('base64', '1')
) v (format, encoded);
SELECT snowflake_from_text(repeat('0', 1024));
SELECT snowflake_from_text(repeat('0', 1025));
SELECT snowflake_try_from_text(repeat('0', 1024)), snowflake_try_from_text(repeat('0', 1025)) IS NULL;
SELECT snowflake_try_from_text(repeat('0', 1025), 'base64');

-- A field must fit its bits, and the time the layout's life.
SELECT pg_temp.outcome('SELECT snowflake_compose(%s)', args)
FROM unnest(ARRAY[
    $$'2020-01-01', 31, 31, 4095$$, $$'2020-01-01', 32, 0, 0$$, $$'2020-01-01', 0, -1, 0$$,
    $$'2020-01-01', 0, 0, 4096$$, $$'2020-01-01', 1, 0, 0, 'js53'$$,
    $$'2019-12-31', 0, 0, 0$$, $$'infinity', 0, 0, 0$$]) args;
SELECT snowflake_compose('2020-01-01', NULL, 1, 1, 'js53') AS lacking,
       snowflake_compose('2020-01-01', NULL, 1, 1) IS NULL,
       snowflake_compose(NULL, 1, 1, 1) IS NULL,
       snowflake_compose('2020-01-01', 1, 1, 1, NULL) IS NULL;
