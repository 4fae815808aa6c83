-- How ranges are kept apart, at any isolation level:
--
-- 1. A number changes hands only in take_worker(), which deletes its row and
--    inserts one that starts no earlier than the deleted one ends.  If the
--    delete has missed the latest row, the primary key refuses the insert.
-- 2. Any other write updates a row in place, and only release() moves an end back.
--
-- A client may leave its transaction open, so a call keeps no lock but on the
-- caller's own number.  That is why a new holder gets a new row: an update that
-- has waited for a row goes on to lock its next version, whoever holds that.
--
-- The clients' functions give up on a lock before their caller gives up on
-- them, or abandoned calls would fill max_connections.

CREATE OR REPLACE VIEW snowflake_registry.holders AS
SELECT datacenter_id, worker_id, holder,
       CASE WHEN token IS NULL THEN 'released'
            WHEN range_end < clock_timestamp() THEN 'expired'
            ELSE 'held' END AS state,
       range_start, range_end, renewed_at
FROM snowflake_registry.leases;

COMMENT ON VIEW snowflake_registry.holders IS 'who holds, or last held, each worker number';

-- The end of a range granted now.  A grant that a crash could take back would
-- void the invariant, so this also makes the commit wait for the disk.
CREATE OR REPLACE FUNCTION snowflake_registry.grant_until(duration interval) RETURNS timestamptz
LANGUAGE plpgsql STRICT SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    -- In the caller's time zone, a day could have 25 hours.
    starts timestamp := clock_timestamp() AT TIME ZONE 'UTC';
    ends timestamp := starts + duration;
BEGIN
    -- The duration itself would compare as if every month had 30 days.
    IF ends NOT BETWEEN starts + interval '1 s' AND starts + interval '24 h' THEN
        RAISE 'a lease must last from 1 second to 24 hours'
            USING ERRCODE = 'invalid_parameter_value';
    END IF;
    IF current_setting('synchronous_commit') IN ('off', 'local') THEN
        SET LOCAL synchronous_commit = on;
    END IF;
    RETURN ends AT TIME ZONE 'UTC';
END
$$;

-- The numbers that nobody holds, best first, as in search() of src/core/ranges.c:
-- the lowest that can be used within two seconds, and then the soonest.  One
-- whose last range outlasts the range that is wanted would be of no use.
CREATE OR REPLACE FUNCTION snowflake_registry.free_workers(datacenter integer, wanted_end timestamptz)
RETURNS SETOF integer
LANGUAGE plpgsql STRICT SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    workers integer := coalesce((SELECT d.workers FROM snowflake_registry.datacenters d
                                 WHERE d.datacenter_id = datacenter), 32);
    soon timestamptz := clock_timestamp() + interval '2 s';
BEGIN
    RETURN QUERY
    SELECT n FROM generate_series(0, workers - 1) n
    LEFT JOIN snowflake_registry.holders h ON (h.datacenter_id, h.worker_id) = (datacenter, n)
    WHERE h.worker_id IS NULL OR (h.state <> 'held' AND h.range_end < wanted_end)
    ORDER BY greatest(h.range_end, soon), n;

    IF NOT FOUND THEN
        RAISE 'no free worker number: all % of datacenter % are held, or were used too far ahead of the registry''s clock',
            workers, datacenter
            USING ERRCODE = 'configuration_limit_exceeded',
                  HINT = 'If the layouts have room, raise the limit in snowflake_registry.datacenters.';
    END IF;
END
$$;

-- The acquire() of release 0.1.0 calls this, and may be running during an update.
CREATE OR REPLACE FUNCTION snowflake_registry.lowest_free_worker(datacenter integer) RETURNS integer
LANGUAGE sql STRICT SET search_path = pg_catalog, pg_temp AS $$
    SELECT min(n) FROM snowflake_registry.free_workers(datacenter, 'infinity') n
$$;

-- Give a number to a token, unless it is held or another transaction is busy
-- with it.  SKIP LOCKED would not do: it cannot skip a row that is only being
-- inserted, and it keeps its lock on a row that turns out to be held.  Leaving
-- the block by an exception gives up every lock that was taken in it.
CREATE OR REPLACE FUNCTION snowflake_registry.take_worker(token uuid, holder text,
    datacenter integer, worker integer, wanted_end timestamptz)
RETURNS boolean
LANGUAGE plpgsql STRICT SET search_path = pg_catalog, pg_temp
SET lock_timeout = '1ms' AS $$
DECLARE
    starts timestamptz;
BEGIN
    DELETE FROM snowflake_registry.leases l
    WHERE (l.datacenter_id, l.worker_id) = (datacenter, worker)
      AND (l.token IS NULL OR l.range_end < clock_timestamp())
    RETURNING l.range_end INTO starts;

    starts := greatest(starts, clock_timestamp());
    INSERT INTO snowflake_registry.leases
    VALUES (datacenter, worker, token, left(holder, 200), starts,
            greatest(starts, wanted_end), clock_timestamp());
    RETURN true;
EXCEPTION WHEN unique_violation OR lock_not_available OR serialization_failure THEN
    RETURN false;
END
$$;

CREATE OR REPLACE FUNCTION snowflake_registry.renew(token uuid, duration interval) RETURNS timestamptz
LANGUAGE plpgsql STRICT SECURITY DEFINER SET search_path = pg_catalog, pg_temp
SET lock_timeout = '2s' AS $$
DECLARE
    ends timestamptz;
BEGIN
    UPDATE snowflake_registry.leases l
    SET range_end = greatest(l.range_end, snowflake_registry.grant_until(duration)),
        renewed_at = clock_timestamp()
    WHERE l.token = renew.token
    RETURNING l.range_end INTO ends;
    RETURN ends;
EXCEPTION WHEN lock_not_available THEN
    -- An open transaction may have taken an expired lease's number.  Its holder
    -- had better ask for another than wait to see whether that commits.
    IF EXISTS (SELECT FROM snowflake_registry.leases l
               WHERE l.token = renew.token AND l.range_end < clock_timestamp()) THEN
        RETURN NULL;
    END IF;
    RAISE;
END
$$;

COMMENT ON FUNCTION snowflake_registry.renew(uuid, interval) IS
'extend a lease and return its new end; NULL if the number has been taken away';

CREATE OR REPLACE FUNCTION snowflake_registry.acquire(token uuid, holder text,
    datacenter integer, worker integer, duration interval,
    OUT worker_id integer, OUT range_start timestamptz, OUT range_end timestamptz)
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp
SET lock_timeout = '2s' AS $$
#variable_conflict use_variable
DECLARE
    wanted_end timestamptz;
    taken boolean;
    rival text;
BEGIN
    IF num_nulls(token, holder, datacenter, duration) > 0 THEN
        RAISE 'only the worker may be null' USING ERRCODE = 'null_value_not_allowed';
    END IF;

    -- A claimant whose answer was lost asks again with the same token, perhaps
    -- while its first call is still committing.  We wait to see what that got.
    PERFORM pg_advisory_xact_lock('snowflake_registry.leases'::regclass::integer,
                                  uuid_hash(token));
    taken := snowflake_registry.renew(token, duration) IS NOT NULL;
    wanted_end := snowflake_registry.grant_until(duration);

    IF NOT taken AND worker IS NULL THEN
        FOR worker IN SELECT snowflake_registry.free_workers(datacenter, wanted_end) LOOP
            taken := snowflake_registry.take_worker(token, holder, datacenter, worker, wanted_end);
            EXIT WHEN taken;
        END LOOP;
        IF NOT taken THEN
            RAISE 'no free worker number: other transactions are taking the last ones of datacenter %',
                datacenter USING ERRCODE = 'configuration_limit_exceeded';
        END IF;
    ELSIF NOT taken
          AND NOT snowflake_registry.take_worker(token, holder, datacenter, worker, wanted_end) THEN
        SELECT h.holder INTO rival FROM snowflake_registry.holders h
        WHERE (h.datacenter_id, h.worker_id, h.state) = (datacenter, worker, 'held');
        IF NOT FOUND THEN
            RAISE 'worker % of datacenter % is being taken by another transaction',
                worker, datacenter USING ERRCODE = 'object_in_use';
        END IF;
        RAISE 'worker % of datacenter % is held by "%"', worker, datacenter, rival
            USING ERRCODE = 'object_in_use',
                  HINT = format('If that server is gone, run SELECT snowflake_registry.force_release(%s, %s).',
                                datacenter, worker);
    END IF;

    SELECT l.worker_id, l.range_start, l.range_end
    INTO STRICT worker_id, range_start, range_end
    FROM snowflake_registry.leases l WHERE l.token = token;
END
$$;

COMMENT ON FUNCTION snowflake_registry.acquire(uuid, text, integer, integer, interval) IS
'lease the given worker number, or if it is NULL, the lowest that can be used now';

CREATE OR REPLACE FUNCTION snowflake_registry.release(token uuid, used_until timestamptz) RETURNS void
LANGUAGE sql STRICT SECURITY DEFINER SET search_path = pg_catalog, pg_temp
SET lock_timeout = '2s' AS $$
    UPDATE snowflake_registry.leases l
    SET token = NULL,
        range_end = least(l.range_end, greatest(l.range_start, used_until))
    WHERE l.token = release.token
$$;

COMMENT ON FUNCTION snowflake_registry.release(uuid, timestamptz) IS
'hand back a number, with the part of its range after used_until';

CREATE OR REPLACE FUNCTION snowflake_registry.force_release(datacenter_id integer, worker_id integer)
RETURNS boolean
LANGUAGE sql STRICT SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
    WITH released AS (
        UPDATE snowflake_registry.leases l SET token = NULL
        WHERE (l.datacenter_id, l.worker_id)
              = (force_release.datacenter_id, force_release.worker_id)
          AND l.token IS NOT NULL
        RETURNING 1)
    SELECT EXISTS (SELECT FROM released)
$$;

COMMENT ON FUNCTION snowflake_registry.force_release(integer, integer) IS
'free a number at once; safe even if its holder lives, as the next range starts after this one';
