-- Watching and steering the generator

CREATE FUNCTION snowflake_internal.status(
    OUT datacenter_id integer, OUT worker_id integer, OUT worker_source text,
    OUT clock_state text, OUT lead interval, OUT horizon timestamptz,
    OUT preloaded boolean, OUT shared_bytes bigint,
    OUT ticks_opened bigint, OUT ticks_borrowed bigint,
    OUT rollback_waits bigint, OUT drift_waits bigint,
    OUT clock_rollbacks bigint, OUT clock_leaps bigint,
    OUT horizon_writes bigint, OUT problem text,
    OUT lease_end timestamptz, OUT lease_remaining interval,
    OUT lease_problem text)
AS 'MODULE_PATHNAME', 'snowflake_status'
LANGUAGE C VOLATILE STRICT PARALLEL RESTRICTED;

REVOKE EXECUTE ON FUNCTION snowflake_internal.status FROM PUBLIC;
GRANT EXECUTE ON FUNCTION snowflake_internal.status TO pg_monitor;

CREATE VIEW snowflake_status AS SELECT * FROM snowflake_internal.status();

COMMENT ON VIEW snowflake_status IS
'the generator''s identity, clock, horizon and counters';

GRANT SELECT ON snowflake_status TO pg_monitor;

CREATE FUNCTION snowflake_advance(id bigint,
    layout snowflake_layout DEFAULT 'default', force boolean DEFAULT false)
RETURNS void
AS 'MODULE_PATHNAME' LANGUAGE C VOLATILE STRICT PARALLEL UNSAFE;

COMMENT ON FUNCTION snowflake_advance IS
'continue above an ID that was loaded from elsewhere';

CREATE FUNCTION snowflake_accept_clock() RETURNS void
AS 'MODULE_PATHNAME' LANGUAGE C VOLATILE STRICT PARALLEL UNSAFE;

COMMENT ON FUNCTION snowflake_accept_clock IS
'follow a clock that has leapt forward';

CREATE FUNCTION snowflake_reset_horizon() RETURNS void
AS 'MODULE_PATHNAME' LANGUAGE C VOLATILE STRICT PARALLEL UNSAFE;

COMMENT ON FUNCTION snowflake_reset_horizon IS
'give up a horizon in the far future; IDs can repeat unless the worker number changes too';

REVOKE EXECUTE
ON FUNCTION snowflake_advance, snowflake_accept_clock, snowflake_reset_horizon
FROM PUBLIC;
