-- What may hold or narrow a key although no foreign key says so.
--
-- A needless widening costs four bytes a row, and a missed one is an outage.  So this
-- lists generously.  It reads only the catalogs, and waits for no table.

CREATE FUNCTION snowflake_internal.snake_case(name text) RETURNS text IMMUTABLE
RETURN btrim(regexp_replace(lower(regexp_replace(name, '([a-z0-9])([A-Z])', E'\\1_\\2', 'g')),
                            '[[:space:][:punct:]]+', '_', 'g'), '_');

-- The part of a name in snake case that marks it as an ID: author_id, ids, fk_owner.
CREATE FUNCTION snowflake_internal.id_mark() RETURNS text IMMUTABLE
RETURN '(?:^|_)(?:ids?|[fp]k|by)[0-9]*$|^(?:ids?|fk)_';

-- What a column might call a row of this table: for shop_categories, also "category".
CREATE FUNCTION snowflake_internal.nouns(table_name name) RETURNS TABLE (noun text, is_plural boolean)
LANGUAGE sql IMMUTABLE ROWS 4 SET search_path = pg_catalog, pg_temp AS $$
    SELECT DISTINCT noun, noun = plural AND noun ~ '[^su]s$'
    FROM snowflake_internal.snake_case(table_name) whole,
         unnest(ARRAY[whole, replace(whole, '_', ''), substring(whole FROM '[^_]*$')]) plural,
         unnest(ARRAY[plural, regexp_replace(plural, 's$', ''), regexp_replace(plural, 'es$', ''),
                      regexp_replace(plural, 'ies$', 'y')]) noun
    WHERE noun <> ''
$$;

-- The narrow columns that neither a foreign key nor a source of their own explains.
-- "stem" is the name without what marks it as an ID.
CREATE FUNCTION snowflake_internal.loose_columns()
RETURNS TABLE (rel oid, num smallint, col name, stem text, is_marked boolean, is_indexed boolean)
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp SET jit = off AS $$
    SELECT attrelid, attnum, attname, regexp_replace(name, snowflake_internal.id_mark() || '|ids?$', ''),
           name ~ snowflake_internal.id_mark(),
           (attrelid, attnum) IN (SELECT indrelid, unnest(indkey) FROM pg_index)
    FROM pg_attribute, snowflake_internal.snake_case(attname) name
    WHERE attrelid IN (SELECT snowflake_internal.user_tables()::oid)
      AND attnum > 0 AND attinhcount = 0
      AND atttypid IN (SELECT snowflake_internal.narrow_types())
      AND (attrelid, attnum) NOT IN (SELECT conrelid, unnest(conkey) FROM pg_constraint WHERE contype = 'f')
      AND (attrelid, attnum) NOT IN (SELECT adrelid, adnum FROM pg_attrdef WHERE snowflake_internal.draws_ids(oid))
      AND (attrelid, attnum::integer) NOT IN (SELECT refobjid, refobjsubid
                                              FROM pg_sequence JOIN pg_depend ON objid = seqrelid
                                              WHERE classid = 'pg_class'::regclass)
$$;

-- "holders" are the keys and all that foreign keys tie to them.
CREATE FUNCTION snowflake_internal.suspect_columns(
    keys snowflake_internal.column_ref[], holders snowflake_internal.column_ref[])
RETURNS SETOF snowflake_internal.suspect
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp SET jit = off SET enable_nestloop = off AS $$
    WITH candidates AS MATERIALIZED (
        SELECT * FROM snowflake_internal.loose_columns()
        WHERE (rel, col) NOT IN (SELECT rel::oid, col FROM unnest(holders))
    ), tables AS MATERIALIZED (
        SELECT c.oid AS rel, relname, c.oid IN (SELECT rel::oid FROM unnest(keys)) AS has_key,
               ARRAY(SELECT snowflake_internal.snake_case(attname) FROM pg_attribute
                     WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped) AS columns
        FROM pg_class c WHERE c.oid IN (SELECT snowflake_internal.user_tables()::oid) AND NOT relispartition
    ), nouns AS MATERIALIZED (
        -- "owner" is NULL if the noun belongs only to tables that were not asked about.
        SELECT noun, bool_and(is_plural) AS is_plural,
               (array_agg(rel::regclass ORDER BY length(relname), relname) FILTER (WHERE has_key))[1] AS owner
        FROM tables, snowflake_internal.nouns(relname) GROUP BY noun
    ), phrases AS MATERIALIZED (
        SELECT rel, num, is_marked, array_to_string(words[first:last], '_') AS noun,
               last = cardinality(words) AS is_ending
        FROM candidates, string_to_array(stem, '_') words,
             generate_subscripts(words, 1) first, generate_series(first, cardinality(words)) last
    ), reasons (rel, num, rank, is_strong, reason) AS (
        SELECT rel, num, 1, true, format('with column %s_%s, it may refer to a row of any table', stem, kind)
        FROM candidates JOIN tables USING (rel), unnest('{type, class, model, table}'::text[]) kind
        WHERE is_marked AND stem || '_' || kind = ANY (columns)
        UNION ALL
        SELECT c.rel, num, 2, true, format('its table looks like a copy of %s', k.rel)
        FROM candidates c JOIN tables copy USING (rel)
        JOIN unnest(keys) k USING (col) JOIN tables original ON original.rel = k.rel
        WHERE c.rel <> k.rel
          AND CASE WHEN starts_with(copy.relname, original.relname)
                   THEN cardinality(ARRAY(SELECT unnest(original.columns) INTERSECT SELECT unnest(copy.columns)))
                        > cardinality(original.columns) / 2
                   ELSE cardinality(original.columns) > 2 AND copy.columns @> original.columns END
        UNION ALL
        SELECT rel, num, CASE WHEN is_ending THEN 3 ELSE 6 END, is_ending AND (is_marked OR NOT is_plural),
               format('its name holds that of table %s', owner)
        FROM phrases JOIN nouns USING (noun) WHERE owner IS NOT NULL
        UNION ALL
        SELECT c.rel, num, 4, true, format('it is named like %s.%I, which holds a key', h.rel, col)
        FROM candidates c
        JOIN (SELECT DISTINCT ON (col) * FROM unnest(holders) ORDER BY col, rel::text COLLATE "C") h USING (col)
        WHERE stem <> ''
        UNION ALL
        -- Such a name is no strong sign if it points to a table that was not asked about.
        SELECT rel, num, 5,
               CASE WHEN stem IN ('parent', 'root') THEN has_key
                    ELSE is_marked AND stem <> ''
                         AND (rel, num) NOT IN (SELECT rel, num FROM phrases JOIN nouns USING (noun) WHERE is_ending) END,
               'it is named like an ID'
        FROM candidates JOIN tables USING (rel)
        WHERE is_marked OR col ~* 'ids?$' OR stem ~ '(^|_)(key|ref|parent|root|owner|author)$'
        UNION ALL
        SELECT rel, num, 7, false, 'it is in an index' FROM candidates WHERE is_indexed
    )
    SELECT DISTINCT ON (rel, num) 'column', format('%s.%I', rel::regclass, col), reason, is_strong,
           'pg_class'::regclass, rel, num::integer
    FROM reasons JOIN candidates USING (rel, num)
    ORDER BY rel, num, is_strong DESC, rank, reason COLLATE "C"
$$;

-- The parse trees that use one of these columns, each with the first that it uses.
CREATE FUNCTION snowflake_internal.trees_on(columns snowflake_internal.column_ref[])
RETURNS TABLE (class regclass, id oid, cause text, tree text)
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp SET jit = off AS $$
    SELECT u.class, u.id, min(format('%s.%I', rel, col) COLLATE "C"), snowflake_internal.tree_of(u.class, u.id)
    FROM unnest(columns) JOIN pg_attribute ON (attrelid, attname) = (rel, col),
         snowflake_internal.users_of('pg_class', rel, attnum) u
    -- Most users are keys, sequences and plain indexes, which have no tree.
    WHERE attinhcount = 0
      AND u.id NOT IN (SELECT oid FROM pg_constraint WHERE contype NOT IN ('c', 'x')
                       UNION ALL SELECT seqrelid FROM pg_sequence
                       UNION ALL SELECT indexrelid FROM pg_index WHERE indexprs IS NULL AND indpred IS NULL)
    GROUP BY u.class, u.id
$$;

-- A cast of text is how a policy or a default reads a key from a setting.  A default has
-- no comment of its own, so its column's dismisses it.
CREATE FUNCTION snowflake_internal.suspect_expressions(columns snowflake_internal.column_ref[])
RETURNS SETOF snowflake_internal.suspect
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT 'expression', pg_describe_object(class, id, 0),
           format('it casts %sto a narrow type, and uses %s', CASE WHEN casts_text THEN 'text ' END, cause),
           casts_text OR tree ~ snowflake_internal.narrowing_pattern('VAR'),
           CASE WHEN adrelid IS NULL THEN class ELSE 'pg_class' END, coalesce(adrelid, id), coalesce(adnum, 0)
    FROM snowflake_internal.trees_on(columns)
    LEFT JOIN pg_attrdef d ON (d.tableoid, d.oid) = (class, id),
         textregexeq(tree, ':resulttype (2[13]|100[57]) :resultcollid 0 :coerceformat') casts_text
    WHERE casts_text OR tree ~ snowflake_internal.narrowing_pattern('(?!CONST)')
$$;

CREATE FUNCTION snowflake_internal.suspect_functions(columns snowflake_internal.column_ref[])
RETURNS SETOF snowflake_internal.suspect
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp SET jit = off AS $$
    WITH users AS MATERIALIZED (
        SELECT snowflake_internal.functions_using(ARRAY(SELECT DISTINCT rel FROM unnest(columns))) AS oid
    ), called AS MATERIALIZED (
        SELECT call[1]::oid AS oid, min(cause) AS cause
        FROM snowflake_internal.trees_on(columns), regexp_matches(tree, ':funcid ([0-9]+)', 'g') call
        GROUP BY 1
    ), functions AS MATERIALIZED (
        SELECT p.oid, p.prosrc, p.oid IN (TABLE users) AS uses_table, called.cause,
               prorettype IN (SELECT snowflake_internal.narrow_types()) AS returns_narrow,
               snowflake_internal.snake_case(proname) ~ snowflake_internal.id_mark() AS is_marked,
               -- Each narrow parameter or result column is true if it is named like an ID.
               ARRAY(SELECT snowflake_internal.snake_case(name) ~ snowflake_internal.id_mark()
                     FROM unnest(coalesce(proallargtypes, proargtypes::oid[]), proargnames) parameter (type, name)
                     WHERE type IN (SELECT snowflake_internal.narrow_types())) AS parameters,
               substring(lower(p.prosrc) FROM 'pg_[a-z_]*advisory[a-z_]*\s*\(((?:[^(),;]|\((?:[^()]|\([^()]*\))*\))*,[^;]*)') AS lock
        FROM snowflake_internal.user_functions() JOIN pg_proc p USING (oid) LEFT JOIN called USING (oid)
        WHERE NOT snowflake_internal.is_extension_member('pg_proc', p.oid)
    )
    SELECT 'function', oid::regprocedure::text, reason, is_strong IS TRUE, 'pg_proc'::regclass, oid, 0
    FROM functions, LATERAL (
        SELECT reason, is_strong FROM (VALUES
            (1, lock IS NOT NULL AND (uses_table OR lock ~ 'id\M'), lock ~ 'id"?\s*[,)]',
             'it takes an advisory lock with two arguments, which are integers'),
            (2, returns_narrow AND cause IS NOT NULL, prosrc ~* 'current_setting' OR is_marked,
             format('it returns a narrow type to an expression that uses %s', cause)),
            (3, returns_narrow AND (uses_table OR is_marked OR prosrc ~* 'current_setting'),
             uses_table AND (is_marked OR prosrc ~* '\m(select|returning)\s+\(?(max\()?[\w."]*id\M'),
             'it returns a narrow type, which may hold a key'),
            (4, true = ANY (parameters) OR parameters <> '{}' AND (uses_table OR cause IS NOT NULL),
             uses_table AND true = ANY (parameters),
             'it has a narrow parameter, which may hold a key'),
            (5, (uses_table OR cause IS NOT NULL) AND prosrc ~* '\m(int|integer|smallint|int2|int4)\M',
             cause IS NOT NULL AND prosrc ~* 'current_setting'
             OR prosrc ~* '(\m|_)ids?"?\s*(\s|::)(int|integer|smallint|int2|int4)\M',
             'it may handle a key, and names a narrow type')
        ) rules (rank, applies, is_strong, reason)
        WHERE applies ORDER BY is_strong IS NOT TRUE, rank LIMIT 1) first
$$;

-- The one analysis, which snowflake_suspects(), the notices and the check all read.
CREATE FUNCTION snowflake_internal.suspects(keys snowflake_internal.column_ref[])
RETURNS SETOF snowflake_internal.suspect
LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp SET jit = off
SET standard_conforming_strings = on AS $$
DECLARE
    holders snowflake_internal.column_ref[] := ARRAY(SELECT snowflake_internal.tied_columns(keys));
    columns snowflake_internal.suspect[];
BEGIN
    IF keys = '{}' THEN
        RETURN;
    END IF;
    columns := ARRAY(SELECT s FROM snowflake_internal.suspect_columns(keys, holders) s
                     WHERE NOT snowflake_internal.is_dismissed(s));

    -- An expression may meet a key in a column that has no foreign key, narrow or not.
    holders := holders || ARRAY(
        SELECT (attrelid, attname)::snowflake_internal.column_ref FROM pg_attribute
        WHERE (attrelid, attnum::integer) IN (SELECT id, part FROM unnest(columns) WHERE is_strong)
           OR atttypid::regtype IN ('bigint', 'bigint[]')
              AND attrelid IN (SELECT snowflake_internal.user_tables()::oid)
              AND snowflake_internal.snake_case(attname) ~ '._(ids?|by)$'
              AND (attrelid, attnum) NOT IN (SELECT conrelid, unnest(conkey) FROM pg_constraint WHERE contype = 'f'));

    RETURN QUERY
    SELECT * FROM unnest(columns)
    UNION ALL
    SELECT (s).*
    FROM (SELECT snowflake_internal.suspect_expressions(holders)
          UNION ALL SELECT snowflake_internal.suspect_functions(holders)) others (s)
    WHERE NOT snowflake_internal.is_dismissed(s);
END
$$;

-- A user dismisses a suspect in its comment, which a dump keeps and an owner can write.
CREATE FUNCTION snowflake_internal.is_dismissed(s snowflake_internal.suspect) RETURNS boolean
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT EXISTS (SELECT FROM pg_description
                   WHERE (objoid, classoid, objsubid) = ((s).id, (s).class, (s).part)
                     AND description ~* 'snowflake *: *ignore')
$$;

CREATE FUNCTION snowflake_internal.dismissal(s snowflake_internal.suspect) RETURNS text
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT format('COMMENT ON %s IS %L', snowflake_internal.object_name((s).class, (s).id, (s).part),
                  concat_ws(' ', snowflake_internal.comment_of((s).class, (s).id, (s).part), '(snowflake: ignore)'))
$$;
