-- Every change to the generator's state, which state.sql creates.
--
-- A logical clock is a sequence whose value is Unix milliseconds, followed by N
-- bits that count within the millisecond.  A call draws with nextval().  If that
-- value is behind the wall clock, the call moves the logical clock up with setval().
--
-- The invariant: only a reset sets a logical clock below a value that became an ID.
-- The danger is that others draw between a mover's look at the clock and its
-- setval(), which would then rewind them.  So:
--
-- 1. A mover holds the gate, so there is one at a time.
-- 2. It makes "changes" odd before it looks, and even after it has set the clock.
-- 3. A call without the gate reads "changes" before and after it draws.  Unless
--    that is one even number, it drops the value and draws again with the gate.
--
-- A mover that is cancelled leaves "changes" odd, and the next one mends that.  The
-- gate is taken in a block that is rolled back, so it is let go at once, also on a
-- cancel.  Sequences ignore the rollback.  test/model/portable.pml checks these rules.
-- No message is sent while the gate is held, since a client might not be reading.
--
-- A queue at the gate would never drain, since the clock is behind again each
-- millisecond.  So a mover that had to wait sets the clock a little ahead.
--
-- A shared lock around each draw would be simpler.  But a lock that conflicts with a
-- shared one also conflicts with ROW EXCLUSIVE, which any role can keep on any
-- relation, by calling currval() on it.  The gate's mode does not.

CREATE OR REPLACE FUNCTION snowflake_internal.clock_widths() RETURNS integer[] IMMUTABLE RETURN '{6, 8, 12}'::integer[];

-- A subscript costs a call less than comparisons do.  Any other width gives NULL.
CREATE OR REPLACE FUNCTION snowflake_internal.clock(width integer) RETURNS regclass IMMUTABLE
RETURN (ARRAY[NULL, NULL, NULL, NULL, NULL, 'snowflake_internal.clock_6'::regclass,
              NULL, 'snowflake_internal.clock_8'::regclass,
              NULL, NULL, NULL, 'snowflake_internal.clock_12'::regclass])[width];

CREATE OR REPLACE FUNCTION snowflake_internal.max_lead_ms() RETURNS integer IMMUTABLE RETURN 200;

-- The longer a mover has waited, the longer is the queue that has to drain.
CREATE OR REPLACE FUNCTION snowflake_internal.lead_ms(waited_ms bigint) RETURNS bigint IMMUTABLE
RETURN least(20 + 8 * greatest(waited_ms, 0), snowflake_internal.max_lead_ms());

CREATE OR REPLACE FUNCTION snowflake_internal.wall_ms() RETURNS bigint
RETURN pg_catalog.floor(pg_catalog.date_part('epoch', pg_catalog.clock_timestamp()) * 1000::float8);

-- This is NULL before the first change, which sends a call to the gate.
CREATE OR REPLACE FUNCTION snowflake_internal.read_changes() RETURNS bigint
RETURN pg_catalog.pg_sequence_last_value('snowflake_internal.changes');

CREATE OR REPLACE FUNCTION snowflake_internal.is_changing() RETURNS boolean
RETURN snowflake_internal.read_changes() & 1 = 1;

-- Was an earlier reading of "changes" even, and does it still hold?  An odd one is
-- rounded down, and so cannot match, since "changes" never falls.
CREATE OR REPLACE FUNCTION snowflake_internal.is_unchanged_since(changes bigint) RETURNS boolean
RETURN changes & ~1::bigint = snowflake_internal.read_changes();

-- The functions that hold the gate call these.  They run with the caller's rights,
-- so that only the owner of the sequences gets anywhere with them.  The first ends a
-- cancelled change, if there is one, and begins a new one.
CREATE OR REPLACE FUNCTION snowflake_internal.begin_change() RETURNS bigint
RETURN CASE WHEN pg_catalog.nextval('snowflake_internal.changes') & 1 = 0
            THEN pg_catalog.nextval('snowflake_internal.changes') END;

CREATE OR REPLACE FUNCTION snowflake_internal.end_change() RETURNS bigint
RETURN pg_catalog.nextval('snowflake_internal.changes');

-- Draws the first value that is not below a given one.  A change must be under way.
CREATE OR REPLACE FUNCTION snowflake_internal.draw_from(clock regclass, lowest bigint) RETURNS bigint
RETURN CASE WHEN snowflake_internal.peek(clock) < lowest THEN pg_catalog.setval(clock, lowest)
            ELSE pg_catalog.nextval(clock) END;

-- The latest millisecond that an ID from this database can carry.
CREATE OR REPLACE FUNCTION snowflake_internal.reached_ms() RETURNS bigint
LANGUAGE sql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
    SELECT greatest(snowflake_internal.wall_ms(),
                    max(snowflake_internal.peek(snowflake_internal.clock(width)) >> width))
    FROM unnest(snowflake_internal.clock_widths()) width
$$;

-- A sequence that was restarted shows no value until it is drawn from.
CREATE OR REPLACE FUNCTION snowflake_internal.wake_clocks() RETURNS bigint
RETURN (SELECT count(pg_catalog.nextval(clock))
        FROM unnest(snowflake_internal.clock_widths()) width, snowflake_internal.clock(width) clock
        WHERE pg_catalog.pg_sequence_last_value(clock) IS NULL);

-- Moves every clock past a millisecond, and sets the identity unless that is NULL.
-- With no millisecond it takes the latest one so far, which a new identity needs:
-- within one millisecond, a smaller worker number would give smaller IDs.
CREATE OR REPLACE FUNCTION snowflake_internal.steer(unix_ms bigint, identity bigint) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp
SET client_min_messages = error SET exit_on_error = off AS $$
BEGIN
    LOCK snowflake_internal.gate IN SHARE UPDATE EXCLUSIVE MODE;
    PERFORM snowflake_internal.begin_change(), snowflake_internal.wake_clocks();
    ASSERT snowflake_internal.is_changing();
    unix_ms := coalesce(unix_ms, snowflake_internal.reached_ms());
    PERFORM snowflake_internal.draw_from(snowflake_internal.clock(width), (unix_ms + 1) << width)
    FROM unnest(snowflake_internal.clock_widths()) width;

    -- Unlike nextval(), setval() always writes WAL, so the caller's commit will flush it.
    -- One statement leaves a cancel next to no time between the identity and its seal.
    PERFORM setval('snowflake_internal.identity',
                   coalesce(identity, snowflake_internal.peek('snowflake_internal.identity'))),
            setval('snowflake_internal.seal', snowflake_internal.seal_for(identity));
    PERFORM snowflake_internal.end_change();
    RAISE SQLSTATE 'SF000';
EXCEPTION WHEN SQLSTATE 'SF000' THEN
    RETURN;
END
$$;

-- Sets each clock that is over a second ahead back to the furthest that a mover could have set it.
CREATE OR REPLACE FUNCTION snowflake_internal.rewind() RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp
SET client_min_messages = error SET exit_on_error = off AS $$
BEGIN
    LOCK snowflake_internal.gate IN SHARE UPDATE EXCLUSIVE MODE;
    PERFORM snowflake_internal.begin_change(), snowflake_internal.wake_clocks();
    PERFORM setval(clock, (now_ms + snowflake_internal.max_lead_ms() + 1) << width)
    FROM snowflake_internal.wall_ms() now_ms, unnest(snowflake_internal.clock_widths()) width,
         snowflake_internal.clock(width) clock
    WHERE snowflake_internal.peek(clock) >> width > now_ms + 1000;
    PERFORM snowflake_internal.end_change();
    RAISE SQLSTATE 'SF000';
EXCEPTION WHEN SQLSTATE 'SF000' THEN
    RETURN;
END
$$;
