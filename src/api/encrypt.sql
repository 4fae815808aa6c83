-- Public IDs that reveal neither time nor volume

CREATE FUNCTION snowflake_encrypt(id bigint, key bytea)
RETURNS bigint
AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;

CREATE FUNCTION snowflake_encrypt(id bigint, key bytea,
    layout snowflake_layout)
RETURNS bigint
AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;

COMMENT ON FUNCTION snowflake_encrypt(bigint, bytea) IS
'an ID encrypted with FF1 on AES';
COMMENT ON FUNCTION snowflake_encrypt(bigint, bytea, snowflake_layout) IS
'an ID encrypted with FF1 on AES, in the given layout';

CREATE FUNCTION snowflake_decrypt(id bigint, key bytea)
RETURNS bigint
AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;

CREATE FUNCTION snowflake_decrypt(id bigint, key bytea,
    layout snowflake_layout)
RETURNS bigint
AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;

COMMENT ON FUNCTION snowflake_decrypt(bigint, bytea) IS
'the inverse of snowflake_encrypt';
COMMENT ON FUNCTION snowflake_decrypt(bigint, bytea, snowflake_layout) IS
'the inverse of snowflake_encrypt, in the given layout';
