-- Taking IDs apart, and putting them together.

CREATE OR REPLACE FUNCTION snowflake_internal.field_of(id bigint, field snowflake_internal.field)
RETURNS bigint IMMUTABLE PARALLEL SAFE
RETURN CASE WHEN (field).width > 0 THEN (id >> (field).shift) & snowflake_internal.mask((field).width) END;

-- Has the ID no bit set above the layout's fields?
CREATE OR REPLACE FUNCTION snowflake_internal.holds(layout snowflake_internal.layout, id bigint)
RETURNS boolean IMMUTABLE PARALLEL SAFE
RETURN (layout).bits = 64 OR id >> (layout).bits = 0;

-- The time of an ID, or NULL for a value that is not of the layout.
CREATE OR REPLACE FUNCTION snowflake_internal.read_time(id bigint, layout snowflake_internal.layout)
RETURNS timestamptz IMMUTABLE PARALLEL SAFE
RETURN CASE WHEN snowflake_internal.holds(layout, id)
                 AND snowflake_internal.field_of(id, (layout)."time")
                     <= (snowflake_internal.limit_ms() - (layout).epoch_ms) / (layout).unit_ms
            THEN snowflake_internal.tick_start(layout, snowflake_internal.field_of(id, (layout)."time")) END;

CREATE OR REPLACE FUNCTION snowflake_internal.time_in(id bigint, layout snowflake_internal.layout)
RETURNS timestamptz
LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    made timestamptz := snowflake_internal.read_time(id, layout);
    hint CONSTANT text := 'Pass the layout that the ID was made in.';
BEGIN
    IF made IS NOT NULL THEN
        RETURN made;
    ELSIF snowflake_internal.holds(layout, id) THEN
        RAISE datetime_field_overflow USING
            MESSAGE = format('the time of ID %s is out of range', id), HINT = hint;
    END IF;
    RAISE invalid_parameter_value USING
        MESSAGE = format('ID %s is %s', id, CASE WHEN id < 0 THEN 'negative' ELSE 'too large for the layout' END),
        DETAIL = format('With %s bits, IDs run from 0 to %s.', layout.bits, snowflake_internal.mask(layout.bits)),
        HINT = hint;
END
$$;

CREATE OR REPLACE FUNCTION @schema@.snowflake_time(id bigint, layout @schema@.snowflake_layout)
RETURNS timestamptz IMMUTABLE STRICT PARALLEL SAFE
RETURN snowflake_internal.time_in(id, snowflake_internal.layout_named(layout));

CREATE OR REPLACE FUNCTION @schema@.snowflake_time(id bigint)
RETURNS timestamptz IMMUTABLE STRICT PARALLEL SAFE
RETURN @schema@.snowflake_time(id, 'default'::@schema@.snowflake_layout);

CREATE OR REPLACE FUNCTION @schema@.snowflake_parse(id bigint, layout @schema@.snowflake_layout,
    OUT generated_at timestamptz, OUT datacenter_id integer,
    OUT worker_id integer, OUT sequence integer, OUT rollback_count integer)
IMMUTABLE STRICT PARALLEL SAFE
BEGIN ATOMIC
    SELECT snowflake_internal.time_in(id, l),
           snowflake_internal.field_of(id, l.datacenter), snowflake_internal.field_of(id, l.worker),
           snowflake_internal.field_of(id, l.sequence), snowflake_internal.field_of(id, l.rollback)
    FROM snowflake_internal.layout_named(layout) l;
END;

CREATE OR REPLACE FUNCTION @schema@.snowflake_parse(id bigint,
    OUT generated_at timestamptz, OUT datacenter_id integer,
    OUT worker_id integer, OUT sequence integer, OUT rollback_count integer)
IMMUTABLE STRICT PARALLEL SAFE
BEGIN ATOMIC
    SELECT * FROM @schema@.snowflake_parse(id, 'default'::@schema@.snowflake_layout);
END;

-- The detail of an error about a number that does not fit its field.
CREATE OR REPLACE FUNCTION snowflake_internal.field_detail(name text, field snowflake_internal.field)
RETURNS text STABLE PARALLEL SAFE
RETURN CASE (field).width
    WHEN 0 THEN format('The layout has no %s field, so the number must be 0.', name)
    ELSE format('The layout allows %s numbers from 0 to %s.', name, (field).maximum) END;

-- A field that the layout lacks may be NULL, as parsing gives it.
CREATE OR REPLACE FUNCTION snowflake_internal.put(name text, field snowflake_internal.field, value bigint)
RETURNS bigint
LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF value NOT BETWEEN 0 AND field.maximum THEN
        RAISE invalid_parameter_value USING
            MESSAGE = format('%s number %s does not fit the layout', name, value),
            DETAIL = snowflake_internal.field_detail(name, field);
    END IF;
    RETURN coalesce(value << field.shift, 0);
END
$$;

CREATE OR REPLACE FUNCTION snowflake_internal.compose(ts timestamptz, datacenter integer, worker integer,
    sequence integer, layout snowflake_internal.layout)
RETURNS bigint
LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    tick bigint := snowflake_internal.tick_at(layout, ts);
BEGIN
    IF tick IS NULL OR sequence IS NULL OR datacenter IS NULL AND (layout.datacenter).width > 0
       OR worker IS NULL AND (layout.worker).width > 0 THEN
        RETURN NULL;
    ELSIF tick NOT BETWEEN 0 AND layout.last_tick THEN
        RAISE datetime_field_overflow USING
            MESSAGE = 'time is outside the layout''s life',
            DETAIL = format('The layout runs from %s to %s.', snowflake_internal.tick_start(layout, 0),
                            snowflake_internal.last_instant(layout)),
            HINT = 'Use a layout with an earlier epoch or more time bits.';
    END IF;
    RETURN (tick << (layout."time").shift)
           | snowflake_internal.put('datacenter', layout.datacenter, datacenter)
           | snowflake_internal.put('worker', layout.worker, worker)
           | snowflake_internal.put('sequence', layout.sequence, sequence);
END
$$;

CREATE OR REPLACE FUNCTION @schema@.snowflake_compose(generated_at timestamptz,
    datacenter_id integer, worker_id integer, sequence integer, layout @schema@.snowflake_layout)
RETURNS bigint IMMUTABLE PARALLEL SAFE
RETURN snowflake_internal.compose(generated_at, datacenter_id, worker_id, sequence,
                                  snowflake_internal.layout_named(layout));

CREATE OR REPLACE FUNCTION @schema@.snowflake_compose(generated_at timestamptz,
    datacenter_id integer, worker_id integer, sequence integer)
RETURNS bigint IMMUTABLE PARALLEL SAFE
RETURN @schema@.snowflake_compose(generated_at, datacenter_id, worker_id, sequence, 'default'::@schema@.snowflake_layout);
