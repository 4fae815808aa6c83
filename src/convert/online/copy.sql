-- Filling the shadows of the rows that were there before the fillers.
--
-- The copy goes through the table page by page, and commits each batch.  A row
-- that the application moves meanwhile is filled by that very write.

CREATE TYPE snowflake_internal.copy_progress AS (
    next_page bigint, pages bigint, batch_pages integer, rows_copied bigint,
    report_at timestamptz, pause interval, done boolean);

-- The triggers and rules that the copy's UPDATE would fire.  One with a list of
-- columns cannot name a shadow, but any update counts as one of a generated column.
CREATE FUNCTION snowflake_internal.update_actions(relation regclass)
RETURNS TABLE (kind text, name name, state "char")
LANGUAGE sql STABLE ROWS 1 SET search_path = pg_catalog, pg_temp AS $$
    SELECT 'TRIGGER', tgname, tgenabled FROM pg_trigger JOIN pg_proc p ON p.oid = tgfoid
    WHERE tgrelid = relation AND NOT tgisinternal AND tgenabled <> 'D'
      AND tgtype & 16 <> 0 -- the bit for UPDATE
      AND (cardinality(tgattr) = 0
           OR EXISTS (SELECT FROM pg_attribute
                      WHERE attrelid = relation AND attnum = ANY (tgattr) AND attgenerated <> ''))
      AND NOT snowflake_internal.is_filler(proname)
    UNION ALL
    SELECT 'RULE', rulename, ev_enabled FROM pg_rewrite
    WHERE ev_class = relation AND ev_type = '2' AND ev_enabled <> 'D' -- '2' is UPDATE
$$;

-- Without the library loaded, the setting is text as the user wrote it.
CREATE FUNCTION snowflake_internal.copy_pause() RETURNS interval
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT regexp_replace(concat(current_setting('snowflake.convert_pause', true)),
                          '^([0-9. ]*)$', E'0\\1 ms')::interval
$$;

-- Fills the shadows in some pages, and returns how many rows it changed.
--
-- Only a superuser can keep triggers from firing in one session.  So we disable
-- them and enable them again within our transaction.  Nobody else sees that, as
-- the lock that it needs keeps out their writes until we commit.
CREATE FUNCTION snowflake_internal.copy_pages(relation regclass, first bigint, count integer, path text)
RETURNS bigint
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET enable_seqscan = off SET jit = off AS $$
DECLARE
    disable text[];
    enable text[];
    update text;
    start tid := format('(%s,0)', first);
    stop tid := format('(%s,0)', first + count);
    copied bigint;
BEGIN
    SELECT array_agg(snowflake_internal.firing_statement(relation, kind, name, 'D')),
           array_agg(snowflake_internal.firing_statement(relation, kind, name, state))
    INTO disable, enable FROM snowflake_internal.update_actions(relation);

    -- The shadow's constraint leaves it no other value than its column's, or NULL.
    SELECT format('UPDATE ONLY %s SET %s WHERE ctid OPERATOR(pg_catalog.>=) $1'
                  ' AND ctid OPERATOR(pg_catalog.<) $2 AND (%s)', relation,
                  string_agg(format('%I = %I', shadow, col), ', '),
                  string_agg(format('%I IS NULL AND %I IS NOT NULL', shadow, col), ' OR '))
    INTO update FROM snowflake_internal.shadows(relation) HAVING count(*) > 0;
    IF update IS NULL THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = format('table %s has no shadow to fill', relation),
            HINT = 'Ask for the plan again, and run what it returns.';
    END IF;

    PERFORM snowflake_internal.run(coalesce(disable, '{}'));

    -- The functions in the table's checks and indexes may need the caller's path.
    PERFORM set_config('search_path', path, true);
    EXECUTE update USING start, stop;
    GET DIAGNOSTICS copied = ROW_COUNT;
    PERFORM pg_catalog.set_config('search_path', 'pg_catalog, pg_temp', true);

    -- ALTER TABLE refuses a table that has checks pending.
    PERFORM snowflake_internal.run('SET CONSTRAINTS ALL IMMEDIATE'::text || enable);
    RETURN copied;
END
$$;

-- Copies one batch, and sizes the next so that it takes about 25 ms.
CREATE FUNCTION snowflake_internal.copy_batch(
    relation regclass, progress snowflake_internal.copy_progress, path text)
RETURNS snowflake_internal.copy_progress
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    mode text := CASE (SELECT min(kind) FROM snowflake_internal.update_actions(relation))
                     WHEN 'RULE' THEN 'ACCESS EXCLUSIVE'
                     WHEN 'TRIGGER' THEN 'SHARE ROW EXCLUSIVE' ELSE 'ROW EXCLUSIVE' END;
    started timestamptz;
    took interval;
BEGIN
    IF progress.pages IS NULL THEN
        PERFORM snowflake_internal.require_own_table(relation);
        progress := (0, pg_relation_size(relation) / current_setting('block_size')::integer,
                     8, 0, clock_timestamp() + interval '5 s');
    END IF;

    PERFORM snowflake_internal.lock_all(ARRAY[relation], mode);
    started := clock_timestamp();
    BEGIN
        -- The application may hold a row that we need, and be about to need ours.
        PERFORM snowflake_internal.limit_lock_waits(snowflake_internal.lock_budget('20 ms'));
        progress.rows_copied := progress.rows_copied
            + snowflake_internal.copy_pages(relation, progress.next_page, progress.batch_pages, path);
        progress.next_page := progress.next_page + progress.batch_pages;

        -- Pages that an earlier run has filled go quickly, so the size has a bound.
        took := clock_timestamp() - started;
        progress.batch_pages := CASE WHEN took < '25 ms' THEN least(progress.batch_pages * 5 / 4 + 1, 128)
                                     ELSE progress.batch_pages * 3 / 4 + 1 END;

        -- If we have kept writers out, they get at least as long as we had.
        progress.pause := CASE mode WHEN 'ROW EXCLUSIVE' THEN interval '0' ELSE took END;
    EXCEPTION WHEN lock_not_available THEN
        progress.batch_pages := (progress.batch_pages + 1) / 2;
        progress.pause := interval '20 ms';
    END;

    progress.pause := progress.pause + snowflake_internal.copy_pause();
    progress.done := progress.next_page >= progress.pages;
    IF progress.done OR clock_timestamp() > progress.report_at THEN
        RAISE NOTICE 'copying %: % done, % rows filled', relation,
            least(100, 100 * progress.next_page / greatest(progress.pages, 1)) || '%',
            progress.rows_copied;
        progress.report_at := clock_timestamp() + interval '5 s';
    END IF;
    RETURN progress;
END
$$;
