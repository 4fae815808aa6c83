-- The shadow indexes, and how the swap puts them in the place of the old ones.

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
RETURNS TABLE (rel regclass, old regclass, shadow text, built regclass, statement text)
LANGUAGE plpgsql STABLE ROWS 10 SET search_path = pg_catalog, pg_temp
SET DateStyle = ISO SET IntervalStyle = postgres SET extra_float_digits = 3
SET plan_cache_mode = force_generic_plan AS $$
BEGIN
    RETURN QUERY
    SELECT t.rel, id::regclass, coalesce(valid.index::text, format('%s.%I', relnamespace::regnamespace, name)), valid.index,
           format('CREATE %sINDEX CONCURRENTLY %I ON %s USING %s',
                  CASE WHEN indisunique THEN 'UNIQUE ' END, name, t.rel, definition)
    FROM snowflake_internal.narrow_indexes(job) id
    JOIN pg_index ON indexrelid = id
    JOIN pg_class c ON c.oid = id AND relkind = 'i'
    JOIN (SELECT n.rel, array_agg(col) FROM unnest((job).narrow) n GROUP BY n.rel) t (rel, columns)
      ON t.rel = indrelid,
         regexp_replace(pg_get_indexdef(id), '^(?:[^"]|"[^"]*")*? USING ', '') whole,
         concat(' WHERE ' || pg_get_expr(indpred, indrelid)) predicate,
         snowflake_internal.with_shadows(
             snowflake_internal.recast(job, 'pg_class', id, concat(
                 left(whole, length(whole) - length(predicate)), snowflake_internal.tablespace_of(id), predicate)),
             columns) definition,
         snowflake_internal.fitted_name(relname, '_snowflake_'
             || snowflake_internal.short_hash(concat(indisunique, definition))) name,
         -- One that a foreign key has moved to stays, even if the old index has been renamed.
         LATERAL (SELECT (SELECT s.indexrelid::regclass FROM pg_index s JOIN pg_class sc ON sc.oid = s.indexrelid
                          WHERE s.indrelid = t.rel AND s.indisvalid AND right(sc.relname, 19) = right(name, 19)
                            AND (sc.relname = name OR EXISTS (SELECT FROM pg_constraint WHERE conindid = sc.oid))
                            AND NOT (s.indisunique
                                     AND EXISTS (SELECT FROM snowflake_internal.shadows(t.rel) WHERE NOT copied))
                          ORDER BY sc.relname <> name LIMIT 1) OFFSET 0) valid (index)
    ORDER BY id::regclass::text COLLATE "C";
END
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
    WHERE relkind = 'i' AND snowflake_internal.is_shadow_index(c.oid)
    EXCEPT
    SELECT built FROM snowflake_internal.shadow_indexes(job)
$$;

-- A partition that was added after the plan has no shadow index.  The swap builds a small one itself.
CREATE FUNCTION snowflake_internal.is_small_partition(relation regclass) RETURNS boolean
LANGUAGE sql SET search_path = pg_catalog, pg_temp AS $$
    SELECT relispartition AND pg_relation_size(oid) <= 1024 * 1024 FROM pg_class WHERE oid = relation
$$;

-- The statements for after the narrow columns, and so their indexes, are gone.  A partitioned
-- index has no shadow.  It is created empty, as pg_dump does it, and takes those of its partitions.
CREATE FUNCTION snowflake_internal.index_adoption(job snowflake_internal.job) RETURNS text[]
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp
SET DateStyle = ISO SET IntervalStyle = postgres SET extra_float_digits = 3 AS $$
    WITH indexes AS MATERIALIZED (
        SELECT id::regclass, relname, reloptions, shadow, c.oid AS constraint_id, contype,
               'ALTER TABLE ONLY ' || indrelid::regclass || ' ADD CONSTRAINT ' || quote_ident(conname) AS addition
        FROM snowflake_internal.narrow_indexes(job) id
        JOIN pg_class i ON i.oid = id
        JOIN pg_index ON indexrelid = id
        LEFT JOIN snowflake_internal.shadow_indexes(job) ON old = id
        LEFT JOIN pg_constraint c ON (conrelid, conindid) = (indrelid, id) AND contype IN ('p', 'u')
    )
    SELECT ARRAY(
               SELECT unnest(CASE
                   WHEN shadow IS NOT NULL
                   THEN ARRAY[format('ALTER INDEX %s RENAME TO %I', shadow, relname),
                              addition || CASE contype WHEN 'p' THEN ' PRIMARY KEY' ELSE ' UNIQUE' END
                              || ' USING INDEX ' || quote_ident(relname)]
                   ELSE ARRAY[coalesce(addition || ' ' || pg_get_constraintdef(constraint_id)
                                       || concat(' WITH (' || snowflake_internal.option_list(reloptions) || ')'),
                                       snowflake_internal.recast(job, 'pg_class', id, pg_get_indexdef(id))),
                              'ALTER INDEX ' || id || ' SET' || snowflake_internal.tablespace_of(id)] END)
               FROM indexes)
        || ARRAY(SELECT format('ALTER INDEX %s ATTACH PARTITION %s', inhparent::regclass, id)
                 FROM indexes JOIN pg_inherits ON inhrelid = id
                 ORDER BY (SELECT count(*) FROM pg_partition_ancestors(id)) DESC)
        || ARRAY(SELECT unnest(ARRAY[snowflake_internal.comment_statement('pg_constraint', constraint_id),
                                     snowflake_internal.comment_statement('pg_class', id)]
                               || snowflake_internal.index_settings(id))
                 FROM indexes)
$$;
