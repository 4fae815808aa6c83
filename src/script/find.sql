-- Without C, one text both installs and updates, so it looks at what is there.  It
-- calls nothing that it finds before it knows that the caller owns it.
SELECT n.oid, nspowner::regrole AS owner, refobjid AS member_of INTO object
FROM pg_namespace n
LEFT JOIN pg_depend ON (classid, objid, deptype) = (n.tableoid, n.oid, 'e')
WHERE nspname = private;

IF FOUND THEN
    IF object.member_of IS DISTINCT FROM extension
       OR extension IS NULL AND EXISTS (SELECT FROM pg_extension WHERE extname = private) THEN
        RAISE duplicate_schema USING
            MESSAGE = format('schema "%s" belongs to an installation of another kind', private),
            HINT = 'Update an extension with ALTER EXTENSION, and a script by running its next release.';
    ELSIF pg_get_userbyid(object.owner) <> current_user THEN
        RAISE insufficient_privilege USING
            MESSAGE = format('must be owner of schema %s to update it', private),
            HINT = format('If %1$s installed snowflake, run SET ROLE %1$s first.', object.owner);
    END IF;

    -- A dump can leave out comments.  Release 0.2.0 has no other record.
    IF to_regprocedure(private || '.installed()') IS NOT NULL THEN
        SELECT release, names INTO installed, installed_names FROM @private_schema@.installed();
    END IF;
    installed := coalesce(substring(obj_description(object.oid, 'pg_namespace') FROM '^snowflake ([0-9.]*[0-9])'),
                          installed, '0.2.0');

    IF string_to_array(installed, '.')::integer[] > string_to_array(version, '.')::integer[] THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = format('release %s is installed, which is newer than this script', installed),
            DETAIL = format('The script is of release %s, and there is no way back to an earlier one.', version);
    END IF;

    -- An update goes where the installation went, whatever the search_path is now.
    target := CASE WHEN private = 'snowflake_registry' THEN object.oid ELSE (
        SELECT typnamespace
        FROM pg_proc p
        JOIN pg_depend ON (classid, objid) = (p.tableoid, p.oid)
        JOIN pg_type t ON (refclassid, refobjid) = (t.tableoid, t.oid)
        WHERE (pronamespace, proname, typname) = (object.oid, 'extension_schema', 'snowflake_layout')
        LIMIT 1) END;

    -- Dropping that schema takes the public objects and the routines that bind them, but
    -- leaves the state.  The rest of an update makes all of those again, except the domain.
    is_remnant := target IS NULL;
    IF is_remnant THEN
        IF to_regclass(private || '.identity') IS NULL THEN
            RAISE duplicate_schema USING
                MESSAGE = format('schema "%s" exists, but holds no whole installation', private),
                HINT = 'Rename or drop that schema, then try again.';
        END IF;

        -- No update would reach a generator that stayed behind in another schema.
        SELECT string_agg(oid::regprocedure::text, ', ' ORDER BY proname) INTO list
        FROM pg_proc
        WHERE proname IN ('snowflake_nextval', 'snowflake_set_worker') AND proowner = object.owner
          AND strpos(prosrc, private) > 0;
        IF list IS NOT NULL THEN
            RAISE duplicate_schema USING
                MESSAGE = format('schema "%s" exists, but holds no whole installation', private),
                DETAIL = format('The type snowflake_layout is gone, but these are left: %s.', list),
                HINT = 'Drop the remaining public functions of snowflake, then try again.';
        END IF;
    END IF;
END IF;

IF target IS NULL AND private <> 'snowflake_registry' THEN
    target := oid FROM pg_namespace WHERE nspname = first_schema;
    IF target IS NULL THEN
        RAISE invalid_schema_name USING
            MESSAGE = 'no schema has been selected to install in',
            HINT = 'Put that schema first in the search_path.';
    END IF;
END IF;

IF is_remnant THEN
    EXECUTE format('CREATE DOMAIN %s.snowflake_layout AS text', target);
    EXECUTE format('COMMENT ON DOMAIN %s.snowflake_layout IS %L', target, 'which bits of an ID mean what');
    RAISE NOTICE 'keeping the generator''s position and numbers from an earlier installation'
        USING HINT = 'Column defaults that were dropped with its functions do not come back.';
END IF;

-- The generator calls this with its owner's rights.  A host can deny it in more ways
-- than by a privilege, so we try it.
IF private <> 'snowflake_registry' THEN
    BEGIN
        PERFORM system_identifier FROM pg_control_system();
    EXCEPTION WHEN OTHERS THEN
        RAISE insufficient_privilege USING
            MESSAGE = 'snowflake cannot generate IDs without pg_control_system()',
            DETAIL = format('That function tells this database from a copy of it.  Calling it failed: %s.', SQLERRM),
            HINT = format('Have the host run GRANT EXECUTE ON FUNCTION pg_catalog.pg_control_system() TO %I'
                          ' in this database, then try again.', current_user);
    END;
END IF;
