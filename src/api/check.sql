-- The health check.  It runs with the caller's rights throughout.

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

REVOKE EXECUTE
ON FUNCTION snowflake_internal.pending_settings, snowflake_internal.doubts,
            snowflake_internal.keeper_can_run
FROM PUBLIC;
GRANT EXECUTE
ON FUNCTION snowflake_internal.pending_settings, snowflake_internal.doubts,
            snowflake_internal.keeper_can_run
TO pg_monitor;

-- Does a layout lack room for this server's worker or datacenter number?
CREATE FUNCTION snowflake_internal.too_narrow(layout snowflake_layout)
RETURNS boolean
AS 'MODULE_PATHNAME', 'snowflake_too_narrow'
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
         'Call snowflake_nextval(), whose error gives the remedy.'),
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
         'Correct the clock or, if it is right, run SELECT snowflake_accept_clock().'),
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

-- The readable columns whose default calls snowflake_nextval(), less those of
-- partitions that their parent stands for.
CREATE FUNCTION snowflake_internal.id_columns(
    OUT relation regclass, OUT name name, OUT type regtype, OUT default_id oid)
RETURNS SETOF record
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp SET jit = off AS $$
    WITH columns AS MATERIALIZED (
        SELECT a.attrelid, a.attnum, a.attname, ad.oid AS default_id,
               CASE t.typtype WHEN 'd' THEN t.typbasetype ELSE t.oid END AS type
        FROM pg_attrdef ad
        JOIN pg_attribute a ON (a.attrelid, a.attnum) = (ad.adrelid, ad.adnum)
        JOIN pg_type t ON t.oid = a.atttypid
        JOIN pg_class c ON c.oid = a.attrelid
        WHERE ad.oid IN (
                SELECT d.objid
                FROM pg_depend d JOIN pg_proc p ON p.oid = d.refobjid
                WHERE d.classid = 'pg_attrdef'::regclass
                  AND d.refclassid = 'pg_proc'::regclass
                  AND p.proname = 'snowflake_nextval'
                  AND p.pronamespace = (SELECT extnamespace FROM pg_extension
                                        WHERE extname = 'snowflake'))
          AND c.relkind IN ('r', 'p')
          AND (c.relpersistence = 'p' OR NOT pg_is_in_recovery())
          AND NOT pg_is_other_temp_schema(c.relnamespace)
          AND has_schema_privilege(c.relnamespace, 'USAGE')
          AND has_column_privilege(c.oid, a.attnum, 'SELECT')
    )
    SELECT attrelid, attname, type, default_id
    FROM columns
    WHERE (attrelid, attname) NOT IN (
        SELECT i.inhrelid, parent.attname
        FROM columns parent
        JOIN pg_inherits i ON i.inhparent = parent.attrelid
        JOIN pg_partitioned_table t ON t.partrelid = i.inhparent)
    ORDER BY attrelid, attnum
$$;

-- The largest value of a bigint column as far as an index tells, or else 0.
CREATE FUNCTION snowflake_internal.largest(relation regclass, name name)
RETURNS bigint
AS 'MODULE_PATHNAME', 'snowflake_largest'
LANGUAGE C VOLATILE STRICT PARALLEL RESTRICTED;

CREATE FUNCTION snowflake_internal.check_column(
    relation regclass, name name, type regtype, default_id oid,
    OUT severity text, OUT problem text, OUT hint text)
RETURNS SETOF record
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET lock_timeout = '100ms' AS $$
DECLARE
    label text := format('%s.%I', relation, name);
    layout text;
    life_end timestamptz;
    largest bigint;
BEGIN
    layout := snowflake_internal.layout_of_default(default_id);
    life_end := snowflake_internal.life_end(layout);

    IF type IN ('smallint'::regtype, 'integer', 'real', 'double precision') THEN
        RETURN QUERY SELECT 'error',
            format('Column %s is of type %s, which is too narrow for its IDs.', label, type),
            format('Run ALTER TABLE %s ALTER %I TYPE bigint.', relation, name);
    END IF;

    IF snowflake_internal.too_narrow(layout) THEN
        RETURN QUERY SELECT 'error',
            format('The layout of column %s has no room for this server''s worker or datacenter number.', label),
            'Give the server numbers that fit.  The error from an insert names the range.';
    END IF;

    IF life_end < now() + interval '5 years' THEN
        RETURN QUERY SELECT
            CASE WHEN life_end < now() THEN 'error' ELSE 'warning' END,
            format('The layout of column %s ends on %s.', label,
                   to_char(life_end AT TIME ZONE 'UTC', 'YYYY-MM-DD')),
            'Move the column to a layout that lasts longer and whose IDs start above the present ones.';
    END IF;

    IF layout IS NOT NULL THEN
        largest := snowflake_internal.largest(relation, name);
    END IF;
    IF largest > 0 THEN
        IF snowflake_internal.time_of(largest, layout) IS NULL THEN
            RAISE data_exception USING MESSAGE = format('ID %s is too large for the layout', largest);
        ELSIF snowflake_internal.time_of(largest, layout) > snowflake_internal.reached() THEN
            RETURN QUERY SELECT 'error',
                format('Column %s holds IDs above the generator, which could issue them again.', label),
                format('Run SELECT %s.snowflake_advance(%s, %L) as a superuser.',
                       (SELECT extnamespace::regnamespace FROM pg_extension
                        WHERE extname = 'snowflake'),
                       largest, layout);
        END IF;
    END IF;
EXCEPTION
    WHEN lock_not_available THEN
        RETURN QUERY SELECT 'notice',
            format('Column %s was not checked, because its table is locked.', label),
            'Check again later.';
    WHEN data_exception THEN
        RETURN QUERY SELECT 'error',
            format('Column %s does not agree with the layout in its default: %s.', label, SQLERRM),
            'Name the layout that the column''s IDs were made in.';
END
$$;

CREATE FUNCTION snowflake_check(OUT severity text, OUT problem text, OUT hint text)
RETURNS SETOF record
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF pg_has_role('pg_monitor', 'USAGE') THEN
        RETURN QUERY SELECT * FROM snowflake_internal.check_server();
    END IF;
    RETURN QUERY
    SELECT finding.*
    FROM snowflake_internal.id_columns() c,
         snowflake_internal.check_column(c.relation, c.name, c.type, c.default_id) finding;
END
$$;

COMMENT ON FUNCTION snowflake_check IS
'problems with the generator and the columns that use it; no rows when all is well';
