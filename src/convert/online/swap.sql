-- Putting the shadows in the place of the narrow columns, in one short transaction for each part.

-- From PostgreSQL 18 on, NOT NULL is a constraint with a name and a comment.
CREATE FUNCTION snowflake_internal.not_null_statements(n snowflake_internal.narrow_column)
RETURNS TABLE (before text, after text[])
LANGUAGE sql STABLE ROWS 1 SET search_path = pg_catalog, pg_temp AS $$
    SELECT CASE WHEN c.oid IS NULL
                THEN format('ALTER TABLE %s ALTER %I SET NOT NULL', (n).rel, shadow)
                ELSE format('ALTER TABLE %s ADD CONSTRAINT %I NOT NULL %I%s', (n).rel, interim, shadow,
                            CASE WHEN connoinherit THEN ' NO INHERIT' END) END,
           CASE WHEN c.oid IS NOT NULL
                THEN ARRAY[format('ALTER TABLE %s RENAME CONSTRAINT %I TO %I', (n).rel, interim, conname),
                           snowflake_internal.comment_statement('pg_constraint', c.oid)] END
    FROM pg_attribute
    LEFT JOIN pg_constraint c ON (conrelid, contype, conkey) = (attrelid, 'n', ARRAY[attnum]),
         snowflake_internal.shadow_name(attname) shadow,
         snowflake_internal.fitted_name(attname, '_snowflake_not_null') interim
    WHERE (attrelid, attnum) = ((n).rel, (n).num) AND attnotnull
$$;

-- An identity cannot move to another column.  So the shadow gets a new one, whose
-- sequence takes over the name, the position and all else of the old.
CREATE FUNCTION snowflake_internal.identity_transfer(n snowflake_internal.narrow_column, sequence regclass)
RETURNS text[]
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT ARRAY[
               format('ALTER SEQUENCE %s RENAME TO %I', sequence, interim),
               format('ALTER TABLE %s ALTER %I ADD GENERATED %s AS IDENTITY (SEQUENCE NAME %s'
                      ' INCREMENT %s %s %s START %s CACHE %s %s)',
                      (n).rel, snowflake_internal.shadow_name((n).col),
                      CASE attidentity WHEN 'a' THEN 'ALWAYS' ELSE 'BY DEFAULT' END, sequence,
                      seqincrement,
                      CASE WHEN seqincrement > 0 OR seqmin NOT IN (-32768, -2147483648) THEN 'MINVALUE ' || seqmin END,
                      CASE WHEN seqincrement < 0 OR seqmax NOT IN (32767, 2147483647) THEN 'MAXVALUE ' || seqmax END,
                      seqstart, seqcache, CASE WHEN seqcycle THEN 'CYCLE' END),
               format('SELECT setval(%L, last_value, is_called) FROM %s.%I', sequence, relnamespace::regnamespace, interim),
               snowflake_internal.comment_statement('pg_class', sequence)]
           || snowflake_internal.relation_grants(sequence)
    FROM pg_sequence JOIN pg_class ON oid = seqrelid, pg_attribute,
         snowflake_internal.fitted_name(relname, '_snowflake') interim
    WHERE seqrelid = sequence AND (attrelid, attnum) = ((n).rel, (n).num)
$$;

-- Dropping the narrow columns drops their indexes and statistics too.  A partition follows its
-- root in that, but has a default and settings of its own.
CREATE FUNCTION snowflake_internal.exchange(job snowflake_internal.job) RETURNS text[]
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT ARRAY(SELECT unnest(CASE WHEN is_identity THEN snowflake_internal.identity_transfer(n, sequence)
                                    ELSE ARRAY[format('ALTER SEQUENCE %s OWNED BY %s.%I', sequence, rel,
                                                      snowflake_internal.shadow_name(col))] END)
                 FROM unnest((job).narrow) n, snowflake_internal.owned_sequences(rel, num))
        || ARRAY(SELECT format('REVOKE ALL (%I) ON %s FROM %s', shadow, rel, snowflake_internal.role_name(grantee))
                 FROM snowflake_internal.narrow_tables(job) rel, snowflake_internal.shadows(rel)
                 JOIN pg_attribute ON attnum = shadow_num, aclexplode(attacl)
                 WHERE attrelid = rel)
        || ARRAY(SELECT unnest(ARRAY[format('ALTER TABLE %s DROP %I', rel, col),
                                     format('ALTER TABLE %s RENAME %I TO %I', rel, snowflake_internal.shadow_name(col), col)]
                               || (SELECT after FROM snowflake_internal.not_null_statements(n)))
                 FROM unnest((job).narrow) n WHERE parents = 0)
        || ARRAY(SELECT unnest(snowflake_internal.default_statement(rel, num) || snowflake_internal.column_settings(rel, num))
                 FROM unnest((job).narrow))
$$;

CREATE FUNCTION snowflake_internal.swap_statements(job snowflake_internal.job) RETURNS text[]
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp
SET DateStyle = ISO SET IntervalStyle = postgres SET extra_float_digits = 3 AS $$
    WITH constraints AS MATERIALIZED (SELECT * FROM snowflake_internal.remade_constraints(job))
    SELECT ARRAY(SELECT regexp_replace(statement, ' CONCURRENTLY', '')
                 FROM snowflake_internal.shadow_indexes(job) WHERE built IS NULL)
        || CASE WHEN (job).dependents <> '{}' THEN snowflake_internal.removal(job) END
        || ARRAY(SELECT format('ALTER TABLE %s DROP CONSTRAINT %I', rel, name) FROM constraints)
        || ARRAY(SELECT snowflake_internal.sequence_widening(unnest((job).sequences)))
        || ARRAY(SELECT before FROM unnest((job).narrow) n, snowflake_internal.not_null_statements(n) WHERE parents = 0)
        || ARRAY(SELECT unnest(snowflake_internal.filler_removal(rel)) FROM snowflake_internal.narrow_roots(job) rel)
        || snowflake_internal.exchange(job)
        || snowflake_internal.index_adoption(job)
        || ARRAY(SELECT unnest(snowflake_internal.constraint_statements(job, id)) FROM constraints)
        || ARRAY(SELECT unnest(snowflake_internal.recast(job, 'pg_statistic_ext', id, statements[1]) || statements[2:]
                               || snowflake_internal.marking('pg_statistic_ext', id))
                 FROM snowflake_internal.on_narrow_columns(job, 'pg_statistic_ext') id,
                      snowflake_internal.statistics_statements(id) statements)
        || ARRAY(SELECT unnest((snowflake_internal.by_name(job, d, statements[1])).definition || statements[2:]
                               || snowflake_internal.comment_statement((d).class, (d).id))
                 FROM snowflake_internal.in_creation_order(job) o (d, statements) WHERE (job).dependents <> '{}')
        || snowflake_internal.recompilation(job)
$$;

-- A plan goes on after a failed step unless its client stops it, and the schema
-- may have changed since it was made.  So the swap trusts only the catalogs.
CREATE FUNCTION snowflake_internal.require_ready(job snowflake_internal.job) RETURNS void
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    missing text := string_agg(sentence, E'\n') FROM (
        SELECT format('The shadow of column %s.%I is missing or not yet validated.', rel, col)
        FROM unnest(job.narrow) n
        WHERE NOT EXISTS (SELECT FROM snowflake_internal.shadows(n.rel) s
                          WHERE s.col = n.col AND s.copied)
        UNION ALL
        SELECT format('Index %s has no valid shadow index.', old)
        FROM snowflake_internal.shadow_indexes(job) WHERE built IS NULL AND NOT snowflake_internal.is_small_partition(rel)
        UNION ALL
        SELECT format('Index %s has no use.', snowflake_internal.useless_indexes(job))
    ) found (sentence);
BEGIN
    IF missing IS NOT NULL THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = 'the conversion is not ready for the swap', DETAIL = missing,
            HINT = 'Nothing was changed.  Ask for the plan again, and run what it returns.';
    END IF;
END
$$;

-- A snapshot from before the copy would see empty shadows after the swap.  The
-- transaction that validated a shadow's constraint came after its copy.
--
-- Two swaps must not wait for each other, so each shows what it is by an advisory
-- lock, whose key spells "snow".  Nobody ever waits for that lock.
CREATE FUNCTION snowflake_internal.wait_for_old_snapshots(job snowflake_internal.job) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    swap_key CONSTANT integer := x'736e6f77'::integer;
    old text[];
    pids text;
BEGIN
    PERFORM pg_try_advisory_xact_lock_shared(swap_key, swap_key);

    SELECT array_agg(virtualxid), string_agg(pid::text, ', ') INTO old, pids
    FROM pg_stat_activity JOIN pg_locks USING (pid)
    WHERE datname = current_database() AND usesysid IS NOT NULL AND pid <> pg_backend_pid()
      AND virtualxid = virtualtransaction
      AND age(backend_xmin) >= (SELECT min(age(c.xmin))
                                FROM snowflake_internal.narrow_tables(job) rel,
                                     snowflake_internal.shadows(rel) s
                                JOIN pg_constraint c ON c.oid = s.constraint_id);

    FOR round IN 1 .. 2147483647 LOOP
        EXIT WHEN NOT EXISTS (
            SELECT virtualxid FROM pg_locks WHERE virtualxid = ANY (old) AND granted
            EXCEPT
            SELECT virtualtransaction FROM pg_locks
            WHERE (locktype, classid, objid) = ('advisory', swap_key, swap_key));
        IF round % 200 = 0 THEN
            RAISE NOTICE 'still waiting for transactions that began before the copy ended, in processes %', pids;
        END IF;
        PERFORM pg_sleep(0.05);
    END LOOP;
END
$$;

-- Makes sure that the whole job can be swapped, before any part of it is.
CREATE FUNCTION snowflake_internal.begin_swap(relations regclass[], layout text, also text[])
RETURNS snowflake_internal.job
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET jit = off
SET standard_conforming_strings = on SET quote_all_identifiers = off AS $$
DECLARE
    job snowflake_internal.job := snowflake_internal.resumed_job(
        snowflake_internal.named_keys(relations), snowflake_internal.named_columns(also), layout);
BEGIN
    PERFORM snowflake_internal.require_ready(job);
    PERFORM snowflake_internal.review(job, online => true, aloud => false);
    PERFORM snowflake_internal.wait_for_old_snapshots(job);

    -- A job that release 0.2.0 began has no record.
    IF NOT EXISTS (SELECT FROM snowflake_internal.records_on(job.columns)) THEN
        PERFORM snowflake_internal.write_record(job);
    END IF;
    RETURN job;
END
$$;

CREATE FUNCTION snowflake_internal.swap_part(job snowflake_internal.job, roots regclass[]) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET jit = off
SET standard_conforming_strings = on SET quote_all_identifiers = off AS $$
DECLARE
    part snowflake_internal.job;
    statements text[];
    has_changed boolean := false;
BEGIN
    LOOP
        BEGIN
            part := snowflake_internal.part_of(job, roots);
            PERFORM snowflake_internal.require_ready(part);

            -- The whole job has been reviewed, but a view may have come since.
            IF has_changed OR part.dependents <> '{}' THEN
                PERFORM snowflake_internal.refuse_if_blocked(part, online => true);
            END IF;
            statements := snowflake_internal.swap_statements(part);
            RAISE SQLSTATE 'SF000'; -- Printing has taken weak locks.
        EXCEPTION WHEN SQLSTATE 'SF000' THEN
            EXIT WHEN snowflake_internal.lock_job(part);
            has_changed := true;
        END;
    END LOOP;
    PERFORM snowflake_internal.run(statements);
END
$$;

-- Returns the job with only the keys that are still to be switched.  None may be while a
-- reference that has come meanwhile is narrow.
CREATE FUNCTION snowflake_internal.end_swap(job snowflake_internal.job) RETURNS snowflake_internal.job
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET jit = off AS $$
BEGIN
    job := snowflake_internal.resumed_job(job.keys, job.also, job.layout);
    PERFORM snowflake_internal.require_ready(job);

    -- These are the narrow sequences of columns that were wide already.
    IF job.sequences <> '{}' THEN
        PERFORM snowflake_internal.lock_all(job.sequences, 'ACCESS EXCLUSIVE');
        PERFORM snowflake_internal.run(ARRAY(SELECT snowflake_internal.sequence_widening(unnest(job.sequences))));
    END IF;
    job.keys := ARRAY(SELECT (rel, col)::snowflake_internal.column_ref FROM unnest(job.changing) WHERE rel = root);
    RETURN job;
END
$$;

-- On a wide key, the offline way changes only the default.
CREATE FUNCTION snowflake_internal.switch_key(job snowflake_internal.job, key snowflake_internal.column_ref) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    job.keys := ARRAY[key];
    job.columns := job.keys;
    PERFORM snowflake_internal.carry_out(snowflake_internal.analyze_columns(job), follow_ties => false);
END
$$;
