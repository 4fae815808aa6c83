-- Public IDs that reveal neither time nor volume

CREATE OR REPLACE FUNCTION @schema@.snowflake_encrypt(id bigint, key bytea)
RETURNS bigint
AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;

CREATE OR REPLACE FUNCTION @schema@.snowflake_encrypt(id bigint, key bytea,
    layout @schema@.snowflake_layout)
RETURNS bigint
AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;

COMMENT ON FUNCTION @schema@.snowflake_encrypt(bigint, bytea) IS
'an ID encrypted with FF1 on AES';
COMMENT ON FUNCTION @schema@.snowflake_encrypt(bigint, bytea, @schema@.snowflake_layout) IS
'an ID encrypted with FF1 on AES, in the given layout';

CREATE OR REPLACE FUNCTION @schema@.snowflake_decrypt(id bigint, key bytea)
RETURNS bigint
AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;

CREATE OR REPLACE FUNCTION @schema@.snowflake_decrypt(id bigint, key bytea,
    layout @schema@.snowflake_layout)
RETURNS bigint
AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;

COMMENT ON FUNCTION @schema@.snowflake_decrypt(bigint, bytea) IS
'the inverse of snowflake_encrypt';
COMMENT ON FUNCTION @schema@.snowflake_decrypt(bigint, bytea, @schema@.snowflake_layout) IS
'the inverse of snowflake_encrypt, in the given layout';
