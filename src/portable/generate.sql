-- Generating IDs.  clock.sql says why they are unique.
--
-- PL/pgSQL sets up each operator and variable of a function anew in every transaction,
-- and that is most of what a single-row insert pays here.  So whatever can be is
-- worked out in advance, in a mold, and the rest is SQL that the planner inlines.

CREATE OR REPLACE FUNCTION snowflake_internal.mold_for(name text) RETURNS snowflake_internal.mold
LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    l snowflake_internal.layout := snowflake_internal.layout_named(name);
    width integer := CASE WHEN l.unit_ms <> 1 OR l.epoch_ms BETWEEN 1 AND 9999999999 THEN NULL
                          WHEN (l.sequence).width >= 12 THEN 12
                          WHEN (l.sequence).width >= 8 THEN 8
                          WHEN (l.sequence).width >= 6 THEN 6 END;
    -- A layout can outlive its logical clock.
    last_ms bigint := least(l.epoch_ms + l.last_tick, snowflake_internal.mask(63 - width));
BEGIN
    RETURN (width, l.epoch_ms << width, (last_ms << width) | snowflake_internal.mask(width),
            (((l.datacenter).maximum & 65535) << 16) | ((l.worker).maximum & 65535),
            (l."time").shift, (l.datacenter).shift, (l.worker).shift, (l.sequence).shift,
            l.specification);
END
$$;

CREATE OR REPLACE FUNCTION snowflake_internal.fits(mold snowflake_internal.mold, value bigint, identity bigint)
RETURNS boolean IMMUTABLE
RETURN value BETWEEN (mold).first_value AND (mold).last_value
       AND snowflake_internal.is_ours(identity, (mold).number_bits);

CREATE OR REPLACE FUNCTION snowflake_internal.id_from(mold snowflake_internal.mold, value bigint, identity bigint)
RETURNS bigint IMMUTABLE
RETURN ((value - (mold).first_value) >> (mold).clock_width << (mold).time_shift)
       | (((identity >> 16 & 65535) << (mold).datacenter_shift) | ((identity & 65535) << (mold).worker_shift))
       | ((value & snowflake_internal.mask((mold).clock_width)) << (mold).sequence_shift);

-- Raises the error for a draw that cannot become an ID.
CREATE OR REPLACE FUNCTION snowflake_internal.refuse_draw(specification text, unix_ms bigint, identity bigint)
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
            HINT = CASE WHEN (snowflake_internal.wall_ms() - layout.epoch_ms) / layout.unit_ms < layout.last_tick
                        THEN 'The generator is ahead of the clock.  If the clock is right, stop the writes, run SELECT snowflake_reset_horizon(), and set a new worker number.'
                        ELSE 'Correct the clock, or use a layout with a later epoch or more time bits.' END;
    ELSIF identity IS NULL THEN
        RAISE feature_not_supported USING
            MESSAGE = 'the SQL edition cannot generate IDs in this layout',
            DETAIL = 'It needs ticks of 1 ms, and a sequence of at least 6 bits.';
    ELSIF snowflake_internal.identity_problem(identity) IS NOT NULL THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = 'cannot generate IDs without a valid worker and datacenter number',
            DETAIL = snowflake_internal.identity_problem(identity), HINT = snowflake_internal.identity_remedy();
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

-- Draws with the gate.  A call that will fail sets no clock.  On a quiet server every call
-- comes here, and pays for each statement that it reaches.
CREATE OR REPLACE FUNCTION snowflake_internal.draw_slowly(mold snowflake_internal.mold) RETURNS bigint
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET lock_timeout = 0
SET client_min_messages = error SET exit_on_error = off AS $$
DECLARE
    clock CONSTANT regclass := snowflake_internal.clock(mold.clock_width);
    changes bigint := snowflake_internal.read_changes();
    goal bigint := snowflake_internal.wall_ms() << mold.clock_width;
    now_ms bigint;
    value bigint;
    identity bigint;
BEGIN
    BEGIN
        LOCK snowflake_internal.gate IN SHARE UPDATE EXCLUSIVE MODE;

        -- Another mover was before us, and a needless change would send yet more sessions here.
        IF NOT snowflake_internal.is_unchanged_since(changes) THEN
            now_ms := snowflake_internal.wall_ms();
            goal := (now_ms + snowflake_internal.lead_ms(now_ms - (goal >> mold.clock_width))) << mold.clock_width;
            value := nextval(clock);
            IF value >> mold.clock_width < now_ms OR snowflake_internal.is_changing() THEN
                value := NULL;
            END IF;
        END IF;

        identity := snowflake_internal.peek('snowflake_internal.identity');
        IF NOT snowflake_internal.is_usable(identity, mold.number_bits) THEN
            value := NULL;
        ELSIF value IS NULL AND goal <= mold.last_value
              AND (goal >= mold.first_value OR snowflake_internal.peek(clock) >= mold.first_value) THEN
            changes := snowflake_internal.begin_change();
            value := snowflake_internal.draw_from(clock, goal);
            changes := snowflake_internal.end_change();
        END IF;
        RAISE SQLSTATE 'SF000';
    EXCEPTION WHEN SQLSTATE 'SF000' THEN
        IF value BETWEEN mold.first_value AND mold.last_value THEN
            RETURN snowflake_internal.id_from(mold, value, identity);
        END IF;
    END;
    PERFORM snowflake_internal.refuse_draw(mold.specification, coalesce(value, goal) >> mold.clock_width, identity);
END
$$;

-- Makes the ID for a draw without the gate, or else draws again.  The guessed identity
-- is checked before the second reading of "changes"; only CASE promises that order.
CREATE OR REPLACE FUNCTION snowflake_internal.finish_draw(mold snowflake_internal.mold, guess bigint,
    changes bigint, value bigint) RETURNS bigint
RETURN CASE WHEN guess <> snowflake_internal.peek('snowflake_internal.identity')
            THEN snowflake_internal.draw_slowly(mold)
            WHEN snowflake_internal.is_unchanged_since(changes)
                 AND value >> (mold).clock_width >= snowflake_internal.wall_ms()
                 AND snowflake_internal.fits(mold, value, guess)
            THEN snowflake_internal.id_from(mold, value, guess)
            ELSE snowflake_internal.draw_slowly(mold) END;

-- Any role may call this with any mold, so nothing in a mold may move a clock.
CREATE OR REPLACE FUNCTION snowflake_internal.draw(mold snowflake_internal.mold) RETURNS bigint
LANGUAGE plpgsql STRICT SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    changes CONSTANT bigint := snowflake_internal.read_changes();
    value CONSTANT bigint := nextval(snowflake_internal.clock(mold.clock_width));
BEGIN
    IF value IS NULL THEN
        PERFORM snowflake_internal.refuse_draw(mold.specification, snowflake_internal.wall_ms(), NULL);
    END IF;
    RETURN snowflake_internal.finish_draw(mold, snowflake_internal.guess_identity(), changes, value);
END
$$;

-- This is draw() with a mold that the planner folds into constants.
CREATE OR REPLACE FUNCTION @schema@.snowflake_nextval() RETURNS bigint
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    changes CONSTANT bigint := snowflake_internal.read_changes();
    value CONSTANT bigint :=
        nextval(snowflake_internal.clock((snowflake_internal.mold_for('default')).clock_width));
BEGIN
    RETURN snowflake_internal.finish_draw(snowflake_internal.mold_for('default'),
                                          snowflake_internal.guess_identity(), changes, value);
END
$$;

CREATE OR REPLACE FUNCTION @schema@.snowflake_nextval(layout @schema@.snowflake_layout) RETURNS bigint STRICT
RETURN snowflake_internal.draw(snowflake_internal.mold_for(layout));

CREATE OR REPLACE FUNCTION @schema@.snowflake_id(layout text) RETURNS bigint STRICT
RETURN snowflake_internal.draw(snowflake_internal.mold_for(layout));

CREATE OR REPLACE FUNCTION @schema@.snowflake_id() RETURNS bigint RETURN @schema@.snowflake_nextval();

-- IDs beyond a layout's capacity push its clock ahead, and an API may offer the call to anyone.
CREATE OR REPLACE FUNCTION snowflake_internal.id_count(n bigint) RETURNS bigint
LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF n < 0 THEN
        RAISE invalid_parameter_value USING MESSAGE = 'the number of IDs must not be negative';
    ELSIF n > 100000 AND NOT snowflake_internal.is_owner() THEN
        RAISE program_limit_exceeded USING MESSAGE = 'cannot make more than 100000 IDs in one call',
            HINT = 'Make several calls.  Only the role that installed the SQL edition has no limit.';
    END IF;
    RETURN n;
END
$$;

CREATE OR REPLACE FUNCTION @schema@.snowflake_nextvals(n bigint, layout @schema@.snowflake_layout) RETURNS SETOF bigint STRICT
BEGIN ATOMIC
    SELECT snowflake_internal.draw(mold)
    FROM (SELECT mold, pg_catalog.generate_series(1, snowflake_internal.id_count(n))
          FROM snowflake_internal.mold_for(layout) mold) calls;
END;

CREATE OR REPLACE FUNCTION @schema@.snowflake_nextvals(n bigint) RETURNS SETOF bigint STRICT
BEGIN ATOMIC
    SELECT @schema@.snowflake_nextvals(n, 'default'::@schema@.snowflake_layout);
END;
