-- Refusing a job, with all of its blockers, before anything has changed.

-- Raises one error for all these blockers, if there are any.
CREATE FUNCTION snowflake_internal.refuse(
    job snowflake_internal.job, blockers snowflake_internal.blocker[])
RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF cardinality(blockers) > 0 THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = CASE
                WHEN job.layout IS NULL THEN 'cannot widen these columns'
                WHEN cardinality(job.keys) = 1 THEN 'cannot convert column ' || (snowflake_internal.targets(job.keys))[1]
                ELSE 'cannot convert these tables' END,
            DETAIL = (SELECT string_agg(problem || E'\n  ' || remedy, E'\n' ORDER BY problem COLLATE "C")
                      FROM (SELECT DISTINCT * FROM unnest(blockers)) found),
            HINT = 'Nothing was changed.  Apply each remedy above, then try again.';
    END IF;
END
$$;

CREATE FUNCTION snowflake_internal.refuse_if_blocked(job snowflake_internal.job, online boolean)
RETURNS void
LANGUAGE sql SET search_path = pg_catalog, pg_temp AS $$
    SELECT snowflake_internal.refuse(job, ARRAY(
        SELECT snowflake_internal.key_blockers(job)
        UNION ALL
        SELECT snowflake_internal.owner_blockers(ARRAY(
            SELECT rel FROM unnest((job).changing)
            UNION SELECT rel FROM unnest((job).narrow)
            UNION SELECT unnest((job).sequences)
            UNION SELECT snowflake_internal.relation_of(d) FROM unnest((job).dependents) d))
        UNION ALL SELECT snowflake_internal.widening_blockers(job)
        UNION ALL SELECT snowflake_internal.index_blockers(job, online)
        UNION ALL SELECT snowflake_internal.dependent_blockers(job)
        UNION ALL SELECT snowflake_internal.row_blockers(job, is_locked => false)
        UNION ALL SELECT snowflake_internal.hook_blockers(job, online)
        UNION ALL SELECT snowflake_internal.shadow_blockers(job, online)
        UNION ALL SELECT snowflake_internal.online_blockers(job) WHERE online))
$$;

-- Refuses a job that is blocked, and otherwise announces it if asked to.  Looking
-- takes weak locks, which must not be held while we try for the strong ones.
CREATE FUNCTION snowflake_internal.review(job snowflake_internal.job, online boolean, aloud boolean)
RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    PERFORM snowflake_internal.refuse_if_blocked(job, online);
    IF aloud THEN
        PERFORM snowflake_internal.announce(job, online);
    END IF;
    RAISE SQLSTATE 'SF000';
EXCEPTION WHEN SQLSTATE 'SF000' THEN
    RETURN;
END
$$;
