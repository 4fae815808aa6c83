-- Running statements.
--
-- Our code, and the statements that it prints, need search_path to be pg_catalog alone.
-- But DDL runs users' code too: event triggers, and the functions in a check.  That may
-- need the caller's path, which our SET clauses hide.  So each entry point notes it.

CREATE FUNCTION snowflake_internal.note_callers_path() RETURNS text
RETURN set_config('snowflake_internal.callers_path', current_setting('search_path'), false);

CREATE FUNCTION snowflake_internal.callers_path() RETURNS text STABLE
RETURN concat(current_setting('snowflake_internal.callers_path', true));

-- What a step's procedure does before each piece of its work.
CREATE PROCEDURE snowflake_internal.next_transaction(commit_first boolean)
LANGUAGE plpgsql AS $$
BEGIN
    IF commit_first THEN
        COMMIT;
        SET TRANSACTION ISOLATION LEVEL READ COMMITTED;
    END IF;
    PERFORM snowflake_internal.note_callers_path();
END
$$;

-- The path for DDL.  It is the caller's, behind pg_catalog, only if an event trigger has none
-- of its own.  Even then it is not if a user has put a namesake of one of the server's
-- functions or operators there, which could capture a definition that we create again.
CREATE FUNCTION snowflake_internal.ddl_path() RETURNS text
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    path text := CASE WHEN snowflake_internal.callers_path() ~* 'pg_catalog' THEN 'pg_catalog, ' ELSE '' END
                 || snowflake_internal.callers_path();
    schemas name[];
BEGIN
    IF NOT EXISTS (SELECT FROM pg_event_trigger JOIN pg_proc p ON p.oid = evtfoid
                   WHERE evtenabled <> 'D' AND probin IS NULL AND concat(proconfig) !~ 'search_path=') THEN
        RETURN 'pg_catalog, pg_temp';
    END IF;

    PERFORM set_config('search_path', path, true);
    schemas := pg_catalog.current_schemas(false);
    PERFORM pg_catalog.set_config('search_path', 'pg_catalog, pg_temp', true);

    RETURN CASE WHEN EXISTS (
        SELECT FROM (SELECT tableoid, oid, pronamespace FROM pg_proc p
                     WHERE oid >= 16384 AND EXISTS (SELECT FROM pg_proc WHERE proname = p.proname AND oid < 16384)
                     UNION ALL
                     SELECT tableoid, oid, oprnamespace FROM pg_operator WHERE oid >= 16384) namesakes (class, id, schema)
        JOIN pg_namespace n ON n.oid = schema
        WHERE nspname = ANY (schemas) AND NOT snowflake_internal.is_extension_member(class, id))
        THEN 'pg_catalog, pg_temp' ELSE path END;
END
$$;

-- The SET clause puts our path back afterwards.
CREATE FUNCTION snowflake_internal.execute(statement text, path text) RETURNS void
LANGUAGE plpgsql STRICT SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    PERFORM pg_catalog.set_config('search_path', path, true);
    EXECUTE statement;
END
$$;

-- Runs statements under the locks.  Should one need a lock that we could not
-- take beforehand, such as that of another role's table, it is we who give up.
CREATE FUNCTION snowflake_internal.run(statements text[]) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET lock_timeout = '100 ms'
SET default_tablespace = '' SET client_min_messages = warning AS $$
DECLARE
    path text := snowflake_internal.ddl_path();
    statement text;
BEGIN
    FOREACH statement IN ARRAY coalesce(statements, '{}') LOOP
        PERFORM snowflake_internal.execute(statement, path);
    END LOOP;
END
$$;
