-- Finding IDs by time.

CREATE OR REPLACE FUNCTION snowflake_internal.ordered_layout(name text) RETURNS snowflake_internal.layout
LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    layout snowflake_internal.layout := snowflake_internal.layout_named(name);
BEGIN
    IF (layout."time").shift + (layout."time").width <> layout.bits THEN
        RAISE invalid_parameter_value USING
            MESSAGE = 'IDs of this layout are not in time order',
            DETAIL = 'The layout has another field above the time.',
            HINT = 'Compare snowflake_time(id, layout) instead, which can have an index of its own.';
    END IF;
    RETURN layout;
END
$$;

-- The lowest or the highest ID of a tick.  Past the end, both are the largest ID.
CREATE OR REPLACE FUNCTION snowflake_internal.tick_bound(layout snowflake_internal.layout, tick bigint,
    highest boolean)
RETURNS bigint IMMUTABLE STRICT PARALLEL SAFE
RETURN CASE WHEN tick < 0 THEN -(highest::integer)
            WHEN tick <= (layout).last_tick AND NOT highest THEN tick << (layout)."time".shift
            ELSE (least(tick, (layout).last_tick) << (layout)."time".shift)
                 | snowflake_internal.mask((layout)."time".shift) END;

CREATE OR REPLACE FUNCTION snowflake_internal.instant_bound(ts timestamptz, layout snowflake_internal.layout,
    highest boolean)
RETURNS bigint IMMUTABLE STRICT PARALLEL SAFE
RETURN snowflake_internal.tick_bound(layout, snowflake_internal.tick_at(layout, ts), highest);

-- The lowest or the highest ID of the ticks that start within a period.  If there
-- is none, these bounds let the planner prune every partition.
CREATE OR REPLACE FUNCTION snowflake_internal.period_bound(period tstzrange, layout snowflake_internal.layout,
    highest boolean)
RETURNS bigint
LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    first bigint := greatest(0, snowflake_internal.tick_at(layout, lower(period), lower_inc(period)) + 1);
    last bigint := least(layout.last_tick,
                         snowflake_internal.tick_at(layout, upper(period), NOT upper_inc(period)));
BEGIN
    IF isempty(period) OR first > last THEN
        RETURN CASE WHEN highest THEN ~9223372036854775807 ELSE 9223372036854775807 END;
    END IF;
    RETURN snowflake_internal.tick_bound(layout, CASE WHEN highest THEN last ELSE first END, highest);
END
$$;

CREATE OR REPLACE FUNCTION @schema@.snowflake_min(ts timestamptz, layout @schema@.snowflake_layout)
RETURNS bigint IMMUTABLE STRICT PARALLEL SAFE
RETURN snowflake_internal.instant_bound(ts, snowflake_internal.ordered_layout(layout), false);

CREATE OR REPLACE FUNCTION @schema@.snowflake_min(ts timestamptz)
RETURNS bigint IMMUTABLE STRICT PARALLEL SAFE RETURN @schema@.snowflake_min(ts, 'default'::@schema@.snowflake_layout);

CREATE OR REPLACE FUNCTION @schema@.snowflake_max(ts timestamptz, layout @schema@.snowflake_layout)
RETURNS bigint IMMUTABLE STRICT PARALLEL SAFE
RETURN snowflake_internal.instant_bound(ts, snowflake_internal.ordered_layout(layout), true);

CREATE OR REPLACE FUNCTION @schema@.snowflake_max(ts timestamptz)
RETURNS bigint IMMUTABLE STRICT PARALLEL SAFE RETURN @schema@.snowflake_max(ts, 'default'::@schema@.snowflake_layout);

-- Inlined, these are plain comparisons, which use the key's index and prune
-- partitions.  The planner would not inline an AND into a STRICT function.
CREATE OR REPLACE FUNCTION @schema@.snowflake_within(id bigint, period tstzrange, layout @schema@.snowflake_layout)
RETURNS boolean IMMUTABLE PARALLEL SAFE
RETURN id >= snowflake_internal.period_bound(period, snowflake_internal.ordered_layout(layout), false)
   AND id <= snowflake_internal.period_bound(period, snowflake_internal.ordered_layout(layout), true);

CREATE OR REPLACE FUNCTION @schema@.snowflake_within(id bigint, period tstzrange)
RETURNS boolean IMMUTABLE PARALLEL SAFE RETURN @schema@.snowflake_within(id, period, 'default'::@schema@.snowflake_layout);
