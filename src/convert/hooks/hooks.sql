-- Where Citus and TimescaleDB enter a conversion and the check.  Files outside this
-- folder call only these functions, each of which finds nothing on a plain server.

CREATE FUNCTION snowflake_internal.has_extension(name name) RETURNS boolean
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT EXISTS (SELECT FROM pg_extension WHERE extname = name)
$$;

CREATE FUNCTION snowflake_internal.hook_blockers(job snowflake_internal.job, online boolean)
RETURNS SETOF snowflake_internal.blocker
LANGUAGE sql SET search_path = pg_catalog, pg_temp AS $$
    SELECT * FROM snowflake_internal.citus_blockers(job, online)
    UNION ALL
    SELECT * FROM snowflake_internal.hypertable_blockers(job, online)
$$;

-- The relations that hook_blockers() speaks for, so that we need not.
CREATE FUNCTION snowflake_internal.hook_explained_relations() RETURNS SETOF oid
LANGUAGE sql STABLE ROWS 10 SET search_path = pg_catalog, pg_temp AS $$
    SELECT rel::oid FROM snowflake_internal.hypertables()
    UNION ALL SELECT snowflake_internal.chunks()
    UNION ALL SELECT view FROM snowflake_internal.aggregate_views()
$$;

-- The inheritance children that, like partitions, get their triggers and their
-- statistics through their parent.
CREATE FUNCTION snowflake_internal.hook_managed_children() RETURNS SETOF regclass
LANGUAGE sql STABLE ROWS 10 SET search_path = pg_catalog, pg_temp AS $$
    SELECT snowflake_internal.chunks()
$$;

-- A new ID from each generator that will fill the job's keys, if there are several.
CREATE FUNCTION snowflake_internal.hook_next_ids(job snowflake_internal.job) RETURNS bigint[]
LANGUAGE sql SET search_path = pg_catalog, pg_temp AS $$
    SELECT ARRAY(SELECT id FROM snowflake_internal.node_ids(job) WHERE id IS NOT NULL)
$$;

-- The sequences that we must neither alter nor set free.
CREATE FUNCTION snowflake_internal.hook_fixed_sequences(job snowflake_internal.job)
RETURNS SETOF regclass
LANGUAGE sql STABLE ROWS 10 SET search_path = pg_catalog, pg_temp AS $$
    SELECT snowflake_internal.citus_sequences()
    UNION ALL
    SELECT sequence
    FROM unnest((job).changing), snowflake_internal.owned_sequences(rel, num)
    WHERE rel IN (SELECT snowflake_internal.citus_tables_of(job))
$$;

-- The statements that come first in an offline conversion.
CREATE FUNCTION snowflake_internal.hook_first_statements(job snowflake_internal.job) RETURNS text[]
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT snowflake_internal.citus_settings(job) || snowflake_internal.citus_sequence_removal(job)
$$;

-- This runs before an offline conversion, or its dry run, reads any of its tables.
CREATE FUNCTION snowflake_internal.hook_prepare(job snowflake_internal.job) RETURNS void
LANGUAGE sql SET search_path = pg_catalog, pg_temp AS $$
    SELECT snowflake_internal.prepare_citus(job)
$$;

CREATE FUNCTION snowflake_internal.hook_announce(job snowflake_internal.job) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    list text := snowflake_internal.listing(ARRAY(SELECT snowflake_internal.dropped_sequences(job)::text));
BEGIN
    IF list IS NOT NULL THEN
        RAISE WARNING 'these sequences will be dropped: %', list USING
            DETAIL = 'Citus does not widen a column that has a sequence.';
    END IF;
END
$$;
