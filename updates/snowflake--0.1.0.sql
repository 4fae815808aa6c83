\echo Use "CREATE EXTENSION snowflake" to load this file. \quit

-- Nothing in this schema is for users to call, but the functions that run with
-- their rights must be able to name what is in it.
CREATE SCHEMA snowflake_internal;

GRANT USAGE ON SCHEMA snowflake_internal TO PUBLIC;

-- Not marked for pg_dump, because an ordinary owner could not restore it.
CREATE SEQUENCE snowflake_internal.horizon MINVALUE 0;

-- ALTER DEFAULT PRIVILEGES must not hand it to an application's role.
DO $$
DECLARE
    grantee text;
BEGIN
    FOR grantee IN
        SELECT DISTINCT CASE acl.grantee WHEN 0::oid THEN 'PUBLIC'
                        ELSE acl.grantee::regrole::text END
        FROM pg_catalog.pg_class c, pg_catalog.aclexplode(c.relacl) acl
        WHERE c.oid = 'snowflake_internal.horizon'::regclass::oid
          AND acl.grantee <> c.relowner
    LOOP
        EXECUTE 'REVOKE ALL ON snowflake_internal.horizon FROM ' || grantee;
    END LOOP;
END
$$;

COMMENT ON SEQUENCE snowflake_internal.horizon IS
'Unix microseconds after which no ID made in this database starts; do not change';

-- The server hides notices from install scripts, but this one should be seen.
CREATE FUNCTION snowflake_internal.install() RETURNS void
AS 'MODULE_PATHNAME', 'snowflake_install'
LANGUAGE C SET client_min_messages = notice;

SELECT snowflake_internal.install();

DROP FUNCTION snowflake_internal.install();

-- The type snowflake_layout

CREATE TYPE snowflake_layout;

CREATE FUNCTION snowflake_internal.layout_in(cstring) RETURNS snowflake_layout
AS 'MODULE_PATHNAME', 'snowflake_layout_in'
LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;

CREATE FUNCTION snowflake_internal.layout_out(snowflake_layout) RETURNS cstring
AS 'MODULE_PATHNAME', 'snowflake_layout_out'
LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;

CREATE FUNCTION snowflake_internal.layout_recv(internal) RETURNS snowflake_layout
AS 'MODULE_PATHNAME', 'snowflake_layout_recv'
LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;

CREATE FUNCTION snowflake_internal.layout_send(snowflake_layout) RETURNS bytea
AS 'MODULE_PATHNAME', 'snowflake_layout_send'
LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;

CREATE TYPE snowflake_layout (
    INPUT = snowflake_internal.layout_in,
    OUTPUT = snowflake_internal.layout_out,
    RECEIVE = snowflake_internal.layout_recv,
    SEND = snowflake_internal.layout_send,
    INTERNALLENGTH = 24,
    ALIGNMENT = double
);

COMMENT ON TYPE snowflake_layout IS 'which bits of an ID mean what';

-- Drivers bind strings as text or varchar.
CREATE FUNCTION snowflake_internal.layout(text) RETURNS snowflake_layout
AS 'MODULE_PATHNAME', 'snowflake_layout_from_text'
LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;

CREATE CAST (text AS snowflake_layout)
WITH FUNCTION snowflake_internal.layout(text) AS IMPLICIT;

CREATE CAST (varchar AS snowflake_layout)
WITH FUNCTION snowflake_internal.layout(text) AS IMPLICIT;

CREATE FUNCTION snowflake_internal.layout_eq(snowflake_layout, snowflake_layout)
RETURNS boolean AS 'MODULE_PATHNAME', 'snowflake_layout_eq'
LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;

CREATE FUNCTION snowflake_internal.layout_ne(snowflake_layout, snowflake_layout)
RETURNS boolean AS 'MODULE_PATHNAME', 'snowflake_layout_ne'
LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;

CREATE FUNCTION snowflake_internal.layout_hash(snowflake_layout)
RETURNS integer AS 'MODULE_PATHNAME', 'snowflake_layout_hash'
LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;

CREATE OPERATOR = (
    LEFTARG = snowflake_layout, RIGHTARG = snowflake_layout,
    FUNCTION = snowflake_internal.layout_eq, COMMUTATOR = =, NEGATOR = <>,
    RESTRICT = eqsel, JOIN = eqjoinsel, HASHES
);

CREATE OPERATOR <> (
    LEFTARG = snowflake_layout, RIGHTARG = snowflake_layout,
    FUNCTION = snowflake_internal.layout_ne, COMMUTATOR = <>, NEGATOR = =,
    RESTRICT = neqsel, JOIN = neqjoinsel
);

CREATE OPERATOR CLASS snowflake_layout_ops
DEFAULT FOR TYPE snowflake_layout USING hash AS
    OPERATOR 1 =,
    FUNCTION 1 snowflake_internal.layout_hash(snowflake_layout);

CREATE FUNCTION snowflake_describe(layout snowflake_layout,
    OUT specification text, OUT workers bigint, OUT ids_per_second bigint,
    OUT epoch timestamptz, OUT usable_until timestamptz)
AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;

COMMENT ON FUNCTION snowflake_describe IS
'a layout''s specification, capacity and life';

CREATE FUNCTION snowflake_internal.presets() RETURNS text[]
AS 'MODULE_PATHNAME', 'snowflake_presets'
LANGUAGE C STABLE STRICT PARALLEL SAFE;

CREATE VIEW snowflake_layouts AS
SELECT name, description.*
FROM pg_catalog.unnest(snowflake_internal.presets()) AS name,
     snowflake_describe(name::snowflake_layout) AS description;

COMMENT ON VIEW snowflake_layouts IS 'the layouts that have a name';

GRANT SELECT ON snowflake_layouts TO PUBLIC;

-- Generating IDs

CREATE FUNCTION snowflake_nextval() RETURNS bigint
AS 'MODULE_PATHNAME' LANGUAGE C VOLATILE STRICT PARALLEL UNSAFE;

COMMENT ON FUNCTION snowflake_nextval() IS
'a new ID, larger than every ID that this server has returned';

CREATE FUNCTION snowflake_nextval(layout snowflake_layout) RETURNS bigint
AS 'MODULE_PATHNAME', 'snowflake_nextval_in'
LANGUAGE C VOLATILE STRICT PARALLEL UNSAFE;

COMMENT ON FUNCTION snowflake_nextval(snowflake_layout) IS
'a new ID in the given layout';

CREATE FUNCTION snowflake_nextvals(n bigint)
RETURNS SETOF bigint
AS 'MODULE_PATHNAME' LANGUAGE C VOLATILE STRICT PARALLEL UNSAFE;

CREATE FUNCTION snowflake_nextvals(n bigint, layout snowflake_layout)
RETURNS SETOF bigint
AS 'MODULE_PATHNAME' LANGUAGE C VOLATILE STRICT PARALLEL UNSAFE;

COMMENT ON FUNCTION snowflake_nextvals(bigint) IS
'n new IDs';
COMMENT ON FUNCTION snowflake_nextvals(bigint, snowflake_layout) IS
'n new IDs, in the given layout';

CREATE FUNCTION snowflake_reserve(n bigint)
RETURNS TABLE (first_id bigint, last_id bigint, step bigint)
AS 'MODULE_PATHNAME' LANGUAGE C VOLATILE STRICT PARALLEL UNSAFE;

CREATE FUNCTION snowflake_reserve(n bigint, layout snowflake_layout)
RETURNS TABLE (first_id bigint, last_id bigint, step bigint)
AS 'MODULE_PATHNAME' LANGUAGE C VOLATILE STRICT PARALLEL UNSAFE;

COMMENT ON FUNCTION snowflake_reserve(bigint) IS
'n new IDs as evenly spaced runs';
COMMENT ON FUNCTION snowflake_reserve(bigint, snowflake_layout) IS
'n new IDs as evenly spaced runs, in the given layout';

CREATE FUNCTION snowflake_lastval() RETURNS bigint
AS 'MODULE_PATHNAME' LANGUAGE C VOLATILE STRICT PARALLEL UNSAFE;

COMMENT ON FUNCTION snowflake_lastval() IS
'the last ID generated in this session';

-- Taking IDs apart, and putting them together

CREATE FUNCTION snowflake_parse(id bigint,
    OUT generated_at timestamptz, OUT datacenter_id integer,
    OUT worker_id integer, OUT sequence integer, OUT rollback_count integer)
AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;

CREATE FUNCTION snowflake_parse(id bigint, layout snowflake_layout,
    OUT generated_at timestamptz, OUT datacenter_id integer,
    OUT worker_id integer, OUT sequence integer, OUT rollback_count integer)
AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;

COMMENT ON FUNCTION snowflake_parse(bigint) IS
'the fields of an ID';
COMMENT ON FUNCTION snowflake_parse(bigint, snowflake_layout) IS
'the fields of an ID, in the given layout';

CREATE FUNCTION snowflake_time(id bigint)
RETURNS timestamptz
AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;

CREATE FUNCTION snowflake_time(id bigint, layout snowflake_layout)
RETURNS timestamptz
AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;

COMMENT ON FUNCTION snowflake_time(bigint) IS
'when an ID was generated';
COMMENT ON FUNCTION snowflake_time(bigint, snowflake_layout) IS
'when an ID was generated, in the given layout';

CREATE FUNCTION snowflake_compose(generated_at timestamptz,
    datacenter_id integer, worker_id integer, sequence integer)
RETURNS bigint
AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE PARALLEL SAFE;

CREATE FUNCTION snowflake_compose(generated_at timestamptz,
    datacenter_id integer, worker_id integer, sequence integer, layout snowflake_layout)
RETURNS bigint
AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE PARALLEL SAFE;

COMMENT ON FUNCTION snowflake_compose(timestamptz, integer, integer, integer) IS
'the ID that has these fields';
COMMENT ON FUNCTION snowflake_compose(timestamptz, integer, integer, integer, snowflake_layout) IS
'the ID that has these fields, in the given layout';

-- Finding IDs by time

CREATE FUNCTION snowflake_min(ts timestamptz)
RETURNS bigint
AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;

CREATE FUNCTION snowflake_min(ts timestamptz, layout snowflake_layout)
RETURNS bigint
AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;

COMMENT ON FUNCTION snowflake_min(timestamptz) IS
'the lowest ID of the tick that holds an instant';
COMMENT ON FUNCTION snowflake_min(timestamptz, snowflake_layout) IS
'the lowest ID of the tick that holds an instant, in the given layout';

CREATE FUNCTION snowflake_max(ts timestamptz)
RETURNS bigint
AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;

CREATE FUNCTION snowflake_max(ts timestamptz, layout snowflake_layout)
RETURNS bigint
AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;

COMMENT ON FUNCTION snowflake_max(timestamptz) IS
'the highest ID of the tick that holds an instant';
COMMENT ON FUNCTION snowflake_max(timestamptz, snowflake_layout) IS
'the highest ID of the tick that holds an instant, in the given layout';

-- The planner turns snowflake_within() into comparisons with these two.
CREATE FUNCTION snowflake_internal.lowest_id(tstzrange, snowflake_layout)
RETURNS bigint AS 'MODULE_PATHNAME', 'snowflake_lowest_id'
LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;

CREATE FUNCTION snowflake_internal.highest_id(tstzrange, snowflake_layout)
RETURNS bigint AS 'MODULE_PATHNAME', 'snowflake_highest_id'
LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;

CREATE FUNCTION snowflake_internal.within_support(internal)
RETURNS internal AS 'MODULE_PATHNAME', 'snowflake_within_support'
LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;

CREATE FUNCTION snowflake_within(id bigint, period tstzrange)
RETURNS boolean SUPPORT snowflake_internal.within_support
AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;

CREATE FUNCTION snowflake_within(id bigint, period tstzrange,
    layout snowflake_layout)
RETURNS boolean SUPPORT snowflake_internal.within_support
AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;

COMMENT ON FUNCTION snowflake_within(bigint, tstzrange) IS
'whether an ID was generated in a period';
COMMENT ON FUNCTION snowflake_within(bigint, tstzrange, snowflake_layout) IS
'whether an ID was generated in a period, in the given layout';

-- IDs as text and as UUIDs

CREATE FUNCTION snowflake_to_text(id bigint, format text DEFAULT 'base62')
RETURNS text
AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;

COMMENT ON FUNCTION snowflake_to_text IS 'an ID in base62, base32 or hex';

CREATE FUNCTION snowflake_from_text(encoded text, format text DEFAULT 'base62')
RETURNS bigint
AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;

COMMENT ON FUNCTION snowflake_from_text IS 'the inverse of snowflake_to_text';

CREATE FUNCTION snowflake_to_uuid(id bigint)
RETURNS uuid
AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;

CREATE FUNCTION snowflake_to_uuid(id bigint, layout snowflake_layout)
RETURNS uuid
AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;

COMMENT ON FUNCTION snowflake_to_uuid(bigint) IS
'a UUIDv7 with the time and order of an ID';
COMMENT ON FUNCTION snowflake_to_uuid(bigint, snowflake_layout) IS
'a UUIDv7 with the time and order of an ID, in the given layout';

CREATE FUNCTION snowflake_from_uuid(uuid uuid)
RETURNS bigint
AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;

CREATE FUNCTION snowflake_from_uuid(uuid uuid, layout snowflake_layout)
RETURNS bigint
AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;

COMMENT ON FUNCTION snowflake_from_uuid(uuid) IS
'the inverse of snowflake_to_uuid';
COMMENT ON FUNCTION snowflake_from_uuid(uuid, snowflake_layout) IS
'the inverse of snowflake_to_uuid, in the given layout';

-- Public IDs that reveal neither time nor volume

CREATE FUNCTION snowflake_encrypt(id bigint, key bytea)
RETURNS bigint
AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;

CREATE FUNCTION snowflake_encrypt(id bigint, key bytea,
    layout snowflake_layout)
RETURNS bigint
AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;

COMMENT ON FUNCTION snowflake_encrypt(bigint, bytea) IS
'an ID encrypted with FF1 on AES';
COMMENT ON FUNCTION snowflake_encrypt(bigint, bytea, snowflake_layout) IS
'an ID encrypted with FF1 on AES, in the given layout';

CREATE FUNCTION snowflake_decrypt(id bigint, key bytea)
RETURNS bigint
AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;

CREATE FUNCTION snowflake_decrypt(id bigint, key bytea,
    layout snowflake_layout)
RETURNS bigint
AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;

COMMENT ON FUNCTION snowflake_decrypt(bigint, bytea) IS
'the inverse of snowflake_encrypt';
COMMENT ON FUNCTION snowflake_decrypt(bigint, bytea, snowflake_layout) IS
'the inverse of snowflake_encrypt, in the given layout';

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

-- Counters on ordinary sequences

CREATE FUNCTION snowflake_segment(sequence regclass) RETURNS int8range
AS 'MODULE_PATHNAME' LANGUAGE C VOLATILE STRICT PARALLEL UNSAFE;

COMMENT ON FUNCTION snowflake_segment IS
'the next range of dense numbers, as long as the sequence''s increment';

CREATE FUNCTION snowflake_daily_serial(sequence regclass,
    digits integer DEFAULT 6, zone text DEFAULT 'UTC')
RETURNS bigint
AS 'MODULE_PATHNAME' LANGUAGE C VOLATILE STRICT PARALLEL UNSAFE;

COMMENT ON FUNCTION snowflake_daily_serial IS
'today''s date followed by a counter, such as 20261225000001';

-- The health check.  It runs with the caller's rights throughout.

CREATE FUNCTION snowflake_internal.pending_settings() RETURNS text[]
AS 'MODULE_PATHNAME', 'snowflake_pending_settings'
LANGUAGE C VOLATILE STRICT PARALLEL RESTRICTED;

REVOKE EXECUTE ON FUNCTION snowflake_internal.pending_settings FROM PUBLIC;
GRANT EXECUTE ON FUNCTION snowflake_internal.pending_settings TO pg_monitor;

-- The latest time that an ID from this database's generator can carry.
CREATE FUNCTION snowflake_internal.reached() RETURNS timestamptz
AS 'MODULE_PATHNAME', 'snowflake_reached'
LANGUAGE C VOLATILE STRICT PARALLEL UNSAFE;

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
         'Calls wait until the lead is within their snowflake.max_drift.  Lower the load, or that setting where it was raised.')
    ) f (found, severity, problem, hint)
    WHERE f.found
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

-- The layout of a default that is a bare call, with a literal layout or none.
-- Otherwise NULL: evaluating it would run the table owner's code as the caller.
CREATE FUNCTION snowflake_internal.layout_of_default(default_id oid)
RETURNS text
LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    argument text;
BEGIN
    SELECT substring(pg_get_expr(adbin, adrelid)
                     FROM '^(?:[^(]|"[^"]*")*\.snowflake_nextval\((.*)\)$')
    INTO argument FROM pg_attrdef WHERE oid = default_id;

    IF argument = '' THEN
        RETURN 'default';
    END IF;
    RETURN substring(argument FROM '^\(*''([^'']*)''::[^''(|]*$');
END
$$;

-- Function bodies in quotes do not know the extension's schema; these do.
CREATE FUNCTION snowflake_internal.time_of(id bigint, layout text)
RETURNS timestamptz IMMUTABLE
RETURN snowflake_time(id, layout::snowflake_layout);

CREATE FUNCTION snowflake_internal.life_end(layout text)
RETURNS timestamptz IMMUTABLE
RETURN (snowflake_describe(layout::snowflake_layout)).usable_until;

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
        IF snowflake_internal.time_of(largest, layout) > snowflake_internal.reached() THEN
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

-- What snowflake_convert() needs to know about a key and the columns tied to it.
-- Columns go by name, because their numbers differ from parent to child.

-- The column to convert: the one named, or else the primary key.
CREATE FUNCTION snowflake_internal.choose_key(relation regclass, column_name name)
RETURNS name
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    candidates name[];
BEGIN
    IF column_name IS NULL THEN
        SELECT array_agg(attname) INTO candidates
        FROM pg_constraint JOIN pg_attribute ON attrelid = conrelid AND attnum = ANY (conkey)
        WHERE conrelid = relation AND contype = 'p';

        IF cardinality(candidates) = 1 THEN
            RETURN candidates[1];
        END IF;
        RAISE invalid_parameter_value USING
            MESSAGE = format('table %s has no single-column primary key', relation),
            HINT = 'Name the column to convert in the second argument.';
    END IF;

    SELECT array_agg(attname ORDER BY attnum) INTO candidates
    FROM pg_attribute
    WHERE attrelid = relation AND attnum > 0 AND NOT attisdropped
      AND lower(btrim(attname, '" ')) = lower(btrim(column_name, '" '));

    IF column_name = ANY (candidates) THEN
        RETURN column_name;
    END IF;
    RAISE undefined_column USING
        MESSAGE = format('column "%s" of table %s does not exist', column_name, relation),
        HINT = 'The name is case-sensitive and takes no double quotes.'
               || coalesce('  Perhaps you meant ' || quote_literal(candidates[1]) || '.', '');
END
$$;

-- The type under any number of domains.
CREATE FUNCTION snowflake_internal.base_type(type regtype) RETURNS regtype
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT CASE typtype WHEN 'd' THEN snowflake_internal.base_type(typbasetype) ELSE type END
    FROM pg_type WHERE oid = type
$$;

-- The key in its table and in every partition or child.  "layout" is NULL
-- unless the default is a bare call of snowflake_nextval().
CREATE FUNCTION snowflake_internal.key_columns(relation regclass, key name)
RETURNS TABLE (rel regclass, num smallint, identity "char", old_default text, layout text)
LANGUAGE sql STABLE ROWS 10 SET search_path = pg_catalog, pg_temp AS $$
    WITH RECURSIVE family (member) AS (
        SELECT relation::oid
        UNION
        SELECT inhrelid FROM family JOIN pg_inherits ON inhparent = member
    )
    SELECT attrelid, attnum, attidentity, pg_get_expr(adbin, adrelid),
           snowflake_internal.layout_of_default(d.oid)
    FROM family
    JOIN pg_attribute ON (attrelid, attname) = (member, key)
    LEFT JOIN pg_attrdef d ON (adrelid, adnum) = (attrelid, attnum)
$$;

-- The sequences that the key owns, as a serial or an identity column.
CREATE FUNCTION snowflake_internal.key_sequences(relation regclass, key name)
RETURNS TABLE (rel regclass, sequence regclass, is_identity boolean)
LANGUAGE sql STABLE ROWS 1 SET search_path = pg_catalog, pg_temp AS $$
    SELECT k.rel, seqrelid, deptype = 'i'
    FROM snowflake_internal.key_columns(relation, key) k
    JOIN pg_depend ON (refclassid, refobjid, refobjsubid) = ('pg_class'::regclass, k.rel, k.num)
    JOIN pg_sequence ON (classid, objid) = ('pg_class'::regclass, seqrelid)
$$;

-- Each column of each foreign key, with the column that it references, less
-- the copies that the server makes for partitions.
CREATE FUNCTION snowflake_internal.column_references()
RETURNS TABLE (rel oid, col name, target_rel oid, target_col name)
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT a.attrelid, a.attname, target.attrelid, target.attname
    FROM pg_constraint
    CROSS JOIN unnest(conkey, confkey) AS pair (num, target_num)
    JOIN pg_attribute a ON (a.attrelid, a.attnum) = (conrelid, num)
    JOIN pg_attribute target ON (target.attrelid, target.attnum) = (confrelid, target_num)
    WHERE contype = 'f' AND conparentid = 0
$$;

-- The columns to widen: those too narrow among the key and all that its values
-- can reach.  Parents and children must agree in type, so inheritance is
-- followed both ways.
CREATE FUNCTION snowflake_internal.narrow_columns(relation regclass, key name)
RETURNS TABLE (rel regclass, col name, num smallint, type regtype, parents integer)
LANGUAGE sql STABLE ROWS 10 SET search_path = pg_catalog, pg_temp SET jit = off AS $$
    WITH RECURSIVE foreign_keys AS MATERIALIZED (
        SELECT * FROM snowflake_internal.column_references()
    ), reached (rel, col) AS (
        SELECT relation::oid, key COLLATE "C"
        UNION
        SELECT next.*
        FROM reached r, LATERAL (
            SELECT f.rel, f.col FROM foreign_keys f
            WHERE (f.target_rel, f.target_col) = (r.rel, r.col)
            UNION ALL
            SELECT inhrelid, r.col FROM pg_inherits WHERE inhparent = r.rel
            UNION ALL
            SELECT inhparent, attname
            FROM pg_inherits JOIN pg_attribute ON attrelid = inhparent
            WHERE (inhrelid, attname) = (r.rel, r.col)) next
    )
    SELECT attrelid, attname, attnum, atttypid, attinhcount
    FROM reached JOIN pg_attribute ON (attrelid, attname) = (rel, col)
    WHERE snowflake_internal.base_type(atttypid) IN ('smallint'::regtype, 'integer')
$$;

CREATE FUNCTION snowflake_internal.may_alter(relation regclass) RETURNS boolean
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT pg_has_role(relowner, 'USAGE') AND has_schema_privilege(relnamespace, 'USAGE')
    FROM pg_class WHERE oid = relation
$$;

CREATE FUNCTION snowflake_internal.extension_schema() RETURNS regnamespace
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT extnamespace FROM pg_extension WHERE extname = 'snowflake'
$$;

CREATE FUNCTION snowflake_internal.same_layout(a text, b text) RETURNS boolean
IMMUTABLE SET search_path = pg_catalog, pg_temp
RETURN a::snowflake_layout = b::snowflake_layout;

-- What stands in the way of snowflake_convert().  Each function returns all
-- that it finds, so that one attempt shows the user the whole job.

CREATE TYPE snowflake_internal.blocker AS (problem text, remedy text);

-- Reasons why the column should not draw IDs at all.
CREATE FUNCTION snowflake_internal.key_blockers(relation regclass, key name, layout text)
RETURNS SETOF snowflake_internal.blocker
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp SET jit = off AS $$
    SELECT format('Column %s.%I is a generated column.', relation, key),
           format('Run ALTER TABLE %s ALTER %I DROP EXPRESSION.', relation, key)
    FROM pg_attribute WHERE (attrelid, attname) = (relation, key) AND attgenerated <> ''
    UNION ALL
    SELECT format('Column %s.%I takes its values from %s.%I, through a foreign key.',
                  relation, key, target_rel::regclass, target_col),
           'Convert that column instead, which widens this one.'
    FROM snowflake_internal.column_references()
    WHERE (rel, col) = (relation, key)
    UNION ALL
    SELECT format('Column %s.%I already draws IDs in another way: %s.', k.rel, key, old_default),
           'Keep it, since IDs made in two ways can collide; to go on anyway, drop the default.'
    FROM snowflake_internal.key_columns(relation, key) k
    WHERE old_default ~ '\msnowflake_nextval\('
      AND snowflake_internal.same_layout(k.layout, key_blockers.layout) IS NOT TRUE
    UNION ALL
    -- DROP IDENTITY always takes the sequence with it.
    SELECT format('Identity sequence %s would be dropped, but %s uses it.',
                  sequence, pg_describe_object(classid, objid, objsubid)),
           'Move that to another sequence, which starts above this one.'
    FROM snowflake_internal.key_sequences(relation, key)
    JOIN pg_depend ON (refclassid, refobjid) = ('pg_class'::regclass, sequence)
    WHERE is_identity AND deptype = 'n'
$$;

CREATE FUNCTION snowflake_internal.owner_blockers(relation regclass, key name)
RETURNS SETOF snowflake_internal.blocker
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT format('Table %s must change too, and you may not alter it.', oid::regclass),
           format('Convert as a role with the rights of its owner, %s, and USAGE on its schema.',
                  relowner::regrole)
    FROM pg_class
    WHERE oid IN (SELECT rel FROM snowflake_internal.key_columns(relation, key)
                  UNION SELECT rel FROM snowflake_internal.narrow_columns(relation, key))
      AND NOT snowflake_internal.may_alter(oid)
$$;

-- The objects that make ALTER COLUMN TYPE refuse a column.  The server itself
-- rebuilds indexes, constraints, statistics and the column's own default.
CREATE FUNCTION snowflake_internal.column_users(rel regclass, num smallint)
RETURNS SETOF text
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT CASE WHEN r.rulename = '_RETURN'
                THEN pg_describe_object('pg_class'::regclass, r.ev_class, 0)
                WHEN ad.oid IS NOT NULL
                THEN pg_describe_object('pg_class'::regclass, ad.adrelid, ad.adnum)
                ELSE pg_describe_object(classid, objid, objsubid) END
    FROM pg_depend
    LEFT JOIN pg_rewrite r ON (classid, objid) = (r.tableoid, r.oid)
    LEFT JOIN pg_attrdef ad ON (classid, objid) = (ad.tableoid, ad.oid)
    WHERE (refclassid, refobjid, refobjsubid) = ('pg_class'::regclass, rel, num)
      AND (classid IN ('pg_rewrite'::regclass, 'pg_policy'::regclass, 'pg_trigger'::regclass,
                       'pg_proc'::regclass, 'pg_publication_rel'::regclass)
           -- A generated column: through its expression, or on 14 directly.
           OR ad.adnum <> num
           OR classid = 'pg_class'::regclass AND objsubid <> 0)
$$;

-- What stores whole rows of a table, however deeply they are wrapped in arrays,
-- domains and other row types.
CREATE FUNCTION snowflake_internal.row_type_users(rel regclass) RETURNS SETOF text
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp SET jit = off AS $$
    WITH RECURSIVE users (type, stored_in) AS (
        SELECT reltype, NULL::text FROM pg_class WHERE oid = rel
        UNION
        SELECT CASE WHEN classid = 'pg_type'::regclass THEN objid
                    WHEN relkind IN ('c', 'v', 'f') THEN reltype END,
               CASE WHEN relkind NOT IN ('c', 'v', 'f')
                    THEN pg_describe_object(classid, objid, objsubid) END
        FROM users
        JOIN pg_depend ON (refclassid, refobjid) = ('pg_type'::regclass, type)
        LEFT JOIN pg_class c ON (classid, objid) = (c.tableoid, c.oid)
    )
    SELECT stored_in FROM users WHERE stored_in IS NOT NULL
$$;

CREATE FUNCTION snowflake_internal.widening_blockers(relation regclass, key name)
RETURNS SETOF snowflake_internal.blocker
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp SET jit = off AS $$
    SELECT format('Column %s.%I must be widened, but %s.', rel, col, obstacle), remedy
    FROM snowflake_internal.narrow_columns(relation, key), LATERAL (
        SELECT dependent || ' uses it', 'Drop that, and create it again afterwards.'
        FROM snowflake_internal.column_users(rel, num) dependent
        UNION ALL
        SELECT dependent || ' stores rows of its table', 'Drop that, or change its type.'
        FROM snowflake_internal.row_type_users(rel) dependent
        UNION ALL
        -- Unlike pg_partitioned_table, this also shows a column in an expression.
        SELECT 'it is part of a partition key',
               'Move the rows to a new partitioned table in which it is bigint.'
        FROM pg_depend
        WHERE (classid, objid, objsubid, refobjid, deptype)
              = ('pg_class'::regclass, rel, num, rel, 'i')
        UNION ALL
        SELECT format('its table is of type %s', reloftype::regtype),
               format('Run ALTER TABLE %s NOT OF.', rel)
        FROM pg_class WHERE oid = rel AND reloftype <> 0
        UNION ALL
        SELECT format('that would lose its domain %s', type),
               'Change its type to bigint, or to a domain over bigint.'
        WHERE type NOT IN ('smallint'::regtype, 'integer') AND parents = 0
        UNION ALL
        SELECT 'it is inherited from several tables',
               'Detach it from all but one with ALTER TABLE NO INHERIT.'
        WHERE parents > 1
    ) found (obstacle, remedy)
$$;

-- Drawing a real ID also proves that the layout works on this server.  A dry
-- run in a read-only transaction makes do with a bound.
CREATE FUNCTION snowflake_internal.next_id(layout text) RETURNS bigint
SET search_path = pg_catalog, pg_temp
RETURN CASE WHEN pg_catalog.current_setting('transaction_read_only')::boolean
            THEN snowflake_max(snowflake_internal.reached(), layout::snowflake_layout)
            ELSE snowflake_nextval(layout::snowflake_layout) END;

-- Existing keys that the generator could reach, or reasons why we cannot tell.
CREATE FUNCTION snowflake_internal.row_blockers(relation regclass, key name, layout text)
RETURNS SETOF snowflake_internal.blocker
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp
SET enable_seqscan = off SET jit = off AS $$
DECLARE
    largest bigint;
    next_id bigint := snowflake_internal.next_id(layout);
BEGIN
    -- A narrow table is about to be read in full anyway.
    RETURN QUERY
    SELECT format('Table %s has no index that gives its largest %I without a scan.', rel, key),
           format('Run CREATE INDEX CONCURRENTLY ON %s (%I).', rel, key)
    FROM snowflake_internal.key_columns(relation, key)
    WHERE pg_relation_size(rel) > 0
      AND (rel, key) NOT IN (SELECT n.rel, n.col
                             FROM snowflake_internal.narrow_columns(relation, key) n)
      AND NOT EXISTS (SELECT FROM pg_index
                      WHERE indrelid = rel AND indkey[0] = num
                        AND indisvalid AND indpred IS NULL
                        AND pg_index_column_has_property(indexrelid, 1, 'orderable'))
    UNION ALL
    SELECT format('Row-level security could hide the largest key of %s.', relation),
           format('Run ALTER TABLE %s NO FORCE ROW LEVEL SECURITY, and force it again afterwards.',
                  relation)
    WHERE row_security_active(relation);
    IF FOUND THEN
        RETURN;
    END IF;

    EXECUTE format('SELECT max(%I) FROM %s', key, relation) INTO largest;
    RETURN QUERY
    SELECT format('Column %s.%I holds %s, above what the layout would now generate.',
                  relation, key, largest),
           format('Choose a layout with larger IDs or, if that is an ID of this layout, '
                  'run SELECT %s.snowflake_advance(%s, %L) as a superuser.',
                  snowflake_internal.extension_schema(), largest, layout)
    WHERE largest >= next_id;
END
$$;

CREATE FUNCTION snowflake_internal.refuse_if_blocked(relation regclass, key name, layout text)
RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    blockers text;
BEGIN
    SELECT string_agg(problem || E'\n  ' || remedy, E'\n' ORDER BY problem COLLATE "C")
    INTO blockers
    FROM (SELECT * FROM snowflake_internal.key_blockers(relation, key, layout)
          UNION SELECT * FROM snowflake_internal.owner_blockers(relation, key)
          UNION SELECT * FROM snowflake_internal.widening_blockers(relation, key)
          UNION SELECT * FROM snowflake_internal.row_blockers(relation, key, layout)) found;

    IF blockers IS NOT NULL THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = format('cannot convert column %s.%I', relation, key),
            DETAIL = blockers,
            HINT = 'Nothing was changed.  Apply each remedy above, then convert again.';
    END IF;
END
$$;

-- Converting a key to IDs, by ordinary DDL and with the caller's rights: lock,
-- look for blockers, announce, alter.  An error at any point undoes it all.

CREATE FUNCTION snowflake_internal.require_own_table(relation regclass) RETURNS void
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF NOT EXISTS (SELECT FROM pg_class WHERE oid = relation AND relkind IN ('r', 'p')) THEN
        RAISE wrong_object_type USING MESSAGE = format('%s is not a table', relation);
    END IF;
    IF NOT snowflake_internal.may_alter(relation) THEN
        RAISE insufficient_privilege USING
            MESSAGE = format('must be owner of table %s', relation);
    END IF;
END
$$;

CREATE FUNCTION snowflake_internal.require_own_integer(relation regclass, key name)
RETURNS void
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    type regtype := atttypid FROM pg_attribute WHERE (attrelid, attname) = (relation, key);
    parent regclass := min(inhparent)
        FROM pg_inherits JOIN pg_attribute ON attrelid = inhparent
        WHERE (inhrelid, attname) = (relation, key);
BEGIN
    IF snowflake_internal.base_type(type) NOT IN ('smallint'::regtype, 'integer', 'bigint') THEN
        RAISE datatype_mismatch USING
            MESSAGE = format('column %s.%I is of type %s', relation, key, type),
            HINT = 'Only a smallint, integer or bigint column can be converted.';
    END IF;
    IF parent IS NOT NULL THEN
        RAISE wrong_object_type USING
            MESSAGE = format('column %s.%I is inherited', relation, key),
            HINT = format('Convert %s, which includes its partitions and children.',
                          coalesce(pg_partition_root(relation), parent));
    END IF;
END
$$;

-- Locks every table that will change, so that what is checked stays true.
CREATE FUNCTION snowflake_internal.lock_for_conversion(relation regclass, key name)
RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    pending regclass[] := ARRAY[relation];
    locked regclass[] := '{}';
BEGIN
    -- An older snapshot would miss what was committed while we waited.
    IF current_setting('transaction_isolation') IN ('repeatable read', 'serializable') THEN
        RAISE invalid_transaction_state USING
            MESSAGE = 'cannot convert a table at this isolation level',
            DETAIL = 'The transaction might not see the newest keys and foreign keys.',
            HINT = 'Start it with BEGIN ISOLATION LEVEL READ COMMITTED.';
    END IF;

    -- A table can gain foreign keys until it is locked, so look again each time.
    WHILE pending IS NOT NULL LOOP
        EXECUTE 'LOCK TABLE ' || array_to_string(pending, ', ');
        locked := locked || pending;

        SELECT array_agg(DISTINCT rel) INTO pending
        FROM snowflake_internal.narrow_columns(relation, key)
        WHERE parents = 0 AND rel <> ALL (locked) AND snowflake_internal.may_alter(rel);
    END LOOP;
END
$$;

-- The statements that remain to be run, in order.  ALTER TABLE carries types
-- and defaults down to partitions and children.
CREATE FUNCTION snowflake_internal.conversion(relation regclass, key name, layout text)
RETURNS text[]
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT array_agg(statement ORDER BY step, rel <> relation, statement COLLATE "C")
    FROM (
        -- A serial's sequence is set free, not dropped: it may have other users,
        -- and those in function bodies and applications leave no trace.
        SELECT 1, rel,
               CASE WHEN is_identity THEN format('ALTER TABLE %s ALTER %I DROP IDENTITY', rel, key)
                    ELSE format('ALTER SEQUENCE %s OWNED BY NONE', sequence) END
        FROM snowflake_internal.key_sequences(relation, key)
        UNION ALL
        -- One statement a table, so that it is rewritten once.
        SELECT 2, rel,
               format('ALTER TABLE %s %s', rel,
                      string_agg(format('ALTER %I TYPE bigint', col), ', ' ORDER BY num))
        FROM snowflake_internal.narrow_columns(relation, key)
        WHERE parents = 0
        GROUP BY rel
        UNION ALL
        SELECT 3, relation,
               format('ALTER TABLE %s ALTER %I SET DEFAULT %s.snowflake_nextval(%s)',
                      relation, key, snowflake_internal.extension_schema(),
                      CASE WHEN NOT snowflake_internal.same_layout(layout, 'default')
                           THEN quote_literal(layout) END)
        WHERE EXISTS (SELECT FROM snowflake_internal.key_columns(relation, key) k
                      WHERE snowflake_internal.same_layout(k.layout, conversion.layout) IS NOT TRUE)
    ) steps (step, rel, statement)
$$;

-- Tells what the conversion costs, and what an application will notice.
CREATE FUNCTION snowflake_internal.announce_conversion(relation regclass, key name)
RETURNS void
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    label text := format('%s.%I', relation, key);
    rewritten text := string_agg(DISTINCT rel::text COLLATE "C", ', ' ORDER BY rel::text COLLATE "C")
        FROM snowflake_internal.narrow_columns(relation, key) WHERE parents = 0;
    old record;
BEGIN
    SELECT * INTO old FROM snowflake_internal.key_columns(relation, key) WHERE rel = relation;

    IF rewritten IS NOT NULL THEN
        RAISE NOTICE 'widening to bigint rewrites %', rewritten USING
            DETAIL = 'Reads and writes wait until the transaction ends.';
    END IF;

    IF old.identity = 'a' THEN
        RAISE WARNING 'column % loses GENERATED ALWAYS', label USING
            DETAIL = 'An INSERT or UPDATE can then supply its own value.';
    END IF;

    IF old.identity <> '' OR old.old_default LIKE 'nextval(%' THEN
        RAISE WARNING 'lastval() and currval() will no longer give the value of %', label USING
            HINT = 'Use INSERT ... RETURNING, or snowflake_lastval().';
    ELSIF old.old_default IS NOT NULL AND old.layout IS NULL THEN
        RAISE WARNING 'column % loses its default, %', label, old.old_default;
    END IF;

    IF EXISTS (SELECT FROM snowflake_internal.key_columns(relation, key)
               JOIN pg_partitioned_table ON partrelid = rel
               WHERE partstrat <> 'h' AND num = ANY (partattrs)) THEN
        RAISE WARNING 'new values of % may fit none of its partitions', label USING
            HINT = 'Add partitions with bounds from snowflake_min() before the next INSERT.';
    END IF;
END
$$;

CREATE FUNCTION snowflake_convert(relation regclass, column_name name DEFAULT NULL,
    layout snowflake_layout DEFAULT 'default', dry_run boolean DEFAULT false)
RETURNS SETOF text
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    key name;
    statement text;
BEGIN
    IF num_nulls(relation, layout, dry_run) > 0 THEN
        RAISE null_value_not_allowed USING
            MESSAGE = 'relation, layout and dry_run must not be null';
    END IF;
    PERFORM snowflake_internal.require_own_table(relation);
    key := snowflake_internal.choose_key(relation, column_name);
    PERFORM snowflake_internal.require_own_integer(relation, key);

    -- Ahead of the locks, so that a repeated migration holds nobody up.
    IF snowflake_internal.conversion(relation, key, layout::text) IS NULL THEN
        RAISE NOTICE 'column %.% is already converted', relation, quote_ident(key);
        RETURN;
    END IF;

    IF NOT dry_run THEN
        PERFORM snowflake_internal.lock_for_conversion(relation, key);
    END IF;
    PERFORM snowflake_internal.refuse_if_blocked(relation, key, layout::text);
    PERFORM snowflake_internal.announce_conversion(relation, key);

    FOR statement IN SELECT unnest(snowflake_internal.conversion(relation, key, layout::text)) LOOP
        IF NOT dry_run THEN
            EXECUTE statement;
        END IF;
        RETURN NEXT statement || ';';
    END LOOP;
END
$$;

COMMENT ON FUNCTION snowflake_convert IS
'make an integer key draw IDs, widening it and what references it; returns the statements';
