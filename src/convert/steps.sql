-- The procedures that a plan or a dry run names.  Users keep those statements in their
-- migrations, so these are released like the public functions, and never go.

-- A step of the plan.  Here and in the swap, "also" has qualified names.
CREATE OR REPLACE PROCEDURE snowflake_internal.add_shadows(relations regclass[], layout text, also text[])
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET jit = off
SET standard_conforming_strings = on SET quote_all_identifiers = off AS $$
DECLARE
    job snowflake_internal.job := snowflake_internal.analyze_job(
        snowflake_internal.named_keys(relations), snowflake_internal.named_columns(also, ''), layout);
BEGIN
    PERFORM snowflake_internal.review(job, online => true, aloud => false);
    job := snowflake_internal.lock_job(job);
    PERFORM snowflake_internal.run(ARRAY(
        SELECT unnest(snowflake_internal.shadow_statements(n)) FROM snowflake_internal.unshadowed(job) n));

    -- What would stop the swap should stop us now, before the long steps.
    PERFORM snowflake_internal.refuse_if_blocked(job, online => true);
    PERFORM snowflake_internal.rehearse(job);
END
$$;

-- A step of the plan.  A procedure that commits can have no SET clause, so this
-- one uses no operator, and no name that is not qualified.
CREATE OR REPLACE PROCEDURE snowflake_internal.copy_rows(relation regclass)
LANGUAGE plpgsql AS $$
DECLARE
    progress snowflake_internal.copy_progress;
BEGIN
    COMMIT;
    LOOP
        SET TRANSACTION ISOLATION LEVEL READ COMMITTED;
        progress := snowflake_internal.copy_batch(relation, progress,
                                                  pg_catalog.current_setting('search_path'));
        COMMIT;
        EXIT WHEN progress.done;
        PERFORM pg_catalog.pg_sleep_for(progress.pause);
        COMMIT;
    END LOOP;
END
$$;

-- A step of the plan.
CREATE OR REPLACE PROCEDURE snowflake_internal.swap(relations regclass[], layout text, also text[])
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET jit = off
SET standard_conforming_strings = on SET quote_all_identifiers = off AS $$
DECLARE
    job snowflake_internal.job := snowflake_internal.analyze_job(
        snowflake_internal.named_keys(relations), snowflake_internal.named_columns(also, ''), layout);
    recompilation text[];
BEGIN
    PERFORM snowflake_internal.require_ready(job);
    PERFORM snowflake_internal.review(job, online => true, aloud => false);
    PERFORM snowflake_internal.wait_for_old_snapshots(job);

    -- This reads the body of every function, which is too slow to do under the locks.
    recompilation := snowflake_internal.recompilation(job);

    job := snowflake_internal.lock_job(job);
    PERFORM snowflake_internal.require_ready(job);
    PERFORM snowflake_internal.refuse_if_blocked(job, online => true);
    PERFORM snowflake_internal.run(snowflake_internal.swap_statements(job) || recompilation);
END
$$;

-- The last step of the plan.  Its locks keep out no read or write.
CREATE OR REPLACE PROCEDURE snowflake_internal.validate(relation regclass)
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    object record;
BEGIN
    IF EXISTS (SELECT FROM snowflake_internal.marked(relation)
               WHERE class = 'pg_statistic_ext'::regclass) THEN
        EXECUTE format('ANALYZE %s', relation);
    END IF;
    FOR object IN SELECT * FROM snowflake_internal.marked(relation) LOOP
        IF object.class = 'pg_constraint'::regclass THEN
            EXECUTE format('ALTER TABLE %s VALIDATE CONSTRAINT %I', relation, object.name);
        END IF;
        EXECUTE format('COMMENT ON %s IS %L',
                       snowflake_internal.object_name(object.class, object.id), object.comment);
    END LOOP;
END
$$;

-- The one step of undoing.  A shadow's indexes go with it.
CREATE OR REPLACE PROCEDURE snowflake_internal.drop_shadows(relation regclass)
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    PERFORM snowflake_internal.require_own_table(relation);
    PERFORM snowflake_internal.lock_all(ARRAY[relation], 'ACCESS EXCLUSIVE');
    PERFORM snowflake_internal.run(snowflake_internal.filler_removal(relation) || ARRAY(
        SELECT format('ALTER TABLE %s DROP %I', relation, shadow)
        FROM snowflake_internal.shadows(relation)));
END
$$;

-- A step of the offline way, which gives a partition's part of the index "root" its old name.
CREATE OR REPLACE PROCEDURE snowflake_internal.name_partition_index(root regclass, partition regclass, name name)
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    part regclass := indexrelid FROM pg_index
        WHERE indrelid = partition AND pg_partition_root(indexrelid) = root;
    namesake regclass := oid FROM pg_class
        WHERE relname = name AND relispartition
          AND relnamespace = (SELECT relnamespace FROM pg_class WHERE oid = partition);
BEGIN
    IF namesake = part THEN
        RETURN;
    END IF;

    -- The server has given the name to another index, whose own turn is to come.
    IF namesake IS NOT NULL THEN
        EXECUTE format('ALTER INDEX %s RENAME TO %I', namesake, 'snowflake_' || namesake::oid);
    END IF;
    EXECUTE format('ALTER INDEX %s RENAME TO %I', part, name);
END
$$;
