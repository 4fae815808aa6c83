-- The health check's findings about keys that are yet to be converted, or just have been.

CREATE FUNCTION snowflake_internal.check_room(OUT severity text, OUT problem text, OUT hint text)
RETURNS SETOF record
LANGUAGE sql SET search_path = pg_catalog, pg_temp AS $$
    SELECT CASE WHEN used >= 0.95 THEN 'error' ELSE 'warning' END,
           format('Column %s.%I has used %s%% of its range, whose end is set by %s.',
                  rel, col, trim_scale(trunc(100 * used, 2)), limited_by),
           coalesce('Run ' || next_step || '.', 'Give the column a sequence with more room.')
           || CASE WHEN next_step LIKE '%.snowflake_widen(%'
                   THEN '  That locks the tables while it rewrites them; snowflake_widen_plan() does not.' ELSE '' END
    FROM snowflake_internal.visible_keys() key, snowflake_internal.key_usage(key)
    WHERE source <> 'snowflake' AND used >= 0.75
    ORDER BY used DESC, 2
$$;

-- The strong suspects of the keys that draw IDs.
CREATE FUNCTION snowflake_internal.check_suspects(OUT severity text, OUT problem text, OUT hint text)
RETURNS SETOF record
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT 'warning',
           format('%s may be too narrow for IDs: %s.',
                  CASE kind WHEN 'expression' THEN 'The ' ELSE initcap(kind) || ' ' END || target, reason),
           format('If IDs reach it, %s.  If not, run %s.',
                  CASE kind WHEN 'column' THEN 'run ' || snowflake_internal.call_for('{}', ARRAY(
                                SELECT (id, attname)::snowflake_internal.column_ref FROM pg_attribute
                                WHERE (attrelid, attnum) = (id, part)), NULL)
                            ELSE 'make it use bigint' END,
                  snowflake_internal.dismissal(s))
    FROM snowflake_internal.suspects(ARRAY(
             SELECT (rel, col)::snowflake_internal.column_ref FROM snowflake_internal.visible_keys()
             WHERE source = 'snowflake' AND snowflake_internal.base_type(type) = 'bigint'::regtype)) s
    WHERE is_strong AND CASE kind WHEN 'column' THEN has_column_privilege(id, part::smallint, 'SELECT') ELSE true END
    ORDER BY kind, target COLLATE "C"
$$;

-- Shadows cost every write, so no job should be left lying.  A role may not see others' statements.
CREATE FUNCTION snowflake_internal.check_jobs(OUT severity text, OUT problem text, OUT hint text)
RETURNS SETOF record
LANGUAGE sql SET search_path = pg_catalog, pg_temp AS $$
    SELECT CASE WHEN is_running THEN 'notice' ELSE 'warning' END,
           format('An online conversion of %s is unfinished, at the step %s%s.',
                  snowflake_internal.listing(ARRAY(SELECT rel::text FROM unnest(keys || also))),
                  coalesce(step, 'validate'), CASE WHEN NOT is_running THEN ', and no session is seen to run it' END),
           format('Run the steps from %s, or from the same with undo => true.',
                  snowflake_internal.call_for(keys, also, layout, online => true))
    FROM snowflake_internal.unfinished_jobs() r, snowflake_internal.progress_of(r),
         LATERAL (SELECT EXISTS (SELECT FROM pg_stat_activity
                                 WHERE datname = current_database() AND state = 'active'
                                   AND query ~ '^(CALL snowflake_internal|(ALTER TABLE|CREATE) .*_snowflake)')) a (is_running)
$$;
