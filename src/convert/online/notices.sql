-- Telling the user what the shadows and the copy can do to an application.

CREATE FUNCTION snowflake_internal.announce_shadows(job snowflake_internal.job) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    tables regclass[] := ARRAY(SELECT snowflake_internal.narrow_tables(job));
    list text;
BEGIN
    list := snowflake_internal.listing(ARRAY(SELECT snowflake_internal.row_users(job)::text));
    IF list IS NOT NULL THEN
        RAISE WARNING 'these functions use whole rows, whose columns will change places: %', list USING
            DETAIL = 'Until the swap such a row has extra columns, which an UPDATE fills even if it changes nothing else.',
            HINT = 'That is harmless if they take the row apart by name.  Otherwise change them, or convert offline.';
    END IF;

    list := snowflake_internal.listing(ARRAY(
        SELECT format('%s.%I', attrelid::regclass, attname) FROM pg_attribute
        WHERE attrelid = ANY (tables) AND attgenerated = 's' AND attinhcount = 0));
    IF list IS NOT NULL THEN
        RAISE WARNING 'the copy computes these generated columns again: %', list USING
            DETAIL = 'A value changes if its function now gives another result than when the row was written.';
    END IF;

    list := snowflake_internal.listing(ARRAY(SELECT oid::regclass::text FROM pg_class WHERE oid = ANY (tables) AND relkind = 'p'));
    IF list IS NOT NULL THEN
        RAISE WARNING 'until the swap, a table that is detached from one of these, or copies its constraints, refuses writes: %', list USING
            HINT = 'Attach a new partition before you fill it.  For a detached one, ask for its plan with undo => true.';
    END IF;

    IF job.layout IS NOT NULL AND NOT EXISTS (SELECT FROM snowflake_internal.records_on(job.columns))
       AND EXISTS (SELECT FROM unnest(tables) rel, snowflake_internal.shadows(rel)) THEN
        RAISE WARNING 'this conversion has begun, but has no record of its arguments' USING
            HINT = 'Give the layout and "also" that it began with.';
    END IF;

    -- The caller rolls back, so this only tries the right.
    list := snowflake_internal.listing(ARRAY(
        SELECT rel::text FROM unnest(tables) rel, snowflake_internal.update_actions(
            rel, CASE WHEN (SELECT snowflake_internal.act_as_replica()) THEN '{A, R}'::text[] ELSE '{O, A, R}' END)));
    IF list IS NOT NULL THEN
        RAISE WARNING 'each batch of the copy disables and enables the triggers or rules of %', list USING
            DETAIL = 'Writes wait for each batch, and event triggers see its DDL, which can make an API server reload its schema.',
            HINT = 'A role that may set session_replication_role needs that only for those that are enabled ALWAYS or REPLICA.';
    END IF;

    list := snowflake_internal.listing(ARRAY(
        SELECT slot_name::text FROM pg_replication_slots WHERE database = current_database()));
    IF list IS NOT NULL THEN
        RAISE WARNING 'these replication slots will see one update for each row: %', list USING
            HINT = 'Widen the tables of their subscribers first, with binary = false in the subscription.';
    END IF;

    -- With a BEFORE UPDATE row trigger (the bits 2, 16 and 1), as a filler is, the
    -- server chooses an update's row lock by the columns that it names.  Without
    -- one, it goes by the values that really change.
    list := snowflake_internal.listing(ARRAY(
        SELECT rel::text FROM unnest(tables) rel
        WHERE rel IN (SELECT confrelid FROM pg_constraint WHERE contype = 'f')
          AND NOT EXISTS (SELECT FROM pg_trigger WHERE tgrelid = rel AND tgtype & 19 = 19)));
    IF list IS NOT NULL THEN
        RAISE NOTICE 'until the swap, an UPDATE that names a unique column takes a stronger row lock in %', list USING
            DETAIL = 'Two transactions that each insert a reference to one row, and then update it so, can deadlock.',
            HINT = 'Have the application name only the columns that it changes.';
    END IF;
END
$$;
