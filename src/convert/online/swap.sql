-- Putting the shadows in the place of the narrow columns, in one short transaction.
--
-- The constraints come back as NOT VALID, which needs no scan, and are validated
-- afterwards.  Until then a mark at the start of its comment tells such a
-- constraint from one that the user has left unvalidated.  New statistics objects
-- carry the same mark until they have been analyzed.

CREATE FUNCTION snowflake_internal.pending_mark() RETURNS text
IMMUTABLE RETURN '(snowflake_convert_plan() has yet to finish with this) ';

CREATE FUNCTION snowflake_internal.marking(class regclass, id oid) RETURNS text
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT format('COMMENT ON %s IS %L', snowflake_internal.object_name(class, id),
                  concat(snowflake_internal.pending_mark(),
                         replace(snowflake_internal.comment_of(class, id),
                                 snowflake_internal.pending_mark(), '')))
$$;

-- The marked objects of a table, each with the comment that it had before.
CREATE FUNCTION snowflake_internal.marked(relation regclass)
RETURNS TABLE (class regclass, id oid, name name, comment text)
LANGUAGE sql STABLE ROWS 1 SET search_path = pg_catalog, pg_temp AS $$
    SELECT class, id, name, substr(comment, length(mark) + 1)
    FROM (SELECT tableoid, oid, conname FROM pg_constraint WHERE conrelid = relation
          UNION ALL
          SELECT tableoid, oid, stxname FROM pg_statistic_ext WHERE stxrelid = relation
         ) objects (class, id, name),
         snowflake_internal.comment_of(class, id) comment, snowflake_internal.pending_mark() mark
    WHERE starts_with(comment, mark)
$$;

-- The foreign keys and CHECK constraints that the swap makes anew.
CREATE FUNCTION snowflake_internal.remade_constraints(job snowflake_internal.job)
RETURNS TABLE (id oid, rel regclass, name name, is_valid boolean)
LANGUAGE sql STABLE ROWS 10 SET search_path = pg_catalog, pg_temp AS $$
    SELECT oid, conrelid, conname, convalidated
    FROM (SELECT snowflake_internal.narrow_foreign_keys(job)
          UNION SELECT snowflake_internal.on_narrow_columns(job, 'pg_constraint')) found (id)
    JOIN pg_constraint ON oid = id
    WHERE contype IN ('f', 'c')
      AND oid NOT IN (SELECT constraint_id FROM snowflake_internal.shadows(conrelid))
    ORDER BY oid
$$;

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

-- Dropping the narrow column drops its indexes, constraints and statistics too.
CREATE FUNCTION snowflake_internal.exchange(n snowflake_internal.narrow_column) RETURNS text[]
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT ARRAY(SELECT unnest(CASE WHEN is_identity THEN snowflake_internal.identity_transfer(n, sequence)
                                    ELSE ARRAY[format('ALTER SEQUENCE %s OWNED BY %s.%I', sequence, (n).rel, shadow)] END)
                 FROM snowflake_internal.owned_sequences((n).rel, (n).num))
           || ARRAY[format('ALTER TABLE %s DROP %I', (n).rel, (n).col),
                    format('ALTER TABLE %s RENAME %I TO %I', (n).rel, shadow, (n).col),
                    snowflake_internal.default_statement((n).rel, (n).num)]
           || (SELECT after FROM snowflake_internal.not_null_statements(n))
           || snowflake_internal.column_settings((n).rel, (n).num)
    FROM snowflake_internal.shadow_name((n).col) shadow
$$;

CREATE FUNCTION snowflake_internal.index_adoption(old regclass, built regclass) RETURNS text[]
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT ARRAY[format('ALTER INDEX %s RENAME TO %I', built, relname),
                 'ALTER TABLE ' || conrelid::regclass || ' ADD CONSTRAINT ' || quote_ident(conname)
                 || CASE contype WHEN 'p' THEN ' PRIMARY KEY' ELSE ' UNIQUE' END
                 || ' USING INDEX ' || quote_ident(relname),
                 snowflake_internal.comment_statement('pg_constraint', c.oid),
                 snowflake_internal.comment_statement('pg_class', old)]
           || snowflake_internal.index_settings(old)
    FROM pg_class i JOIN pg_index ON indexrelid = i.oid
    LEFT JOIN pg_constraint c ON (conrelid, conindid) = (indrelid, old) AND contype IN ('p', 'u')
    WHERE i.oid = old
$$;

CREATE FUNCTION snowflake_internal.swap_statements(job snowflake_internal.job) RETURNS text[]
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp
SET DateStyle = ISO SET IntervalStyle = postgres SET extra_float_digits = 3 AS $$
    SELECT snowflake_internal.removal(job)
        || ARRAY(SELECT format('ALTER TABLE %s DROP CONSTRAINT %I', rel, name)
                 FROM snowflake_internal.remade_constraints(job))
        || ARRAY(SELECT snowflake_internal.sequence_widening(unnest((job).sequences)))
        || ARRAY(SELECT before FROM unnest((job).narrow) n, snowflake_internal.not_null_statements(n))
        || ARRAY(SELECT unnest(snowflake_internal.filler_removal(rel))
                 FROM snowflake_internal.narrow_tables(job) rel)
        || ARRAY(SELECT unnest(snowflake_internal.exchange(n)) FROM unnest((job).narrow) n)
        || ARRAY(SELECT unnest(snowflake_internal.index_adoption(old, built))
                 FROM snowflake_internal.shadow_indexes(job))
        || ARRAY(SELECT unnest(ARRAY[
                     format('ALTER TABLE %s ADD CONSTRAINT %I %s%s', rel, name,
                            snowflake_internal.recast(job, 'pg_constraint', id, pg_get_constraintdef(id)),
                            CASE WHEN is_valid THEN ' NOT VALID' END),
                     CASE WHEN is_valid THEN snowflake_internal.marking('pg_constraint', id)
                          ELSE snowflake_internal.comment_statement('pg_constraint', id) END])
                 FROM snowflake_internal.remade_constraints(job))
        || ARRAY(SELECT unnest(snowflake_internal.recast(job, 'pg_statistic_ext', id, statements[1]) || statements[2:]
                               || snowflake_internal.marking('pg_statistic_ext', id))
                 FROM snowflake_internal.on_narrow_columns(job, 'pg_statistic_ext') id,
                      snowflake_internal.statistics_statements(id) statements)
        || snowflake_internal.switch_statements(job)
        || snowflake_internal.recreation(job)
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
        FROM snowflake_internal.shadow_indexes(job) WHERE built IS NULL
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
