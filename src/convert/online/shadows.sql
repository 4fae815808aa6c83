-- The shadows of an online conversion.
--
-- A shadow is a bigint column beside a narrow one.  It comes with:
--
-- * a filler, the trigger that sets it in every row that is written;
-- * a CHECK constraint that the two columns are equal.  Once that is validated,
--   it proves that the copy is complete, and spares SET NOT NULL its scan;
-- * a shadow index for each index on the narrow column.
--
-- All progress is read from these, so a plan needs no state of its own.  Their
-- names derive from the user's names, so a plan can be run in another database.

-- The narrow columns that have no shadow yet.
CREATE FUNCTION snowflake_internal.unshadowed(job snowflake_internal.job)
RETURNS SETOF snowflake_internal.narrow_column
LANGUAGE sql STABLE ROWS 10 SET search_path = pg_catalog, pg_temp AS $$
    SELECT * FROM unnest((job).narrow) n
    WHERE NOT EXISTS (SELECT FROM snowflake_internal.shadows(n.rel) s WHERE s.col = n.col)
$$;

-- Triggers fire in the byte order of their names, and a filler must see what the
-- user's triggers have made of the row.  So its name starts with a later
-- character than any of theirs.
CREATE FUNCTION snowflake_internal.shadow_statements(n snowflake_internal.narrow_column)
RETURNS text[]
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT ARRAY[
        format('ALTER TABLE %1$s ADD %2$I %3$s, ADD CONSTRAINT %2$I CHECK (%4$s) NOT VALID',
               (n).rel, shadow, (n).wide_type,
               format(CASE WHEN attnotnull THEN '%1$I IS NOT NULL AND %1$I = %2$I::%3$s'
                           ELSE '%1$I IS NOT DISTINCT FROM %2$I::%3$s' END, shadow, (n).col, (n).wide_type)),
        format('CREATE FUNCTION %s RETURNS trigger LANGUAGE plpgsql AS %L', filler,
               format('BEGIN NEW.%I := NEW.%I; RETURN NEW; END', shadow, (n).col)),
        format('ALTER FUNCTION %s OWNER TO %s', filler, relowner::regrole),
        format('CREATE TRIGGER %I BEFORE INSERT OR UPDATE ON %s FOR EACH ROW'
               ' WHEN (NEW.%I IS DISTINCT FROM NEW.%I::%s) EXECUTE FUNCTION %s',
               trigger, (n).rel, shadow, (n).col, (n).wide_type, filler),
        snowflake_internal.firing_statement((n).rel, 'TRIGGER', trigger, 'A')]
    FROM pg_class c JOIN pg_attribute ON (attrelid, attnum) = (c.oid, (n).num),
         snowflake_internal.shadow_name((n).col) shadow,
         format('%s.snowflake_fill_%s()', relnamespace::regnamespace,
                snowflake_internal.short_hash(format('%I.%I', relname, (n).col))) filler,
         concat((SELECT chr(greatest(ascii('~'), max(ascii(tgname)) + 1))
                 FROM pg_trigger JOIN pg_proc p ON p.oid = tgfoid
                 WHERE tgrelid = (n).rel AND NOT snowflake_internal.is_filler(proname)),
                'snowflake_fill_', snowflake_internal.short_hash((n).col)) trigger
    WHERE c.oid = (n).rel
$$;

-- The statements that drop a table's fillers and the shadows' constraints.
CREATE FUNCTION snowflake_internal.filler_removal(relation regclass) RETURNS text[]
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT ARRAY(
        SELECT unnest(ARRAY['DROP ' || snowflake_internal.object_name('pg_trigger', trigger),
                            'DROP FUNCTION ' || filler,
                            format('ALTER TABLE %s DROP CONSTRAINT %I', relation, shadow)])
        FROM snowflake_internal.shadows(relation))
$$;

-- An index's definition, with shadows in the place of these columns.  The server
-- prints a column as a bare name.  A function, a type or an option of that name
-- shows by the character beside it, and a string is a token of its own.
CREATE FUNCTION snowflake_internal.with_shadows(definition text, columns name[]) RETURNS text
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT string_agg(
               coalesce((SELECT quote_ident(snowflake_internal.shadow_name(col))
                         FROM unnest(columns) col
                         WHERE token = quote_ident(col)
                           AND before NOT IN ('.', ':') AND after NOT IN ('.', '(', '=')),
                        token),
               '' ORDER BY n)
    FROM (SELECT token, lag(token, 1, '') OVER w, lead(token, 1, '') OVER w, n
          FROM unnest(snowflake_internal.tokens(definition)) WITH ORDINALITY tokens (token, n)
          WINDOW w AS (ORDER BY n)) tokens (token, before, after, n)
$$;

-- The shadow index that each index on a narrow column needs, and the one that it
-- has, if that is valid.  The name has a hash of the definition in it, so an index
-- that was built for an earlier definition is never taken for the right one.
--
-- A unique one does not count before the copy is complete, which it can precede if
-- a client has gone on after an error.  Filling a shadow then changes a key, and
-- so makes the application's updates wait for those who reference the row.
CREATE FUNCTION snowflake_internal.shadow_indexes(job snowflake_internal.job)
RETURNS TABLE (rel regclass, old regclass, built regclass, statement text)
LANGUAGE sql STABLE ROWS 10 SET search_path = pg_catalog, pg_temp
SET DateStyle = ISO SET IntervalStyle = postgres SET extra_float_digits = 3 AS $$
    SELECT t.rel, id::regclass,
           (SELECT s.indexrelid::regclass FROM pg_index s JOIN pg_class sc ON sc.oid = s.indexrelid
            WHERE s.indrelid = t.rel AND sc.relname = name AND s.indisvalid
              AND NOT (s.indisunique
                       AND EXISTS (SELECT FROM snowflake_internal.shadows(t.rel) WHERE NOT copied))),
           format('CREATE %sINDEX CONCURRENTLY %I ON %s USING %s',
                  CASE WHEN indisunique THEN 'UNIQUE ' END, name, t.rel, definition)
    FROM snowflake_internal.narrow_indexes(job) id
    JOIN pg_index ON indexrelid = id
    JOIN pg_class c ON c.oid = id
    JOIN (SELECT rel, array_agg(col) FROM unnest((job).narrow) GROUP BY rel) t (rel, columns)
      ON t.rel = indrelid,
         regexp_replace(pg_get_indexdef(id), '^(?:[^"]|"[^"]*")*? USING ', '') whole,
         concat(' WHERE ' || pg_get_expr(indpred, indrelid)) predicate,
         snowflake_internal.with_shadows(
             snowflake_internal.recast(job, 'pg_class', id, concat(
                 left(whole, length(whole) - length(predicate)), snowflake_internal.tablespace_of(id), predicate)),
             columns) definition,
         snowflake_internal.fitted_name(relname, '_snowflake_'
             || snowflake_internal.short_hash(concat(indisunique, definition))) name
    ORDER BY id::regclass::text COLLATE "C"
$$;

-- The shadow indexes that a failed build has left, or that no longer match an index.
CREATE FUNCTION snowflake_internal.useless_indexes(job snowflake_internal.job)
RETURNS SETOF regclass
LANGUAGE sql STABLE ROWS 1 SET search_path = pg_catalog, pg_temp AS $$
    WITH users AS MATERIALIZED (
        SELECT u.*
        FROM snowflake_internal.narrow_tables(job) rel, snowflake_internal.shadows(rel) s,
             snowflake_internal.users_of('pg_class', rel, s.shadow_num) u
    )
    SELECT c.oid::regclass
    FROM users u JOIN pg_class c ON (c.tableoid, c.oid) = (u.class, u.id)
    WHERE relkind = 'i' AND snowflake_internal.is_shadow_index(relname)
    EXCEPT
    SELECT built FROM snowflake_internal.shadow_indexes(job)
$$;
