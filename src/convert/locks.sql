-- Taking locks without making an application's transaction a deadlock's victim.
--
-- An insert locks the child and then the parent, and other transactions do the
-- reverse, so no order is safe.  But a session looks for a deadlock only once,
-- when it has waited for deadlock_timeout.  So we try for all our locks within a
-- time in which no session looks, and if that fails we let go and try again.
--
-- In this folder, SQLSTATE SF000 only ever serves to roll back a block, which
-- releases the locks that were taken in it.

-- How long we may wait for locks from now on, up to "wanted".  The application
-- queues behind us meanwhile, so it is never long.
CREATE FUNCTION snowflake_internal.lock_budget(wanted interval) RETURNS interval
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp
SET plan_cache_mode = force_generic_plan AS $$
BEGIN
    RETURN (SELECT least(wanted, interval '400 ms', timeout * 0.4,
                         (SELECT min(waitstart) + timeout - margin - clock_timestamp() FROM pg_locks
                          WHERE NOT granted AND waitstart + timeout + margin > clock_timestamp()
                            -- A session of another database cannot be waiting for us.
                            AND pid IN (SELECT pid FROM pg_locks
                                        WHERE database = (SELECT oid FROM pg_database WHERE datname = current_database()))))
            FROM CAST(current_setting('deadlock_timeout') AS interval) timeout,
                 least(interval '20 ms', timeout * 0.1) margin);
END
$$;

CREATE FUNCTION snowflake_internal.limit_lock_waits(wait interval) RETURNS text
RETURN pg_catalog.set_config('lock_timeout',
                             greatest(1, (extract(epoch FROM wait) * 1000)::integer)::text, true);

-- LOCK refuses sequences, and would go on from a view to its tables.  An ALTER
-- that changes nothing locks just the one relation.
CREATE FUNCTION snowflake_internal.lock_statement(relation regclass, mode text) RETURNS text
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp
SET plan_cache_mode = force_generic_plan AS $$
BEGIN
    RETURN (SELECT CASE WHEN relkind IN ('r', 'p') AND has_schema_privilege(relnamespace, 'USAGE')
                             AND has_table_privilege(oid, 'UPDATE, DELETE, TRUNCATE')
                        THEN format('LOCK ONLY %s IN %s MODE', relation, mode)
                        WHEN snowflake_internal.may_alter(oid)
                        THEN format('ALTER TABLE %s OWNER TO %s', relation, relowner::regrole) END
            FROM pg_class WHERE oid = relation);
END
$$;

-- Autovacuum gives way only to a session that has waited for deadlock_timeout.
-- This mode conflicts with its lock but with no read or write, so we can wait.
CREATE FUNCTION snowflake_internal.wait_for_maintenance(relation regclass) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    statement text := snowflake_internal.lock_statement(relation, 'SHARE UPDATE EXCLUSIVE');
BEGIN
    IF statement LIKE 'LOCK %' THEN
        EXECUTE statement;
        RAISE SQLSTATE 'SF000';
    END IF;
EXCEPTION WHEN SQLSTATE 'SF000' THEN
    RETURN;
END
$$;

-- Locks those of the relations that the caller may lock.  It keeps trying until
-- the caller's lock_timeout has passed, if there is one.
CREATE FUNCTION snowflake_internal.lock_all(relations regclass[], mode text) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    patience text := current_setting('lock_timeout');
    give_up_at timestamptz := clock_timestamp() + nullif(patience::interval, '0');
    report_at timestamptz := clock_timestamp() + interval '10 s';
    attempt integer := 0;
    budget interval;
    deadline timestamptz;
    relation regclass;
    path text := snowflake_internal.ddl_path();
BEGIN
    LOOP
        -- Most attempts are short, and every so often one can outlast a longer
        -- transaction: 10, 20, 10, 40, 10, 20, 10, 80 ms and so on.
        attempt := attempt % 64 + 1;
        budget := snowflake_internal.lock_budget(interval '10 ms' * (attempt & -attempt));
        deadline := clock_timestamp() + budget;
        IF budget > '0' THEN
            BEGIN
                FOREACH relation IN ARRAY relations LOOP
                    PERFORM snowflake_internal.limit_lock_waits(deadline - clock_timestamp());
                    PERFORM snowflake_internal.execute(snowflake_internal.lock_statement(relation, mode), path);
                END LOOP;
                PERFORM set_config('lock_timeout', patience, true);
                RETURN;
            EXCEPTION WHEN lock_not_available THEN
                -- The application probably locks this one first, so we will too.
                relations := relation || array_remove(relations, relation);
            END;
        END IF;

        IF clock_timestamp() > give_up_at THEN
            RAISE lock_not_available USING
                MESSAGE = format('could not lock %s within lock_timeout', relations[1]),
                HINT = 'Look in pg_stat_activity for a long transaction that uses it, then try again.';
        END IF;
        IF clock_timestamp() > report_at THEN
            RAISE NOTICE 'still trying to lock %', relations[1];
            report_at := clock_timestamp() + interval '10 s';
        END IF;
        PERFORM snowflake_internal.wait_for_maintenance(relations[1]);
        PERFORM pg_sleep_for(greatest(budget, interval '10 ms') * (1 + random()));
    END LOOP;
END
$$;

-- Every relation that the job's statements lock against writes, in the order in
-- which most transactions use them: views, tables that refer to keys, the keys'
-- tables, and their sequences.
CREATE FUNCTION snowflake_internal.relations_to_lock(job snowflake_internal.job)
RETURNS regclass[]
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT ARRAY(
        SELECT rel FROM (
            SELECT snowflake_internal.relation_of(d), -depth FROM unnest((job).dependents) d
            UNION ALL
            SELECT unnest(ARRAY[conrelid, confrelid]), 0
            FROM pg_constraint WHERE oid = ANY ((job).foreign_keys)
            UNION ALL
            SELECT rel, 0 FROM unnest((job).narrow)
            UNION ALL
            SELECT rel, 1 FROM unnest((job).changing)
            UNION ALL
            SELECT sequence, 2
            FROM (SELECT rel, num FROM unnest((job).changing)
                  UNION SELECT rel, num FROM unnest((job).narrow)) columns,
                 snowflake_internal.owned_sequences(rel, num)
            UNION ALL
            SELECT unnest((job).sequences), 2
        ) found (rel, rank)
        WHERE rel IS NOT NULL GROUP BY rel ORDER BY max(rank), rel)
$$;

-- Printing a view, rule or policy takes a weak lock on every table that it reads,
-- until the transaction ends.  This takes those, or returns false after "wait".
CREATE FUNCTION snowflake_internal.lock_definitions(job snowflake_internal.job, wait interval)
RETURNS boolean
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET lock_timeout = 0 AS $$
BEGIN
    PERFORM snowflake_internal.limit_lock_waits(wait);
    PERFORM snowflake_internal.query_of(d) FROM unnest(job.dependents) d;
    RETURN true;
EXCEPTION WHEN lock_not_available THEN
    RETURN false;
END
$$;

-- Locks all that a job changes.  If that has changed since the job was analyzed, it
-- lets go again and returns false: a table can gain foreign keys and views until then.
CREATE FUNCTION snowflake_internal.lock_job(job snowflake_internal.job) RETURNS boolean
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    relations regclass[] := snowflake_internal.relations_to_lock(job);
    give_up_at timestamptz := clock_timestamp() + nullif(current_setting('lock_timeout')::interval, '0');
    is_current boolean;
BEGIN
    -- An older snapshot would miss what was committed while we waited.
    IF current_setting('transaction_isolation') IN ('repeatable read', 'serializable') THEN
        RAISE invalid_transaction_state USING
            MESSAGE = 'cannot convert a table at this isolation level',
            DETAIL = 'The transaction might not see the newest keys and foreign keys.',
            HINT = 'Start it with BEGIN ISOLATION LEVEL READ COMMITTED.';
    END IF;

    LOOP
        BEGIN
            PERFORM snowflake_internal.lock_all(relations, 'ACCESS EXCLUSIVE');
            is_current := snowflake_internal.fingerprint(job) = job.fingerprint;
            IF is_current AND (job.dependents = '{}' OR
                               snowflake_internal.lock_definitions(job, snowflake_internal.lock_budget('10 ms'))) THEN
                RETURN true;
            END IF;
            RAISE SQLSTATE 'SF000';
        EXCEPTION WHEN SQLSTATE 'SF000' THEN
            IF NOT is_current THEN
                RETURN false;
            ELSIF clock_timestamp() > give_up_at THEN
                RAISE lock_not_available USING
                    MESSAGE = 'could not lock what the dependents read within lock_timeout',
                    HINT = 'Look in pg_stat_activity for a long transaction that uses it, then try again.';
            END IF;
        END;
        PERFORM pg_sleep(0.1 + 0.1 * random());
    END LOOP;
END
$$;
