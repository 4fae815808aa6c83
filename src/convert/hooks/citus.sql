-- Converting the tables that Citus manages: distributed and reference tables, and
-- local ones in its metadata.  Citus carries our statements to every node, within
-- our transaction, but it refuses some that PostgreSQL allows.

-- Those of a job's tables that Citus manages.
CREATE FUNCTION snowflake_internal.citus_tables_of(job snowflake_internal.job)
RETURNS SETOF regclass
LANGUAGE plpgsql STABLE ROWS 1 SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF snowflake_internal.has_extension('citus') THEN
        RETURN QUERY SELECT logicalrelid FROM pg_dist_partition WHERE logicalrelid = ANY (job.tables);
    END IF;
END
$$;

-- NULL for a table that has none.
CREATE FUNCTION snowflake_internal.distribution_column(relation regclass) RETURNS name
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN column_to_column_name(relation, partkey) FROM pg_dist_partition WHERE logicalrelid = relation;
END
$$;

-- The statements that must precede any use of the job's tables in a transaction.
-- Citus alters a reference table or a view only if the transaction has kept to one
-- connection for each node, and analyzes a shard on the coordinator only if that
-- has been reached through a connection too.
CREATE FUNCTION snowflake_internal.citus_settings(job snowflake_internal.job) RETURNS text[]
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT CASE WHEN EXISTS (SELECT FROM snowflake_internal.citus_tables_of(job))
                THEN ARRAY['SET LOCAL citus.multi_shard_modify_mode = sequential',
                           'SET LOCAL citus.enable_local_execution = off']
                ELSE '{}' END
$$;

-- A lock that times out on another node comes back as an internal error, after
-- which we cannot try again.  So there we wait once, for the caller's lock_timeout.
-- Citus passes on SET LOCAL, but not the short waits that lock_all() sets.
CREATE FUNCTION snowflake_internal.prepare_citus(job snowflake_internal.job) RETURNS void
LANGUAGE sql SET search_path = pg_catalog, pg_temp AS $$
    SELECT snowflake_internal.run(snowflake_internal.citus_settings(job) || ARRAY[
               'SET LOCAL citus.propagate_set_commands = local',
               format('SET LOCAL lock_timeout = %L', current_setting('lock_timeout'))])
    WHERE EXISTS (SELECT FROM snowflake_internal.citus_tables_of(job))
$$;

-- Citus does not alter a sequence that it has copied to the other nodes, even once
-- its table is no longer distributed.  So a key goes on owning such a sequence.
CREATE FUNCTION snowflake_internal.citus_sequences() RETURNS SETOF regclass
LANGUAGE plpgsql STABLE ROWS 10 SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF snowflake_internal.has_extension('citus') THEN
        RETURN QUERY
        SELECT objid::regclass FROM pg_dist_object JOIN pg_sequence ON seqrelid = objid
        WHERE classid = 'pg_class'::regclass;
    END IF;
END
$$;

-- Nor does it widen a column of its own tables that has a sequence, so that must go.
CREATE FUNCTION snowflake_internal.dropped_sequences(job snowflake_internal.job)
RETURNS SETOF regclass
LANGUAGE sql STABLE ROWS 1 SET search_path = pg_catalog, pg_temp AS $$
    SELECT sequence
    FROM unnest((job).changing), snowflake_internal.owned_sequences(rel, num)
    WHERE is_narrow AND NOT is_identity AND rel IN (SELECT snowflake_internal.citus_tables_of(job))
$$;

CREATE FUNCTION snowflake_internal.citus_sequence_removal(job snowflake_internal.job) RETURNS text[]
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT ARRAY(SELECT format('ALTER TABLE %s ALTER %I DROP DEFAULT', rel, col)
                 FROM unnest((job).changing)
                 WHERE is_narrow AND rel = root AND rel IN (SELECT snowflake_internal.citus_tables_of(job)))
        || ARRAY(SELECT format('DROP SEQUENCE %s', snowflake_internal.dropped_sequences(job)))
$$;

-- A new ID from each node, which shows its numbers to any role, and proves that
-- the layout works there.  There are no rows unless Citus manages one of the keys.
CREATE FUNCTION snowflake_internal.node_ids(job snowflake_internal.job)
RETURNS TABLE (node text, id bigint, failure text)
LANGUAGE sql SET search_path = pg_catalog, pg_temp AS $$
    SELECT node, answer::bigint, failure
    FROM snowflake_internal.ask_nodes(format('SELECT snowflake_internal.next_id(%L)::text', (job).layout))
    WHERE EXISTS (SELECT FROM unnest((job).changing) JOIN snowflake_internal.citus_tables_of(job) rel USING (rel))
      AND (SELECT snowflake_internal.is_coordinator())
$$;

-- Every node will evaluate the new default, so each must be fit to.
CREATE FUNCTION snowflake_internal.node_blockers(job snowflake_internal.job)
RETURNS SETOF snowflake_internal.blocker
LANGUAGE sql SET search_path = pg_catalog, pg_temp AS $$
    WITH nodes AS MATERIALIZED (
        SELECT * FROM snowflake_internal.node_ids(job) WITH ORDINALITY
        -- In a read-only transaction, the coordinator's answer is not a real ID.
        WHERE ordinality > 1 OR NOT current_setting('transaction_read_only')::boolean
    )
    SELECT format('No ID could be drawn on %s: %s.', node, failure),
           'See that the node is running, and that its numbers fit the layout.'
    FROM nodes WHERE failure IS NOT NULL
    UNION ALL
    SELECT shared.*
    FROM (SELECT array_agg(node ORDER BY ordinality), snowflake_internal.numbers_in(id, (job).layout)
          FROM nodes WHERE failure IS NULL GROUP BY 2 HAVING count(*) > 1) found (names, numbers),
         snowflake_internal.shared_number(names, numbers[1], numbers[2]) shared
$$;

-- A query that runs statements on each node by itself, without Citus's checks.
-- That is not one transaction, so we leave it to the user.
CREATE FUNCTION snowflake_internal.on_each_node(statements text) RETURNS text
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT format('SELECT * FROM run_command_on_all_nodes(%L)', 'DO ' || quote_literal(block))
    FROM format('BEGIN SET LOCAL citus.enable_ddl_propagation = off; %s; END', statements) block
$$;

CREATE FUNCTION snowflake_internal.citus_column_blockers(job snowflake_internal.job)
RETURNS SETOF snowflake_internal.blocker
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT format('Column %s.%I %s, and Citus does not change the default of one.', rel, col,
                  CASE WHEN col = distributed_by THEN 'is a distribution column' ELSE 'is an identity' END),
           format('When no other blocker is left, run %s.', snowflake_internal.on_each_node(concat(
               CASE WHEN identity <> ''
                    THEN format('ALTER TABLE %s ALTER %I DROP IDENTITY IF EXISTS; ', rel, col) END,
               snowflake_internal.new_default(k, (job).layout))))
    FROM unnest((job).changing) k JOIN snowflake_internal.citus_tables_of(job) rel USING (rel),
         snowflake_internal.distribution_column(rel) distributed_by
    WHERE rel = root AND NOT is_narrow AND (col = distributed_by OR identity <> '')
    UNION ALL
    SELECT format('Column %s.%I must be widened, but %s.', rel, col, obstacle), remedy
    FROM unnest((job).narrow) n JOIN snowflake_internal.citus_tables_of(job) rel USING (rel)
    JOIN pg_attribute ON (attrelid, attnum) = (rel, num),
         snowflake_internal.distribution_column(rel) distributed_by, LATERAL (
        SELECT 'Citus distributes its table by it',
               format('Run SELECT undistribute_table(%L, cascade_via_foreign_keys => true),'
                      ' and distribute the tables again afterwards.', rel)
        WHERE col = distributed_by
        UNION ALL
        SELECT 'Citus does not alter a column that has a sequence',
               CASE WHEN (job).layout IS NULL AND NOT snowflake_internal.has_foreign_key(rel, num)
                    THEN format('Widen and switch it in one step, with %s.', snowflake_internal.switch_call(rel, col, 'default'))
                    ELSE 'Drop its default, and the sequence if the column owns it.' END
        WHERE attidentity = '' AND (rel, col) NOT IN (SELECT rel, col FROM unnest((job).changing))
          AND (snowflake_internal.is_serial(rel, num)
               OR EXISTS (SELECT FROM snowflake_internal.owned_sequences(rel, num)))
        UNION ALL
        SELECT 'Citus does not alter an identity',
               format('Run %s.', snowflake_internal.on_each_node(
                   format('ALTER TABLE %s ALTER %I DROP IDENTITY IF EXISTS', rel, col)))
        WHERE attidentity <> ''
    ) found (obstacle, remedy)
    WHERE parents = 0
    UNION ALL
    SELECT format('Sequence %s must be dropped for Citus to widen its column, but %s uses it.',
                  sequence, pg_describe_object(u.class, u.id, u.part)),
           'Move that to another sequence, which starts above this one.'
    FROM snowflake_internal.dropped_sequences(job) sequence,
         snowflake_internal.users_of('pg_class', sequence, NULL) u
    WHERE NOT EXISTS (SELECT FROM unnest((job).changing)
                      WHERE is_narrow AND (u.class, u.id) = ('pg_attrdef'::regclass, default_id))
$$;

-- Citus creates a trigger on a distributed or reference table only if told to.
CREATE FUNCTION snowflake_internal.citus_trigger_blockers(job snowflake_internal.job)
RETURNS SETOF snowflake_internal.blocker
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN QUERY
    SELECT format('Column %s must be widened, but Citus would not create %s again.',
                  cause, snowflake_internal.describe(d)),
           'Run SET citus.enable_unsafe_triggers = on.'
    FROM unnest(job.dependents) d JOIN pg_dist_partition ON logicalrelid = snowflake_internal.relation_of(d)
    WHERE class = 'pg_trigger'::regclass AND NOT current_setting('citus.enable_unsafe_triggers')::boolean
      AND (partmethod <> 'n' OR repmodel = 't');
END
$$;

CREATE FUNCTION snowflake_internal.citus_blockers(job snowflake_internal.job, online boolean)
RETURNS SETOF snowflake_internal.blocker
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF NOT EXISTS (SELECT FROM snowflake_internal.citus_tables_of(job)) THEN
        RETURN;
    ELSIF NOT snowflake_internal.is_coordinator() THEN
        RETURN QUERY SELECT 'Citus alters its tables only from the coordinator.', 'Convert there.';
    ELSIF online THEN
        RETURN QUERY
        SELECT format('Table %s cannot be changed online, because Citus manages it.', rel),
               snowflake_internal.offline_remedy(job)
        FROM snowflake_internal.citus_tables_of(job) rel
        WHERE rel = coalesce(pg_partition_root(rel), rel);
    ELSE
        RETURN QUERY SELECT * FROM snowflake_internal.node_blockers(job);
        RETURN QUERY SELECT * FROM snowflake_internal.citus_column_blockers(job);
        RETURN QUERY SELECT * FROM snowflake_internal.citus_trigger_blockers(job);
    END IF;
END
$$;
