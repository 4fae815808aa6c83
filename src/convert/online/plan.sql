-- The online way.  CREATE INDEX CONCURRENTLY cannot run inside a function or a
-- procedure, so the statements are returned for the caller to run.

-- The steps that the catalogs show to be still missing, up to the swap.
CREATE FUNCTION snowflake_internal.steps_to_swap(job snowflake_internal.job) RETURNS text[]
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT ARRAY(SELECT format('CALL snowflake_internal.add_shadows(%s)', arguments)
                 FROM snowflake_internal.unshadowed(job) LIMIT 1)
        || ARRAY(SELECT format('DROP INDEX CONCURRENTLY %s', snowflake_internal.useless_indexes(job)))
        || ARRAY(SELECT unnest(ARRAY[
                     format('CALL snowflake_internal.copy_rows(%L)', rel),
                     format('ALTER TABLE %s %s', rel,
                            string_agg(format('VALIDATE CONSTRAINT %I', snowflake_internal.shadow_name(col)),
                                       ', ' ORDER BY num))])
                 FROM unnest((job).narrow) n
                 WHERE NOT EXISTS (SELECT FROM snowflake_internal.shadows(n.rel) s
                                   WHERE s.col = n.col AND s.copied)
                 GROUP BY rel ORDER BY rel::text COLLATE "C")
        || ARRAY(SELECT statement FROM snowflake_internal.shadow_indexes(job) WHERE built IS NULL)
        -- A shadow keeps its statistics through the swap.
        || ARRAY(SELECT format('ANALYZE %s', snowflake_internal.narrow_tables(job)))
        || format('CALL snowflake_internal.swap(%s)', arguments)
    FROM format('%L, %L, %L', ARRAY(SELECT rel FROM unnest((job).keys)), (job).layout,
                snowflake_internal.targets((job).also)) arguments
$$;

-- "tables" is where to look for what an earlier run of the plan has left.
CREATE FUNCTION snowflake_internal.steps_after_swap(job snowflake_internal.job, tables regclass[])
RETURNS text[]
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT ARRAY(
        SELECT format('CALL snowflake_internal.validate(%L)', rel)
        FROM (SELECT rel FROM unnest(tables) rel, snowflake_internal.marked(rel)
              UNION
              SELECT rel FROM snowflake_internal.remade_constraints(job) WHERE is_valid
              UNION
              SELECT stxrelid FROM snowflake_internal.on_narrow_columns(job, 'pg_statistic_ext') id
              JOIN pg_statistic_ext ON oid = id) found
        ORDER BY rel::text COLLATE "C")
$$;

CREATE FUNCTION snowflake_internal.plan(relations regclass[],
    also snowflake_internal.column_ref[], layout text, undo boolean)
RETURNS SETOF text
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET jit = off
SET standard_conforming_strings = on SET quote_all_identifiers = off AS $$
DECLARE
    job snowflake_internal.job;
    tables regclass[];
    steps text[];
BEGIN
    job := snowflake_internal.analyze_job(
        CASE WHEN undo THEN snowflake_internal.named_keys(relations) ELSE snowflake_internal.chosen_keys(relations) END,
        also, layout);

    -- After the swap, NULL no longer finds the keys.  A foreign key that the swap
    -- made anew may refer to another column of a widened table.
    tables := ARRAY(
        SELECT rel FROM (
            SELECT unnest(job.tables)
            UNION SELECT conrelid FROM pg_constraint WHERE confrelid IN (SELECT unnest(job.tables))
            UNION SELECT snowflake_internal.user_tables() WHERE relations IS NULL) found (rel)
        WHERE snowflake_internal.may_alter(rel));

    IF undo THEN
        steps := ARRAY(
            SELECT format('CALL snowflake_internal.drop_shadows(%L)', rel)
            FROM unnest(CASE WHEN relations IS NULL THEN tables ELSE job.tables END) rel
            WHERE EXISTS (SELECT FROM snowflake_internal.shadows(rel)) ORDER BY rel::text COLLATE "C");
        IF steps = '{}' THEN
            RAISE NOTICE 'there is nothing to undo' USING
                DETAIL = 'The conversion has not begun, or is past the swap.';
        END IF;
    ELSIF snowflake_internal.is_done(job) THEN
        steps := snowflake_internal.steps_after_swap(job, tables);
        IF steps = '{}' THEN
            PERFORM snowflake_internal.announce_done(job);
        END IF;
    ELSE
        PERFORM snowflake_internal.review(job, online => true, aloud => true);
        steps := snowflake_internal.steps_to_swap(job) || snowflake_internal.steps_after_swap(job, tables);
    END IF;
    RETURN QUERY SELECT unnest(steps) || ';';
END
$$;
