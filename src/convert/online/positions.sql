-- What goes by the number or the order of a table's columns.
--
-- Shadows add columns, and the swap moves each widened one to the end.  At every step, all
-- that is in the database must mean what it meant before.  So a parse tree is made right or
-- is a blocker.  Of a function's body we have only the text: what plainly writes by position
-- is a blocker, and other uses of the row are a warning.

-- A dependent's definition, without the aliases that the server prints after a function in
-- FROM that returns rows of our tables: f() f(id, a, b).  Those would bind to other columns.
-- It is not exact if the user has given other names, or we cannot find each list.
CREATE FUNCTION snowflake_internal.by_name(job snowflake_internal.job, d snowflake_internal.dependent,
    INOUT definition text, OUT is_exact boolean)
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp SET standard_conforming_strings = on AS $$
DECLARE
    tables oid[] := ARRAY(
        SELECT c.oid
        FROM regexp_matches(snowflake_internal.tree_of(d.class, d.id),
                            'RANGETBLFUNCTION :funcexpr [{]FUNCEXPR :funcid [0-9]+ :funcresulttype ([0-9]+)', 'g') call
        JOIN pg_class c ON reltype = call[1]::oid
        WHERE c.oid IN (SELECT rel FROM unnest(job.narrow)));
    aliases text[];
    removed integer := 0;
BEGIN
    FOR aliases IN
        SELECT regexp_matches(definition, '(\) (?:(?:"[^"]*")+|\w+))\(((?:"[^"]*"|[^()"])+)\)', 'g') WHERE tables <> '{}'
    LOOP
        -- A list lacks the columns that were added later, as the shadows were.
        IF EXISTS (SELECT FROM pg_attribute WHERE attrelid = ANY (tables) AND attnum > 0 AND NOT attisdropped
                   GROUP BY attrelid
                   HAVING starts_with(string_agg(quote_ident(attname) || ', ', '' ORDER BY attnum), aliases[2] || ', ')) THEN
            definition := replace(definition, format('%s(%s)', aliases[1], aliases[2]), aliases[1]);
            removed := removed + 1;
        END IF;
    END LOOP;
    is_exact := removed = cardinality(tables);
END
$$;

-- Does a tree use whole rows of a type?  It may take a function's rows apart by name.
CREATE FUNCTION snowflake_internal.uses_whole_rows(tree text, type oid) RETURNS boolean IMMUTABLE
RETURN regexp_replace(tree, '(RANGETBLFUNCTION :funcexpr|FIELDSELECT :arg) [{]FUNCEXPR :funcid [0-9]+ :funcresulttype', '', 'g')
       ~ (':(vartype|row_typeid|funcresulttype|resulttype) ' || type::text || ' |:consttype ' || type::text
          || ' [^}]*:constisnull false');

CREATE FUNCTION snowflake_internal.tree_blockers(job snowflake_internal.job) RETURNS SETOF snowflake_internal.blocker
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp SET jit = off AS $$
    SELECT format('Whole rows of %s would change their shape, and %s uses them.', rel, pg_describe_object(u.class, u.id, 0)),
           'Make it name the columns that it needs, or drop it until the conversion has ended.'
    FROM snowflake_internal.narrow_tables(job) rel JOIN pg_class c ON c.oid = rel, LATERAL (
        SELECT class, id FROM snowflake_internal.users_of('pg_class', rel, NULL)
        UNION
        SELECT class, id FROM snowflake_internal.row_type_readers(rel)
    ) u, snowflake_internal.tree_of(u.class, u.id) tree
    WHERE snowflake_internal.uses_whole_rows(tree, reltype)
      -- A BEFORE trigger (the bit 2) may compare OLD with NEW, which it does ahead of the filler.
      AND NOT EXISTS (SELECT FROM pg_trigger g
                      WHERE (g.tableoid, g.oid) = (u.class, u.id)
                        AND (tgparentid <> 0 OR tgtype & 2 <> 0 AND tree !~ 'FUNCEXPR|NULLTEST|COERCEVIAIO|ROWEXPR'))
    UNION ALL
    -- Once the shadows are there, SELECT * or a table's list of aliases shows them.
    SELECT format('The definition of %s relies on the order or number of columns.', snowflake_internal.describe(d)),
           'Make it use the columns by their own names, or drop it until the conversion has ended.'
    FROM snowflake_internal.in_creation_order(job) o (d, statements)
    WHERE (job).dependents <> '{}'
      AND (NOT (snowflake_internal.by_name(job, d, statements[1])).is_exact
           OR snowflake_internal.names_a_shadow(job, statements[1]))
$$;

CREATE FUNCTION snowflake_internal.names_a_shadow(job snowflake_internal.job, definition text) RETURNS boolean
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT CASE WHEN strpos(definition, '_snowflake') > 0
                THEN EXISTS (SELECT FROM unnest((job).narrow)
                             WHERE strpos(definition, quote_ident(snowflake_internal.shadow_name(col))) > 0) END
$$;

-- The statements in the functions that use a job's tables, in lower case and without
-- comments.  "tables" are the names under which a function can read those rows.
CREATE FUNCTION snowflake_internal.body_statements(job snowflake_internal.job)
RETURNS TABLE (function regprocedure, statement text, tables text[], is_trigger boolean, returns_rows boolean,
               row_variables text[])
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp SET jit = off SET standard_conforming_strings = on AS $$
    WITH tables AS MATERIALIZED (
        SELECT c.oid, reltype, ARRAY[relname::text, nspname || '.' || relname] AS names
        FROM snowflake_internal.narrow_tables(job) rel JOIN pg_class c ON c.oid = rel JOIN pg_namespace n ON n.oid = relnamespace
    )
    SELECT p.oid, statement, names, is_trigger, prorettype IN (SELECT reltype FROM tables), variables
    FROM snowflake_internal.functions_using(ARRAY(SELECT oid::regclass FROM tables)) id JOIN pg_proc p ON p.oid = id,
         LATERAL (SELECT ARRAY(SELECT lower(name) FROM (
                                   SELECT unnest(names) FROM tables
                                   UNION SELECT unnest(ARRAY[tgoldtable, tgnewtable]) FROM pg_trigger
                                         WHERE tgfoid = id AND tgrelid IN (SELECT oid FROM tables)) found (name)
                               WHERE name IS NOT NULL),
                         EXISTS (SELECT FROM pg_trigger WHERE tgfoid = id AND tgrelid IN (SELECT oid FROM tables))
                  OFFSET 0) facts (names, is_trigger),
         LATERAL (SELECT ARRAY(SELECT match[1]
                               FROM regexp_matches(lower(prosrc), '(\w+)\s+([\w."]+)(?:%rowtype)?\s*(?:;|:=)', 'g') match
                               WHERE replace(match[2], '"', '') = ANY (names))
                         || CASE WHEN is_trigger THEN '{new}'::text[] END OFFSET 0) declared (variables),
         string_to_table(regexp_replace(lower(prosrc), '--[^\n]*|/\*(?:[^*]|\*(?!/))*\*/|exists\s*\(\s*select\s+\*', ' ', 'g'), ';') statement
$$;

-- The tables that follow one of these words in a statement, each with the text after it.
CREATE FUNCTION snowflake_internal.tables_after(words text, statement text) RETURNS TABLE (name text, rest text)
LANGUAGE sql IMMUTABLE ROWS 1 SET search_path = pg_catalog, pg_temp SET standard_conforming_strings = on AS $$
    SELECT replace(match[1], '"', ''), match[2]
    FROM regexp_split_to_table(statement, '\m(?:' || words || ')\s+(?:only\s+)?') WITH ORDINALITY pieces (piece, place),
         regexp_match(piece, '^((?:"[^"]*"|[\w.$])+)(.*)') match
    WHERE place > 1
$$;

CREATE FUNCTION snowflake_internal.body_blockers(job snowflake_internal.job) RETURNS SETOF snowflake_internal.blocker
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp SET jit = off SET standard_conforming_strings = on AS $$
    SELECT format('Function %s %s.', function, problem), remedy
    FROM snowflake_internal.body_statements(job), LATERAL (
        SELECT format('inserts into %s without a list of columns', name), 'Name the columns after the table.'
        FROM snowflake_internal.tables_after('insert\s+into', statement)
        WHERE name = ANY (tables) AND rest !~ '^\s*(as\s+\w+\s*)?(default\s+values|\(\s*(?!(select|values|with|table)\M)\S)'
        UNION ALL
        SELECT format('merges into %s without a list of columns', name), 'Name the columns after INSERT.'
        FROM snowflake_internal.tables_after('merge\s+into', statement)
        WHERE name = ANY (tables) AND rest ~ '\minsert\s+values\M'
        UNION ALL
        SELECT 'spreads a whole row over variables by position', 'Name the columns in the place of the *.'
        WHERE statement ~ '\m(select|returning)\s+(\w+\.)?\*\s(.*\s)?into\s+(strict\s+)?\w+\s*,'
          AND EXISTS (SELECT FROM snowflake_internal.tables_after('from|update|into', statement) WHERE name = ANY (tables))
        UNION ALL
        SELECT 'fills a row of a table from a list of columns', 'Make it select all of the columns with *.'
        WHERE substring(statement FROM '\m(?:select|returning)\s[^*]*,[^*]*\minto\s+(?:strict\s+)?(\w+)\M(?!\s*[.,])')
              = ANY (row_variables)
        UNION ALL
        SELECT 'inserts a whole row by position', 'Name the columns in the place of the *.'
        WHERE statement ~ '\minsert\s+into\M'
          AND (is_trigger AND statement ~ '(\mselect|\mvalues\s*\(|,)\s*\(?(new|old|\$\d)\)?\.\*'
               OR regexp_replace(statement, '\mreturning\s+\*[^)]*$', '') ~ '(\mselect|\mreturning|,)\s*(\w+\.)?\*|\mtable\s'
                  AND EXISTS (SELECT FROM snowflake_internal.tables_after('from|join|update|table', statement)
                              WHERE name = ANY (tables)))
        UNION ALL
        SELECT 'returns rows of a table from a list of columns', 'Make it select all of the columns with *.'
        WHERE returns_rows AND statement ~ '\mreturn\s+query\s+select\s+(?!distinct)(?!(\w+\.)?\*)[^*]*,[^*]*\mfrom\M'
    ) found (problem, remedy)
$$;

-- The functions that use whole rows in any other way.
CREATE FUNCTION snowflake_internal.row_users(job snowflake_internal.job) RETURNS SETOF regprocedure
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp SET jit = off SET standard_conforming_strings = on AS $$
    SELECT snowflake_internal.row_functions(ARRAY(SELECT snowflake_internal.narrow_tables(job)))::regprocedure
    UNION
    SELECT function FROM snowflake_internal.body_statements(job)
    WHERE statement ~ '(\mselect|\mreturning|\.|,)\s*\*|%rowtype'
       OR is_trigger AND regexp_replace(statement, '\mreturn\s+(new|old)\M', '') ~ '\m(new|old)\M(?!\s*\.)'
$$;
