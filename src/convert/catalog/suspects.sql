-- What may hold a key although no foreign key says so.

CREATE FUNCTION snowflake_internal.snake_case(name text) RETURNS text
LANGUAGE sql IMMUTABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT lower(regexp_replace(name, '([a-z0-9])([A-Z])', E'\\1_\\2', 'g'))
$$;

-- The narrow columns whose names end as a reference to a key would be named:
-- staff_id for staff.staff_id, and category_id for categories.id.
CREATE FUNCTION snowflake_internal.suspect_columns(job snowflake_internal.job) RETURNS SETOF text
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    WITH endings (ending) AS (
        SELECT unnest(ARRAY[CASE WHEN key ~ '_|.id$' THEN key END,
                            noun || '_' || key, noun || '_id', noun || 'id'])
        FROM unnest((job).keys) JOIN pg_class ON oid = rel,
             snowflake_internal.snake_case(col) key, snowflake_internal.snake_case(relname) plural,
             unnest(ARRAY[plural, regexp_replace(plural, 's$', ''), regexp_replace(plural, 'es$', ''),
                          regexp_replace(plural, 'ies$', 'y')]) noun
    ), candidates AS MATERIALIZED (
        SELECT attrelid, attnum, attname
        FROM pg_attribute, string_to_array(snowflake_internal.snake_case(attname), '_') words
        WHERE attrelid IN (SELECT snowflake_internal.user_tables()::oid)
          AND attnum > 0 AND attinhcount = 0
          AND atttypid::regtype IN ('smallint', 'integer', 'smallint[]', 'integer[]')
          AND (SELECT bool_or(array_to_string(words[i:], '_') IN (SELECT ending FROM endings))
               FROM generate_subscripts(words, 1) i)
        EXCEPT
        SELECT rel, num, col FROM unnest((job).narrow)
    )
    SELECT format('%s.%I', attrelid::regclass, attname) FROM candidates
    WHERE NOT snowflake_internal.has_foreign_key(attrelid, attnum)
      AND NOT snowflake_internal.is_serial(attrelid, attnum)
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
