-- Steering the generator.  These run with the caller's rights, and only the role
-- that installed the edition has any on the generator's state.

CREATE OR REPLACE FUNCTION snowflake_internal.is_owner() RETURNS boolean STABLE
RETURN pg_has_role((SELECT nspowner FROM pg_namespace WHERE nspname = 'snowflake_internal'), 'USAGE');

CREATE OR REPLACE FUNCTION snowflake_internal.require_owner(function text) RETURNS void
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF NOT snowflake_internal.is_owner() THEN
        RAISE insufficient_privilege USING MESSAGE = format('permission denied for function %s', function);
    END IF;
END
$$;

CREATE OR REPLACE FUNCTION snowflake_internal.reached() RETURNS timestamptz
RETURN snowflake_internal.instant(snowflake_internal.reached_ms());

-- The limit is the C edition's default for snowflake.max_clock_leap.
CREATE OR REPLACE FUNCTION snowflake_internal.is_a_leap_away(ts timestamptz) RETURNS boolean
RETURN ts > snowflake_internal.reached() + interval '168 hours';

CREATE OR REPLACE FUNCTION @schema@.snowflake_advance(id bigint,
    layout @schema@.snowflake_layout DEFAULT 'default', force boolean DEFAULT false)
RETURNS void
LANGUAGE plpgsql STRICT SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    made timestamptz := snowflake_internal.time_in(id, snowflake_internal.layout_named(layout));
BEGIN
    PERFORM snowflake_internal.require_owner('snowflake_advance');
    IF NOT force AND snowflake_internal.is_a_leap_away(made) OR made >= '10000-01-01 00:00+00' THEN
        RAISE invalid_parameter_value USING
            MESSAGE = 'ID is too far in the future to advance to',
            DETAIL = format('Its time is %s, which is more than 7 days ahead.', made),
            HINT = 'Check its layout.  To move this database to any time before the year 10000, pass force => true.';
    END IF;
    PERFORM snowflake_internal.steer((extract(epoch FROM made) * 1000)::bigint, NULL);
END
$$;

CREATE OR REPLACE FUNCTION @schema@.snowflake_reset_horizon() RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    PERFORM snowflake_internal.require_owner('snowflake_reset_horizon');
    PERFORM snowflake_internal.rewind();
END
$$;

COMMENT ON FUNCTION @schema@.snowflake_reset_horizon() IS
'return from the future to the clock; IDs can repeat unless the worker number changes too';

CREATE OR REPLACE FUNCTION @schema@.snowflake_set_worker(worker_id integer, datacenter_id integer DEFAULT 0)
RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    PERFORM snowflake_internal.require_owner('snowflake_set_worker');
    IF num_nulls(worker_id, datacenter_id) > 0 THEN
        RAISE null_value_not_allowed USING MESSAGE = 'worker_id and datacenter_id must not be null';
    ELSIF (worker_id | datacenter_id) NOT BETWEEN 0 AND 65535 THEN
        RAISE invalid_parameter_value USING MESSAGE = 'worker and datacenter numbers run from 0 to 65535';
    END IF;
    PERFORM snowflake_internal.steer(
        NULL, (snowflake_internal.home() << 32) | (datacenter_id::bigint << 16) | worker_id);
    COMMENT ON SEQUENCE snowflake_internal.identity IS 'set by snowflake_set_worker(); do not change';

    -- These change nothing, but make open sessions read the comment and the identity again.
    ALTER FUNCTION snowflake_internal.is_ours IMMUTABLE;
    ALTER FUNCTION snowflake_internal.finish_draw VOLATILE;
END
$$;

-- No row while the numbers are damaged, or those of another database.
CREATE OR REPLACE FUNCTION @schema@.snowflake_worker(OUT datacenter_id integer, OUT worker_id integer)
RETURNS SETOF record
LANGUAGE sql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
    SELECT identity >> 16 & 65535, identity & 65535
    FROM snowflake_internal.peek('snowflake_internal.identity') identity
    WHERE snowflake_internal.identity_problem(identity) IS NULL
$$;
