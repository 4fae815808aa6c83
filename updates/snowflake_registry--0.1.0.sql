\echo Use "CREATE EXTENSION snowflake_registry" to load this file. \quit

-- A lease is a worker number for the ID times after range_start, up to and
-- including range_end.  The invariant: the ranges of one number never overlap.
-- A new range starts no earlier than the last one ends, and an end moves back
-- only when its own holder says how much it has used.  Whether a holder is
-- alive, and whose clock is right, affects only who has to wait.

-- Whoever owns the schema could replace the table in it.
DO $$
BEGIN
    IF NOT (SELECT r.rolsuper
            FROM pg_catalog.pg_namespace n
            JOIN pg_catalog.pg_roles r ON r.oid = n.nspowner
            WHERE n.nspname = 'snowflake_registry'::name) THEN
        RAISE 'schema "snowflake_registry" must be owned by a superuser'
            USING ERRCODE = 'insufficient_privilege';
    END IF;
END
$$;

CREATE TABLE leases (
    datacenter_id integer CHECK (datacenter_id >= 0),
    worker_id integer CHECK (worker_id >= 0),
    token uuid UNIQUE, -- NULL once released
    holder text NOT NULL,
    range_start timestamptz NOT NULL,
    range_end timestamptz NOT NULL,
    renewed_at timestamptz NOT NULL,
    PRIMARY KEY (datacenter_id, worker_id),
    CHECK (range_start <= range_end)
) WITH (fillfactor = 50);

COMMENT ON TABLE leases IS 'the latest range of each worker number; delete no row';

CREATE TABLE datacenters (
    datacenter_id integer PRIMARY KEY,
    workers integer NOT NULL CHECK (workers BETWEEN 0 AND 65536)
);

COMMENT ON TABLE datacenters IS
'how many worker numbers a datacenter hands out; 32 if it has no row';

SELECT pg_catalog.pg_extension_config_dump('leases', '');
SELECT pg_catalog.pg_extension_config_dump('datacenters', '');

CREATE VIEW holders AS
SELECT datacenter_id, worker_id, holder,
       CASE WHEN token IS NULL THEN 'released'
            WHEN range_end < pg_catalog.clock_timestamp() THEN 'expired'
            ELSE 'held' END AS state,
       range_start, range_end, renewed_at
FROM leases;

COMMENT ON VIEW holders IS 'who holds, or last held, each worker number';

-- The end of a range granted now.  A grant that a crash could take back would
-- void the invariant, so this also makes the commit wait for the disk.
CREATE FUNCTION grant_until(duration interval) RETURNS timestamptz
LANGUAGE plpgsql STRICT SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF duration NOT BETWEEN interval '1 s' AND interval '24 h' THEN
        RAISE 'a lease must last from 1 second to 24 hours'
            USING ERRCODE = 'invalid_parameter_value';
    END IF;
    IF current_setting('synchronous_commit') IN ('off', 'local') THEN
        SET LOCAL synchronous_commit = on;
    END IF;
    RETURN clock_timestamp() + duration;
END
$$;

CREATE FUNCTION lowest_free_worker(datacenter integer) RETURNS integer
LANGUAGE plpgsql STRICT SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    workers integer := coalesce((SELECT d.workers FROM snowflake_registry.datacenters d
                                 WHERE d.datacenter_id = datacenter), 32);
    worker integer;
BEGIN
    SELECT min(n) INTO worker
    FROM generate_series(0, workers - 1) n
    WHERE n NOT IN (SELECT worker_id FROM snowflake_registry.holders
                    WHERE datacenter_id = datacenter AND state = 'held');
    IF worker IS NULL THEN
        RAISE 'no free worker number: all % of datacenter % are held', workers, datacenter
            USING ERRCODE = 'configuration_limit_exceeded',
                  HINT = 'If the layouts have room, raise the limit in snowflake_registry.datacenters.';
    END IF;
    RETURN worker;
END
$$;

-- The servers' functions give up on a lock before their caller gives up on
-- them.  Otherwise one open transaction would queue every renewal behind a
-- waiting claim, and abandoned calls would fill max_connections.
CREATE FUNCTION renew(token uuid, duration interval) RETURNS timestamptz
LANGUAGE sql STRICT SECURITY DEFINER SET search_path = pg_catalog, pg_temp
SET lock_timeout = '2s' AS $$
    UPDATE snowflake_registry.leases l
    SET range_end = greatest(l.range_end, snowflake_registry.grant_until(duration)),
        renewed_at = clock_timestamp()
    WHERE l.token = renew.token
    RETURNING l.range_end
$$;

COMMENT ON FUNCTION renew IS
'extend a lease and return its new end; NULL if the number has been taken away';

CREATE FUNCTION acquire(token uuid, holder text, datacenter integer,
                        worker integer, duration interval,
                        OUT worker_id integer, OUT range_start timestamptz,
                        OUT range_end timestamptz)
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp
SET lock_timeout = '2s' AS $$
#variable_conflict use_variable
DECLARE
    previous snowflake_registry.leases;
BEGIN
    IF num_nulls(token, holder, datacenter, duration) > 0 THEN
        RAISE 'only the worker may be null' USING ERRCODE = 'null_value_not_allowed';
    END IF;

    -- One claimant at a time, and no renewal between our reading and writing.
    LOCK TABLE snowflake_registry.leases IN SHARE ROW EXCLUSIVE MODE;

    -- A claimant whose answer was lost asks again with the same token.
    IF snowflake_registry.renew(token, duration) IS NULL THEN
        worker := coalesce(worker, snowflake_registry.lowest_free_worker(datacenter));

        -- Under a snapshot older than our lock, FOR UPDATE or the insert fails.
        SELECT * INTO previous FROM snowflake_registry.leases l
        WHERE (l.datacenter_id, l.worker_id) = (datacenter, worker) FOR UPDATE;

        IF previous.token IS NOT NULL AND previous.range_end >= clock_timestamp() THEN
            RAISE 'worker % of datacenter % is held by "%"', worker, datacenter, previous.holder
                USING ERRCODE = 'object_in_use',
                      HINT = format('If that server is gone, run SELECT snowflake_registry.force_release(%s, %s).',
                                    datacenter, worker);
        END IF;

        range_start := greatest(previous.range_end, clock_timestamp());
        range_end := greatest(range_start, snowflake_registry.grant_until(duration));
        IF FOUND THEN
            DELETE FROM snowflake_registry.leases l
            WHERE (l.datacenter_id, l.worker_id) = (datacenter, worker);
        END IF;
        INSERT INTO snowflake_registry.leases
        VALUES (datacenter, worker, token, left(holder, 200), range_start, range_end,
                clock_timestamp());
    END IF;

    SELECT l.worker_id, l.range_start, l.range_end
    INTO worker_id, range_start, range_end
    FROM snowflake_registry.leases l WHERE l.token = token;
END
$$;

COMMENT ON FUNCTION acquire IS
'lease the given worker number, or the lowest free one if it is NULL';

CREATE FUNCTION release(token uuid, used_until timestamptz) RETURNS void
LANGUAGE sql STRICT SECURITY DEFINER SET search_path = pg_catalog, pg_temp
SET lock_timeout = '2s' AS $$
    UPDATE snowflake_registry.leases l
    SET token = NULL,
        range_end = least(l.range_end, greatest(l.range_start, used_until))
    WHERE l.token = release.token
$$;

COMMENT ON FUNCTION release IS
'hand back a number, with the part of its range after used_until';

CREATE FUNCTION force_release(datacenter_id integer, worker_id integer)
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

COMMENT ON FUNCTION force_release IS
'free a number at once; safe even if its holder lives, as the next range starts after this one';

-- Roles belong to the cluster, so this one may exist already, and it outlives
-- DROP EXTENSION.
DO $$
BEGIN
    IF pg_catalog.to_regrole('snowflake_registry_client') IS NULL THEN
        CREATE ROLE snowflake_registry_client NOLOGIN;
    END IF;
END
$$;

REVOKE EXECUTE
ON FUNCTION grant_until, lowest_free_worker, acquire, renew, release, force_release
FROM PUBLIC;

GRANT USAGE ON SCHEMA snowflake_registry TO snowflake_registry_client, pg_monitor;
GRANT EXECUTE ON FUNCTION acquire, renew, release TO snowflake_registry_client;
GRANT SELECT ON holders TO pg_monitor;
