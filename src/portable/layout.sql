-- Layouts, as the other functions get them.
--
-- Each public function is one SQL expression that passes layout_named(layout) to
-- the function that does the work.  The planner inlines that expression and folds
-- the layout into a constant, so it is read once for a statement, not for each row.

-- Even once for a statement is slow, so the presets are read now.  A dump names
-- them by their specifications.
DO $$
BEGIN
    EXECUTE (
        SELECT format('CREATE OR REPLACE FUNCTION snowflake_internal.layout_named(layout text)'
                      ' RETURNS snowflake_internal.layout LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE'
                      ' SET search_path = pg_catalog, pg_temp AS %L',
                      format('BEGIN RETURN CASE %s ELSE snowflake_internal.parse_layout(layout) END; END',
                             string_agg(format(E'\nWHEN layout IN (%L, %L) THEN %L::snowflake_internal.layout',
                                               name, specification,
                                               snowflake_internal.parse_layout(specification)), '')))
        FROM snowflake_internal.preset_table());
END
$$;

CREATE OR REPLACE FUNCTION snowflake_internal.tick_start(layout snowflake_internal.layout, tick bigint)
RETURNS timestamptz IMMUTABLE PARALLEL SAFE
RETURN snowflake_internal.instant((layout).epoch_ms + tick * (layout).unit_ms);

CREATE OR REPLACE FUNCTION snowflake_internal.last_instant(layout snowflake_internal.layout)
RETURNS timestamptz IMMUTABLE PARALLEL SAFE
RETURN snowflake_internal.tick_start(layout, (layout).last_tick + 1) - interval '1 us';

-- The tick that holds an instant, or the microsecond before it; -1 before the epoch.
CREATE OR REPLACE FUNCTION snowflake_internal.tick_at(layout snowflake_internal.layout, ts timestamptz,
    just_before boolean DEFAULT false)
RETURNS bigint
LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    since_us numeric := least(extract(epoch FROM ts), 9.1e12) * 1000000
                        - layout.epoch_ms * 1000 - just_before::integer;
BEGIN
    RETURN CASE WHEN since_us < 0 THEN -1 ELSE div(since_us, layout.unit_ms * 1000) END;
END
$$;

CREATE OR REPLACE FUNCTION @schema@.snowflake_describe(layout @schema@.snowflake_layout,
    OUT specification text, OUT workers bigint, OUT ids_per_second bigint,
    OUT epoch timestamptz, OUT usable_until timestamptz)
IMMUTABLE STRICT PARALLEL SAFE
BEGIN ATOMIC
    SELECT l.specification, ((l.datacenter).maximum + 1) * ((l.worker).maximum + 1),
           (1::bigint << least((l.sequence).width, 24)) * 1000 / l.unit_ms,
           snowflake_internal.tick_start(l, 0), snowflake_internal.last_instant(l)
    FROM snowflake_internal.layout_named(layout) l;
END;

CREATE OR REPLACE VIEW @schema@.snowflake_layouts AS
SELECT name, description.*
FROM pg_catalog.unnest(snowflake_internal.presets()) AS name,
     @schema@.snowflake_describe(name::@schema@.snowflake_layout) AS description;

-- PostGraphile 4 would give the view the same name as the type, and refuse to start.
COMMENT ON VIEW @schema@.snowflake_layouts IS E'@omit\nthe layouts that have a name';
