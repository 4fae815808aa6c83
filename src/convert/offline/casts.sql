-- ALTER TYPE builds indexes, constraints and statistics again from their printed
-- definitions.  We do so ourselves where catalog/casts.sql has to mend one.

CREATE FUNCTION snowflake_internal.recast_objects(job snowflake_internal.job)
RETURNS TABLE (removal text, creation text[])
LANGUAGE sql STABLE ROWS 1 SET search_path = pg_catalog, pg_temp
SET DateStyle = ISO SET IntervalStyle = postgres SET extra_float_digits = 3 AS $$
    SELECT removal, recast || statements[2:] || snowflake_internal.comment_statement(class, id)
    FROM (SELECT 'pg_constraint'::regclass, id, format('ALTER TABLE %s DROP CONSTRAINT %I', conrelid::regclass, conname),
                 ARRAY[format('ALTER TABLE %s ADD CONSTRAINT %I %s', conrelid::regclass, conname, pg_get_constraintdef(id))]
          FROM snowflake_internal.narrow_constraints(job) id JOIN pg_constraint ON oid = id
          WHERE contype IN ('c', 'x') AND coninhcount = 0
          UNION ALL
          SELECT 'pg_class'::regclass, id, format('DROP INDEX %s', id::regclass),
                 regexp_replace(statements[1], '^((?:[^"]|"[^"]*")*? ON )ONLY ', E'\\1') || statements[2:]
          FROM snowflake_internal.narrow_indexes(job) id JOIN pg_index ON indexrelid = id,
               snowflake_internal.index_statements(id) statements
          WHERE NOT indisexclusion AND id NOT IN (SELECT inhrelid FROM pg_inherits)
          UNION ALL
          SELECT 'pg_statistic_ext'::regclass, id, 'DROP ' || snowflake_internal.object_name('pg_statistic_ext', id),
                 snowflake_internal.statistics_statements(id)
          FROM snowflake_internal.on_narrow_columns(job, 'pg_statistic_ext') id
         ) objects (class, id, removal, statements),
         snowflake_internal.recast(job, class, id, statements[1]) recast
    WHERE recast <> statements[1]
      AND EXISTS (SELECT FROM unnest((job).narrow) WHERE type IN ('smallint'::regtype, 'smallint[]'))
    ORDER BY removal COLLATE "C"
$$;
