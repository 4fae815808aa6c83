-- Every script that installs or updates is this one statement.  So it is atomic in any
-- client, and no client has to split it.  tools/join-sql fills in each line that has
-- only a marker; updates/README.md describes the parts.
DO $script$
-- These are looked up in the caller's search_path, so they are qualified.
DECLARE
    version CONSTANT pg_catalog.text := '@version@';
    private CONSTANT pg_catalog.name := '@private_schema@';
    lasting_names CONSTANT pg_catalog.name[] := '{@lasting_names@}';
    first_schema CONSTANT pg_catalog.name := pg_catalog.current_schema();
    callers_path CONSTANT pg_catalog.text := pg_catalog.current_setting('search_path');
    callers_checks CONSTANT pg_catalog.text := pg_catalog.current_setting('check_function_bodies');
    callers_strings CONSTANT pg_catalog.text := pg_catalog.current_setting('standard_conforming_strings');

    installed pg_catalog.text := @installed@;  -- the release that is there, or NULL
    installed_names pg_catalog.name[] := '{}'; -- its lasting names, in a plain script
    is_remnant pg_catalog.bool := false;       -- its public schema was dropped, in a plain script
    extension pg_catalog.oid;                  -- NULL in a plain script
    target pg_catalog.regnamespace;            -- the schema of the public objects
    existing pg_catalog.oid[];                 -- the routines and relations that were there
    namesakes pg_catalog.jsonb;                -- the OID and xmin of each user's namesake
    object pg_catalog.record;
    privilege pg_catalog.record;
    list pg_catalog.text;
    detail pg_catalog.text;
    hint pg_catalog.text;
BEGIN
    -- A body that is not in quotes binds its operators and functions now, for good.
    -- So no schema in which another role may have put one can be in the path.
    PERFORM pg_catalog.set_config('search_path', 'pg_catalog, pg_temp', true);
    SET LOCAL check_function_bodies = off;
    SET LOCAL standard_conforming_strings = on;

    SELECT oid, extnamespace INTO extension, target FROM pg_extension WHERE extname = '@extension@';
    @find@

    IF installed = version AND NOT is_remnant THEN
        RAISE NOTICE 'release % is installed already, in schema %', version, target;
    ELSE
        -- Our bodies call the routines of this schema by name, and so would call an
        -- overload, or a cast to a type, that somebody else has put there.
        SELECT string_agg(pg_describe_object(class, id, 0), ', ') INTO list
        FROM (SELECT tableoid, oid, pronamespace, proowner FROM pg_proc
              UNION ALL
              SELECT tableoid, oid, typnamespace, typowner FROM pg_type WHERE typarray <> 0
             ) objects (class, id, schema, owner)
        JOIN pg_namespace n ON n.oid = schema
        WHERE nspname = private AND NOT pg_has_role(owner, nspowner, 'USAGE')
          AND NOT EXISTS (SELECT FROM pg_depend WHERE (classid, objid, refobjid) = (class, id, extension));
        IF list IS NOT NULL THEN
            RAISE insufficient_privilege USING
                MESSAGE = format('schema "%s" holds objects of another role', private),
                DETAIL = format('They are %s.', list),
                HINT = 'Our functions could call them by mistake.  Drop them, or move them to another schema.';
        END IF;

        existing := ARRAY(
            SELECT oid FROM pg_proc WHERE pronamespace IN (target, to_regnamespace(private))
            UNION ALL
            SELECT oid FROM pg_class WHERE relnamespace IN (target, to_regnamespace(private))
            UNION ALL
            SELECT oid FROM pg_namespace WHERE nspname = private AND installed IS NOT NULL);

        IF installed IS NULL THEN
            @once@
        END IF;
        @steps@
        @note_namesakes@
        @lasting@
        @refuse_namesakes@
        @clear@
        @private@
        @record@
        @grants@
    END IF;

    PERFORM set_config('standard_conforming_strings', callers_strings, true),
            set_config('check_function_bodies', callers_checks, true),
            set_config('search_path', callers_path, true);
EXCEPTION WHEN OTHERS THEN
    -- The error's own context would quote a whole file.
    GET STACKED DIAGNOSTICS detail = PG_EXCEPTION_DETAIL, hint = PG_EXCEPTION_HINT;
    IF pg_catalog.texteq(hint, '') THEN
        hint := 'Nothing was changed.';
    END IF;
    IF pg_catalog.texteq(detail, '') THEN
        RAISE USING ERRCODE = SQLSTATE, MESSAGE = SQLERRM, HINT = hint;
    END IF;
    RAISE USING ERRCODE = SQLSTATE, MESSAGE = SQLERRM, DETAIL = detail, HINT = hint;
END
$script$;
