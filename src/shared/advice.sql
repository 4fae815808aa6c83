-- What to say of a stored value that the generator has not reached.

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
    -- Without the cast, another role's overload that takes text would be the better match.
    RETURN format('Run SELECT %s.snowflake_advance(%s, %L::%1$s.snowflake_layout) as %4$s%s.',
                  snowflake_internal.extension_schema(), id, layout,
                  (SELECT CASE WHEN rolsuper THEN 'a superuser' ELSE format('the role %I', rolname) END
                   FROM pg_namespace JOIN pg_roles r ON r.oid = nspowner
                   WHERE nspname = 'snowflake_internal'),
                  CASE WHEN pg_is_in_recovery() THEN ' on the primary' END);
END
$$;
