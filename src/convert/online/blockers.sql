-- What stands in the way of an online conversion only.

-- Each function below gives what is the matter, and a way out other than offline.
CREATE FUNCTION snowflake_internal.table_obstacles(relation regclass)
RETURNS TABLE (obstacle text, remedy text)
LANGUAGE sql STABLE ROWS 1 SET search_path = pg_catalog, pg_temp AS $$
    SELECT found.* FROM pg_class c, LATERAL (
        SELECT 'it is partitioned, or has children', NULL
        WHERE relkind <> 'r' OR EXISTS (SELECT FROM pg_inherits WHERE inhparent = relation)
        UNION ALL
        SELECT 'it has a parent', NULL FROM pg_inherits WHERE inhrelid = relation
        UNION ALL
        SELECT format('its owner lacks CREATE on schema %s', relnamespace::regnamespace), 'Grant that'
        WHERE snowflake_internal.may_alter(relation)
          AND NOT snowflake_internal.may_create(relnamespace, relowner)
        UNION ALL
        -- The worker would compare whole rows, shadows included, and skip every change.
        SELECT 'its subscription finds rows by all of their columns', 'Give it a primary key'
        WHERE EXISTS (SELECT FROM pg_subscription_rel WHERE srrelid = relation)
          AND NOT EXISTS (SELECT FROM pg_index WHERE indrelid = relation AND (indisprimary OR indisreplident))
        UNION ALL
        SELECT 'row-level security could hide rows from the copy',
               format('Run ALTER TABLE %s NO FORCE ROW LEVEL SECURITY until the swap', relation)
        WHERE row_security_active(relation)
        UNION ALL
        SELECT format('the copy would fail on rows that break its unvalidated constraint %I', conname),
               'Validate or drop that'
        FROM pg_constraint k
        WHERE conrelid = relation AND contype IN ('c', 'n') AND NOT convalidated
          AND to_jsonb(k) ->> 'conenforced' IS DISTINCT FROM 'false'
          AND k.oid NOT IN (SELECT constraint_id FROM snowflake_internal.shadows(relation)
                            UNION ALL SELECT id FROM snowflake_internal.marked(relation))
    ) found
    WHERE c.oid = relation
$$;

CREATE FUNCTION snowflake_internal.column_obstacles(
    n snowflake_internal.narrow_column, has_shadow boolean)
RETURNS TABLE (obstacle text, remedy text)
LANGUAGE sql STABLE ROWS 1 SET search_path = pg_catalog, pg_temp AS $$
    SELECT format('its column %I is generated', attname), NULL FROM pg_attribute
    WHERE (attrelid, attnum) = ((n).rel, (n).num) AND attgenerated <> ''
    UNION ALL
    SELECT format('its column %I %s', (n).col, loss), 'Remove that, and add it again afterwards'
    FROM snowflake_internal.losses('pg_class', (n).rel, (n).num) loss
    UNION ALL
    SELECT format('the name %I is taken', attname), 'Rename that column' FROM pg_attribute
    WHERE (attrelid, attname) = ((n).rel, snowflake_internal.shadow_name((n).col)) AND NOT has_shadow
$$;

-- A shadow index would check at once what a deferrable constraint checks later.
CREATE FUNCTION snowflake_internal.index_obstacles(job snowflake_internal.job)
RETURNS TABLE (rel regclass, obstacle text, remedy text)
LANGUAGE sql STABLE ROWS 1 SET search_path = pg_catalog, pg_temp AS $$
    SELECT indrelid, format('index %s %s', id::regclass, reason), 'Drop that, and create it again afterwards'
    FROM snowflake_internal.narrow_indexes(job) id JOIN pg_index ON indexrelid = id,
         LATERAL (SELECT CASE
             WHEN indisexclusion THEN 'serves an exclusion constraint'
             WHEN NOT indimmediate THEN 'serves a deferrable constraint'
             WHEN NOT indisvalid THEN 'is invalid'
             WHEN EXISTS (SELECT FROM unnest(indkey::smallint[], indclass::oid[]) k (num, class)
                          JOIN pg_opclass ON oid = class
                          WHERE NOT opcdefault
                            AND (indrelid, num) IN (SELECT n.rel::oid, n.num FROM unnest((job).narrow) n))
             THEN 'has an operator class for the narrow type' END) found (reason)
    WHERE reason IS NOT NULL
$$;

CREATE FUNCTION snowflake_internal.foreign_key_obstacles(job snowflake_internal.job)
RETURNS TABLE (rel regclass, obstacle text, remedy text)
LANGUAGE sql STABLE ROWS 1 SET search_path = pg_catalog, pg_temp AS $$
    SELECT conrelid, format('its foreign key %I %s', conname, reason),
           'Drop that, and create it again afterwards'
    FROM snowflake_internal.narrow_foreign_keys(job) id JOIN pg_constraint ON oid = id,
         LATERAL (SELECT CASE
             WHEN 'p' IN (snowflake_internal.relkind_of('pg_class', conrelid),
                          snowflake_internal.relkind_of('pg_class', confrelid))
             THEN 'involves a partitioned table'
             WHEN NOT (SELECT bool_and(has_column_privilege(confrelid, num, 'REFERENCES'))
                       FROM unnest(confkey) num)
             THEN format('needs REFERENCES on %s, which you lack', confrelid::regclass) END) found (reason)
    WHERE reason IS NOT NULL AND conparentid = 0
$$;

-- A subscriber stops at a column that it lacks.  Before PostgreSQL 15 there is no
-- field for a list of columns, so we look for it by name.  With such a list, a
-- table whose replica identity is the whole row refuses every update.
CREATE FUNCTION snowflake_internal.publication_obstacles(job snowflake_internal.job)
RETURNS TABLE (rel regclass, obstacle text, remedy text)
LANGUAGE sql STABLE ROWS 1 SET search_path = pg_catalog, pg_temp AS $$
    SELECT rel, format('publication %I would send its shadows to the subscribers', pubname),
           CASE WHEN relreplident <> 'f' THEN 'Publish it with a list of its columns' END
    FROM snowflake_internal.narrow_tables(job) rel
    JOIN pg_class c ON c.oid = rel
    JOIN pg_namespace n ON n.oid = relnamespace
    JOIN pg_publication_tables ON (schemaname, tablename) = (nspname, relname)
    JOIN pg_publication p USING (pubname)
    WHERE relreplident = 'f'
       OR NOT EXISTS (SELECT FROM pg_publication_rel r
                      WHERE (prrelid, prpubid) = (rel, p.oid) AND to_jsonb(r) ->> 'prattrs' IS NOT NULL)
$$;

-- A definition can come to name a shadow through SELECT *, or a list of aliases.
CREATE FUNCTION snowflake_internal.dependent_obstacles(job snowflake_internal.job)
RETURNS SETOF snowflake_internal.blocker
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT format('Materialized view %s would have to be refreshed during the swap.', view),
           'Drop it, and create it again afterwards.'
    FROM snowflake_internal.filled_views(job) view
    UNION ALL
    SELECT format('The definition of %s relies on the order or number of columns.',
                  snowflake_internal.describe(d)),
           'Drop that, and create it again afterwards.'
    FROM snowflake_internal.in_creation_order(job) o (d, statements)
    WHERE CASE WHEN strpos(statements[1], '_snowflake') > 0
               THEN EXISTS (SELECT FROM unnest((job).narrow)
                            WHERE strpos(statements[1], quote_ident(snowflake_internal.shadow_name(col))) > 0) END
$$;

CREATE FUNCTION snowflake_internal.online_blockers(job snowflake_internal.job)
RETURNS SETOF snowflake_internal.blocker
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT format('Table %s cannot be changed online, because %s.', rel, obstacle),
           coalesce(remedy || '.', snowflake_internal.offline_remedy(job))
    FROM (
        -- A partition would only repeat what is said of its root.
        SELECT rel, o.*
        FROM snowflake_internal.narrow_tables(job) rel, snowflake_internal.table_obstacles(rel) o
        WHERE rel = coalesce(pg_partition_root(rel), rel)
          AND rel NOT IN (SELECT snowflake_internal.hook_explained_relations())
        UNION ALL
        SELECT n.rel, o.*
        FROM unnest((job).narrow) n, snowflake_internal.column_obstacles(
                 n, n.col IN (SELECT col FROM snowflake_internal.shadows(n.rel))) o
        UNION ALL SELECT * FROM snowflake_internal.index_obstacles(job)
        UNION ALL SELECT * FROM snowflake_internal.foreign_key_obstacles(job)
        UNION ALL SELECT * FROM snowflake_internal.publication_obstacles(job)
        UNION ALL
        SELECT stxrelid, format('you could not create statistics %I again', stxname), 'Drop them'
        FROM snowflake_internal.on_narrow_columns(job, 'pg_statistic_ext') id
        JOIN pg_statistic_ext ON oid = id
        WHERE NOT snowflake_internal.may_create(stxnamespace, stxowner)
    ) found
    UNION ALL
    SELECT * FROM snowflake_internal.owner_blockers(ARRAY(
        SELECT rel FROM snowflake_internal.remade_constraints(job)))
    UNION ALL
    SELECT * FROM snowflake_internal.dependent_obstacles(job)
    UNION ALL
    SELECT b.* FROM unnest((job).narrow), snowflake_internal.identity_blockers(rel, num) b
$$;
