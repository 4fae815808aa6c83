-- The constraints that a swap makes anew, and their validation afterwards.
--
-- They come back as NOT VALID, which needs no scan.  Until it is validated, a mark at the
-- start of its comment tells such a constraint from one that the user has left unvalidated.
-- New statistics objects carry the same mark until they have been analyzed.
--
-- Before PostgreSQL 18, a partitioned table can have no NOT VALID foreign key.  So each
-- partition gets its own, whose mark also has the level, name and comment of the parent's.
-- That is added last, and adopts them without a scan.

CREATE FUNCTION snowflake_internal.pending_mark() RETURNS text
IMMUTABLE RETURN '(snowflake_convert_plan() has yet to finish with this) ';

CREATE FUNCTION snowflake_internal.marking(class regclass, id oid, parent oid DEFAULT NULL) RETURNS text
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT format('COMMENT ON %s IS %L', snowflake_internal.object_name(class, id), concat(
        snowflake_internal.pending_mark(),
        (SELECT E'part of ' || json_build_array((SELECT count(*) FROM pg_partition_ancestors(conrelid)),
                                                conname, obj_description(oid, 'pg_constraint')) || E'\n'
         FROM pg_constraint WHERE oid = parent),
        replace(snowflake_internal.comment_of(class, id), snowflake_internal.pending_mark(), '')))
$$;

-- The marked objects, each with the comment that it had before.  "parent" is the
-- partitioned table that is to have the foreign key, unless the partition has left it.
CREATE FUNCTION snowflake_internal.marked()
RETURNS TABLE (rel regclass, class regclass, id oid, name name, is_valid boolean, comment text,
               parent regclass, parent_name name, parent_comment text)
LANGUAGE sql STABLE ROWS 1 SET search_path = pg_catalog, pg_temp AS $$
    SELECT rel, class, id, name, is_valid, parts[2],
           (SELECT relid FROM pg_partition_ancestors(rel) a
            WHERE relid <> rel AND (SELECT count(*)::text FROM pg_partition_ancestors(a.relid)) = parts[1]::json ->> 0),
           parts[1]::json ->> 1, parts[1]::json ->> 2
    FROM (SELECT conrelid, tableoid, oid, conname, convalidated FROM pg_constraint
          UNION ALL
          SELECT stxrelid, tableoid, oid, stxname, NULL FROM pg_statistic_ext
         ) objects (rel, class, id, name, is_valid)
    JOIN pg_description ON (objoid, classoid) = (id, class),
         regexp_match(substr(description, length(snowflake_internal.pending_mark()) + 1),
                      E'^(?:part of ([[][^\n]*)\n)?(.*)') parts
    WHERE starts_with(description, snowflake_internal.pending_mark())
$$;

CREATE FUNCTION snowflake_internal.marked_roots() RETURNS SETOF regclass
LANGUAGE sql STABLE ROWS 1 SET search_path = pg_catalog, pg_temp AS $$
    SELECT DISTINCT snowflake_internal.root_of(rel)
    FROM (SELECT conrelid, tableoid, oid FROM pg_constraint
          UNION ALL SELECT stxrelid, tableoid, oid FROM pg_statistic_ext) objects (rel, class, id)
    JOIN pg_description ON (objoid, classoid) = (id, class)
    WHERE starts_with(description, snowflake_internal.pending_mark())
$$;

-- The foreign keys and CHECK constraints that the swap makes anew.  Those that partitions
-- inherit go and come with them.
CREATE FUNCTION snowflake_internal.remade_constraints(job snowflake_internal.job)
RETURNS TABLE (id oid, rel regclass, name name, is_valid boolean)
LANGUAGE sql STABLE ROWS 10 SET search_path = pg_catalog, pg_temp AS $$
    SELECT oid, conrelid, conname, convalidated
    FROM (SELECT unnest((job).foreign_keys)
          UNION SELECT snowflake_internal.on_narrow_columns(job, 'pg_constraint')) found (id)
    JOIN pg_constraint ON oid = id
    WHERE contype IN ('f', 'c') AND conparentid = 0 AND coninhcount = 0
      AND oid NOT IN (SELECT constraint_id FROM snowflake_internal.shadows(conrelid))
    ORDER BY oid
$$;

-- A constraint's definition for after the swap of a part.  See parts.sql.
CREATE FUNCTION snowflake_internal.new_definition(job snowflake_internal.job, id oid) RETURNS text
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT CASE contype
               WHEN 'c' THEN snowflake_internal.recast(job, 'pg_constraint', id, pg_get_constraintdef(id))
               ELSE replace(pg_get_constraintdef(id), format('REFERENCES %s(%s)', confrelid::regclass, old),
                            format('REFERENCES %s(%s)', confrelid::regclass, new)) END
    FROM pg_constraint, LATERAL (
        SELECT string_agg(quote_ident(attname), ', ' ORDER BY ordinality),
               string_agg(quote_ident(CASE WHEN (confrelid, attname)::snowflake_internal.column_ref = ANY ((job).others)
                                           THEN snowflake_internal.shadow_name(attname) ELSE attname END),
                          ', ' ORDER BY ordinality)
        FROM unnest(confkey) WITH ORDINALITY k (num) JOIN pg_attribute ON (attrelid, attnum) = (confrelid, num)
    ) referenced (old, new)
    WHERE oid = id
$$;

-- Is this a foreign key that its partitions must hold for a while?
CREATE FUNCTION snowflake_internal.is_split(id oid) RETURNS boolean
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT contype = 'f' AND conparentid = 0 AND relkind = 'p' AND current_setting('server_version_num')::integer < 180000
    FROM pg_constraint c JOIN pg_class t ON t.oid = conrelid WHERE c.oid = id
$$;

CREATE FUNCTION snowflake_internal.constraint_statements(job snowflake_internal.job, id oid) RETURNS text[]
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    WITH RECURSIVE top AS (
        SELECT *, snowflake_internal.is_split(id) FROM pg_constraint WHERE oid = id
    ), tree (oid, rel, name) AS (
        SELECT oid, conrelid, conname FROM top
        UNION ALL
        SELECT c.oid, c.conrelid, c.conname
        FROM top, tree JOIN pg_inherits ON inhparent = rel JOIN pg_constraint c ON c.conrelid = inhrelid
        WHERE CASE WHEN top.is_split THEN c.conparentid = tree.oid
                   ELSE c.conname = name AND (c.coninhcount > 0 OR c.conparentid = tree.oid) END
    )
    SELECT ARRAY(
        SELECT unnest(CASE
            WHEN is_split AND snowflake_internal.relkind_of('pg_class', rel) = 'p'
                 AND EXISTS (SELECT FROM tree WHERE snowflake_internal.relkind_of('pg_class', rel) = 'r')
            THEN '{}'
            WHEN is_split AND snowflake_internal.relkind_of('pg_class', rel) = 'r'
            THEN ARRAY[addition || ' NOT VALID', snowflake_internal.marking('pg_constraint', tree.oid, id)]
            WHEN tree.oid <> id
            THEN ARRAY[snowflake_internal.comment_statement('pg_constraint', tree.oid)]
            WHEN convalidated AND NOT is_split
            THEN ARRAY[addition || ' NOT VALID', snowflake_internal.marking('pg_constraint', id)]
            ELSE ARRAY[addition, snowflake_internal.comment_statement('pg_constraint', id)] END)
        FROM top, snowflake_internal.new_definition(job, id) definition, tree,
             format('ALTER TABLE %s ADD CONSTRAINT %I %s', rel::regclass, name, definition) addition
        ORDER BY tree.oid <> id)
$$;

-- Validates one constraint, with locks that keep out no read or write.  Rows can break a
-- valid constraint, if they were loaded with triggers disabled or its function has changed.
CREATE FUNCTION snowflake_internal.validate_constraint(relation regclass, name name, parent regclass) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    statement text := format('ALTER TABLE %s VALIDATE CONSTRAINT %I', relation, name);
    detail text;
BEGIN
    PERFORM snowflake_internal.execute(statement, snowflake_internal.callers_path());
EXCEPTION WHEN foreign_key_violation OR check_violation THEN
    GET STACKED DIAGNOSTICS detail = PG_EXCEPTION_DETAIL;
    IF parent IS NOT NULL THEN
        RAISE foreign_key_violation USING
            MESSAGE = format('rows of %s break the foreign key of %s', relation, parent), DETAIL = detail,
            HINT = 'Correct or delete them, then ask for the plan again.';
    END IF;
    RAISE WARNING 'constraint % of % stays NOT VALID, because old rows break it', quote_ident(name), relation USING
        DETAIL = coalesce(nullif(detail, ''), 'It is still enforced for new rows.'),
        HINT = format('Correct those rows, then run %s.', statement);
END
$$;

-- Takes one foreign key of a partitioned table a step further: its new partitions get it too,
-- then each is validated, and then the table itself gets it.
CREATE FUNCTION snowflake_internal.join_foreign_key(parent regclass, parent_name name) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    sample record;
    lacking regclass[];
    relations regclass[];
BEGIN
    SELECT m.*, confrelid, regexp_replace(pg_get_constraintdef(id), ' NOT VALID$', '') AS definition INTO STRICT sample
    FROM snowflake_internal.marked() m JOIN pg_constraint ON oid = id
    WHERE (m.parent, m.parent_name) = (join_foreign_key.parent, join_foreign_key.parent_name) ORDER BY is_valid LIMIT 1;

    relations := ARRAY(SELECT snowflake_internal.family(parent) UNION ALL SELECT snowflake_internal.family(sample.confrelid));
    lacking := ARRAY(SELECT member FROM snowflake_internal.family(parent) member JOIN pg_class ON oid = member
                     WHERE relkind = 'r' AND member NOT IN (
                         SELECT rel FROM snowflake_internal.marked() m
                         WHERE (m.parent, m.parent_name) = (sample.parent, sample.parent_name)));

    IF lacking <> '{}' THEN
        PERFORM snowflake_internal.lock_all(relations, 'SHARE ROW EXCLUSIVE');
        PERFORM snowflake_internal.run(ARRAY[
                    format('ALTER TABLE %s ADD CONSTRAINT %I %s NOT VALID', member, parent_name, sample.definition),
                    format('COMMENT ON CONSTRAINT %I ON %s IS %L', parent_name, member,
                           substring(obj_description(sample.id, 'pg_constraint') FROM E'^[^\n]*\n'))])
        FROM unnest(lacking) member;
    ELSIF NOT sample.is_valid THEN
        PERFORM snowflake_internal.validate_constraint(sample.rel, sample.name, parent);
    ELSE
        PERFORM snowflake_internal.lock_all(relations, 'ACCESS EXCLUSIVE');
        PERFORM snowflake_internal.run(
            ARRAY(SELECT format('COMMENT ON CONSTRAINT %I ON %s IS %L', name, rel, comment)
                  FROM snowflake_internal.marked() m WHERE (m.parent, m.parent_name) = (sample.parent, sample.parent_name))
            || format('ALTER TABLE %s ADD CONSTRAINT %I %s', parent, parent_name, sample.definition)
            || format('COMMENT ON CONSTRAINT %I ON %s IS %L', parent_name, parent, sample.parent_comment));
    END IF;
END
$$;

-- Finishes with the marked objects of a table and its partitions.  Returns false if it
-- must be called again, in another transaction.
CREATE FUNCTION snowflake_internal.validate_marked(relation regclass) RETURNS boolean
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET jit = off
SET standard_conforming_strings = on SET quote_all_identifiers = off AS $$
DECLARE
    object record;
    analyzed regclass;
BEGIN
    FOR object IN
        SELECT * FROM snowflake_internal.marked() WHERE rel IN (SELECT snowflake_internal.family(relation))
        ORDER BY parent, rel, id
    LOOP
        IF object.parent IS NOT NULL THEN
            PERFORM snowflake_internal.join_foreign_key(object.parent, object.parent_name);
            RETURN false;
        ELSIF object.class = 'pg_constraint'::regclass THEN
            PERFORM snowflake_internal.validate_constraint(object.rel, object.name, NULL);
        ELSIF object.rel IS DISTINCT FROM analyzed THEN
            analyzed := object.rel;
            PERFORM snowflake_internal.execute('ANALYZE ' || analyzed, snowflake_internal.callers_path());
        END IF;
        PERFORM snowflake_internal.execute(
            format('COMMENT ON %s IS %L', snowflake_internal.object_name(object.class, object.id), object.comment),
            snowflake_internal.ddl_path());
    END LOOP;
    RETURN true;
END
$$;
