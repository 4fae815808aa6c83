-- What snowflake_convert() needs to know about a key and the columns tied to it.
-- Columns go by name, because their numbers differ from parent to child.

-- The key in its table and in every partition or child.  "layout" is NULL
-- unless the default is a bare call of snowflake_nextval().
CREATE FUNCTION snowflake_internal.key_columns(relation regclass, key name)
RETURNS TABLE (rel regclass, num smallint, identity "char", old_default text, layout text)
LANGUAGE sql STABLE ROWS 10 SET search_path = pg_catalog, pg_temp AS $$
    WITH RECURSIVE family (member) AS (
        SELECT relation::oid
        UNION
        SELECT inhrelid FROM family JOIN pg_inherits ON inhparent = member
    )
    SELECT attrelid, attnum, attidentity, pg_get_expr(adbin, adrelid),
           snowflake_internal.layout_of_default(d.oid)
    FROM family
    JOIN pg_attribute ON (attrelid, attname) = (member, key)
    LEFT JOIN pg_attrdef d ON (adrelid, adnum) = (attrelid, attnum)
$$;

-- The sequences that the key owns, as a serial or an identity column.
CREATE FUNCTION snowflake_internal.key_sequences(relation regclass, key name)
RETURNS TABLE (rel regclass, sequence regclass, is_identity boolean)
LANGUAGE sql STABLE ROWS 1 SET search_path = pg_catalog, pg_temp AS $$
    SELECT k.rel, seqrelid, deptype = 'i'
    FROM snowflake_internal.key_columns(relation, key) k
    JOIN pg_depend ON (refclassid, refobjid, refobjsubid) = ('pg_class'::regclass, k.rel, k.num)
    JOIN pg_sequence ON (classid, objid) = ('pg_class'::regclass, seqrelid)
$$;

-- Each column of each foreign key, with the column that it references, less
-- the copies that the server makes for partitions.
CREATE FUNCTION snowflake_internal.column_references()
RETURNS TABLE (rel oid, col name, target_rel oid, target_col name)
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT a.attrelid, a.attname, target.attrelid, target.attname
    FROM pg_constraint
    CROSS JOIN unnest(conkey, confkey) AS pair (num, target_num)
    JOIN pg_attribute a ON (a.attrelid, a.attnum) = (conrelid, num)
    JOIN pg_attribute target ON (target.attrelid, target.attnum) = (confrelid, target_num)
    WHERE contype = 'f' AND conparentid = 0
$$;

-- The columns to widen: those too narrow among the key and all that its values
-- can reach.  Parents and children must agree in type, so inheritance is
-- followed both ways.
CREATE FUNCTION snowflake_internal.narrow_columns(relation regclass, key name)
RETURNS TABLE (rel regclass, col name, num smallint, type regtype, parents integer)
LANGUAGE sql STABLE ROWS 10 SET search_path = pg_catalog, pg_temp SET jit = off AS $$
    WITH RECURSIVE foreign_keys AS MATERIALIZED (
        SELECT * FROM snowflake_internal.column_references()
    ), reached (rel, col) AS (
        SELECT relation::oid, key COLLATE "C"
        UNION
        SELECT next.*
        FROM reached r, LATERAL (
            SELECT f.rel, f.col FROM foreign_keys f
            WHERE (f.target_rel, f.target_col) = (r.rel, r.col)
            UNION ALL
            SELECT inhrelid, r.col FROM pg_inherits WHERE inhparent = r.rel
            UNION ALL
            SELECT inhparent, attname
            FROM pg_inherits JOIN pg_attribute ON attrelid = inhparent
            WHERE (inhrelid, attname) = (r.rel, r.col)) next
    )
    SELECT attrelid, attname, attnum, atttypid, attinhcount
    FROM reached JOIN pg_attribute ON (attrelid, attname) = (rel, col)
    WHERE snowflake_internal.base_type(atttypid) IN ('smallint'::regtype, 'integer')
$$;

CREATE FUNCTION snowflake_internal.may_alter(relation regclass) RETURNS boolean
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT pg_has_role(relowner, 'USAGE') AND has_schema_privilege(relnamespace, 'USAGE')
    FROM pg_class WHERE oid = relation
$$;
