-- Dividing a job into parts, each of which is swapped in a transaction of its own.
--
-- While the keys are small, a foreign key between integer and bigint is valid.  So a part
-- is one table with its partitions, and with any others that share a dependent with it:
-- a view could not be created again while only some of its columns are wide.
--
-- A part's foreign keys move on to the shadows of the tables that still wait.  They then
-- stay in place through those tables' swaps.  So tables with many references go last,
-- and need to lock none of the tables that refer to them.

-- The roots of each part's tables, in order.
CREATE FUNCTION snowflake_internal.parts(job snowflake_internal.job) RETURNS SETOF regclass[]
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp SET jit = off AS $$
    WITH RECURSIVE foreign_keys AS MATERIALIZED (
        SELECT snowflake_internal.root_of(conrelid) AS child, snowflake_internal.root_of(confrelid) AS parent
        FROM pg_constraint WHERE oid = ANY ((job).foreign_keys) AND conparentid = 0
    ), uses AS MATERIALIZED (
        SELECT root, min(root::oid) OVER (PARTITION BY class, id)::regclass AS first
        FROM (SELECT snowflake_internal.root_of(rel), array_agg(n) FROM unnest((job).narrow) n
              WHERE (job).dependents <> '{}' GROUP BY 1) tables (root, narrow),
             snowflake_internal.dependents(narrow)
    ), links (a, b) AS MATERIALIZED (
        SELECT root, first FROM uses UNION SELECT first, root FROM uses
    ), reached (root, other) AS (
        SELECT root, root
        FROM (SELECT snowflake_internal.narrow_roots(job)
              UNION SELECT child FROM foreign_keys WHERE child IN (SELECT unnest((job).tables))) roots (root)
        UNION
        SELECT root, b FROM reached JOIN links ON a = other
    )
    SELECT array_agg(root ORDER BY root)
    FROM (SELECT root, min(other::oid) FROM reached GROUP BY root) members (root, part)
    LEFT JOIN (SELECT parent, count(*) FROM foreign_keys WHERE child <> parent GROUP BY parent) incoming
           ON parent = root
    GROUP BY part ORDER BY coalesce(sum(count), 0), min(root::text COLLATE "C")
$$;

-- One part of a job, as it stands now.  It changes no default.
CREATE FUNCTION snowflake_internal.part_of(job snowflake_internal.job, roots regclass[])
RETURNS snowflake_internal.job
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp SET jit = off AS $$
DECLARE
    part snowflake_internal.job := job;
BEGIN
    part.keys := '{}';
    part.columns := ARRAY(SELECT (member, col)::snowflake_internal.column_ref
                          FROM unnest(job.columns), snowflake_internal.family(rel) member WHERE rel = ANY (roots));
    part := snowflake_internal.analyze_columns(part);
    part.keys := job.keys;

    -- The key of a partitioned table gets its index only in its swap.
    part.others := ARRAY(
        SELECT (n.rel, n.col)::snowflake_internal.column_ref
        FROM (SELECT DISTINCT confrelid FROM pg_constraint WHERE conrelid = ANY (part.tables)) parents
        JOIN pg_class ON oid = confrelid AND relkind = 'r',
             snowflake_internal.shadows(confrelid) s, unnest(job.narrow) n
        WHERE (n.rel, n.col) = (confrelid, s.col) AND confrelid <> ALL (part.tables));
    part.foreign_keys := ARRAY(
        SELECT unnest(part.foreign_keys)
        UNION
        SELECT c.oid
        FROM unnest(part.others) JOIN pg_attribute ON (attrelid, attname) = (rel, col)
        JOIN pg_constraint c ON confrelid = rel AND attnum = ANY (confkey)
        WHERE conrelid = ANY (part.tables));
    part.fingerprint := snowflake_internal.fingerprint(part);
    RETURN part;
END
$$;
