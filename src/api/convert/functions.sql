-- The functions that a conversion affects.  The catalogs record nothing of what
-- most function bodies use, so this goes by the words in them.

CREATE FUNCTION snowflake_internal.may_recompile(function oid) RETURNS boolean
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT pg_has_role(proowner, 'USAGE') AND has_schema_privilege(pronamespace, 'USAGE')
    FROM pg_proc WHERE oid = function
$$;

-- The users' functions that mention one of these relations, take its rows, or
-- are its triggers.
CREATE FUNCTION snowflake_internal.functions_using(relations regclass[]) RETURNS SETOF oid
LANGUAGE sql STABLE ROWS 10 SET search_path = pg_catalog, pg_temp SET jit = off AS $$
    WITH used AS MATERIALIZED (
        SELECT oid, relname, reltype FROM unnest(relations) rel JOIN pg_class ON oid = rel
    ), odd AS MATERIALIZED (
        SELECT quote_ident(relname) FROM used WHERE translate(relname, '_', '') ~ '[[:space:][:punct:]]'
    )
    SELECT p.oid
    FROM pg_proc p JOIN pg_language l ON l.oid = prolang
    WHERE lanname NOT IN ('c', 'internal')
      AND pronamespace NOT IN ('pg_catalog'::regnamespace, 'information_schema'::regnamespace,
                               'snowflake_internal'::regnamespace)
      AND NOT snowflake_internal.is_filler(proname)
      AND (p.oid IN (SELECT tgfoid FROM used JOIN pg_trigger ON tgrelid = used.oid)
           OR p.oid IN (SELECT u.id
                        FROM used, snowflake_internal.users_of('pg_type', reltype, NULL) u
                        WHERE u.class = 'pg_proc'::regclass
                        UNION ALL
                        SELECT u.id
                        FROM used, snowflake_internal.users_of('pg_class', used.oid, NULL) u
                        WHERE u.class = 'pg_proc'::regclass)
           OR NOT snowflake_internal.is_extension_member('pg_proc', p.oid)
              AND (EXISTS (SELECT FROM odd WHERE strpos(prosrc, quote_ident) > 0)
                   OR (SELECT bool_or(word[1] IN (SELECT lower(relname) FROM used))
                       FROM regexp_matches(lower(prosrc), '(?:[^[:space:][:punct:]]|_)+', 'g') word)))
$$;

-- The PL/pgSQL functions that open sessions may have compiled for a narrow type.
CREATE FUNCTION snowflake_internal.outdated_functions(job snowflake_internal.job)
RETURNS SETOF regprocedure
LANGUAGE sql STABLE ROWS 10 SET search_path = pg_catalog, pg_temp AS $$
    SELECT p.oid
    FROM snowflake_internal.functions_using(ARRAY(
             SELECT rel FROM unnest((job).narrow)
             UNION SELECT id FROM unnest((job).dependents) WHERE class = 'pg_class'::regclass)) id
    JOIN pg_proc p ON p.oid = id
    WHERE cardinality((job).narrow) > 0
      AND prolang = (SELECT oid FROM pg_language WHERE lanname = 'plpgsql')
$$;

-- An ALTER that changes nothing makes every session compile a function again.
CREATE FUNCTION snowflake_internal.recompilation(job snowflake_internal.job) RETURNS text[]
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT ARRAY(
        SELECT format('ALTER ROUTINE %s SECURITY %s', function,
                      CASE WHEN prosecdef THEN 'DEFINER' ELSE 'INVOKER' END)
        FROM snowflake_internal.outdated_functions(job) function JOIN pg_proc ON oid = function
        WHERE snowflake_internal.may_recompile(function)
        ORDER BY function::text COLLATE "C")
$$;

-- The functions that may put a key into an integer.
CREATE FUNCTION snowflake_internal.suspect_functions(job snowflake_internal.job)
RETURNS SETOF regprocedure
LANGUAGE sql STABLE ROWS 10 SET search_path = pg_catalog, pg_temp AS $$
    SELECT oid
    FROM snowflake_internal.functions_using((job).tables) id JOIN pg_proc ON oid = id
    WHERE prosrc ~* '\m(int|integer|smallint|int2|int4)\M'
       OR (coalesce(proallargtypes, proargtypes::oid[]) || prorettype)::regtype[]
          && '{smallint, integer, smallint[], integer[]}'
$$;
