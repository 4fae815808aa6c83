-- Removes the SQL edition that snowflake_portable.sql installed, with the generator's
-- position and numbers.  Run this as the role that installed it.
--
-- Nothing cascades.  While a default, a column, an index or a view still uses the
-- edition, this fails, names what does, and changes nothing.
DO $uninstall$
DECLARE
    callers_path CONSTANT pg_catalog.text := pg_catalog.current_setting('search_path');
    target pg_catalog.regnamespace;
    batch pg_catalog.record;
    list pg_catalog.text;
BEGIN
    PERFORM pg_catalog.set_config('search_path', 'pg_catalog, pg_temp', true);

    -- We call nothing in the schema before we know that the caller owns it.
    IF EXISTS (SELECT FROM pg_extension WHERE extname = 'snowflake') THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = 'snowflake is installed as an extension',
            HINT = 'Run DROP EXTENSION snowflake.';
    ELSIF pg_get_userbyid(nspowner) <> current_user FROM pg_namespace WHERE nspname = 'snowflake_internal' THEN
        RAISE insufficient_privilege USING
            MESSAGE = 'must be owner of schema snowflake_internal to remove it',
            HINT = 'Run this as the role that installed snowflake.';
    ELSIF to_regprocedure('snowflake_internal.installed()') IS NULL THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = 'no release of snowflake from 0.3.0 on is installed',
            HINT = 'If an earlier one is, update it first.';
    END IF;

    -- This function is gone if the schema of the public objects was dropped.
    IF to_regprocedure('snowflake_internal.extension_schema()') IS NOT NULL THEN
        target := snowflake_internal.extension_schema();
        IF EXISTS (SELECT FROM snowflake_internal.conversions()) THEN
            RAISE object_not_in_prerequisite_state USING
                MESSAGE = 'an online conversion is unfinished',
                DETAIL = 'Its columns and triggers would stay on the tables.',
                HINT = 'Finish or undo each job in snowflake_conversions, then try again.';
        END IF;
    END IF;

    -- The objects in one statement may depend on each other.
    FOR batch IN
        SELECT kind, class, array_agg(id) AS ids,
               string_agg((pg_identify_object(class, id, 0)).identity, ', ') AS identities
        FROM (SELECT 1, 'VIEW', tableoid, oid, relname, relnamespace FROM pg_class WHERE relkind = 'v'
              UNION ALL
              SELECT 2, 'ROUTINE', tableoid, oid, proname, pronamespace FROM pg_proc
              UNION ALL
              SELECT 3, 'TYPE', tableoid, oid, typname, typnamespace FROM pg_type
              WHERE typtype = 'd' OR typrelid IN (SELECT oid FROM pg_class WHERE relkind = 'c')
              UNION ALL
              SELECT 4, 'SEQUENCE', tableoid, oid, relname, relnamespace FROM pg_class WHERE relkind = 'S'
             ) objects (step, kind, class, id, name, schema),
             snowflake_internal.installed()
        WHERE schema = 'snowflake_internal'::regnamespace
           OR schema = target AND starts_with(name, 'snowflake_') AND name = ANY (names)
        GROUP BY step, kind, class ORDER BY step
    LOOP
        -- PostgreSQL 14 would drop a generated column with its function, without a word.
        SELECT string_agg(format('%s depends on %s', pg_describe_object(classid, objid, objsubid),
                                 pg_describe_object(refclassid, refobjid, 0)), '; ') INTO list
        FROM pg_depend
        WHERE refclassid = batch.class AND refobjid = ANY (batch.ids) AND deptype = 'a' AND objsubid > 0;
        IF list IS NOT NULL THEN
            RAISE dependent_objects_still_exist USING
                MESSAGE = 'cannot remove snowflake because generated columns depend on it',
                DETAIL = format('The %s.', list),
                HINT = 'To keep the values of such a column, run ALTER TABLE ... ALTER COLUMN ... DROP EXPRESSION.';
        END IF;
        EXECUTE format('DROP %s %s', batch.kind, batch.identities);
    END LOOP;
    DROP SCHEMA snowflake_internal;

    PERFORM set_config('search_path', callers_path, true);
END
$uninstall$;
