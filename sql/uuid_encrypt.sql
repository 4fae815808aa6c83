-- This test needs the C edition.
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

-- Discord's example ID was made at 1462015105796 ms, or 0x015466e41b04.
SELECT snowflake_to_uuid(175928847299117063, 'discord');
SELECT snowflake_from_uuid(snowflake_to_uuid(42));

-- Foreign UUIDs: nil, a version 4, a version 7, another layout's.
SELECT pg_temp.outcome('SELECT snowflake_from_uuid(%L)', uuid)
FROM unnest(ARRAY['00000000-0000-0000-0000-000000000000', '919108f7-52d1-4320-9bac-f847db4148a8',
                  '017f22e2-79b0-7cc3-98c4-dc0c0c07398f', snowflake_to_uuid(42, 'twitter')::text]) uuid;
SELECT snowflake_to_uuid(0, 'time:41 sequence:12 epoch=1969-01-01');

-- Keys have one of AES's three lengths, and appear in no message.
SELECT bytes, pg_temp.outcome('SELECT snowflake_decrypt(snowflake_encrypt(7, %1$L), %1$L)',
                              repeat('k', bytes))
FROM unnest(ARRAY[0, 15, 16, 24, 32, 33, 2000]) bytes;
SELECT snowflake_encrypt(-1, 'sixteen byte key');
SELECT snowflake_decrypt(9007199254740992, 'sixteen byte key', 'js53');
SELECT snowflake_encrypt(1, 'sixteen byte key', 'time:10 sequence:9 epoch=0');

-- FF1 results computed with @noble/ciphers.
SELECT id, snowflake_encrypt(id, decode(key, 'hex')) = result AS encrypts,
       snowflake_decrypt(result, decode(key, 'hex')) = id AS decrypts
FROM (VALUES
    ('2b7e151628aed2a6abf7158809cf4f3c', 0, 7407393923982924685),
    ('2b7e151628aed2a6abf7158809cf4f3c', 175928847299117063, 2445701007792662273),
    ('2b7e151628aed2a6abf7158809cf4f3cef4359d8d580aa4f7f036d6f04fc6a94', 1, 4694632794459499269)
) v (key, id, result);

-- They are safe in parallel workers.
SELECT bool_and(proparallel = 's') FROM pg_proc WHERE proname ~ '^snowflake_(.*_uuid|..crypt)$';
