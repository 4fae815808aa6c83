-- The offline way: ordinary DDL in one transaction, with the caller's rights.
-- Review, lock, rehearse, alter.  An error at any point undoes it all.

CREATE FUNCTION snowflake_internal.offline_statements(job snowflake_internal.job) RETURNS text[]
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT array_remove(
        snowflake_internal.hook_first_statements(job)
        || snowflake_internal.removal(job)
        || ARRAY(SELECT removal FROM snowflake_internal.recast_objects(job))
        || ARRAY(SELECT snowflake_internal.sequence_widening(unnest((job).sequences)))
        -- One statement a table, so that it is rewritten once.  ALTER TABLE carries
        -- the type down to partitions and children.
        || ARRAY(SELECT format('ALTER TABLE %s %s', rel,
                               string_agg(format('ALTER %I TYPE %s', col, wide_type), ', ' ORDER BY num))
                 FROM unnest((job).narrow) WHERE parents = 0 GROUP BY rel
                 ORDER BY rel NOT IN (SELECT rel FROM unnest((job).keys)), rel::text COLLATE "C")
        || ARRAY(SELECT unnest(creation) FROM snowflake_internal.recast_objects(job))
        -- The server rebuilds indexes and statistics objects, but forgets this much.
        || ARRAY(SELECT unnest(coalesce(snowflake_internal.partition_index_statements(id),
                                        snowflake_internal.index_targets(id)))
                 FROM snowflake_internal.narrow_indexes(job) id ORDER BY id::regclass::text COLLATE "C")
        || ARRAY(SELECT snowflake_internal.comment_statement('pg_constraint', c.oid)
                 FROM (SELECT unnest((job).foreign_keys) UNION SELECT snowflake_internal.narrow_constraints(job)) found (id)
                 JOIN pg_constraint c ON c.oid = id AND c.contype IN ('c', 'f')
                 JOIN pg_inherits ON inhrelid = c.conrelid
                 JOIN pg_constraint parent ON (parent.conrelid, parent.conname) = (inhparent, c.conname)
                 ORDER BY 1)
        || ARRAY(SELECT unnest((snowflake_internal.statistics_statements(id))[2:])
                 FROM snowflake_internal.on_narrow_columns(job, 'pg_statistic_ext') id
                 JOIN pg_statistic_ext ON oid = id WHERE pg_has_role(stxowner, 'USAGE'))
        || snowflake_internal.switch_statements(job)
        || snowflake_internal.recreation(job)
        || snowflake_internal.recompilation(job)
        -- A new type drops a column's statistics, and autovacuum does not notice.
        || ARRAY(SELECT 'ANALYZE ' || rel FROM unnest((job).narrow) JOIN pg_class ON oid = rel
                 WHERE NOT relispartition AND rel NOT IN (SELECT snowflake_internal.hook_managed_children())
                 GROUP BY rel ORDER BY rel::text COLLATE "C")
        || ARRAY(SELECT unnest(ARRAY['REFRESH MATERIALIZED VIEW ' || view, 'ANALYZE ' || view])
                 FROM snowflake_internal.filled_views(job) view),
        NULL)
$$;

-- Carries out a job that has been reviewed, and returns its statements.
CREATE FUNCTION snowflake_internal.carry_out(job snowflake_internal.job, follow_ties boolean) RETURNS text[]
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET jit = off
SET standard_conforming_strings = on SET quote_all_identifiers = off AS $$
DECLARE
    statements text[];
    stand_ins text[];
    trials snowflake_internal.trial[];
BEGIN
    LOOP
        BEGIN
            statements := snowflake_internal.offline_statements(job);
            stand_ins := snowflake_internal.stand_ins(job);
            trials := ARRAY(SELECT snowflake_internal.trials(job));
            RAISE SQLSTATE 'SF000'; -- Printing has taken weak locks.
        EXCEPTION WHEN SQLSTATE 'SF000' THEN
            EXIT WHEN snowflake_internal.lock_job(job);
        END;
        job := CASE WHEN follow_ties THEN snowflake_internal.analyze_job(job.keys, job.also, job.layout)
                    ELSE snowflake_internal.analyze_columns(job) END;
        PERFORM snowflake_internal.review(job, online => false, aloud => false);
    END LOOP;

    PERFORM snowflake_internal.refuse(job, ARRAY(SELECT snowflake_internal.row_blockers(job, is_locked => true)));
    PERFORM snowflake_internal.refuse(job, snowflake_internal.rehearse(job, stand_ins, trials));
    PERFORM snowflake_internal.run(statements);
    RETURN statements;
END
$$;

CREATE FUNCTION snowflake_internal.convert(keys snowflake_internal.column_ref[],
    also snowflake_internal.column_ref[], layout text, dry_run boolean)
RETURNS SETOF text
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET jit = off
SET standard_conforming_strings = on SET quote_all_identifiers = off AS $$
DECLARE
    job snowflake_internal.job;
    statements text[];
BEGIN
    -- This comes ahead of the locks, so that a repeated migration holds nobody up.
    job := snowflake_internal.analyze_job(keys, also, layout);
    IF snowflake_internal.is_done(job) THEN
        PERFORM snowflake_internal.announce_done(job);
        RETURN;
    END IF;
    PERFORM snowflake_internal.hook_prepare(job);
    PERFORM snowflake_internal.review(job, online => false, aloud => true);

    statements := CASE WHEN dry_run THEN snowflake_internal.offline_statements(job)
                       ELSE snowflake_internal.carry_out(job, follow_ties => true) END;
    RETURN QUERY SELECT unnest(statements) || ';';
END
$$;
