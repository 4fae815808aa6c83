-- What a column's default says of its IDs, and how a stored ID stands to the
-- generator.  Nothing here runs any code of a table's owner.

-- Does a row of pg_attrdef call our generator anywhere?
CREATE FUNCTION snowflake_internal.draws_ids(default_id oid) RETURNS boolean
AS 'MODULE_PATHNAME', 'snowflake_draws_ids'
LANGUAGE C STABLE STRICT PARALLEL SAFE COST 100;

-- Takes apart a default that is one call of our generator, with nothing around
-- it but snowflake_to_text() and casts.  Any other default gives NULL.
-- "layout" is NULL unless it is a literal or omitted, "format" is that of
-- snowflake_to_text() unless it is decimal, and the arrays describe the casts that
-- were written.
CREATE FUNCTION snowflake_internal.read_default(default_id oid,
    OUT layout text, OUT format text, OUT types regtype[], OUT typmods integer[])
AS 'MODULE_PATHNAME', 'snowflake_read_default'
LANGUAGE C STABLE STRICT PARALLEL SAFE COST 100;

-- The layout of a default whose value is the ID itself, or else NULL.
CREATE FUNCTION snowflake_internal.layout_of_default(default_id oid)
RETURNS text
LANGUAGE sql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
    SELECT layout FROM snowflake_internal.read_default(default_id) WHERE format IS NULL
$$;

CREATE FUNCTION snowflake_layout_of(relation regclass, column_name name DEFAULT NULL)
RETURNS snowflake_layout
LANGUAGE plpgsql STABLE PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    key name;
    layout text;
BEGIN
    IF relation IS NULL THEN
        RETURN NULL;
    END IF;
    key := snowflake_internal.choose_key(relation, column_name);

    SELECT (snowflake_internal.read_default(d.oid)).layout INTO layout
    FROM pg_attribute JOIN pg_attrdef d ON (adrelid, adnum) = (attrelid, attnum)
    WHERE (attrelid, attname) = (relation, key);

    IF layout IS NULL THEN
        RAISE invalid_parameter_value USING
            MESSAGE = format('the default of column "%s" of table %s names no layout', key, relation),
            HINT = 'The default must be a call of snowflake_nextval() or snowflake_id(), with a literal layout or none.';
    END IF;
    RETURN layout;
END
$$;

COMMENT ON FUNCTION snowflake_layout_of IS 'the layout in a column''s default';

-- The time of an ID, or NULL for a value that is not of the layout.
CREATE FUNCTION snowflake_internal.time_of(id bigint, layout text)
RETURNS timestamptz
AS 'MODULE_PATHNAME', 'snowflake_time_of'
LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;

-- Function bodies in quotes do not know the extension's schema; this one does.
CREATE FUNCTION snowflake_internal.life_end(layout text)
RETURNS timestamptz IMMUTABLE
RETURN (snowflake_describe(layout::snowflake_layout)).usable_until;

-- The latest time that an ID from this database's generator can carry.
CREATE FUNCTION snowflake_internal.reached() RETURNS timestamptz
AS 'MODULE_PATHNAME', 'snowflake_reached'
LANGUAGE C VOLATILE STRICT PARALLEL UNSAFE;

-- Is a time more than snowflake.max_clock_leap ahead?
CREATE FUNCTION snowflake_internal.is_a_leap_away(ts timestamptz) RETURNS boolean
AS 'MODULE_PATHNAME', 'snowflake_is_a_leap_away'
LANGUAGE C VOLATILE STRICT PARALLEL RESTRICTED;

-- Does an ID carry this server's datacenter and worker number?  True if those
-- are not known, as on a standby that would lease its number.
CREATE FUNCTION snowflake_internal.has_own_number(id bigint, layout text)
RETURNS boolean
AS 'MODULE_PATHNAME', 'snowflake_has_own_number'
LANGUAGE C STABLE STRICT PARALLEL RESTRICTED;

-- The presets in which a value is an ID from the past, the most recent first,
-- as a list for a message.  Of those that read the same time, one is named.
CREATE FUNCTION snowflake_internal.likely_layouts(id bigint) RETURNS text
LANGUAGE sql STRICT SET search_path = pg_catalog, pg_temp AS $$
    SELECT string_agg(format('%L (%s)', name, to_char(made AT TIME ZONE 'UTC', 'YYYY-MM-DD')),
                      ', ' ORDER BY made DESC)
    FROM (SELECT DISTINCT ON (made) name, made
          FROM unnest(snowflake_internal.presets()) WITH ORDINALITY AS preset (name, place),
               snowflake_internal.time_of(id, name) AS made
          WHERE made <= snowflake_internal.reached() + interval '1 minute'
            AND snowflake_internal.life_end(name) > now()
          ORDER BY made DESC, place LIMIT 3) likely
$$;

-- The remedy for a value that is above the generator, or not of the layout.
--
-- An advance moves every database of the server and cannot be taken back, so it
-- is advised only for what a wrong clock explains.  Nearly every ID is a past
-- time in some preset with an earlier epoch.  That casts doubt on the layout if
-- the preset puts the ID nearer to the present, or if the ID is over a week
-- ahead, which a raised max_clock_leap allows.
CREATE FUNCTION snowflake_internal.advice_for(id bigint, layout text) RETURNS text
LANGUAGE plpgsql STRICT SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    made timestamptz := snowflake_internal.time_of(id, layout);
    reached timestamptz := snowflake_internal.reached();
    likely text := snowflake_internal.likely_layouts(id);
BEGIN
    IF made IS NULL OR snowflake_internal.is_a_leap_away(made) OR
       (likely IS NOT NULL AND made > reached + interval '7 days') OR
       EXISTS (SELECT FROM unnest(snowflake_internal.presets()) AS name
               WHERE snowflake_internal.time_of(id, name)
                     BETWEEN reached - (made - reached) AND reached)
    THEN
        RETURN concat_ws('  ',
            format('Check the layout first: in this one, %s %s.', id,
                   coalesce('dates from ' || to_char(made AT TIME ZONE 'UTC', 'YYYY-MM-DD'),
                            'is not an ID')),
            'It is an ID from the past in ' || likely || '.',
            'Name the layout that the IDs were made in.',
            'If this one is right, correct the rows or the server''s clock.');
    END IF;
    RETURN format('Run SELECT %s.snowflake_advance(%s, %L) as a superuser%s.',
                  snowflake_internal.extension_schema(), id, layout,
                  CASE WHEN pg_is_in_recovery() THEN ' on the primary' END);
END
$$;
