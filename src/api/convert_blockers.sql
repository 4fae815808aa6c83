-- What stands in the way of snowflake_convert().  Each function returns all
-- that it finds, so that one attempt shows the user the whole job.

CREATE TYPE snowflake_internal.blocker AS (problem text, remedy text);

-- Reasons why the column should not draw IDs at all.
CREATE FUNCTION snowflake_internal.key_blockers(relation regclass, key name, layout text)
RETURNS SETOF snowflake_internal.blocker
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp SET jit = off AS $$
    SELECT format('Column %s.%I is a generated column.', relation, key),
           format('Run ALTER TABLE %s ALTER %I DROP EXPRESSION.', relation, key)
    FROM pg_attribute WHERE (attrelid, attname) = (relation, key) AND attgenerated <> ''
    UNION ALL
    SELECT format('Column %s.%I takes its values from %s.%I, through a foreign key.',
                  relation, key, target_rel::regclass, target_col),
           'Convert that column instead, which widens this one.'
    FROM snowflake_internal.column_references()
    WHERE (rel, col) = (relation, key)
    UNION ALL
    SELECT format('Column %s.%I already draws IDs in another way: %s.', k.rel, key, old_default),
           'Keep it, since IDs made in two ways can collide; to go on anyway, drop the default.'
    FROM snowflake_internal.key_columns(relation, key) k
    WHERE old_default ~ '\msnowflake_nextval\('
      AND snowflake_internal.same_layout(k.layout, key_blockers.layout) IS NOT TRUE
    UNION ALL
    -- DROP IDENTITY always takes the sequence with it.
    SELECT format('Identity sequence %s would be dropped, but %s uses it.',
                  sequence, pg_describe_object(classid, objid, objsubid)),
           'Move that to another sequence, which starts above this one.'
    FROM snowflake_internal.key_sequences(relation, key)
    JOIN pg_depend ON (refclassid, refobjid) = ('pg_class'::regclass, sequence)
    WHERE is_identity AND deptype = 'n'
$$;

CREATE FUNCTION snowflake_internal.owner_blockers(relation regclass, key name)
RETURNS SETOF snowflake_internal.blocker
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT format('Table %s must change too, and you may not alter it.', oid::regclass),
           format('Convert as a role with the rights of its owner, %s, and USAGE on its schema.',
                  relowner::regrole)
    FROM pg_class
    WHERE oid IN (SELECT rel FROM snowflake_internal.key_columns(relation, key)
                  UNION SELECT rel FROM snowflake_internal.narrow_columns(relation, key))
      AND NOT snowflake_internal.may_alter(oid)
$$;

-- The objects that make ALTER COLUMN TYPE refuse a column.  The server itself
-- rebuilds indexes, constraints, statistics and the column's own default.
CREATE FUNCTION snowflake_internal.column_users(rel regclass, num smallint)
RETURNS SETOF text
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT CASE WHEN r.rulename = '_RETURN'
                THEN pg_describe_object('pg_class'::regclass, r.ev_class, 0)
                WHEN ad.oid IS NOT NULL
                THEN pg_describe_object('pg_class'::regclass, ad.adrelid, ad.adnum)
                ELSE pg_describe_object(classid, objid, objsubid) END
    FROM pg_depend
    LEFT JOIN pg_rewrite r ON (classid, objid) = (r.tableoid, r.oid)
    LEFT JOIN pg_attrdef ad ON (classid, objid) = (ad.tableoid, ad.oid)
    WHERE (refclassid, refobjid, refobjsubid) = ('pg_class'::regclass, rel, num)
      AND (classid IN ('pg_rewrite'::regclass, 'pg_policy'::regclass, 'pg_trigger'::regclass,
                       'pg_proc'::regclass, 'pg_publication_rel'::regclass)
           -- A generated column: through its expression, or on 14 directly.
           OR ad.adnum <> num
           OR classid = 'pg_class'::regclass AND objsubid <> 0)
$$;

-- What stores whole rows of a table, however deeply they are wrapped in arrays,
-- domains and other row types.
CREATE FUNCTION snowflake_internal.row_type_users(rel regclass) RETURNS SETOF text
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp SET jit = off AS $$
    WITH RECURSIVE users (type, stored_in) AS (
        SELECT reltype, NULL::text FROM pg_class WHERE oid = rel
        UNION
        SELECT CASE WHEN classid = 'pg_type'::regclass THEN objid
                    WHEN relkind IN ('c', 'v', 'f') THEN reltype END,
               CASE WHEN relkind NOT IN ('c', 'v', 'f')
                    THEN pg_describe_object(classid, objid, objsubid) END
        FROM users
        JOIN pg_depend ON (refclassid, refobjid) = ('pg_type'::regclass, type)
        LEFT JOIN pg_class c ON (classid, objid) = (c.tableoid, c.oid)
    )
    SELECT stored_in FROM users WHERE stored_in IS NOT NULL
$$;

CREATE FUNCTION snowflake_internal.widening_blockers(relation regclass, key name)
RETURNS SETOF snowflake_internal.blocker
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp SET jit = off AS $$
    SELECT format('Column %s.%I must be widened, but %s.', rel, col, obstacle), remedy
    FROM snowflake_internal.narrow_columns(relation, key), LATERAL (
        SELECT dependent || ' uses it', 'Drop that, and create it again afterwards.'
        FROM snowflake_internal.column_users(rel, num) dependent
        UNION ALL
        SELECT dependent || ' stores rows of its table', 'Drop that, or change its type.'
        FROM snowflake_internal.row_type_users(rel) dependent
        UNION ALL
        -- Unlike pg_partitioned_table, this also shows a column in an expression.
        SELECT 'it is part of a partition key',
               'Move the rows to a new partitioned table in which it is bigint.'
        FROM pg_depend
        WHERE (classid, objid, objsubid, refobjid, deptype)
              = ('pg_class'::regclass, rel, num, rel, 'i')
        UNION ALL
        SELECT format('its table is of type %s', reloftype::regtype),
               format('Run ALTER TABLE %s NOT OF.', rel)
        FROM pg_class WHERE oid = rel AND reloftype <> 0
        UNION ALL
        SELECT format('that would lose its domain %s', type),
               'Change its type to bigint, or to a domain over bigint.'
        WHERE type NOT IN ('smallint'::regtype, 'integer') AND parents = 0
        UNION ALL
        SELECT 'it is inherited from several tables',
               'Detach it from all but one with ALTER TABLE NO INHERIT.'
        WHERE parents > 1
    ) found (obstacle, remedy)
$$;

-- Drawing a real ID also proves that the layout works on this server.  A dry
-- run in a read-only transaction makes do with a bound.
CREATE FUNCTION snowflake_internal.next_id(layout text) RETURNS bigint
SET search_path = pg_catalog, pg_temp
RETURN CASE WHEN pg_catalog.current_setting('transaction_read_only')::boolean
            THEN snowflake_max(snowflake_internal.reached(), layout::snowflake_layout)
            ELSE snowflake_nextval(layout::snowflake_layout) END;

-- Existing keys that the generator could reach, or reasons why we cannot tell.
CREATE FUNCTION snowflake_internal.row_blockers(relation regclass, key name, layout text)
RETURNS SETOF snowflake_internal.blocker
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp
SET enable_seqscan = off SET jit = off AS $$
DECLARE
    largest bigint;
    next_id bigint := snowflake_internal.next_id(layout);
BEGIN
    -- A narrow table is about to be read in full anyway.
    RETURN QUERY
    SELECT format('Table %s has no index that gives its largest %I without a scan.', rel, key),
           format('Run CREATE INDEX CONCURRENTLY ON %s (%I).', rel, key)
    FROM snowflake_internal.key_columns(relation, key)
    WHERE pg_relation_size(rel) > 0
      AND (rel, key) NOT IN (SELECT n.rel, n.col
                             FROM snowflake_internal.narrow_columns(relation, key) n)
      AND NOT EXISTS (SELECT FROM pg_index
                      WHERE indrelid = rel AND indkey[0] = num
                        AND indisvalid AND indpred IS NULL
                        AND pg_index_column_has_property(indexrelid, 1, 'orderable'))
    UNION ALL
    SELECT format('Row-level security could hide the largest key of %s.', relation),
           format('Run ALTER TABLE %s NO FORCE ROW LEVEL SECURITY, and force it again afterwards.',
                  relation)
    WHERE row_security_active(relation);
    IF FOUND THEN
        RETURN;
    END IF;

    EXECUTE format('SELECT max(%I) FROM %s', key, relation) INTO largest;
    RETURN QUERY
    SELECT format('Column %s.%I holds %s, above what the layout would now generate.',
                  relation, key, largest),
           format('Choose a layout with larger IDs or, if that is an ID of this layout, '
                  'run SELECT %s.snowflake_advance(%s, %L) as a superuser.',
                  snowflake_internal.extension_schema(), largest, layout)
    WHERE largest >= next_id;
END
$$;

CREATE FUNCTION snowflake_internal.refuse_if_blocked(relation regclass, key name, layout text)
RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    blockers text;
BEGIN
    SELECT string_agg(problem || E'\n  ' || remedy, E'\n' ORDER BY problem COLLATE "C")
    INTO blockers
    FROM (SELECT * FROM snowflake_internal.key_blockers(relation, key, layout)
          UNION SELECT * FROM snowflake_internal.owner_blockers(relation, key)
          UNION SELECT * FROM snowflake_internal.widening_blockers(relation, key)
          UNION SELECT * FROM snowflake_internal.row_blockers(relation, key, layout)) found;

    IF blockers IS NOT NULL THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = format('cannot convert column %s.%I', relation, key),
            DETAIL = blockers,
            HINT = 'Nothing was changed.  Apply each remedy above, then convert again.';
    END IF;
END
$$;
