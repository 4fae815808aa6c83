-- What a column's default says of its IDs, and how a stored ID stands to the
-- generator.  Nothing here runs any code of a table's owner.

-- Does a row of pg_attrdef call our generator anywhere?
CREATE OR REPLACE FUNCTION snowflake_internal.draws_ids(default_id oid) RETURNS boolean
AS 'MODULE_PATHNAME', 'snowflake_draws_ids'
LANGUAGE C STABLE STRICT PARALLEL SAFE COST 100;

-- Takes apart a default that is one call of our generator, with nothing around
-- it but snowflake_to_text() and casts.  Any other default gives NULL.
-- "layout" is NULL unless it is a literal or omitted, "format" is that of
-- snowflake_to_text() unless it is decimal, and the arrays describe the casts that
-- were written.
CREATE OR REPLACE FUNCTION snowflake_internal.read_default(default_id oid,
    OUT layout text, OUT format text, OUT types regtype[], OUT typmods integer[])
AS 'MODULE_PATHNAME', 'snowflake_read_default'
LANGUAGE C STABLE STRICT PARALLEL SAFE COST 100;

-- The time of an ID, or NULL for a value that is not of the layout.
CREATE OR REPLACE FUNCTION snowflake_internal.time_of(id bigint, layout text)
RETURNS timestamptz
AS 'MODULE_PATHNAME', 'snowflake_time_of'
LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;

-- The latest time that an ID from this database's generator can carry.
CREATE OR REPLACE FUNCTION snowflake_internal.reached() RETURNS timestamptz
AS 'MODULE_PATHNAME', 'snowflake_reached'
LANGUAGE C VOLATILE STRICT PARALLEL UNSAFE;

-- Is a time more than snowflake.max_clock_leap ahead?
CREATE OR REPLACE FUNCTION snowflake_internal.is_a_leap_away(ts timestamptz) RETURNS boolean
AS 'MODULE_PATHNAME', 'snowflake_is_a_leap_away'
LANGUAGE C VOLATILE STRICT PARALLEL RESTRICTED;

-- Does an ID carry this server's datacenter and worker number?  True if those
-- are not known, as on a standby that would lease its number.
CREATE OR REPLACE FUNCTION snowflake_internal.has_own_number(id bigint, layout text)
RETURNS boolean
AS 'MODULE_PATHNAME', 'snowflake_has_own_number'
LANGUAGE C STABLE STRICT PARALLEL RESTRICTED;
