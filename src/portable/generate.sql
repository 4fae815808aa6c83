-- Generating IDs.  clock.sql says why they are unique.

-- What a draw needs of a layout, in a flat form that is quick to read.
CREATE TYPE snowflake_internal.mold AS (
    clock_width integer, epoch_ms bigint, last_tick bigint,
    time_shift integer, sequence_shift integer,
    datacenter_shift integer, datacenter_maximum bigint,
    worker_shift integer, worker_maximum bigint, specification text);

CREATE FUNCTION snowflake_internal.mold_for(name text) RETURNS snowflake_internal.mold
LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    l snowflake_internal.layout := snowflake_internal.layout_named(name);
BEGIN
    RETURN (CASE WHEN l.unit_ms <> 1 OR l.epoch_ms BETWEEN 1 AND 9999999999 THEN NULL
                 WHEN (l.sequence).width >= 12 THEN 12
                 WHEN (l.sequence).width >= 8 THEN 8
                 WHEN (l.sequence).width >= 6 THEN 6 END,
            l.epoch_ms, l.last_tick, (l."time").shift, (l.sequence).shift,
            (l.datacenter).shift, (l.datacenter).maximum, (l.worker).shift, (l.worker).maximum,
            l.specification);
END
$$;

-- Raises the error for a draw that cannot become an ID.
CREATE FUNCTION snowflake_internal.refuse_draw(specification text, unix_ms bigint, identity bigint)
RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET client_min_messages = error AS $$
DECLARE
    layout snowflake_internal.layout := snowflake_internal.layout_named(specification);
    name text := 'worker';
    number integer := identity & 65535;
    field snowflake_internal.field := layout.worker;
BEGIN
    IF layout.epoch_ms <= 9999999999 THEN
        PERFORM snowflake_internal.doubt_epoch(layout.epoch_ms, refuse => true);
    END IF;

    IF unix_ms < layout.epoch_ms THEN
        RAISE datetime_field_overflow USING
            MESSAGE = 'the clock is before the layout''s epoch',
            DETAIL = format('The epoch lies in the future, at %s.', snowflake_internal.tick_start(layout, 0)),
            HINT = 'Correct the clock, or use a layout with an earlier epoch.';
    ELSIF (unix_ms - layout.epoch_ms) / layout.unit_ms > layout.last_tick THEN
        RAISE sequence_generator_limit_exceeded USING
            MESSAGE = 'the layout has run out of time',
            DETAIL = format('Its last tick was at %s.', snowflake_internal.tick_start(layout, layout.last_tick)),
            HINT = 'Correct the clock, or use a layout with a later epoch or more time bits.';
    ELSIF identity IS NULL THEN
        RAISE feature_not_supported USING
            MESSAGE = 'the SQL edition cannot generate IDs in this layout',
            DETAIL = 'It needs ticks of 1 ms, and a sequence of at least 6 bits.';
    ELSIF NOT snowflake_internal.is_ours(identity) THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = 'cannot generate IDs without a valid worker and datacenter number',
            DETAIL = CASE identity WHEN 0 THEN 'Numbers were set, but a restored dump has left none.'
                     ELSE format('Worker %s of datacenter %s was set in another database, which may still use it.',
                                 number, identity >> 16 & 65535) END,
            HINT = 'Run SELECT snowflake_set_worker(worker_id, datacenter_id), with the same numbers only if that database is gone.';
    END IF;

    IF number <= field.maximum THEN
        SELECT 'datacenter', identity >> 16 & 65535 INTO name, number;
        field := layout.datacenter;
    END IF;
    RAISE object_not_in_prerequisite_state USING
        MESSAGE = format('%s number %s does not fit the layout', name, number),
        DETAIL = snowflake_internal.field_detail(name, field),
        HINT = 'Change it with snowflake_set_worker(), or use a wider layout.';
END
$$;

-- Any role may call this with any mold, so nothing in a mold may move a clock.
CREATE FUNCTION snowflake_internal.draw(mold snowflake_internal.mold) RETURNS bigint
LANGUAGE plpgsql STRICT SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    width CONSTANT integer := mold.clock_width;
    now_ms CONSTANT bigint := snowflake_internal.wall_ms();
    changes CONSTANT bigint := snowflake_internal.peek('snowflake_internal.changes');
    value bigint := nextval(snowflake_internal.clock(width));
    identity bigint := snowflake_internal.peek('snowflake_internal.identity');
    slow record;
BEGIN
    IF value IS NULL THEN
        PERFORM snowflake_internal.refuse_draw(mold.specification, now_ms, NULL);
    END IF;

    IF value >> width < now_ms OR changes & 1 = 1
       OR changes <> snowflake_internal.peek('snowflake_internal.changes') THEN
        slow := snowflake_internal.draw_slowly(width, now_ms);
        value := slow.value;
        identity := slow.identity;
    END IF;

    IF (value >> width) - mold.epoch_ms NOT BETWEEN 0 AND mold.last_tick
       OR identity & 65535 > mold.worker_maximum OR identity >> 16 & 65535 > mold.datacenter_maximum
       OR NOT snowflake_internal.is_ours(identity) THEN
        PERFORM snowflake_internal.refuse_draw(mold.specification, value >> width, identity);
    END IF;

    RETURN (((value >> width) - mold.epoch_ms) << mold.time_shift)
           | ((identity >> 16 & 65535) << mold.datacenter_shift)
           | ((identity & 65535) << mold.worker_shift)
           | ((value & snowflake_internal.mask(width)) << mold.sequence_shift);
END
$$;

CREATE FUNCTION snowflake_nextval(layout snowflake_layout) RETURNS bigint STRICT
RETURN snowflake_internal.draw(snowflake_internal.mold_for(layout));

CREATE FUNCTION snowflake_id(layout text) RETURNS bigint STRICT
RETURN snowflake_internal.draw(snowflake_internal.mold_for(layout));

-- PL/pgSQL keeps the folded mold for the session.  Every name here is qualified.
CREATE FUNCTION snowflake_nextval() RETURNS bigint
LANGUAGE plpgsql AS $$
BEGIN
    RETURN snowflake_internal.draw(snowflake_internal.mold_for('default'));
END
$$;

CREATE FUNCTION snowflake_id() RETURNS bigint RETURN snowflake_nextval();

CREATE FUNCTION snowflake_internal.id_count(n bigint) RETURNS bigint
LANGUAGE plpgsql IMMUTABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF n < 0 THEN
        RAISE invalid_parameter_value USING MESSAGE = 'the number of IDs must not be negative';
    END IF;
    RETURN n;
END
$$;

CREATE FUNCTION snowflake_nextvals(n bigint, layout snowflake_layout) RETURNS SETOF bigint STRICT
BEGIN ATOMIC
    SELECT snowflake_internal.draw(mold)
    FROM (SELECT mold, pg_catalog.generate_series(1, snowflake_internal.id_count(n))
          FROM snowflake_internal.mold_for(layout) mold) calls;
END;

CREATE FUNCTION snowflake_nextvals(n bigint) RETURNS SETOF bigint STRICT
BEGIN ATOMIC
    SELECT snowflake_nextvals(n, 'default');
END;
