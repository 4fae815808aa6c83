-- The health check's findings about the server.

CREATE FUNCTION snowflake_internal.pending_settings() RETURNS text[]
AS 'MODULE_PATHNAME', 'snowflake_pending_settings'
LANGUAGE C VOLATILE STRICT PARALLEL RESTRICTED;

-- What is doubtful in the settings, but does not stop IDs.
CREATE FUNCTION snowflake_internal.doubts(OUT problem text, OUT hint text)
RETURNS SETOF record
AS 'MODULE_PATHNAME', 'snowflake_doubts'
LANGUAGE C VOLATILE STRICT PARALLEL RESTRICTED;

CREATE FUNCTION snowflake_internal.keeper_can_run() RETURNS boolean
AS 'MODULE_PATHNAME', 'snowflake_keeper_can_run'
LANGUAGE C VOLATILE STRICT PARALLEL RESTRICTED;

CREATE FUNCTION snowflake_internal.check_server(
    OUT severity text, OUT problem text, OUT hint text)
RETURNS SETOF record
LANGUAGE sql SET search_path = pg_catalog, pg_temp AS $$
    SELECT f.severity, f.problem, f.hint
    FROM snowflake_internal.status() s,
    LATERAL (VALUES
        (s.problem IS NOT NULL, 'error',
         'IDs cannot be generated: ' || s.problem,
         format('Run SELECT %s.snowflake_nextval(), whose error gives the remedy.',
                snowflake_internal.extension_schema())),
        (s.worker_source = 'unset', 'warning',
         'snowflake.worker_id is not set, so this server is worker 0.',
         'Give each server its own number with ALTER SYSTEM SET snowflake.worker_id, then run SELECT pg_reload_conf().'),
        (s.problem IS NULL AND s.lease_end IS NOT NULL AND
         (s.lease_problem IS NOT NULL OR
          s.lease_remaining < current_setting('snowflake.lease_duration')::interval / 2),
         'warning',
         format('The lease on the worker number runs out in %s: %s.',
                date_trunc('second', s.lease_remaining),
                coalesce(s.lease_problem, 'a renewal is overdue, or this server is ahead of the registry''s clock')),
         'Restore the registry, or correct the clock, before then.'),
        (s.clock_state = 'behind', 'warning',
         'The clock is behind the IDs already issued, or has stopped.',
         'Check the server''s time synchronization.  IDs stay unique, but their times are approximate until the clock catches up.'),
        (s.clock_state = 'ahead', 'warning',
         'The clock has leapt forward and is not followed.',
         format('Correct the clock or, if it is right, run SELECT %s.snowflake_accept_clock() as a superuser.',
                snowflake_internal.extension_schema())),
        (s.clock_state = 'ok' AND s.lead > interval '5 s', 'warning',
         format('IDs are %s ahead of the clock.', date_trunc('second', s.lead)),
         'Calls wait until the lead is within their snowflake.max_drift.  Lower the load, or that setting where it was raised.'),
        (NOT snowflake_internal.keeper_can_run(), 'notice',
         'No worker slot is free for the keeper, so calls wait for the disk about once a second.',
         'Raise max_worker_processes by one, and restart the server.')
    ) f (found, severity, problem, hint)
    WHERE f.found
    UNION ALL
    SELECT 'warning', problem, hint FROM snowflake_internal.doubts()
    UNION ALL
    SELECT 'warning',
           format('The value of %s in the configuration files is not in force.', name),
           'Run SELECT pg_reload_conf(), and see pg_file_settings if that does not help.'
    FROM unnest(snowflake_internal.pending_settings()) AS name
$$;
