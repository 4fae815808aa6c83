-- IDs as text and as UUIDs

CREATE OR REPLACE FUNCTION @schema@.snowflake_to_text(id bigint, format text DEFAULT 'base62')
RETURNS text
AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;

COMMENT ON FUNCTION @schema@.snowflake_to_text(bigint, text) IS
'an ID in base62, base32, hex or decimal';

CREATE OR REPLACE FUNCTION @schema@.snowflake_from_text(encoded text, format text DEFAULT 'base62')
RETURNS bigint
AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;

COMMENT ON FUNCTION @schema@.snowflake_from_text(text, text) IS
'the inverse of snowflake_to_text';

CREATE OR REPLACE FUNCTION @schema@.snowflake_try_from_text(encoded text, format text DEFAULT 'base62')
RETURNS bigint
AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;

COMMENT ON FUNCTION @schema@.snowflake_try_from_text(text, text) IS
'like snowflake_from_text, but NULL for text that is no ID';

CREATE OR REPLACE FUNCTION @schema@.snowflake_to_uuid(id bigint)
RETURNS uuid
AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;

CREATE OR REPLACE FUNCTION @schema@.snowflake_to_uuid(id bigint, layout @schema@.snowflake_layout)
RETURNS uuid
AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;

COMMENT ON FUNCTION @schema@.snowflake_to_uuid(bigint) IS
'a UUIDv7 with the time and order of an ID';
COMMENT ON FUNCTION @schema@.snowflake_to_uuid(bigint, @schema@.snowflake_layout) IS
'a UUIDv7 with the time and order of an ID, in the given layout';

CREATE OR REPLACE FUNCTION @schema@.snowflake_from_uuid(uuid uuid)
RETURNS bigint
AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;

CREATE OR REPLACE FUNCTION @schema@.snowflake_from_uuid(uuid uuid, layout @schema@.snowflake_layout)
RETURNS bigint
AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;

COMMENT ON FUNCTION @schema@.snowflake_from_uuid(uuid) IS
'the inverse of snowflake_to_uuid';
COMMENT ON FUNCTION @schema@.snowflake_from_uuid(uuid, @schema@.snowflake_layout) IS
'the inverse of snowflake_to_uuid, in the given layout';
