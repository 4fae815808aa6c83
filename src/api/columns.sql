-- What the conversions and the check both need to know about columns.  Columns
-- go by name, because their numbers differ from parent to child.

CREATE TYPE snowflake_internal.column_ref AS (rel regclass, col name);

-- The column that a caller means: the one named, or else the primary key.
CREATE FUNCTION snowflake_internal.choose_key(relation regclass, column_name name)
RETURNS name
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    candidates name[];
BEGIN
    IF column_name IS NULL THEN
        SELECT array_agg(attname) INTO candidates
        FROM pg_constraint JOIN pg_attribute ON attrelid = conrelid AND attnum = ANY (conkey)
        WHERE conrelid = relation AND contype = 'p';

        IF cardinality(candidates) = 1 THEN
            RETURN candidates[1];
        END IF;
        RAISE invalid_parameter_value USING
            MESSAGE = format('table %s has no single-column primary key', relation),
            HINT = 'Name the column in the second argument.';
    END IF;

    SELECT array_agg(attname ORDER BY attnum) INTO candidates
    FROM pg_attribute
    WHERE attrelid = relation AND attnum > 0 AND NOT attisdropped
      AND lower(btrim(attname, '" ')) = lower(btrim(column_name, '" '));

    IF column_name = ANY (candidates) THEN
        RETURN column_name;
    END IF;
    RAISE undefined_column USING
        MESSAGE = format('column "%s" of table %s does not exist', column_name, relation),
        HINT = 'The name is case-sensitive and takes no double quotes.'
               || coalesce('  Perhaps you meant ' || quote_literal(candidates[1]) || '.', '');
END
$$;

-- The type under any number of domains.
CREATE FUNCTION snowflake_internal.base_type(type regtype) RETURNS regtype
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT CASE typtype WHEN 'd' THEN snowflake_internal.base_type(typbasetype) ELSE type END
    FROM pg_type WHERE oid = type
$$;

-- Every column that the values of the seeds can reach through foreign keys, the
-- seeds included.  Parents and children must agree in type, so inheritance is
-- followed both ways.  Each step is a look-up in an index, so that the time
-- grows in step with the result.
CREATE FUNCTION snowflake_internal.tied_columns(seeds snowflake_internal.column_ref[])
RETURNS SETOF snowflake_internal.column_ref
LANGUAGE sql STABLE ROWS 10 SET search_path = pg_catalog, pg_temp
SET enable_seqscan = off SET jit = off AS $$
    WITH RECURSIVE reached (rel, col) AS (
        SELECT rel::oid, col COLLATE "C" FROM unnest(seeds)
        UNION
        SELECT next.*
        FROM reached r, LATERAL (
            SELECT c.conrelid,
                   (SELECT attname FROM pg_attribute
                    WHERE (attrelid, attnum)
                          = (c.conrelid, c.conkey[array_position(c.confkey, d.refobjsubid::smallint)]))
            FROM pg_depend d, LATERAL (SELECT * FROM pg_constraint WHERE oid = d.objid OFFSET 0) c
            WHERE (d.refclassid, d.refobjid) = ('pg_class'::regclass, r.rel)
              AND d.refobjsubid = (SELECT attnum FROM pg_attribute
                                   WHERE (attrelid, attname) = (r.rel, r.col))
              AND d.classid = 'pg_constraint'::regclass
              AND c.confrelid = r.rel AND d.refobjsubid = ANY (c.confkey)
            UNION ALL
            SELECT inhrelid, r.col FROM pg_inherits WHERE inhparent = r.rel
            UNION ALL
            SELECT inhparent, attname
            FROM pg_inherits JOIN pg_attribute ON attrelid = inhparent
            WHERE (inhrelid, attname) = (r.rel, r.col)) next
    )
    SELECT rel::regclass, col FROM reached
$$;

-- The SQL edition may be no extension, and has no operator for layouts.
CREATE FUNCTION snowflake_internal.extension_schema() RETURNS regnamespace
STABLE SET search_path = pg_catalog, pg_temp
RETURN (SELECT typnamespace FROM pg_type WHERE oid = 'snowflake_layout'::regtype);

CREATE FUNCTION snowflake_internal.specification(layout text) RETURNS text
IMMUTABLE SET search_path = pg_catalog, pg_temp
RETURN (snowflake_describe(layout::snowflake_layout)).specification;

CREATE FUNCTION snowflake_internal.same_layout(a text, b text) RETURNS boolean
IMMUTABLE SET search_path = pg_catalog, pg_temp
RETURN snowflake_internal.specification(a) = snowflake_internal.specification(b);
