-- Watching and steering the generator

CREATE OR REPLACE FUNCTION snowflake_internal.status(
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

CREATE OR REPLACE VIEW @schema@.snowflake_status AS SELECT * FROM snowflake_internal.status();

COMMENT ON VIEW @schema@.snowflake_status IS
'the generator''s identity, clock, horizon and counters';

CREATE OR REPLACE FUNCTION @schema@.snowflake_advance(id bigint,
    layout @schema@.snowflake_layout DEFAULT 'default', force boolean DEFAULT false)
RETURNS void
AS 'MODULE_PATHNAME' LANGUAGE C VOLATILE STRICT PARALLEL UNSAFE;

COMMENT ON FUNCTION @schema@.snowflake_advance(bigint, @schema@.snowflake_layout, boolean) IS
'continue above an ID that was loaded from elsewhere';

CREATE OR REPLACE FUNCTION @schema@.snowflake_accept_clock() RETURNS void
AS 'MODULE_PATHNAME' LANGUAGE C VOLATILE STRICT PARALLEL UNSAFE;

COMMENT ON FUNCTION @schema@.snowflake_accept_clock() IS
'follow a clock that has leapt forward';

CREATE OR REPLACE FUNCTION @schema@.snowflake_reset_horizon() RETURNS void
AS 'MODULE_PATHNAME' LANGUAGE C VOLATILE STRICT PARALLEL UNSAFE;

COMMENT ON FUNCTION @schema@.snowflake_reset_horizon() IS
'give up a horizon in the far future; without a registry, IDs can repeat unless the worker number changes too';
