\echo Use "ALTER EXTENSION snowflake UPDATE" to load this file. \quit

-- The conversion's helpers of 0.1.0 that are gone, or take other arguments.
DROP FUNCTION snowflake_internal.announce_conversion, snowflake_internal.column_references,
    snowflake_internal.column_users, snowflake_internal.conversion,
    snowflake_internal.key_blockers, snowflake_internal.key_columns,
    snowflake_internal.key_sequences, snowflake_internal.lock_for_conversion,
    snowflake_internal.narrow_columns, snowflake_internal.owner_blockers,
    snowflake_internal.refuse_if_blocked, snowflake_internal.require_own_integer,
    snowflake_internal.row_blockers, snowflake_internal.widening_blockers;
DROP TYPE snowflake_internal.blocker;

-- Generating IDs

CREATE OR REPLACE FUNCTION snowflake_nextval() RETURNS bigint
AS 'MODULE_PATHNAME' LANGUAGE C VOLATILE STRICT PARALLEL UNSAFE;

COMMENT ON FUNCTION snowflake_nextval() IS
'a new ID, larger than every ID that this server has returned';

CREATE OR REPLACE FUNCTION snowflake_nextval(layout snowflake_layout) RETURNS bigint
AS 'MODULE_PATHNAME', 'snowflake_nextval_in'
LANGUAGE C VOLATILE STRICT PARALLEL UNSAFE;

COMMENT ON FUNCTION snowflake_nextval(snowflake_layout) IS
'a new ID in the given layout';

-- Schema tools take any default with "nextval" in it for a sequence, and compare
-- a default's text with what they wrote.  A text argument is stored as typed.
CREATE OR REPLACE FUNCTION snowflake_id() RETURNS bigint
AS 'MODULE_PATHNAME', 'snowflake_nextval'
LANGUAGE C VOLATILE STRICT PARALLEL UNSAFE;

CREATE OR REPLACE FUNCTION snowflake_id(layout text) RETURNS bigint
AS 'MODULE_PATHNAME', 'snowflake_id_in'
LANGUAGE C VOLATILE STRICT PARALLEL UNSAFE;

COMMENT ON FUNCTION snowflake_id() IS
'snowflake_nextval, for schema tools';
COMMENT ON FUNCTION snowflake_id(text) IS
'snowflake_nextval, for schema tools, in the given layout';

CREATE OR REPLACE FUNCTION snowflake_nextvals(n bigint)
RETURNS SETOF bigint
AS 'MODULE_PATHNAME' LANGUAGE C VOLATILE STRICT PARALLEL UNSAFE;

CREATE OR REPLACE FUNCTION snowflake_nextvals(n bigint, layout snowflake_layout)
RETURNS SETOF bigint
AS 'MODULE_PATHNAME' LANGUAGE C VOLATILE STRICT PARALLEL UNSAFE;

COMMENT ON FUNCTION snowflake_nextvals(bigint) IS
'n new IDs';
COMMENT ON FUNCTION snowflake_nextvals(bigint, snowflake_layout) IS
'n new IDs, in the given layout';

CREATE OR REPLACE FUNCTION snowflake_reserve(n bigint)
RETURNS TABLE (first_id bigint, last_id bigint, step bigint)
AS 'MODULE_PATHNAME' LANGUAGE C VOLATILE STRICT PARALLEL UNSAFE;

CREATE OR REPLACE FUNCTION snowflake_reserve(n bigint, layout snowflake_layout)
RETURNS TABLE (first_id bigint, last_id bigint, step bigint)
AS 'MODULE_PATHNAME' LANGUAGE C VOLATILE STRICT PARALLEL UNSAFE;

COMMENT ON FUNCTION snowflake_reserve(bigint) IS
'n new IDs as evenly spaced runs';
COMMENT ON FUNCTION snowflake_reserve(bigint, snowflake_layout) IS
'n new IDs as evenly spaced runs, in the given layout';

CREATE OR REPLACE FUNCTION snowflake_lastval() RETURNS bigint
AS 'MODULE_PATHNAME' LANGUAGE C VOLATILE STRICT PARALLEL UNSAFE;

COMMENT ON FUNCTION snowflake_lastval() IS
'the last ID generated in this session';

-- IDs as text and as UUIDs

CREATE OR REPLACE FUNCTION snowflake_to_text(id bigint, format text DEFAULT 'base62')
RETURNS text
AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;

COMMENT ON FUNCTION snowflake_to_text IS 'an ID in base62, base32, hex or decimal';

CREATE OR REPLACE FUNCTION snowflake_from_text(encoded text, format text DEFAULT 'base62')
RETURNS bigint
AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;

COMMENT ON FUNCTION snowflake_from_text IS 'the inverse of snowflake_to_text';

CREATE OR REPLACE FUNCTION snowflake_try_from_text(encoded text, format text DEFAULT 'base62')
RETURNS bigint
AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;

COMMENT ON FUNCTION snowflake_try_from_text IS
'like snowflake_from_text, but NULL for text that is no ID';

CREATE OR REPLACE FUNCTION snowflake_to_uuid(id bigint)
RETURNS uuid
AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;

CREATE OR REPLACE FUNCTION snowflake_to_uuid(id bigint, layout snowflake_layout)
RETURNS uuid
AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;

COMMENT ON FUNCTION snowflake_to_uuid(bigint) IS
'a UUIDv7 with the time and order of an ID';
COMMENT ON FUNCTION snowflake_to_uuid(bigint, snowflake_layout) IS
'a UUIDv7 with the time and order of an ID, in the given layout';

CREATE OR REPLACE FUNCTION snowflake_from_uuid(uuid uuid)
RETURNS bigint
AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;

CREATE OR REPLACE FUNCTION snowflake_from_uuid(uuid uuid, layout snowflake_layout)
RETURNS bigint
AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;

COMMENT ON FUNCTION snowflake_from_uuid(uuid) IS
'the inverse of snowflake_to_uuid';
COMMENT ON FUNCTION snowflake_from_uuid(uuid, snowflake_layout) IS
'the inverse of snowflake_to_uuid, in the given layout';

-- What a column's default says of its IDs, and how a stored ID stands to the
-- generator.  Nothing here runs any code of a table's owner.

-- Does a row of pg_attrdef call our generator anywhere?
CREATE OR REPLACE FUNCTION snowflake_internal.draws_ids(default_id oid) RETURNS boolean
AS 'MODULE_PATHNAME', 'snowflake_draws_ids'
LANGUAGE C STABLE STRICT PARALLEL SAFE COST 100;

-- Takes apart a default that is one call of our generator, with nothing around
-- it but snowflake_to_text() and casts.  Any other default gives NULL.
-- "layout" is NULL unless it is a literal or omitted, "format" is that of
-- snowflake_to_text() unless it is decimal, and the arrays describe the casts that
-- were written.
CREATE OR REPLACE FUNCTION snowflake_internal.read_default(default_id oid,
    OUT layout text, OUT format text, OUT types regtype[], OUT typmods integer[])
AS 'MODULE_PATHNAME', 'snowflake_read_default'
LANGUAGE C STABLE STRICT PARALLEL SAFE COST 100;

-- The time of an ID, or NULL for a value that is not of the layout.
CREATE OR REPLACE FUNCTION snowflake_internal.time_of(id bigint, layout text)
RETURNS timestamptz
AS 'MODULE_PATHNAME', 'snowflake_time_of'
LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;

-- The latest time that an ID from this database's generator can carry.
CREATE OR REPLACE FUNCTION snowflake_internal.reached() RETURNS timestamptz
AS 'MODULE_PATHNAME', 'snowflake_reached'
LANGUAGE C VOLATILE STRICT PARALLEL UNSAFE;

-- Is a time more than snowflake.max_clock_leap ahead?
CREATE OR REPLACE FUNCTION snowflake_internal.is_a_leap_away(ts timestamptz) RETURNS boolean
AS 'MODULE_PATHNAME', 'snowflake_is_a_leap_away'
LANGUAGE C VOLATILE STRICT PARALLEL RESTRICTED;

-- Does an ID carry this server's datacenter and worker number?  True if those
-- are not known, as on a standby that would lease its number.
CREATE OR REPLACE FUNCTION snowflake_internal.has_own_number(id bigint, layout text)
RETURNS boolean
AS 'MODULE_PATHNAME', 'snowflake_has_own_number'
LANGUAGE C STABLE STRICT PARALLEL RESTRICTED;

-- What the conversions and the check both need to know about columns.  Columns
-- go by name, because their numbers differ from parent to child.

CREATE TYPE snowflake_internal.column_ref AS (rel regclass, col name);

-- The column that a caller means: the one named, or else the primary key.
CREATE OR REPLACE FUNCTION snowflake_internal.choose_key(relation regclass, column_name name)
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
CREATE OR REPLACE FUNCTION snowflake_internal.base_type(type regtype) RETURNS regtype
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT CASE typtype WHEN 'd' THEN snowflake_internal.base_type(typbasetype) ELSE type END
    FROM pg_type WHERE oid = type
$$;

-- Every column that the values of the seeds can reach through foreign keys, the
-- seeds included.  Parents and children must agree in type, so inheritance is
-- followed both ways.  Each step is a look-up in an index, so that the time
-- grows in step with the result.
CREATE OR REPLACE FUNCTION snowflake_internal.tied_columns(seeds snowflake_internal.column_ref[])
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
CREATE OR REPLACE FUNCTION snowflake_internal.extension_schema() RETURNS regnamespace
STABLE SET search_path = pg_catalog, pg_temp
RETURN (SELECT typnamespace FROM pg_type WHERE oid = 'snowflake_layout'::regtype);

CREATE OR REPLACE FUNCTION snowflake_internal.specification(layout text) RETURNS text
IMMUTABLE SET search_path = pg_catalog, pg_temp
RETURN (snowflake_describe(layout::snowflake_layout)).specification;

CREATE OR REPLACE FUNCTION snowflake_internal.same_layout(a text, b text) RETURNS boolean
IMMUTABLE SET search_path = pg_catalog, pg_temp
RETURN snowflake_internal.specification(a) = snowflake_internal.specification(b);

-- The layout that a column's default names.  Both editions use this file.

-- The layout of a default whose value is the ID itself, or else NULL.
CREATE OR REPLACE FUNCTION snowflake_internal.layout_of_default(default_id oid)
RETURNS text
LANGUAGE sql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
    SELECT layout FROM snowflake_internal.read_default(default_id) WHERE format IS NULL
$$;

CREATE OR REPLACE FUNCTION snowflake_layout_of(relation regclass, column_name name DEFAULT NULL)
RETURNS snowflake_layout
LANGUAGE plpgsql STABLE PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    key name;
    layout text;
BEGIN
    IF relation IS NULL THEN
        RETURN NULL;
    END IF;
    key := snowflake_internal.choose_key(relation, column_name);

    SELECT (snowflake_internal.read_default(d.oid)).layout INTO layout
    FROM pg_attribute JOIN pg_attrdef d ON (adrelid, adnum) = (attrelid, attnum)
    WHERE (attrelid, attname) = (relation, key);

    IF layout IS NULL THEN
        RAISE invalid_parameter_value USING
            MESSAGE = format('the default of column "%s" of table %s names no layout', key, relation),
            HINT = 'The default must be a call of snowflake_nextval() or snowflake_id(), with a literal layout or none.';
    END IF;
    RETURN layout;
END
$$;

COMMENT ON FUNCTION snowflake_layout_of IS 'the layout in a column''s default';

-- What to say of a stored value that the generator has not reached.  Both editions
-- use this file.

-- Function bodies in quotes do not know the extension's schema; this one does.
CREATE OR REPLACE FUNCTION snowflake_internal.life_end(layout text)
RETURNS timestamptz IMMUTABLE
RETURN (snowflake_describe(layout::snowflake_layout)).usable_until;

-- The presets in which a value is an ID from the past, the most recent first,
-- as a list for a message.  Of those that read the same time, one is named.
CREATE OR REPLACE FUNCTION snowflake_internal.likely_layouts(id bigint) RETURNS text
LANGUAGE sql STRICT SET search_path = pg_catalog, pg_temp AS $$
    SELECT string_agg(format('%L (%s)', name, to_char(made AT TIME ZONE 'UTC', 'YYYY-MM-DD')),
                      ', ' ORDER BY made DESC)
    FROM (SELECT DISTINCT ON (made) name, made
          FROM unnest(snowflake_internal.presets()) WITH ORDINALITY AS preset (name, place),
               snowflake_internal.time_of(id, name) AS made
          WHERE made <= snowflake_internal.reached() + interval '1 minute'
            AND snowflake_internal.life_end(name) > now()
          ORDER BY made DESC, place LIMIT 3) likely
$$;

-- The remedy for a value that is above the generator, or not of the layout.
--
-- An advance moves every database of the server and cannot be taken back, so it
-- is advised only for what a wrong clock explains.  Nearly every ID is a past
-- time in some preset with an earlier epoch.  That casts doubt on the layout if
-- the preset puts the ID nearer to the present, or if the ID is over a week
-- ahead, which a raised max_clock_leap allows.
CREATE OR REPLACE FUNCTION snowflake_internal.advice_for(id bigint, layout text) RETURNS text
LANGUAGE plpgsql STRICT SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    made timestamptz := snowflake_internal.time_of(id, layout);
    reached timestamptz := snowflake_internal.reached();
    likely text := snowflake_internal.likely_layouts(id);
BEGIN
    IF made IS NULL OR snowflake_internal.is_a_leap_away(made) OR
       (likely IS NOT NULL AND made > reached + interval '7 days') OR
       EXISTS (SELECT FROM unnest(snowflake_internal.presets()) AS name
               WHERE snowflake_internal.time_of(id, name)
                     BETWEEN reached - (made - reached) AND reached)
    THEN
        RETURN concat_ws('  ',
            format('Check the layout first: in this one, %s %s.', id,
                   coalesce('dates from ' || to_char(made AT TIME ZONE 'UTC', 'YYYY-MM-DD'),
                            'is not an ID')),
            'It is an ID from the past in ' || likely || '.',
            'Name the layout that the IDs were made in.',
            'If this one is right, correct the rows or the server''s clock.');
    END IF;
    RETURN format('Run SELECT %s.snowflake_advance(%s, %L) as %s%s.',
                  snowflake_internal.extension_schema(), id, layout,
                  (SELECT CASE WHEN rolsuper THEN 'a superuser' ELSE format('the role %I', rolname) END
                   FROM pg_namespace JOIN pg_roles r ON r.oid = nspowner
                   WHERE nspname = 'snowflake_internal'),
                  CASE WHEN pg_is_in_recovery() THEN ' on the primary' END);
END
$$;

-- What the conversions and the check both need to know of a Citus cluster.
-- PL/pgSQL looks up a name only when it runs the statement, so nothing here
-- needs Citus to be installed.

CREATE OR REPLACE FUNCTION snowflake_internal.has_extension(name name) RETURNS boolean
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT EXISTS (SELECT FROM pg_extension WHERE extname = name)
$$;

CREATE OR REPLACE FUNCTION snowflake_internal.is_coordinator() RETURNS boolean
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF NOT snowflake_internal.has_extension('citus') THEN
        RETURN false;
    END IF;
    RETURN citus_is_coordinator();
END
$$;

-- Runs a query for one text value on the coordinator, which must be this server,
-- and on each other node, as the caller.  Where it fails on another node,
-- "answer" is NULL and "failure" says why.
CREATE OR REPLACE FUNCTION snowflake_internal.ask_nodes(query text)
RETURNS TABLE (node text, answer text, failure text)
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    node := 'the coordinator';
    EXECUTE query INTO STRICT answer;
    RETURN NEXT;

    RETURN QUERY
    SELECT format('node %s:%s', nodename, nodeport),
           CASE WHEN success THEN result END,
           CASE WHEN NOT success THEN regexp_replace(result, '^ERROR: +', '') END
    FROM run_command_on_workers(query) ORDER BY nodename, nodeport;
END
$$;

-- What the check and the conversions say about nodes that have the same numbers.
CREATE OR REPLACE FUNCTION snowflake_internal.shared_number(
    nodes text[], datacenter_id integer, worker_id integer, OUT problem text, OUT remedy text)
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT format('These Citus nodes are all worker %s of datacenter %s, and can make the same ID: %s.',
                  worker_id, datacenter_id, array_to_string(nodes, ', ')),
           'Have every node lease its number from a registry, or give each its own snowflake.worker_id.'
$$;

-- Turning what the caller has named into keys and columns.

CREATE OR REPLACE FUNCTION snowflake_internal.may_alter(relation regclass) RETURNS boolean
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT pg_has_role(relowner, 'USAGE') AND has_schema_privilege(relnamespace, 'USAGE')
    FROM pg_class WHERE oid = relation
$$;

CREATE OR REPLACE FUNCTION snowflake_internal.is_extension_member(class regclass, id oid) RETURNS boolean
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT EXISTS (SELECT FROM pg_depend
                   WHERE (classid, objid) = (class, id) AND deptype IN ('e', 'x'))
$$;

-- The permanent tables that belong neither to the system nor to an extension.
CREATE OR REPLACE FUNCTION snowflake_internal.user_tables() RETURNS SETOF regclass
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT oid FROM pg_class
    WHERE relkind IN ('r', 'p') AND relpersistence <> 't'
      AND relnamespace NOT IN ('pg_catalog'::regnamespace, 'information_schema'::regnamespace)
      AND oid NOT IN (SELECT objid FROM pg_depend
                      WHERE classid = 'pg_class'::regclass AND deptype = 'e')
$$;

-- Does a column take its values from a sequence, as a serial or an identity does?
CREATE OR REPLACE FUNCTION snowflake_internal.is_serial(relation regclass, num smallint) RETURNS boolean
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp SET quote_all_identifiers = off AS $$
    SELECT attidentity <> ''
           OR EXISTS (SELECT FROM pg_attrdef
                      WHERE (adrelid, adnum) = (relation, num)
                        AND pg_get_expr(adbin, adrelid) LIKE 'nextval(%::regclass)')
    FROM pg_attribute WHERE (attrelid, attnum) = (relation, num)
$$;

CREATE OR REPLACE FUNCTION snowflake_internal.has_foreign_key(relation regclass, num smallint)
RETURNS boolean
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT EXISTS (SELECT FROM pg_constraint
                   WHERE conrelid = relation AND contype = 'f' AND num = ANY (conkey))
$$;

CREATE OR REPLACE FUNCTION snowflake_internal.require_own_table(relation regclass) RETURNS void
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF relation IS NULL THEN
        RAISE null_value_not_allowed USING MESSAGE = 'a relation must not be null';
    END IF;
    IF NOT EXISTS (SELECT FROM pg_class WHERE oid = relation AND relkind IN ('r', 'p')) THEN
        RAISE wrong_object_type USING MESSAGE = format('%s is not a table', relation);
    END IF;
    IF NOT snowflake_internal.may_alter(relation) THEN
        RAISE insufficient_privilege USING
            MESSAGE = format('must be owner of table %s', relation);
    END IF;
END
$$;

-- An integer column of one of the caller's tables; by default its primary key.
CREATE OR REPLACE FUNCTION snowflake_internal.own_integer(relation regclass, column_name name)
RETURNS snowflake_internal.column_ref
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    key name;
    type regtype;
BEGIN
    PERFORM snowflake_internal.require_own_table(relation);
    key := snowflake_internal.choose_key(relation, column_name);
    type := atttypid FROM pg_attribute WHERE (attrelid, attname) = (relation, key);

    IF snowflake_internal.base_type(type) NOT IN ('smallint'::regtype, 'integer', 'bigint') THEN
        RAISE datatype_mismatch USING
            MESSAGE = format('column %s.%I is of type %s', relation, key, type),
            HINT = 'Only a smallint, integer or bigint column can be converted.';
    END IF;
    RETURN (relation, key);
END
$$;

CREATE OR REPLACE FUNCTION snowflake_internal.named_key(relation regclass, column_name name)
RETURNS snowflake_internal.column_ref
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    key snowflake_internal.column_ref := snowflake_internal.own_integer(relation, column_name);
    parent regclass := min(inhparent)
        FROM pg_inherits JOIN pg_attribute ON attrelid = inhparent
        WHERE (inhrelid, attname) = (relation, key.col);
BEGIN
    IF parent IS NOT NULL THEN
        RAISE wrong_object_type USING
            MESSAGE = format('column %s.%I is inherited', relation, key.col),
            HINT = format('Convert %s, which includes its partitions and children.',
                          coalesce(pg_partition_root(relation), parent));
    END IF;
    RETURN key;
END
$$;

-- The primary keys of these tables.  NULL stands for each of the caller's tables
-- whose key is one serial or identity column, and makes its own values.
CREATE OR REPLACE FUNCTION snowflake_internal.named_keys(relations regclass[])
RETURNS snowflake_internal.column_ref[]
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp SET jit = off AS $$
    SELECT coalesce(array_agg(key ORDER BY (key).rel::text COLLATE "C"), '{}')
    FROM (
        SELECT snowflake_internal.named_key(relation, NULL)
        FROM (SELECT DISTINCT unnest(relations)) named (relation)
        UNION ALL
        SELECT (conrelid, attname)::snowflake_internal.column_ref
        FROM pg_constraint JOIN pg_attribute ON (attrelid, ARRAY[attnum]) = (conrelid, conkey)
        WHERE relations IS NULL AND contype = 'p' AND attinhcount = 0
          AND conrelid IN (SELECT snowflake_internal.user_tables()::oid)
          AND snowflake_internal.may_alter(conrelid)
          AND snowflake_internal.base_type(atttypid) IN ('smallint'::regtype, 'integer', 'bigint')
          AND CASE WHEN snowflake_internal.may_alter(conrelid)
                   THEN snowflake_internal.is_serial(conrelid, attnum) END
          AND NOT snowflake_internal.has_foreign_key(conrelid, attnum)
    ) keys (key)
$$;

-- The columns that "also" names, written as in SQL and found in the caller's path.
CREATE OR REPLACE FUNCTION snowflake_internal.named_columns(also text[], path text)
RETURNS snowflake_internal.column_ref[]
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    columns snowflake_internal.column_ref[] := '{}';
    entry text;
    parts text[];
    table_name text;
    column_name name;
    relation regclass;
BEGIN
    FOREACH entry IN ARRAY coalesce(also, '{}') LOOP
        parts := parse_ident(entry);
        IF coalesce(cardinality(parts), 0) NOT IN (2, 3) THEN
            RAISE invalid_parameter_value USING
                MESSAGE = format('%s in "also" does not name a column', quote_nullable(entry)),
                HINT = 'Write table.column or schema.table.column, with one column to an element.';
        END IF;
        table_name := string_agg(quote_ident(part), '.') FROM unnest(trim_array(parts, 1)) part;

        -- Nothing but this cast runs under the caller's path.
        PERFORM set_config('search_path', path, true);
        relation := table_name::pg_catalog.regclass;
        PERFORM pg_catalog.set_config('search_path', 'pg_catalog, pg_temp', true);

        -- A name in mixed case may go without its quotes, if that is unambiguous.
        SELECT CASE count(*) WHEN 1 THEN min(attname::text) ELSE parts[cardinality(parts)] END
        INTO column_name FROM pg_attribute
        WHERE attrelid = relation AND lower(attname) = parts[cardinality(parts)];
        columns := columns || snowflake_internal.own_integer(relation, column_name);
    END LOOP;
    RETURN columns;
END
$$;

-- What a conversion must change.  The offline way, the plan and each of the
-- plan's steps all start from this one analysis, which only reads the catalogs.

-- A key, in its own table (the root) or in a partition or child.  "layout" is
-- NULL unless the default is a bare call of the generator.
CREATE TYPE snowflake_internal.key_column AS (
    root regclass, rel regclass, col name, num smallint, is_narrow boolean,
    identity "char", default_id oid, layout text);

-- A column that has to be widened.
CREATE TYPE snowflake_internal.narrow_column AS (
    rel regclass, col name, num smallint, type regtype, parents integer);

-- An object that has to be dropped and created again, or else is a blocker.  It
-- uses the narrow column "cause" through a chain of up to "depth" objects.
CREATE TYPE snowflake_internal.dependent AS (
    class regclass, id oid, part integer, depth integer, cause text);

CREATE TYPE snowflake_internal.job AS (
    keys snowflake_internal.column_ref[],
    also snowflake_internal.column_ref[],
    layout text,
    tables regclass[],                        -- all that hold the keys' values
    changing snowflake_internal.key_column[], -- the keys that need a new default
    narrow snowflake_internal.narrow_column[],
    dependents snowflake_internal.dependent[]);

CREATE OR REPLACE FUNCTION snowflake_internal.key_columns(key snowflake_internal.column_ref)
RETURNS SETOF snowflake_internal.key_column
LANGUAGE sql STABLE ROWS 1 SET search_path = pg_catalog, pg_temp AS $$
    WITH RECURSIVE family (member) AS (
        SELECT (key).rel::oid
        UNION
        SELECT inhrelid FROM family JOIN pg_inherits ON inhparent = member
    )
    SELECT (key).rel, attrelid::regclass, attname, attnum,
           snowflake_internal.base_type(atttypid) <> 'bigint'::regtype,
           attidentity, d.oid, snowflake_internal.layout_of_default(d.oid)
    FROM family
    JOIN pg_attribute ON (attrelid, attname) = (member, (key).col)
    LEFT JOIN pg_attrdef d ON (adrelid, adnum) = (attrelid, attnum)
$$;

-- The sequences that a column owns, as a serial or an identity column.
CREATE OR REPLACE FUNCTION snowflake_internal.owned_sequences(relation regclass, num smallint)
RETURNS TABLE (sequence regclass, is_identity boolean)
LANGUAGE sql STABLE ROWS 1 SET search_path = pg_catalog, pg_temp AS $$
    SELECT objid, deptype = 'i' FROM pg_depend
    WHERE (refclassid, refobjid, refobjsubid) = ('pg_class'::regclass, relation, num)
      AND CASE WHEN classid = 'pg_class'::regclass
               THEN (SELECT relkind = 'S' FROM pg_class WHERE oid = objid) END
$$;

-- The objects that use another, or one column of it.  A view stands for its rule.
CREATE OR REPLACE FUNCTION snowflake_internal.users_of(used_class regclass, used oid, num integer)
RETURNS TABLE (class regclass, id oid, part integer)
LANGUAGE sql STABLE ROWS 3 SET search_path = pg_catalog, pg_temp AS $$
    SELECT CASE WHEN view IS NULL THEN classid ELSE 'pg_class'::regclass END,
           coalesce(view, objid), objsubid
    FROM pg_depend
    LEFT JOIN LATERAL (SELECT ev_class FROM pg_rewrite
                       WHERE (tableoid, oid, rulename) = (classid, objid, '_RETURN')
                       OFFSET 0) rule (view) ON true
    WHERE (refclassid, refobjid) = (used_class, used) AND deptype <> 'i'
      AND refobjsubid BETWEEN coalesce(num, 0) AND coalesce(num, 32767)
$$;

CREATE OR REPLACE FUNCTION snowflake_internal.relkind_of(class regclass, id oid) RETURNS "char"
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT relkind FROM pg_class WHERE oid = id AND class = 'pg_class'::regclass
$$;

-- The objects that make ALTER COLUMN TYPE refuse a column.  The server itself
-- rebuilds indexes, constraints, statistics and the column's own default.
CREATE OR REPLACE FUNCTION snowflake_internal.column_users(relation regclass, num smallint)
RETURNS TABLE (class regclass, id oid, part integer)
LANGUAGE sql STABLE ROWS 1 SET search_path = pg_catalog, pg_temp AS $$
    SELECT * FROM snowflake_internal.users_of('pg_class', relation, num) u
    WHERE CASE u.class
          WHEN 'pg_class'::regclass
          THEN u.part <> 0 OR snowflake_internal.relkind_of(u.class, u.id) IN ('v', 'm')
          WHEN 'pg_attrdef'::regclass
          THEN (SELECT adnum <> num FROM pg_attrdef WHERE oid = u.id)
          WHEN 'pg_trigger'::regclass
          THEN u.id NOT IN (SELECT trigger FROM snowflake_internal.shadows(relation)
                            WHERE trigger IS NOT NULL)
          ELSE u.class IN ('pg_rewrite'::regclass, 'pg_policy'::regclass,
                           'pg_proc'::regclass, 'pg_publication_rel'::regclass) END
    UNION ALL
    -- Open sessions have compiled these triggers for the narrow type.  Where we
    -- may not touch the function, a new trigger makes them compile it again.
    SELECT t.tableoid, t.oid, 0
    FROM pg_trigger t JOIN pg_proc p ON p.oid = tgfoid
    WHERE tgrelid = relation AND prolang = (SELECT oid FROM pg_language WHERE lanname = 'plpgsql')
      AND NOT snowflake_internal.may_recompile(p.oid) AND has_function_privilege(p.oid, 'EXECUTE')
      AND NOT snowflake_internal.is_filler(p.proname)
$$;

-- What would go if a view were dropped, but for its own columns' defaults.
CREATE OR REPLACE FUNCTION snowflake_internal.view_users(view regclass)
RETURNS TABLE (class regclass, id oid, part integer)
LANGUAGE sql STABLE ROWS 1 SET search_path = pg_catalog, pg_temp AS $$
    SELECT u.*
    FROM pg_class c JOIN pg_type t ON t.oid = c.reltype,
         LATERAL (VALUES (c.tableoid, c.oid), (t.tableoid, t.oid), (t.tableoid, t.typarray))
             used (class, id),
         snowflake_internal.users_of(used.class, used.id, NULL) u
    WHERE c.oid = view AND c.relkind IN ('v', 'm')
      AND (u.class, u.id) <> ('pg_class'::regclass, view)
      AND (u.class::oid, u.id) NOT IN (SELECT tableoid, oid FROM pg_attrdef WHERE adrelid = view)
$$;

CREATE OR REPLACE FUNCTION snowflake_internal.dependents(narrow snowflake_internal.narrow_column[])
RETURNS SETOF snowflake_internal.dependent
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    WITH RECURSIVE found (class, id, part, depth, cause) AS (
        SELECT u.*, 1, format('%s.%I', n.rel, n.col) COLLATE "C"
        FROM unnest(narrow) n, snowflake_internal.column_users(n.rel, n.num) u
        UNION
        -- The bound ends the search among views that were made to form a circle.
        SELECT u.*, f.depth + 1, f.cause
        FROM found f, snowflake_internal.view_users(f.id) u
        WHERE f.class = 'pg_class'::regclass AND f.depth < 1000
    )
    SELECT class, id, min(part), max(depth), min(cause) FROM found
    -- TimescaleDB drops and creates a chunk's triggers with those of its hypertable.
    WHERE (class::oid, id) NOT IN (SELECT t.tableoid, t.oid
                                   FROM snowflake_internal.chunks() chunk
                                   JOIN pg_inherits ON inhrelid = chunk
                                   JOIN pg_trigger t ON t.tgrelid = chunk
                                   JOIN pg_trigger p ON (p.tgrelid, p.tgname) = (inhparent, t.tgname))
    GROUP BY class, id
$$;

CREATE OR REPLACE FUNCTION snowflake_internal.analyze_job(
    keys snowflake_internal.column_ref[], also snowflake_internal.column_ref[], layout text)
RETURNS snowflake_internal.job
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp
SET enable_seqscan = off SET jit = off AS $$
DECLARE
    job snowflake_internal.job := (keys, also, layout);
BEGIN
    SELECT coalesce(array_agg(DISTINCT rel), '{}'),
           coalesce(array_agg((rel, col, attnum, atttypid, attinhcount)::snowflake_internal.narrow_column
                              ORDER BY rel::text COLLATE "C", attnum)
                    FILTER (WHERE snowflake_internal.base_type(atttypid)
                                  IN ('smallint'::regtype, 'integer')), '{}')
    INTO job.tables, job.narrow
    FROM snowflake_internal.tied_columns(keys || also)
    JOIN pg_attribute ON (attrelid, attname) = (rel, col);

    -- A new default goes to the whole family, if any member lacks it.
    job.changing := ARRAY(
        SELECT k
        FROM unnest(keys) key, snowflake_internal.key_columns(key) k
        WHERE EXISTS (SELECT FROM snowflake_internal.key_columns(key) member
                      WHERE snowflake_internal.same_layout(member.layout, job.layout) IS NOT TRUE));

    job.dependents := ARRAY(
        SELECT d FROM snowflake_internal.dependents(job.narrow) d
        ORDER BY d.depth, (pg_identify_object(d.class, d.id, 0)).identity COLLATE "C");
    RETURN job;
END
$$;

CREATE OR REPLACE FUNCTION snowflake_internal.is_done(job snowflake_internal.job) RETURNS boolean
LANGUAGE sql IMMUTABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT cardinality((job).changing) + cardinality((job).narrow) = 0
$$;

-- The objects of one catalog that use a narrow column.
CREATE OR REPLACE FUNCTION snowflake_internal.on_narrow_columns(job snowflake_internal.job, catalog regclass)
RETURNS SETOF oid
LANGUAGE sql STABLE ROWS 10 SET search_path = pg_catalog, pg_temp AS $$
    SELECT DISTINCT u.id
    FROM unnest((job).narrow) n, snowflake_internal.users_of('pg_class', n.rel, n.num) u
    WHERE u.class = catalog
$$;

-- The indexes that hold a narrow column, or use it in an expression.
CREATE OR REPLACE FUNCTION snowflake_internal.narrow_indexes(job snowflake_internal.job) RETURNS SETOF oid
LANGUAGE sql STABLE ROWS 10 SET search_path = pg_catalog, pg_temp AS $$
    SELECT id FROM snowflake_internal.on_narrow_columns(job, 'pg_class') id JOIN pg_class ON oid = id
    WHERE relkind IN ('i', 'I') AND NOT snowflake_internal.is_shadow_index(relname)
    UNION
    SELECT conindid
    FROM snowflake_internal.on_narrow_columns(job, 'pg_constraint') id
    JOIN pg_constraint ON oid = id
    WHERE contype IN ('p', 'u', 'x')
$$;

-- The foreign keys that are rebuilt with a narrow column or one of those indexes.
CREATE OR REPLACE FUNCTION snowflake_internal.narrow_foreign_keys(job snowflake_internal.job)
RETURNS SETOF oid
LANGUAGE sql STABLE ROWS 10 SET search_path = pg_catalog, pg_temp AS $$
    SELECT oid
    FROM (SELECT snowflake_internal.on_narrow_columns(job, 'pg_constraint')
          UNION
          SELECT u.id
          FROM snowflake_internal.narrow_indexes(job) index,
               snowflake_internal.users_of('pg_class', index, NULL) u
          WHERE u.class = 'pg_constraint'::regclass) found (id)
    JOIN pg_constraint ON oid = id
    WHERE contype = 'f'
$$;

-- The relation that must be locked, and owned, to drop a dependent.
CREATE OR REPLACE FUNCTION snowflake_internal.relation_of(d snowflake_internal.dependent) RETURNS regclass
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT CASE (d).class
        WHEN 'pg_class'::regclass
        THEN coalesce((SELECT indrelid FROM pg_index WHERE indexrelid = (d).id), (d).id)
        WHEN 'pg_rewrite'::regclass THEN (SELECT ev_class FROM pg_rewrite WHERE oid = (d).id)
        WHEN 'pg_trigger'::regclass THEN (SELECT tgrelid FROM pg_trigger WHERE oid = (d).id)
        WHEN 'pg_policy'::regclass THEN (SELECT polrelid FROM pg_policy WHERE oid = (d).id)
        WHEN 'pg_publication_rel'::regclass
        THEN (SELECT prrelid FROM pg_publication_rel WHERE oid = (d).id)
        WHEN 'pg_statistic_ext'::regclass
        THEN (SELECT stxrelid FROM pg_statistic_ext WHERE oid = (d).id) END
$$;

-- The functions that a conversion affects.  The catalogs record nothing of what
-- most function bodies use, so this goes by the words in them.

CREATE OR REPLACE FUNCTION snowflake_internal.may_recompile(function oid) RETURNS boolean
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT pg_has_role(proowner, 'USAGE') AND has_schema_privilege(pronamespace, 'USAGE')
    FROM pg_proc WHERE oid = function
$$;

CREATE OR REPLACE FUNCTION snowflake_internal.user_functions() RETURNS TABLE (oid oid, prosrc text)
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT p.oid, p.prosrc
    FROM pg_proc p JOIN pg_language l ON l.oid = prolang
    WHERE lanname NOT IN ('c', 'internal')
      AND pronamespace NOT IN ('pg_catalog'::regnamespace, 'information_schema'::regnamespace,
                               'snowflake_internal'::regnamespace)
      AND NOT snowflake_internal.is_filler(proname)
$$;

-- The users' functions whose bodies have one of these names in them.
CREATE OR REPLACE FUNCTION snowflake_internal.functions_naming(names name[]) RETURNS SETOF oid
LANGUAGE sql STABLE ROWS 10 SET search_path = pg_catalog, pg_temp SET jit = off AS $$
    WITH odd AS MATERIALIZED (
        SELECT quote_ident(name) FROM unnest(names) name
        WHERE translate(name, '_', '') ~ '[[:space:][:punct:]]'
    )
    SELECT p.oid FROM snowflake_internal.user_functions() p
    WHERE cardinality(names) > 0 AND NOT snowflake_internal.is_extension_member('pg_proc', p.oid)
      AND (EXISTS (SELECT FROM odd WHERE strpos(prosrc, quote_ident) > 0)
           OR (SELECT bool_or(word[1] IN (SELECT lower(unnest(names))))
               FROM regexp_matches(lower(prosrc), '(?:[^[:space:][:punct:]]|_)+', 'g') word))
$$;

-- The functions that take or return rows of these relations.
CREATE OR REPLACE FUNCTION snowflake_internal.row_functions(relations regclass[]) RETURNS SETOF oid
LANGUAGE sql STABLE ROWS 10 SET search_path = pg_catalog, pg_temp AS $$
    SELECT DISTINCT u.id
    FROM unnest(relations) rel JOIN pg_class c ON c.oid = rel JOIN pg_type t ON t.oid = reltype,
         unnest(ARRAY[t.oid, typarray]) type, snowflake_internal.users_of('pg_type', type, NULL) u
    WHERE u.class = 'pg_proc'::regclass
$$;

-- The users' functions that mention one of these relations, are its triggers, or
-- handle its rows, as the caller of a function that returns them does too.
CREATE OR REPLACE FUNCTION snowflake_internal.functions_using(relations regclass[]) RETURNS SETOF oid
LANGUAGE sql STABLE ROWS 10 SET search_path = pg_catalog, pg_temp SET jit = off AS $$
    SELECT oid FROM snowflake_internal.user_functions()
    INTERSECT (
        SELECT tgfoid FROM unnest(relations) rel JOIN pg_trigger ON tgrelid = rel
        UNION
        SELECT snowflake_internal.row_functions(relations)
        UNION
        SELECT u.id FROM unnest(relations) rel, snowflake_internal.users_of('pg_class', rel, NULL) u
        WHERE u.class = 'pg_proc'::regclass
        UNION
        SELECT snowflake_internal.functions_naming(ARRAY(
            SELECT relname FROM unnest(relations) rel JOIN pg_class ON oid = rel
            UNION
            SELECT proname FROM snowflake_internal.row_functions(relations) id JOIN pg_proc ON oid = id)))
$$;

-- The PL/pgSQL functions that open sessions may have compiled for a narrow type.
CREATE OR REPLACE FUNCTION snowflake_internal.outdated_functions(job snowflake_internal.job)
RETURNS SETOF regprocedure
LANGUAGE sql STABLE ROWS 10 SET search_path = pg_catalog, pg_temp AS $$
    SELECT p.oid
    FROM snowflake_internal.functions_using(ARRAY(
             SELECT rel FROM unnest((job).narrow)
             UNION SELECT id FROM unnest((job).dependents) WHERE class = 'pg_class'::regclass)) id
    JOIN pg_proc p ON p.oid = id
    WHERE cardinality((job).narrow) > 0
      AND prolang = (SELECT oid FROM pg_language WHERE lanname = 'plpgsql')
$$;

-- An ALTER that changes nothing makes every session compile a function again.
CREATE OR REPLACE FUNCTION snowflake_internal.recompilation(job snowflake_internal.job) RETURNS text[]
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT ARRAY(
        SELECT format('ALTER ROUTINE %s SECURITY %s', function,
                      CASE WHEN prosecdef THEN 'DEFINER' ELSE 'INVOKER' END)
        FROM snowflake_internal.outdated_functions(job) function JOIN pg_proc ON oid = function
        WHERE snowflake_internal.may_recompile(function)
        ORDER BY function::text COLLATE "C")
$$;

-- The functions that may put a key into an integer.
CREATE OR REPLACE FUNCTION snowflake_internal.suspect_functions(job snowflake_internal.job)
RETURNS SETOF regprocedure
LANGUAGE sql STABLE ROWS 10 SET search_path = pg_catalog, pg_temp AS $$
    SELECT oid
    FROM snowflake_internal.functions_using((job).tables) id JOIN pg_proc ON oid = id
    WHERE prosrc ~* '\m(int|integer|smallint|int2|int4)\M'
       OR (coalesce(proallargtypes, proargtypes::oid[]) || prorettype)::regtype[]
          && '{smallint, integer, smallint[], integer[]}'
$$;

-- The statements that drop a dependent, and those that create it again as it was.

CREATE OR REPLACE FUNCTION snowflake_internal.role_name(role oid) RETURNS text
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT CASE role WHEN 0 THEN 'PUBLIC' ELSE role::regrole::text END
$$;

CREATE OR REPLACE FUNCTION snowflake_internal.option_list(options text[], prefix text DEFAULT '')
RETURNS text
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT string_agg(format('%s%I = %L', prefix, option_name, option_value), ', ')
    FROM pg_options_to_table(options)
$$;

CREATE OR REPLACE FUNCTION snowflake_internal.tablespace_of(relation regclass) RETURNS text
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT ' TABLESPACE ' || quote_ident(spcname)
    FROM pg_class c JOIN pg_tablespace t ON t.oid = reltablespace WHERE c.oid = relation
$$;

-- An object as DROP and COMMENT name it.
CREATE OR REPLACE FUNCTION snowflake_internal.object_name(class regclass, id oid, part integer DEFAULT 0)
RETURNS text
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT CASE WHEN part <> 0 THEN 'COLUMN'
                WHEN type = 'table constraint' THEN 'CONSTRAINT'
                WHEN type = 'statistics object' THEN 'STATISTICS'
                ELSE upper(type COLLATE "C") END || ' ' || identity
    FROM pg_identify_object(class, id, part)
$$;

CREATE OR REPLACE FUNCTION snowflake_internal.comment_of(class regclass, id oid, part integer DEFAULT 0)
RETURNS text
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT description FROM pg_description WHERE (objoid, classoid, objsubid) = (id, class, part)
$$;

-- Here and below, a NULL stands for a statement that is not needed.
CREATE OR REPLACE FUNCTION snowflake_internal.comment_statement(class regclass, id oid, part integer DEFAULT 0)
RETURNS text
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT 'COMMENT ON ' || snowflake_internal.object_name(class, id, part)
           || ' IS ' || quote_literal(snowflake_internal.comment_of(class, id, part))
$$;

CREATE OR REPLACE FUNCTION snowflake_internal.grants(relation regclass, col name, acl aclitem[])
RETURNS text[]
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT ARRAY(
        SELECT format('GRANT %s ON %s TO %s%s',
                      string_agg(concat(privilege_type, ' (' || quote_ident(col) || ')'), ', '),
                      relation, snowflake_internal.role_name(grantee),
                      CASE WHEN is_grantable THEN ' WITH GRANT OPTION' END)
        FROM aclexplode(acl) WITH ORDINALITY
        GROUP BY grantee, is_grantable ORDER BY min(ordinality))
$$;

-- Everything that a column has, but for its type, default and constraints.
CREATE OR REPLACE FUNCTION snowflake_internal.column_settings(relation regclass, num smallint) RETURNS text[]
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT ARRAY(SELECT format('ALTER TABLE %s ALTER %I SET %s', relation, attname, setting)
                 FROM unnest(ARRAY[
                     'STATISTICS ' || nullif(attstattarget, -1),
                     '(' || snowflake_internal.option_list(attoptions) || ')',
                     'STORAGE ' || CASE nullif(attstorage, typstorage)
                         WHEN 'p' THEN 'PLAIN' WHEN 'e' THEN 'EXTERNAL'
                         WHEN 'm' THEN 'MAIN' WHEN 'x' THEN 'EXTENDED' END,
                     'COMPRESSION ' || CASE attcompression
                         WHEN 'p' THEN 'pglz' WHEN 'l' THEN 'lz4' END]) setting
                 WHERE setting IS NOT NULL)
           || snowflake_internal.comment_statement('pg_class', relation, num)
           || snowflake_internal.grants(relation, attname, attacl)
    FROM pg_attribute JOIN pg_type t ON t.oid = atttypid
    WHERE (attrelid, attnum) = (relation, num)
$$;

CREATE OR REPLACE FUNCTION snowflake_internal.default_statement(relation regclass, num smallint) RETURNS text
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT format('ALTER TABLE %s ALTER %I SET DEFAULT %s', relation, attname,
                  pg_get_expr(adbin, adrelid))
    FROM pg_attrdef JOIN pg_attribute ON (attrelid, attnum) = (adrelid, adnum)
    WHERE (adrelid, adnum) = (relation, num)
$$;

-- A new view gets the default privileges of whoever creates it, so we clear them.
CREATE OR REPLACE FUNCTION snowflake_internal.view_grants(view regclass) RETURNS text[]
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT format('REVOKE ALL ON %s FROM %s', view,
                  (SELECT string_agg(snowflake_internal.role_name(role), ', ' ORDER BY role)
                   FROM (SELECT unnest(grantees || relowner) GROUP BY 1) roles (role)))
           || snowflake_internal.grants(view, NULL, coalesce(relacl, acldefault('r', relowner)))
    FROM pg_class c, LATERAL (
        SELECT array_agg(grantee) FROM pg_default_acl, aclexplode(defaclacl)
        WHERE defaclrole = (SELECT oid FROM pg_roles WHERE rolname = current_user)
          AND defaclobjtype = 'r' AND defaclnamespace IN (0, relnamespace)) defaults (grantees)
    WHERE c.oid = view AND (relacl IS NOT NULL OR grantees IS NOT NULL)
$$;

-- A materialized view is filled later, by REFRESH, which runs as its owner.
CREATE OR REPLACE FUNCTION snowflake_internal.view_statements(view regclass) RETURNS text[]
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT ARRAY[
               concat('CREATE ', snowflake_internal.object_name('pg_class', view),
                      (SELECT ' USING ' || quote_ident(amname) FROM pg_am WHERE oid = relam),
                      ' WITH (' || nullif(concat_ws(', ',
                          snowflake_internal.option_list(reloptions),
                          (SELECT snowflake_internal.option_list(toast.reloptions, 'toast.')
                           FROM pg_class toast WHERE toast.oid = c.reltoastrelid)), '') || ')',
                      snowflake_internal.tablespace_of(view),
                      E' AS\n', rtrim(pg_get_viewdef(view), ';'),
                      CASE relkind WHEN 'm' THEN E'\n  WITH NO DATA' END),
               CASE WHEN pg_get_userbyid(relowner) <> current_user
                    THEN format('ALTER TABLE %s OWNER TO %s', view, relowner::regrole) END]
           || snowflake_internal.view_grants(view)
           || ARRAY(SELECT unnest(snowflake_internal.default_statement(view, attnum)
                                  || snowflake_internal.column_settings(view, attnum))
                    FROM pg_attribute
                    WHERE attrelid = view AND attnum > 0
                      -- Most columns of a plain view have nothing, and asking is slow.
                      AND (relkind = 'm' OR atthasdef OR attacl IS NOT NULL
                           OR attnum IN (SELECT objsubid FROM pg_description WHERE objoid = view))
                    ORDER BY attnum)
    FROM pg_class c WHERE c.oid = view
$$;

CREATE OR REPLACE FUNCTION snowflake_internal.index_targets(index regclass) RETURNS text[]
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT ARRAY(SELECT format('ALTER INDEX %s ALTER %s SET STATISTICS %s', index, attnum, attstattarget)
                 FROM pg_attribute WHERE attrelid = index AND attstattarget >= 0 ORDER BY attnum)
$$;

-- What an index has besides its definition, its tablespace and its comment.
CREATE OR REPLACE FUNCTION snowflake_internal.index_settings(index regclass) RETURNS text[]
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT ARRAY[
               CASE WHEN indisclustered
                    THEN format('ALTER TABLE %s CLUSTER ON %I', indrelid::regclass, relname) END,
               CASE WHEN indisreplident
                    THEN format('ALTER TABLE %s REPLICA IDENTITY USING INDEX %I',
                                indrelid::regclass, relname) END]
           || snowflake_internal.index_targets(index)
    FROM pg_index JOIN pg_class c ON c.oid = indexrelid WHERE indexrelid = index
$$;

CREATE OR REPLACE FUNCTION snowflake_internal.statistics_statements(id oid) RETURNS text[]
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT ARRAY[pg_get_statisticsobjdef(id),
                 format('ALTER %s OWNER TO %s', name, stxowner::regrole),
                 'ALTER ' || name || ' SET STATISTICS ' || nullif(stxstattarget, -1)]
    FROM pg_statistic_ext, snowflake_internal.object_name('pg_statistic_ext', id) name
    WHERE oid = id
$$;

-- "kind" is TRIGGER or RULE, and "state" is as in pg_trigger.tgenabled.
CREATE OR REPLACE FUNCTION snowflake_internal.firing_statement(
    relation regclass, kind text, name name, state "char")
RETURNS text
LANGUAGE sql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
    SELECT format('ALTER TABLE ONLY %s %s %s %I', relation,
                  CASE state WHEN 'D' THEN 'DISABLE' WHEN 'O' THEN 'ENABLE'
                             WHEN 'R' THEN 'ENABLE REPLICA' WHEN 'A' THEN 'ENABLE ALWAYS' END,
                  kind, name)
$$;

CREATE OR REPLACE FUNCTION snowflake_internal.policy_statement(id oid) RETURNS text
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT concat('CREATE ', snowflake_internal.object_name('pg_policy', id),
                  CASE WHEN NOT polpermissive THEN ' AS RESTRICTIVE' END,
                  ' FOR ', CASE polcmd WHEN 'r' THEN 'SELECT' WHEN 'a' THEN 'INSERT'
                                       WHEN 'w' THEN 'UPDATE' WHEN 'd' THEN 'DELETE' ELSE 'ALL' END,
                  ' TO ', (SELECT string_agg(snowflake_internal.role_name(role), ', ')
                           FROM unnest(polroles) role),
                  ' USING (' || pg_get_expr(polqual, polrelid) || ')',
                  ' WITH CHECK (' || pg_get_expr(polwithcheck, polrelid) || ')')
    FROM pg_policy WHERE oid = id
$$;

-- Only from PostgreSQL 15 on does a publication use columns, or have these fields.
CREATE OR REPLACE FUNCTION snowflake_internal.publication_statement(id oid, action text) RETURNS text
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN concat(format('ALTER PUBLICATION %I %s TABLE ONLY %s', pubname, action, prrelid::regclass),
                  CASE action WHEN 'ADD' THEN concat(
                      (SELECT ' (' || string_agg(quote_ident(attname), ', ' ORDER BY attnum) || ')'
                       FROM pg_attribute WHERE attrelid = prrelid AND attnum = ANY (prattrs)),
                      ' WHERE (' || pg_get_expr(prqual, prrelid) || ')') END)
    FROM pg_publication_rel r JOIN pg_publication p ON p.oid = prpubid WHERE r.oid = id;
END
$$;

-- The first statement creates the object, unless its parent's does: that is so
-- for a partition's trigger.  NULL for a kind that we cannot create again.
-- The settings make constants read back exactly, in any session.
CREATE OR REPLACE FUNCTION snowflake_internal.creation(d snowflake_internal.dependent) RETURNS text[]
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp
SET DateStyle = ISO SET IntervalStyle = postgres SET extra_float_digits = 3 AS $$
    SELECT CASE
        WHEN snowflake_internal.relkind_of((d).class, (d).id) IN ('v', 'm')
        THEN snowflake_internal.view_statements((d).id)
        WHEN snowflake_internal.relkind_of((d).class, (d).id) = 'i'
        THEN ARRAY[pg_get_indexdef((d).id),
                   'ALTER INDEX ' || (d).id::regclass || ' SET' || snowflake_internal.tablespace_of((d).id)]
             || snowflake_internal.index_settings((d).id)
        WHEN (d).class = 'pg_trigger'::regclass
        THEN (SELECT ARRAY[CASE tgparentid WHEN 0 THEN pg_get_triggerdef(oid) END,
                           snowflake_internal.firing_statement(tgrelid, 'TRIGGER', tgname,
                                                               nullif(tgenabled, 'O')),
                           snowflake_internal.comment_statement('pg_constraint', tgconstraint)]
              FROM pg_trigger WHERE oid = (d).id)
        WHEN (d).class = 'pg_rewrite'::regclass
        THEN (SELECT ARRAY[rtrim(pg_get_ruledef(oid), ';'),
                           snowflake_internal.firing_statement(ev_class, 'RULE', rulename,
                                                               nullif(ev_enabled, 'O'))]
              FROM pg_rewrite WHERE oid = (d).id)
        WHEN (d).class = 'pg_policy'::regclass
        THEN ARRAY[snowflake_internal.policy_statement((d).id)]
        WHEN (d).class = 'pg_publication_rel'::regclass
        THEN ARRAY[snowflake_internal.publication_statement((d).id, 'ADD')]
        WHEN (d).class = 'pg_statistic_ext'::regclass
        THEN snowflake_internal.statistics_statements((d).id) END
$$;

-- The dependents in an order in which they can be created, with their statements:
-- views from the bottom up, then all that hangs on a table or view.
CREATE OR REPLACE FUNCTION snowflake_internal.in_creation_order(job snowflake_internal.job)
RETURNS TABLE (dependent snowflake_internal.dependent, statements text[])
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT (class, id, part, depth, cause)::snowflake_internal.dependent, statements
    FROM unnest((job).dependents) WITH ORDINALITY,
         snowflake_internal.creation((class, id, part, depth, cause)) statements
    ORDER BY snowflake_internal.relkind_of(class, id) IN ('v', 'm') IS NOT TRUE,
             statements[1] IS NULL, ordinality
$$;

-- Indexes and statistics go with their materialized view, and a partition's
-- trigger with its parent's.
CREATE OR REPLACE FUNCTION snowflake_internal.removal(job snowflake_internal.job) RETURNS text[]
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT ARRAY(
        SELECT CASE WHEN (d).class = 'pg_publication_rel'::regclass
                    THEN snowflake_internal.publication_statement((d).id, 'DROP')
                    ELSE 'DROP ' || snowflake_internal.object_name((d).class, (d).id) END
        FROM snowflake_internal.in_creation_order(job) WITH ORDINALITY o (d, statements, n)
        WHERE statements[1] IS NOT NULL AND (d).class <> 'pg_statistic_ext'::regclass
          AND snowflake_internal.relkind_of((d).class, (d).id) IS DISTINCT FROM 'i'
        ORDER BY n DESC)
$$;

CREATE OR REPLACE FUNCTION snowflake_internal.recreation(job snowflake_internal.job) RETURNS text[]
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT ARRAY(
        SELECT unnest(statements || snowflake_internal.comment_statement((d).class, (d).id))
        FROM snowflake_internal.in_creation_order(job) o (d, statements))
$$;

-- The materialized views that hold rows, from the bottom up.
CREATE OR REPLACE FUNCTION snowflake_internal.filled_views(job snowflake_internal.job) RETURNS SETOF regclass
LANGUAGE sql STABLE ROWS 1 SET search_path = pg_catalog, pg_temp AS $$
    SELECT c.oid
    FROM unnest((job).dependents) WITH ORDINALITY d
    JOIN pg_class c ON (c.tableoid, c.oid) = (d.class, d.id)
    WHERE relkind = 'm' AND relispopulated ORDER BY ordinality
$$;

-- A serial's sequence is set free, not dropped: it may have other users, and
-- those in function bodies and applications leave no trace.
CREATE OR REPLACE FUNCTION snowflake_internal.sequence_release(job snowflake_internal.job) RETURNS text[]
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT ARRAY(
        SELECT CASE WHEN is_identity THEN format('ALTER TABLE %s ALTER %I DROP IDENTITY', rel, col)
                    ELSE format('ALTER SEQUENCE %s OWNED BY NONE', sequence) END
        FROM unnest((job).changing) k, snowflake_internal.owned_sequences(rel, num)
        WHERE rel NOT IN (SELECT snowflake_internal.citus_tables_of(job))
          AND sequence NOT IN (SELECT snowflake_internal.citus_sequences())
        ORDER BY rel <> root, rel::text COLLATE "C")
        || snowflake_internal.citus_sequence_removal(job)
$$;

CREATE OR REPLACE FUNCTION snowflake_internal.new_default(key snowflake_internal.key_column, layout text)
RETURNS text
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT format('ALTER TABLE %s ALTER %I SET DEFAULT %s.snowflake_nextval(%s)',
                  (key).rel, (key).col, snowflake_internal.extension_schema(),
                  CASE WHEN NOT snowflake_internal.same_layout(layout, 'default')
                       THEN quote_literal(layout) END)
$$;

-- ALTER TABLE carries a default down to partitions and children.
CREATE OR REPLACE FUNCTION snowflake_internal.new_defaults(job snowflake_internal.job) RETURNS text[]
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT ARRAY(
        SELECT snowflake_internal.new_default(key, (job).layout)
        FROM unnest((job).changing) key WHERE rel = root)
$$;

-- What stands in the way of a conversion, offline or online.  Each function
-- returns all that it finds, so that one attempt shows the user the whole job.

CREATE TYPE snowflake_internal.blocker AS (problem text, remedy text);

-- Reasons why a column should not draw IDs at all.
CREATE OR REPLACE FUNCTION snowflake_internal.key_blockers(job snowflake_internal.job)
RETURNS SETOF snowflake_internal.blocker
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT found.* FROM unnest((job).changing) k, LATERAL (
        SELECT format('Column %s.%I is a generated column.', rel, col),
               format('Run ALTER TABLE %s ALTER %I DROP EXPRESSION.', rel, col)
        FROM pg_attribute
        WHERE (attrelid, attnum) = (rel, num) AND attgenerated <> '' AND rel = root
        UNION ALL
        SELECT format('Column %s.%I takes its values from %s.%I, through a foreign key.',
                      rel, col, confrelid::regclass, attname),
               'Convert that column instead, which widens this one.'
        FROM pg_constraint
        JOIN pg_attribute ON (attrelid, attnum) = (confrelid, confkey[array_position(conkey, num)])
        WHERE conrelid = rel AND contype = 'f' AND conparentid = 0 AND rel = root
        UNION ALL
        SELECT format('Column %s.%I already draws IDs in another way: %s.',
                      rel, col, pg_get_expr(adbin, adrelid)),
               'Keep it, since IDs made in two ways can collide; to go on anyway, drop the default.'
        FROM pg_attrdef d
        WHERE d.oid = default_id AND snowflake_internal.draws_ids(default_id)
          AND snowflake_internal.same_layout(k.layout, (job).layout) IS NOT TRUE
        UNION ALL
        -- DROP IDENTITY always takes the sequence with it.
        SELECT format('Identity sequence %s would be dropped, but %s uses it.',
                      sequence, pg_describe_object(u.class, u.id, u.part)),
               'Move that to another sequence, which starts above this one.'
        FROM snowflake_internal.owned_sequences(rel, num),
             snowflake_internal.users_of('pg_class', sequence, NULL) u
        WHERE is_identity
    ) found
$$;

CREATE OR REPLACE FUNCTION snowflake_internal.owner_blockers(relations regclass[])
RETURNS SETOF snowflake_internal.blocker
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT format('%s %s must change too, and you may not alter it.',
                  CASE WHEN relkind IN ('v', 'm') THEN 'View' ELSE 'Table' END, oid::regclass),
           format('Convert as a role with the rights of its owner, %s, and USAGE on its schema.',
                  relowner::regrole)
    FROM unnest(relations) rel JOIN pg_class ON oid = rel
    WHERE NOT snowflake_internal.may_alter(oid)
$$;

-- What stores whole rows of a table, however deeply they are wrapped in arrays,
-- domains and other row types.
CREATE OR REPLACE FUNCTION snowflake_internal.row_type_users(rel regclass) RETURNS SETOF text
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

CREATE OR REPLACE FUNCTION snowflake_internal.widening_blockers(job snowflake_internal.job)
RETURNS SETOF snowflake_internal.blocker
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT format('Column %s.%I must be widened, but %s.', rel, col, obstacle), remedy
    FROM unnest((job).narrow), LATERAL (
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

-- Would an object lose something if it were dropped and created again?  For a
-- relation, "num" narrows the question to one column.
CREATE OR REPLACE FUNCTION snowflake_internal.losses(class regclass, id oid, num integer DEFAULT NULL)
RETURNS SETOF text
LANGUAGE sql STABLE ROWS 1 SET search_path = pg_catalog, pg_temp AS $$
    SELECT 'belongs to an extension'
    WHERE num IS NULL AND snowflake_internal.is_extension_member(class, id)
    UNION
    SELECT 'has a security label' FROM pg_seclabel
    WHERE (objoid, classoid) = (id, class) AND objsubid = coalesce(num, objsubid)
    UNION
    SELECT format('has a grant that %s made', grantor::regrole)
    FROM pg_class c,
         LATERAL (SELECT relacl WHERE num IS NULL
                  UNION ALL
                  SELECT attacl FROM pg_attribute
                  WHERE attrelid = id AND attnum = coalesce(num, attnum)) lists (acl),
         aclexplode(acl)
    WHERE (c.tableoid, c.oid) = (class, id) AND grantor <> relowner
$$;

-- May the caller create something in a schema, and give it to that owner?
CREATE OR REPLACE FUNCTION snowflake_internal.may_create(schema oid, owner oid) RETURNS boolean
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT rolsuper OR pg_has_role(owner, 'USAGE') AND has_schema_privilege(owner, schema, 'CREATE')
    FROM pg_roles WHERE rolname = current_user
$$;

CREATE OR REPLACE FUNCTION snowflake_internal.describe(d snowflake_internal.dependent) RETURNS text
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT coalesce((SELECT pg_describe_object('pg_class'::regclass, adrelid, adnum)
                     FROM pg_attrdef WHERE (tableoid, oid) = ((d).class, (d).id)),
                    pg_describe_object((d).class, (d).id, (d).part))
$$;

-- The dependents that cannot be carried over exactly.
CREATE OR REPLACE FUNCTION snowflake_internal.dependent_blockers(job snowflake_internal.job)
RETURNS SETOF snowflake_internal.blocker
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT format('Column %s must be widened, but %s %s%s.', cause, snowflake_internal.describe(d),
                  CASE depth WHEN 1 THEN 'uses it' ELSE 'uses it through a view' END,
                  ' and ' || reason),
           'Drop that, and create it again afterwards.'
    FROM unnest((job).dependents) d, snowflake_internal.creation(d) statements, LATERAL (
        SELECT NULL WHERE statements IS NULL
        UNION ALL
        SELECT snowflake_internal.losses(class, id) WHERE statements IS NOT NULL
        UNION ALL
        SELECT CASE relpersistence WHEN 't' THEN 'is temporary'
                    ELSE format('its owner lacks CREATE on schema %s', relnamespace::regnamespace) END
        FROM pg_class c
        WHERE (c.tableoid, c.oid) = (class, id) AND relkind IN ('v', 'm')
          AND (relpersistence = 't'
               OR snowflake_internal.may_alter(c.oid)
                  AND NOT snowflake_internal.may_create(relnamespace, relowner))
        UNION ALL
        SELECT format('you lack EXECUTE on %s', tgfoid::regprocedure) FROM pg_trigger t
        WHERE (t.tableoid, t.oid) = (class, id) AND NOT has_function_privilege(tgfoid, 'EXECUTE')
        UNION ALL
        SELECT format('belongs to %s', pubowner::regrole)
        FROM pg_publication_rel r JOIN pg_publication p ON p.oid = prpubid
        WHERE (r.tableoid, r.oid) = (class, id) AND NOT pg_has_role(pubowner, 'USAGE')
    ) found (reason)
    WHERE id NOT IN (SELECT view FROM snowflake_internal.aggregate_views())
$$;

-- Drawing a real ID also proves that the layout works on this server.  A dry
-- run in a read-only transaction makes do with a bound.
CREATE OR REPLACE FUNCTION snowflake_internal.next_id(layout text) RETURNS bigint
SET search_path = pg_catalog, pg_temp
RETURN CASE WHEN pg_catalog.current_setting('transaction_read_only')::boolean
            THEN snowflake_max(snowflake_internal.reached(), layout::snowflake_layout)
            ELSE snowflake_nextval(layout::snowflake_layout) END;

-- Existing keys that the generator could reach, or reasons why we cannot tell.
-- An ID a little ahead under another server's number is out of its reach.  One
-- that is far ahead is probably of another layout, whatever its number.  Under
-- Citus, the generator of every node counts.
CREATE OR REPLACE FUNCTION snowflake_internal.row_blockers(job snowflake_internal.job)
RETURNS SETOF snowflake_internal.blocker
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET enable_seqscan = off AS $$
DECLARE
    key snowflake_internal.key_column;
    next_id bigint;
    largest bigint;
    node_ids bigint[] := ARRAY(SELECT id FROM snowflake_internal.node_ids(job) WHERE id IS NOT NULL);
BEGIN
    FOR key IN SELECT * FROM unnest(job.changing) WHERE rel = root LOOP
        next_id := least(snowflake_internal.next_id(job.layout), (SELECT min(id) FROM unnest(node_ids) id));
        CONTINUE WHEN key.is_narrow AND next_id > 2147483647;

        -- A narrow table is about to be read in full anyway.
        RETURN QUERY
        SELECT format('Table %s has no index that gives its largest %I without a scan.',
                      coalesce(hypertable, rel), col),
               CASE WHEN hypertable IS NULL THEN format('Run CREATE INDEX CONCURRENTLY ON %s (%I).', rel, col)
                    ELSE format('Run CREATE INDEX ON %s (%I) WITH (timescaledb.transaction_per_chunk).',
                                hypertable, col) END
        FROM snowflake_internal.key_columns((key.rel, key.col))
        LEFT JOIN snowflake_internal.hypertables() h (hypertable) ON hypertable = root
        -- The rows of a Citus table are in its shards.
        WHERE (pg_relation_size(rel) > 0
               OR rel IN (SELECT snowflake_internal.citus_tables_of(job))
                  AND snowflake_internal.relkind_of('pg_class', rel) = 'r')
          AND NOT is_narrow
          AND NOT EXISTS (SELECT FROM pg_index
                          WHERE indrelid = rel AND indkey[0] = num
                            AND indisvalid AND indpred IS NULL
                            AND pg_index_column_has_property(indexrelid, 1, 'orderable'))
        UNION ALL
        SELECT format('Row-level security could hide the largest key of %s.', key.rel),
               format('Run ALTER TABLE %s NO FORCE ROW LEVEL SECURITY, and force it again afterwards.',
                      key.rel)
        WHERE row_security_active(key.rel);
        CONTINUE WHEN FOUND;

        EXECUTE format('SELECT %1$I FROM %2$s WHERE %1$I >= $1'
                       '   AND (snowflake_internal.has_own_number(%1$I, $2)'
                       '        OR snowflake_internal.has_numbers_of(%1$I, $3, $2)'
                       '        OR snowflake_internal.is_a_leap_away(snowflake_internal.time_of(%1$I, $2)) IS NOT FALSE)'
                       ' ORDER BY 1 DESC LIMIT 1', key.col, key.rel)
        INTO largest USING next_id, job.layout, node_ids;

        RETURN QUERY
        SELECT format('Column %s.%I holds %s, above what the layout would now generate.',
                      key.rel, key.col, largest),
               snowflake_internal.advice_for(largest, job.layout)
        WHERE largest IS NOT NULL;
    END LOOP;
END
$$;

-- Raises one error for all these blockers, if there are any.
CREATE OR REPLACE FUNCTION snowflake_internal.refuse(
    job snowflake_internal.job, blockers snowflake_internal.blocker[])
RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF cardinality(blockers) > 0 THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = CASE cardinality(job.keys)
                WHEN 1 THEN format('cannot convert column %s.%I', (job.keys[1]).rel, (job.keys[1]).col)
                ELSE 'cannot convert these tables' END,
            DETAIL = (SELECT string_agg(problem || E'\n  ' || remedy, E'\n' ORDER BY problem COLLATE "C")
                      FROM (SELECT DISTINCT * FROM unnest(blockers)) found),
            HINT = 'Nothing was changed.  Apply each remedy above, then convert again.';
    END IF;
END
$$;

CREATE OR REPLACE FUNCTION snowflake_internal.refuse_if_blocked(job snowflake_internal.job, online boolean)
RETURNS void
LANGUAGE sql SET search_path = pg_catalog, pg_temp AS $$
    SELECT snowflake_internal.refuse(job, ARRAY(
        SELECT snowflake_internal.key_blockers(job)
        UNION ALL
        SELECT snowflake_internal.owner_blockers(ARRAY(
            SELECT rel FROM unnest((job).changing)
            UNION SELECT rel FROM unnest((job).narrow)
            UNION SELECT snowflake_internal.relation_of(d) FROM unnest((job).dependents) d))
        UNION ALL SELECT snowflake_internal.widening_blockers(job)
        UNION ALL SELECT snowflake_internal.dependent_blockers(job)
        UNION ALL SELECT snowflake_internal.row_blockers(job)
        UNION ALL SELECT snowflake_internal.citus_blockers(job, online)
        UNION ALL SELECT snowflake_internal.hypertable_blockers(job, online)
        UNION ALL SELECT snowflake_internal.shadow_blockers(job, online)
        UNION ALL SELECT snowflake_internal.online_blockers(job) WHERE online))
$$;

-- What a conversion costs, what an application will notice, and what may hold a
-- key although the catalogs do not say so.

CREATE OR REPLACE FUNCTION snowflake_internal.snake_case(name text) RETURNS text
LANGUAGE sql IMMUTABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT lower(regexp_replace(name, '([a-z0-9])([A-Z])', E'\\1_\\2', 'g'))
$$;

-- The narrow columns whose names end as a reference to a key would be named:
-- staff_id for staff.staff_id, and category_id for categories.id.
CREATE OR REPLACE FUNCTION snowflake_internal.suspect_columns(job snowflake_internal.job) RETURNS SETOF text
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    WITH endings (ending) AS (
        SELECT unnest(ARRAY[CASE WHEN key ~ '_|.id$' THEN key END,
                            noun || '_' || key, noun || '_id', noun || 'id'])
        FROM unnest((job).keys) JOIN pg_class ON oid = rel,
             snowflake_internal.snake_case(col) key, snowflake_internal.snake_case(relname) plural,
             unnest(ARRAY[plural, regexp_replace(plural, 's$', ''), regexp_replace(plural, 'es$', ''),
                          regexp_replace(plural, 'ies$', 'y')]) noun
    ), candidates AS MATERIALIZED (
        SELECT attrelid, attnum, attname
        FROM pg_attribute, string_to_array(snowflake_internal.snake_case(attname), '_') words
        WHERE attrelid IN (SELECT snowflake_internal.user_tables()::oid)
          AND attnum > 0 AND attinhcount = 0
          AND atttypid::regtype IN ('smallint', 'integer', 'smallint[]', 'integer[]')
          AND (SELECT bool_or(array_to_string(words[i:], '_') IN (SELECT ending FROM endings))
               FROM generate_subscripts(words, 1) i)
        EXCEPT
        SELECT rel, num, col FROM unnest((job).narrow)
    )
    SELECT format('%s.%I', attrelid::regclass, attname) FROM candidates
    WHERE NOT snowflake_internal.has_foreign_key(attrelid, attnum)
      AND NOT snowflake_internal.is_serial(attrelid, attnum)
$$;

CREATE OR REPLACE FUNCTION snowflake_internal.listing(items text[]) RETURNS text
LANGUAGE sql IMMUTABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT string_agg(DISTINCT item COLLATE "C", ', ' ORDER BY item COLLATE "C") FROM unnest(items) item
$$;

-- Does one of a key's largest values come from the last day, under our own number?
CREATE OR REPLACE FUNCTION snowflake_internal.has_own_recent_ids(key snowflake_internal.key_column, layout text)
RETURNS boolean
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET enable_seqscan = off AS $$
DECLARE
    found_one boolean;
BEGIN
    EXECUTE format('SELECT EXISTS (SELECT FROM (SELECT %1$I FROM %2$s WHERE %1$I IS NOT NULL'
                   '                            ORDER BY 1 DESC LIMIT 10000) largest (id)'
                   '  WHERE snowflake_internal.time_of(id, $1) > now() - interval ''1 day'''
                   '    AND snowflake_internal.has_own_number(id, $1))', key.col, key.rel)
    INTO found_one USING layout;
    RETURN found_one;
END
$$;

CREATE OR REPLACE FUNCTION snowflake_internal.announce_key(key snowflake_internal.key_column, layout text)
RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    label text := format('%s.%I', key.rel, key.col);
BEGIN
    IF key.identity = 'a' THEN
        RAISE WARNING 'column % loses GENERATED ALWAYS', label USING
            DETAIL = 'An INSERT or UPDATE can then supply its own value.';
    END IF;

    IF snowflake_internal.is_serial(key.rel, key.num) THEN
        RAISE WARNING 'lastval() and currval() will no longer give the value of %', label USING
            HINT = 'Use INSERT ... RETURNING.';
    ELSIF key.default_id IS NOT NULL AND key.layout IS NULL THEN
        RAISE WARNING 'column % loses its default, %', label,
            (SELECT pg_get_expr(adbin, adrelid) FROM pg_attrdef WHERE oid = key.default_id);
    END IF;

    IF EXISTS (SELECT FROM snowflake_internal.key_columns((key.rel, key.col))
               JOIN pg_partitioned_table ON partrelid = rel
               WHERE partstrat <> 'h' AND num = ANY (partattrs)) THEN
        RAISE WARNING 'new values of % may fit none of its partitions', label USING
            HINT = 'Add partitions with bounds from snowflake_min() before the next INSERT.';
    END IF;

    IF key.is_narrow OR key.layout IS NOT NULL THEN
        RETURN;
    END IF;
    IF snowflake_internal.has_own_recent_ids(key, layout) THEN
        RAISE WARNING 'column % holds recent IDs that carry this server''s own number', label USING
            DETAIL = 'If an application makes IDs under that number, the server will repeat them.',
            HINT = 'Stop the application from supplying keys, or give it or the server another worker number.';
    END IF;
END
$$;

-- What the shadows can do to an application.
CREATE OR REPLACE FUNCTION snowflake_internal.announce_shadows(job snowflake_internal.job) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    tables regclass[] := ARRAY(SELECT snowflake_internal.narrow_tables(job));
    list text;
BEGIN
    list := snowflake_internal.listing(ARRAY(SELECT snowflake_internal.row_functions(tables)::regprocedure::text));
    IF list IS NOT NULL THEN
        RAISE WARNING 'these functions take or return rows whose columns will change places: %', list USING
            DETAIL = 'One that builds such a row from a list of columns fails until the swap, and then mixes up the values.',
            HINT = 'Make it select all of the columns with *, or convert offline.';
    END IF;

    -- With a BEFORE UPDATE row trigger (the bits 2, 16 and 1), as a filler is, the
    -- server chooses an update's row lock by the columns that it names.  Without
    -- one, it goes by the values that really change.
    list := snowflake_internal.listing(ARRAY(
        SELECT rel::text FROM unnest(tables) rel
        WHERE rel IN (SELECT confrelid FROM pg_constraint WHERE contype = 'f')
          AND NOT EXISTS (SELECT FROM pg_trigger WHERE tgrelid = rel AND tgtype & 19 = 19)));
    IF list IS NOT NULL THEN
        RAISE NOTICE 'until the swap, an UPDATE that names a unique column takes a stronger row lock in %', list USING
            DETAIL = 'Two transactions that each insert a reference to one row, and then update it so, can deadlock.',
            HINT = 'Have the application name only the columns that it changes.';
    END IF;
END
$$;

CREATE OR REPLACE FUNCTION snowflake_internal.announce(job snowflake_internal.job, online boolean)
RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    list text;
BEGIN
    list := snowflake_internal.listing(ARRAY(SELECT rel::text FROM unnest(job.narrow) WHERE parents = 0));
    IF list IS NOT NULL AND online THEN
        RAISE NOTICE 'widening to bigint copies columns of %', list USING
            DETAIL = 'Until the swap these tables have extra columns, and afterwards each widened column comes last.  '
                     'That affects SELECT *, and INSERT without a list of columns.  '
                     'A prepared statement that returns a changed column must be prepared again.';
        PERFORM snowflake_internal.announce_shadows(job);
    ELSIF list IS NOT NULL THEN
        RAISE NOTICE 'widening to bigint rewrites %', list USING
            DETAIL = 'Reads and writes wait until the transaction ends.  '
                     'A prepared statement that returns a widened column must be prepared again.';
    END IF;

    list := snowflake_internal.listing(ARRAY(SELECT snowflake_internal.filled_views(job)::text));
    IF list IS NOT NULL THEN
        RAISE NOTICE 'these materialized views will be refreshed: %', list;
    END IF;

    PERFORM snowflake_internal.announce_key(key, job.layout)
    FROM unnest(job.changing) key WHERE rel = root;

    list := snowflake_internal.listing(ARRAY(SELECT snowflake_internal.dropped_sequences(job)::text));
    IF list IS NOT NULL THEN
        RAISE WARNING 'these sequences will be dropped: %', list USING
            DETAIL = 'Citus does not widen a column that has a sequence.';
    END IF;

    list := snowflake_internal.listing(ARRAY(SELECT snowflake_internal.suspect_columns(job)));
    IF list IS NOT NULL THEN
        RAISE NOTICE 'these narrow columns are named like a converted key: %', list USING
            HINT = 'If they hold its values, name them in "also", which widens them too.';
    END IF;

    list := snowflake_internal.listing(ARRAY(SELECT snowflake_internal.suspect_functions(job)::text));
    IF list IS NOT NULL THEN
        RAISE NOTICE 'these functions use a converted table, and take or declare an integer: %', list USING
            HINT = 'If that holds a key, make it a bigint before you convert.';
    END IF;

    list := snowflake_internal.listing(ARRAY(
        SELECT function::text
        FROM snowflake_internal.outdated_functions(job) function JOIN pg_proc ON oid = function
        WHERE NOT snowflake_internal.may_recompile(function) AND prorettype <> 'trigger'::regtype));
    IF list IS NOT NULL THEN
        RAISE WARNING 'open sessions may fail in these functions until they reconnect: %', list USING
            HINT = 'Convert as a role that may alter them, or have their owner replace them afterwards.';
    END IF;
END
$$;

-- Refuses a job that is blocked, and otherwise announces it if asked to.  Looking
-- takes weak locks, which must not be held while we try for the strong ones.
CREATE OR REPLACE FUNCTION snowflake_internal.review(job snowflake_internal.job, online boolean, aloud boolean)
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

-- Taking locks without making an application's transaction a deadlock's victim.
--
-- An insert locks the child and then the parent, and other transactions do the
-- reverse, so no order is safe.  But a session looks for a deadlock only once,
-- when it has waited for deadlock_timeout.  So we try for all our locks within a
-- time in which no session looks, and if that fails we let go and try again.
--
-- In this folder, SQLSTATE SF000 only ever serves to roll back a block, which
-- releases the locks that were taken in it.

-- How long we may wait for locks from now on, up to "wanted".  The application
-- queues behind us meanwhile, so it is never long.
CREATE OR REPLACE FUNCTION snowflake_internal.lock_budget(wanted interval) RETURNS interval
LANGUAGE sql SET search_path = pg_catalog, pg_temp AS $$
    SELECT least(wanted, interval '400 ms', timeout * 0.4,
                 (SELECT min(waitstart) + timeout - margin - clock_timestamp() FROM pg_locks
                  WHERE NOT granted AND waitstart + timeout + margin > clock_timestamp()))
    FROM CAST(current_setting('deadlock_timeout') AS interval) timeout,
         least(interval '20 ms', timeout * 0.1) margin
$$;

CREATE OR REPLACE FUNCTION snowflake_internal.limit_lock_waits(wait interval) RETURNS text
RETURN pg_catalog.set_config('lock_timeout',
                             greatest(1, (extract(epoch FROM wait) * 1000)::integer)::text, true);

-- LOCK refuses sequences, and would go on from a view to its tables.  An ALTER
-- that changes nothing locks just the one relation.
CREATE OR REPLACE FUNCTION snowflake_internal.lock_statement(relation regclass, mode text) RETURNS text
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT CASE WHEN relkind IN ('r', 'p') AND has_schema_privilege(relnamespace, 'USAGE')
                     AND has_table_privilege(oid, 'UPDATE, DELETE, TRUNCATE')
                THEN format('LOCK ONLY %s IN %s MODE', relation, mode)
                WHEN snowflake_internal.may_alter(oid)
                THEN format('ALTER TABLE %s OWNER TO %s', relation, relowner::regrole) END
    FROM pg_class WHERE oid = relation
$$;

-- Autovacuum gives way only to a session that has waited for deadlock_timeout.
-- This mode conflicts with its lock but with no read or write, so we can wait.
CREATE OR REPLACE FUNCTION snowflake_internal.wait_for_maintenance(relation regclass) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    statement text := snowflake_internal.lock_statement(relation, 'SHARE UPDATE EXCLUSIVE');
BEGIN
    IF statement LIKE 'LOCK %' THEN
        EXECUTE statement;
        RAISE SQLSTATE 'SF000';
    END IF;
EXCEPTION WHEN SQLSTATE 'SF000' THEN
    RETURN;
END
$$;

-- Locks those of the relations that the caller may lock.  It keeps trying until
-- the caller's lock_timeout has passed, if there is one.
CREATE OR REPLACE FUNCTION snowflake_internal.lock_all(relations regclass[], mode text) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    patience text := current_setting('lock_timeout');
    give_up_at timestamptz := clock_timestamp() + nullif(patience::interval, '0');
    report_at timestamptz := clock_timestamp() + interval '10 s';
    attempt integer := 0;
    budget interval;
    deadline timestamptz;
    relation regclass;
BEGIN
    LOOP
        -- Most attempts are short, and every so often one can outlast a longer
        -- transaction: 10, 20, 10, 40, 10, 20, 10, 80 ms and so on.
        attempt := attempt % 64 + 1;
        budget := snowflake_internal.lock_budget(interval '10 ms' * (attempt & -attempt));
        deadline := clock_timestamp() + budget;
        IF budget > '0' THEN
            BEGIN
                FOREACH relation IN ARRAY relations LOOP
                    PERFORM snowflake_internal.limit_lock_waits(deadline - clock_timestamp());
                    EXECUTE coalesce(snowflake_internal.lock_statement(relation, mode), 'SELECT');
                END LOOP;
                PERFORM set_config('lock_timeout', patience, true);
                RETURN;
            EXCEPTION WHEN lock_not_available THEN
                -- The application probably locks this one first, so we will too.
                relations := relation || array_remove(relations, relation);
            END;
        END IF;

        IF clock_timestamp() > give_up_at THEN
            RAISE lock_not_available USING
                MESSAGE = format('could not lock %s within lock_timeout', relations[1]),
                HINT = 'Look in pg_stat_activity for a long transaction that uses it, then try again.';
        END IF;
        IF clock_timestamp() > report_at THEN
            RAISE NOTICE 'still trying to lock %', relations[1];
            report_at := clock_timestamp() + interval '10 s';
        END IF;
        PERFORM snowflake_internal.wait_for_maintenance(relations[1]);
        PERFORM pg_sleep_for(greatest(budget, interval '10 ms') * (1 + random()));
    END LOOP;
END
$$;

-- Every relation that the job's statements lock against writes, in the order in
-- which most transactions use them: views, tables that refer to keys, the keys'
-- tables, and their sequences.
CREATE OR REPLACE FUNCTION snowflake_internal.relations_to_lock(job snowflake_internal.job)
RETURNS regclass[]
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT ARRAY(
        SELECT rel FROM (
            SELECT snowflake_internal.relation_of(d), -depth FROM unnest((job).dependents) d
            UNION ALL
            SELECT unnest(ARRAY[conrelid, confrelid]), 0
            FROM snowflake_internal.narrow_foreign_keys(job) id JOIN pg_constraint ON oid = id
            UNION ALL
            SELECT rel, 0 FROM unnest((job).narrow)
            UNION ALL
            SELECT rel, 1 FROM unnest((job).changing)
            UNION ALL
            SELECT sequence, 2
            FROM (SELECT rel, num FROM unnest((job).changing)
                  UNION SELECT rel, num FROM unnest((job).narrow)) columns,
                 snowflake_internal.owned_sequences(rel, num)
        ) found (rel, rank)
        WHERE rel IS NOT NULL GROUP BY rel ORDER BY max(rank), rel)
$$;

-- Printing a view, rule or policy takes a weak lock on every table that it reads,
-- until the transaction ends.  This takes those, or returns false after "wait".
CREATE OR REPLACE FUNCTION snowflake_internal.lock_definitions(job snowflake_internal.job, wait interval)
RETURNS boolean
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET lock_timeout = 0 AS $$
BEGIN
    PERFORM snowflake_internal.limit_lock_waits(wait);
    PERFORM snowflake_internal.creation(d) FROM unnest(job.dependents) d;
    RETURN true;
EXCEPTION WHEN lock_not_available THEN
    RETURN false;
END
$$;

-- Locks all that a job changes, and returns the job as it then stands.
CREATE OR REPLACE FUNCTION snowflake_internal.lock_job(job snowflake_internal.job)
RETURNS snowflake_internal.job
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    locked regclass[];
    give_up_at timestamptz := clock_timestamp() + nullif(current_setting('lock_timeout')::interval, '0');
BEGIN
    -- An older snapshot would miss what was committed while we waited.
    IF current_setting('transaction_isolation') IN ('repeatable read', 'serializable') THEN
        RAISE invalid_transaction_state USING
            MESSAGE = 'cannot convert a table at this isolation level',
            DETAIL = 'The transaction might not see the newest keys and foreign keys.',
            HINT = 'Start it with BEGIN ISOLATION LEVEL READ COMMITTED.';
    END IF;

    -- A table can gain foreign keys and views until it is locked.
    LOOP
        locked := snowflake_internal.relations_to_lock(job);
        BEGIN
            PERFORM snowflake_internal.lock_all(locked, 'ACCESS EXCLUSIVE');
            job := snowflake_internal.analyze_job(job.keys, job.also, job.layout);
            IF EXISTS (SELECT unnest(snowflake_internal.relations_to_lock(job))
                       EXCEPT SELECT unnest(locked))
               OR NOT snowflake_internal.lock_definitions(job, snowflake_internal.lock_budget('10 ms'))
            THEN
                RAISE SQLSTATE 'SF000';
            END IF;
            RETURN job;
        EXCEPTION WHEN SQLSTATE 'SF000' THEN
            IF clock_timestamp() > give_up_at THEN
                RAISE lock_not_available USING
                    MESSAGE = 'could not lock what the dependents read within lock_timeout',
                    HINT = 'Look in pg_stat_activity for a long transaction that uses it, then try again.';
            END IF;
        END;
        PERFORM pg_sleep(0.1 + 0.1 * random());
    END LOOP;
END
$$;

-- Runs statements under the locks.  Should one need a lock that we could not
-- take beforehand, such as that of another role's table, it is we who give up.
CREATE OR REPLACE FUNCTION snowflake_internal.run(statements text[]) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET lock_timeout = '100 ms'
SET default_tablespace = '' SET client_min_messages = warning AS $$
DECLARE
    statement text;
BEGIN
    FOREACH statement IN ARRAY array_remove(statements, NULL) LOOP
        EXECUTE statement;
    END LOOP;
END
$$;

-- Finding out, before any long work, whether every definition suits a bigint.

-- Statements that make the server parse each definition that uses a narrow column.
CREATE OR REPLACE FUNCTION snowflake_internal.trials(job snowflake_internal.job)
RETURNS TABLE (object text, statement text)
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT snowflake_internal.describe(d), statements[1]
    FROM snowflake_internal.in_creation_order(job) o (d, statements)
    WHERE statements[1] IS NOT NULL
    UNION ALL
    SELECT pg_describe_object(class, id, 0),
           -- Citus fails on such a constraint unless it has a name.
           format('ALTER TABLE %s ADD CONSTRAINT snowflake_trial_%s CHECK (ROW(%s) IS NULL) NOT VALID',
                  rel::regclass, id, expressions)
    FROM (SELECT 'pg_constraint'::regclass, oid, conrelid, pg_get_expr(conbin, conrelid)
          FROM snowflake_internal.on_narrow_columns(job, 'pg_constraint') id
          JOIN pg_constraint ON oid = id
          WHERE coninhcount = 0
          UNION ALL
          SELECT 'pg_class'::regclass, indexrelid, indrelid,
                 concat_ws(', ', pg_get_expr(indexprs, indrelid), pg_get_expr(indpred, indrelid))
          FROM snowflake_internal.narrow_indexes(job) id JOIN pg_index ON indexrelid = id
    ) found (class, id, rel, expressions)
    WHERE expressions <> ''
$$;

-- Puts an empty bigint column in the place of each narrow one, tries the
-- definitions, and rolls it all back.  The caller holds the locks.
CREATE OR REPLACE FUNCTION snowflake_internal.rehearse(job snowflake_internal.job) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET client_min_messages = error AS $$
DECLARE
    blockers snowflake_internal.blocker[] := '{}';
    objects text[];
    statements text[];
BEGIN
    SELECT array_agg(object), array_agg(statement) INTO objects, statements
    FROM snowflake_internal.trials(job);
    IF statements IS NULL THEN
        RETURN;
    END IF;

    BEGIN
        PERFORM snowflake_internal.run(snowflake_internal.removal(job) || ARRAY(
            SELECT unnest(ARRAY[format('ALTER TABLE %s RENAME %I TO %I', rel, col,
                                       'snowflake_' || snowflake_internal.short_hash(col)),
                                format('ALTER TABLE %s ADD %I bigint', rel, col)])
            FROM unnest(job.narrow) WHERE parents = 0));

        FOR i IN 1 .. cardinality(statements) LOOP
            BEGIN
                PERFORM snowflake_internal.run(statements[i:i]);
            EXCEPTION
                WHEN undefined_function OR ambiguous_function OR datatype_mismatch OR cannot_coerce THEN
                    blockers := blockers || (
                        format('With bigint columns, %s cannot be created again: %s.', objects[i], SQLERRM),
                        'Make what it calls take a bigint, or drop it.')::snowflake_internal.blocker;
                WHEN syntax_error_or_access_rule_violation OR feature_not_supported THEN
                    NULL; -- It misses a view that failed above, or the primary key.
            END;
        END LOOP;
        RAISE SQLSTATE 'SF000';
    EXCEPTION WHEN SQLSTATE 'SF000' THEN
        PERFORM snowflake_internal.refuse(job, blockers);
    END;
END
$$;

-- ALTER TYPE builds a partitioned index again from its definition alone, so the
-- indexes of its partitions come back with new names and none of their settings.

-- Gives a partition's part of the index "root" its old name.
CREATE OR REPLACE PROCEDURE snowflake_internal.name_partition_index(root regclass, partition regclass, name name)
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    part regclass := indexrelid FROM pg_index
        WHERE indrelid = partition AND pg_partition_root(indexrelid) = root;
    namesake regclass := oid FROM pg_class
        WHERE relname = name AND relispartition
          AND relnamespace = (SELECT relnamespace FROM pg_class WHERE oid = partition);
BEGIN
    IF namesake = part THEN
        RETURN;
    END IF;

    -- The server has given the name to another index, whose own turn is to come.
    IF namesake IS NOT NULL THEN
        EXECUTE format('ALTER INDEX %s RENAME TO %I', namesake, 'snowflake_' || namesake::oid);
    END IF;
    EXECUTE format('ALTER INDEX %s RENAME TO %I', part, name);
END
$$;

-- The statements that make such an index as it was.  It has inherited the options
-- and the tablespace of its root.
CREATE OR REPLACE FUNCTION snowflake_internal.partition_index_statements(index regclass) RETURNS text[]
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT format('CALL snowflake_internal.name_partition_index(%L, %L, %L)',
                  root.oid::regclass, indrelid::regclass, c.relname)
           || ARRAY(SELECT format('ALTER INDEX %s %s', index, change)
                    FROM unnest(ARRAY[
                        (SELECT 'RESET (' || string_agg(quote_ident(option_name), ', ') || ')'
                         FROM pg_options_to_table(root.reloptions)),
                        'SET (' || snowflake_internal.option_list(c.reloptions) || ')',
                        (SELECT 'SET TABLESPACE ' || quote_ident(spcname)
                         FROM pg_tablespace t, pg_database d
                         WHERE datname = current_database() AND c.reltablespace <> root.reltablespace
                           AND t.oid = coalesce(nullif(c.reltablespace, 0), dattablespace))]) change
                    WHERE change IS NOT NULL AND c.relkind = 'i')
           || snowflake_internal.comment_statement('pg_class', index)
           || snowflake_internal.index_settings(index)
    FROM pg_class c JOIN pg_index ON indexrelid = c.oid
    JOIN pg_class root ON root.oid = pg_partition_root(index)
    WHERE c.oid = index AND c.relispartition
$$;

-- The offline way: ordinary DDL in one transaction, with the caller's rights.
-- Review, lock, rehearse, alter.  An error at any point undoes it all.

CREATE OR REPLACE FUNCTION snowflake_internal.offline_statements(job snowflake_internal.job) RETURNS text[]
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT array_remove(
        snowflake_internal.citus_settings(job)
        || snowflake_internal.removal(job)
        || snowflake_internal.sequence_release(job)
        -- One statement a table, so that it is rewritten once.  ALTER TABLE carries
        -- the type down to partitions and children.
        || ARRAY(SELECT format('ALTER TABLE %s %s', rel,
                               string_agg(format('ALTER %I TYPE bigint', col), ', ' ORDER BY num))
                 FROM unnest((job).narrow) WHERE parents = 0 GROUP BY rel
                 ORDER BY rel NOT IN (SELECT rel FROM unnest((job).keys)), rel::text COLLATE "C")
        -- The server rebuilds indexes and statistics objects, but forgets this much.
        || ARRAY(SELECT unnest(coalesce(snowflake_internal.partition_index_statements(id),
                                        snowflake_internal.index_targets(id)))
                 FROM snowflake_internal.narrow_indexes(job) id ORDER BY id::regclass::text COLLATE "C")
        || ARRAY(SELECT unnest((snowflake_internal.statistics_statements(id))[2:])
                 FROM snowflake_internal.on_narrow_columns(job, 'pg_statistic_ext') id
                 JOIN pg_statistic_ext ON oid = id WHERE pg_has_role(stxowner, 'USAGE'))
        || snowflake_internal.new_defaults(job)
        || snowflake_internal.recreation(job)
        || snowflake_internal.recompilation(job)
        -- A new type drops a column's statistics, and autovacuum does not notice.
        || ARRAY(SELECT 'ANALYZE ' || rel FROM unnest((job).narrow) JOIN pg_class ON oid = rel
                 WHERE NOT relispartition AND rel NOT IN (SELECT snowflake_internal.chunks())
                 GROUP BY rel ORDER BY rel::text COLLATE "C")
        || ARRAY(SELECT unnest(ARRAY['REFRESH MATERIALIZED VIEW ' || view, 'ANALYZE ' || view])
                 FROM snowflake_internal.filled_views(job) view),
        NULL)
$$;

CREATE OR REPLACE FUNCTION snowflake_internal.announce_done(job snowflake_internal.job) RETURNS void
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    key snowflake_internal.column_ref;
BEGIN
    IF cardinality(job.keys) = 0 THEN
        RAISE NOTICE 'there is no key to convert';
    END IF;
    FOREACH key IN ARRAY job.keys LOOP
        RAISE NOTICE 'column %.% is already converted', key.rel, quote_ident(key.col);
    END LOOP;
END
$$;

CREATE OR REPLACE FUNCTION snowflake_internal.convert(keys snowflake_internal.column_ref[],
    also snowflake_internal.column_ref[], layout text, dry_run boolean)
RETURNS SETOF text
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET jit = off
SET standard_conforming_strings = on SET quote_all_identifiers = off AS $$
DECLARE
    job snowflake_internal.job;
    statements text[];
BEGIN
    IF num_nulls(layout, dry_run) > 0 THEN
        RAISE null_value_not_allowed USING MESSAGE = 'layout and dry_run must not be null';
    END IF;

    -- This comes ahead of the locks, so that a repeated migration holds nobody up.
    job := snowflake_internal.analyze_job(keys, also, layout);
    IF snowflake_internal.is_done(job) THEN
        PERFORM snowflake_internal.announce_done(job);
        RETURN;
    END IF;
    PERFORM snowflake_internal.prepare_citus(job);
    PERFORM snowflake_internal.review(job, online => false, aloud => true);

    IF dry_run THEN
        statements := snowflake_internal.offline_statements(job);
    ELSE
        job := snowflake_internal.lock_job(job);
        PERFORM snowflake_internal.refuse_if_blocked(job, online => false);
        PERFORM snowflake_internal.rehearse(job);
        statements := snowflake_internal.offline_statements(job);
        PERFORM snowflake_internal.run(statements);
    END IF;
    RETURN QUERY SELECT unnest(statements) || ';';
END
$$;

CREATE OR REPLACE FUNCTION snowflake_convert(relation regclass, column_name name DEFAULT NULL,
    layout snowflake_layout DEFAULT 'default', dry_run boolean DEFAULT false)
RETURNS SETOF text
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN QUERY SELECT snowflake_internal.convert(
        ARRAY[snowflake_internal.named_key(relation, column_name)], '{}',
        snowflake_internal.specification(layout::text), dry_run);
END
$$;

COMMENT ON FUNCTION snowflake_convert IS
'make an integer key draw IDs, widening it and what references it; returns the statements';

-- This has no SET clause, since "also" is looked up in the caller's search_path.
-- Its own body is bound when it is created.
CREATE OR REPLACE FUNCTION snowflake_convert_all(relations regclass[] DEFAULT NULL,
    layout snowflake_layout DEFAULT 'default', dry_run boolean DEFAULT false,
    also text[] DEFAULT '{}')
RETURNS SETOF text
BEGIN ATOMIC
    SELECT snowflake_internal.convert(
        snowflake_internal.named_keys(relations),
        snowflake_internal.named_columns(also, pg_catalog.current_setting('search_path')),
        snowflake_internal.specification(layout::text), dry_run);
END;

COMMENT ON FUNCTION snowflake_convert_all IS
'convert the keys of many tables at once, rewriting each table once; returns the statements';

-- The shadows of an online conversion.
--
-- A shadow is a bigint column beside a narrow one.  It comes with:
--
-- * a filler, the trigger that sets it in every row that is written;
-- * a CHECK constraint that the two columns are equal.  Once that is validated,
--   it proves that the copy is complete, and spares SET NOT NULL its scan;
-- * a shadow index for each index on the narrow column.
--
-- All progress is read from these, so a plan needs no state of its own.  Their
-- names derive from the user's names, so a plan can be run in another database.

CREATE OR REPLACE FUNCTION snowflake_internal.short_hash(input text) RETURNS text STABLE
RETURN left(encode(sha256(textsend(input)), 'hex'), 8);

-- A name that ends in "suffix", however long "stem" is.
CREATE OR REPLACE FUNCTION snowflake_internal.fitted_name(stem text, suffix text) RETURNS name STABLE
RETURN CASE WHEN octet_length(stem || suffix) <= 63 THEN stem || suffix
            ELSE left(stem, 8) || '_' || snowflake_internal.short_hash(stem) || suffix END;

-- The name of the shadow, and of its constraint.
CREATE OR REPLACE FUNCTION snowflake_internal.shadow_name(col name) RETURNS name STABLE
RETURN snowflake_internal.fitted_name(col, '_snowflake');

CREATE OR REPLACE FUNCTION snowflake_internal.is_filler(function_name name) RETURNS boolean
IMMUTABLE RETURN function_name ~ '^snowflake_fill_[0-9a-f]{8}$';

CREATE OR REPLACE FUNCTION snowflake_internal.is_shadow_index(index_name name) RETURNS boolean
IMMUTABLE RETURN index_name ~ '_snowflake_[0-9a-f]{8}$';

-- This is called under the locks, and often, so it is PL/pgSQL, which keeps its plan.
CREATE OR REPLACE FUNCTION snowflake_internal.shadows(relation regclass)
RETURNS TABLE (col name, shadow name, shadow_num smallint, constraint_id oid, copied boolean,
               trigger oid, filler regprocedure)
LANGUAGE plpgsql STABLE ROWS 1 SET search_path = pg_catalog, pg_temp
SET plan_cache_mode = force_generic_plan SET enable_seqscan = off SET jit = off AS $$
BEGIN
    RETURN QUERY
    SELECT a.attname, conname, s.attnum, c.oid, convalidated, t.oid, tgfoid::regprocedure
    FROM pg_constraint c
    JOIN pg_attribute s ON (s.attrelid, s.attname) = (relation, conname) AND s.attnum = ANY (conkey)
    JOIN pg_attribute a ON a.attrelid = relation AND a.attnum = ANY (conkey)
    LEFT JOIN pg_trigger t ON tgrelid = relation
         AND substr(tgname, 2) = 'snowflake_fill_' || snowflake_internal.short_hash(a.attname)
    WHERE conrelid = relation AND contype = 'c'
      AND conname = snowflake_internal.shadow_name(a.attname);
END
$$;

CREATE OR REPLACE FUNCTION snowflake_internal.narrow_tables(job snowflake_internal.job) RETURNS SETOF regclass
LANGUAGE sql STABLE ROWS 10 SET search_path = pg_catalog, pg_temp AS $$
    SELECT rel FROM unnest((job).narrow) GROUP BY rel ORDER BY rel::text COLLATE "C"
$$;

-- The narrow columns that have no shadow yet.
CREATE OR REPLACE FUNCTION snowflake_internal.unshadowed(job snowflake_internal.job)
RETURNS SETOF snowflake_internal.narrow_column
LANGUAGE sql STABLE ROWS 10 SET search_path = pg_catalog, pg_temp AS $$
    SELECT * FROM unnest((job).narrow) n
    WHERE NOT EXISTS (SELECT FROM snowflake_internal.shadows(n.rel) s WHERE s.col = n.col)
$$;

-- Triggers fire in the byte order of their names, and a filler must see what the
-- user's triggers have made of the row.  So its name starts with a later
-- character than any of theirs.
CREATE OR REPLACE FUNCTION snowflake_internal.shadow_statements(n snowflake_internal.narrow_column)
RETURNS text[]
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT ARRAY[
        format('ALTER TABLE %1$s ADD %2$I bigint, ADD CONSTRAINT %2$I CHECK (%3$s) NOT VALID',
               (n).rel, shadow,
               format(CASE WHEN attnotnull THEN '%1$I IS NOT NULL AND %1$I = %2$I'
                           ELSE '%1$I IS NOT DISTINCT FROM %2$I' END, shadow, (n).col)),
        format('CREATE FUNCTION %s RETURNS trigger LANGUAGE plpgsql AS %L', filler,
               format('BEGIN NEW.%I := NEW.%I; RETURN NEW; END', shadow, (n).col)),
        format('ALTER FUNCTION %s OWNER TO %s', filler, relowner::regrole),
        format('CREATE TRIGGER %I BEFORE INSERT OR UPDATE ON %s FOR EACH ROW'
               ' WHEN (NEW.%I IS DISTINCT FROM NEW.%I) EXECUTE FUNCTION %s',
               trigger, (n).rel, shadow, (n).col, filler),
        snowflake_internal.firing_statement((n).rel, 'TRIGGER', trigger, 'A')]
    FROM pg_class c JOIN pg_attribute ON (attrelid, attnum) = (c.oid, (n).num),
         snowflake_internal.shadow_name((n).col) shadow,
         format('%s.snowflake_fill_%s()', relnamespace::regnamespace,
                snowflake_internal.short_hash(format('%I.%I', relname, (n).col))) filler,
         concat((SELECT chr(greatest(ascii('~'), max(ascii(tgname)) + 1))
                 FROM pg_trigger JOIN pg_proc p ON p.oid = tgfoid
                 WHERE tgrelid = (n).rel AND NOT snowflake_internal.is_filler(proname)),
                'snowflake_fill_', snowflake_internal.short_hash((n).col)) trigger
    WHERE c.oid = (n).rel
$$;

-- The statements that drop a table's fillers and the shadows' constraints.
CREATE OR REPLACE FUNCTION snowflake_internal.filler_removal(relation regclass) RETURNS text[]
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT ARRAY(
        SELECT unnest(ARRAY['DROP ' || snowflake_internal.object_name('pg_trigger', trigger),
                            'DROP FUNCTION ' || filler,
                            format('ALTER TABLE %s DROP CONSTRAINT %I', relation, shadow)])
        FROM snowflake_internal.shadows(relation))
$$;

-- An index's definition, with shadows in the place of these columns.  The server
-- prints a column as a bare name.  A function, a type or an option of that name
-- shows by the character beside it, and a string is a token of its own.
CREATE OR REPLACE FUNCTION snowflake_internal.with_shadows(definition text, columns name[]) RETURNS text
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT string_agg(
               coalesce((SELECT quote_ident(snowflake_internal.shadow_name(col))
                         FROM unnest(columns) col
                         WHERE token = quote_ident(col)
                           AND before NOT IN ('.', ':') AND after NOT IN ('.', '(', '=')),
                        token),
               '' ORDER BY n)
    FROM (SELECT match[1], lag(match[1], 1, '') OVER w, lead(match[1], 1, '') OVER w, n
          FROM regexp_matches(definition, '''[^'']*''|(?:"[^"]*")+|[a-zA-Z0-9_$]+|.', 'g')
               WITH ORDINALITY tokens (match, n)
          WINDOW w AS (ORDER BY n)) tokens (token, before, after, n)
$$;

-- The shadow index that each index on a narrow column needs, and the one that it
-- has, if that is valid.  The name has a hash of the definition in it, so an index
-- that was built for an earlier definition is never taken for the right one.
--
-- A unique one does not count before the copy is complete, which it can precede if
-- a client has gone on after an error.  Filling a shadow then changes a key, and
-- so makes the application's updates wait for those who reference the row.
CREATE OR REPLACE FUNCTION snowflake_internal.shadow_indexes(job snowflake_internal.job)
RETURNS TABLE (rel regclass, old regclass, built regclass, statement text)
LANGUAGE sql STABLE ROWS 10 SET search_path = pg_catalog, pg_temp
SET DateStyle = ISO SET IntervalStyle = postgres SET extra_float_digits = 3 AS $$
    SELECT t.rel, id::regclass,
           (SELECT s.indexrelid::regclass FROM pg_index s JOIN pg_class sc ON sc.oid = s.indexrelid
            WHERE s.indrelid = t.rel AND sc.relname = name AND s.indisvalid
              AND NOT (s.indisunique
                       AND EXISTS (SELECT FROM snowflake_internal.shadows(t.rel) WHERE NOT copied))),
           format('CREATE %sINDEX CONCURRENTLY %I ON %s USING %s',
                  CASE WHEN indisunique THEN 'UNIQUE ' END, name, t.rel, definition)
    FROM snowflake_internal.narrow_indexes(job) id
    JOIN pg_index ON indexrelid = id
    JOIN pg_class c ON c.oid = id
    JOIN (SELECT rel, array_agg(col) FROM unnest((job).narrow) GROUP BY rel) t (rel, columns)
      ON t.rel = indrelid,
         regexp_replace(pg_get_indexdef(id), '^(?:[^"]|"[^"]*")*? USING ', '') whole,
         concat(' WHERE ' || pg_get_expr(indpred, indrelid)) predicate,
         snowflake_internal.with_shadows(
             concat(left(whole, length(whole) - length(predicate)),
                    snowflake_internal.tablespace_of(id), predicate), columns) definition,
         snowflake_internal.fitted_name(relname, '_snowflake_'
             || snowflake_internal.short_hash(concat(indisunique, definition))) name
    ORDER BY id::regclass::text COLLATE "C"
$$;

-- The shadow indexes that a failed build has left, or that no longer match an index.
CREATE OR REPLACE FUNCTION snowflake_internal.useless_indexes(job snowflake_internal.job)
RETURNS SETOF regclass
LANGUAGE sql STABLE ROWS 1 SET search_path = pg_catalog, pg_temp AS $$
    WITH users AS MATERIALIZED (
        SELECT u.*
        FROM snowflake_internal.narrow_tables(job) rel, snowflake_internal.shadows(rel) s,
             snowflake_internal.users_of('pg_class', rel, s.shadow_num) u
    )
    SELECT c.oid::regclass
    FROM users u JOIN pg_class c ON (c.tableoid, c.oid) = (u.class, u.id)
    WHERE relkind = 'i' AND snowflake_internal.is_shadow_index(relname)
    EXCEPT
    SELECT built FROM snowflake_internal.shadow_indexes(job)
$$;

-- A step of the plan.  Here and in the swap, "also" has qualified names.
CREATE OR REPLACE PROCEDURE snowflake_internal.add_shadows(relations regclass[], layout text, also text[])
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET jit = off
SET standard_conforming_strings = on SET quote_all_identifiers = off AS $$
DECLARE
    job snowflake_internal.job := snowflake_internal.analyze_job(
        snowflake_internal.named_keys(relations), snowflake_internal.named_columns(also, ''), layout);
BEGIN
    PERFORM snowflake_internal.review(job, online => true, aloud => false);
    job := snowflake_internal.lock_job(job);
    PERFORM snowflake_internal.run(ARRAY(
        SELECT unnest(snowflake_internal.shadow_statements(n)) FROM snowflake_internal.unshadowed(job) n));

    -- What would stop the swap should stop us now, before the long steps.
    PERFORM snowflake_internal.refuse_if_blocked(job, online => true);
    PERFORM snowflake_internal.rehearse(job);
END
$$;

-- The one step of undoing.  A shadow's indexes go with it.
CREATE OR REPLACE PROCEDURE snowflake_internal.drop_shadows(relation regclass)
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    PERFORM snowflake_internal.require_own_table(relation);
    PERFORM snowflake_internal.lock_all(ARRAY[relation], 'ACCESS EXCLUSIVE');
    PERFORM snowflake_internal.run(snowflake_internal.filler_removal(relation) || ARRAY(
        SELECT format('ALTER TABLE %s DROP %I', relation, shadow)
        FROM snowflake_internal.shadows(relation)));
END
$$;

-- What stands in the way of an online conversion only.

-- A table's shadows must all belong to one job, since they share its indexes.
CREATE OR REPLACE FUNCTION snowflake_internal.shadow_blockers(job snowflake_internal.job, online boolean)
RETURNS SETOF snowflake_internal.blocker
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT format('Column %s.%I is in the middle of an online conversion.', rel, col),
           'Finish that with snowflake_convert_plan(), or call it with undo => true.'
    FROM (SELECT rel, s.col
          FROM snowflake_internal.narrow_tables(job) rel, snowflake_internal.shadows(rel) s
          EXCEPT
          SELECT rel, col FROM unnest((job).narrow) WHERE online) others
$$;

-- Each function below gives what is the matter, and a way out other than offline.
CREATE OR REPLACE FUNCTION snowflake_internal.table_obstacles(relation regclass)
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

CREATE OR REPLACE FUNCTION snowflake_internal.column_obstacles(
    n snowflake_internal.narrow_column, is_key boolean, has_shadow boolean)
RETURNS TABLE (obstacle text, remedy text)
LANGUAGE sql STABLE ROWS 1 SET search_path = pg_catalog, pg_temp AS $$
    SELECT format('its column %I is generated', attname), NULL FROM pg_attribute
    WHERE (attrelid, attnum) = ((n).rel, (n).num)
      AND (attgenerated <> '' OR attidentity <> '' AND NOT is_key)
    UNION ALL
    SELECT format('its column %I %s', (n).col, loss), 'Remove that, and add it again afterwards'
    FROM snowflake_internal.losses('pg_class', (n).rel, (n).num) loss
    UNION ALL
    SELECT format('the name %I is taken', attname), 'Rename that column' FROM pg_attribute
    WHERE (attrelid, attname) = ((n).rel, snowflake_internal.shadow_name((n).col)) AND NOT has_shadow
$$;

-- A shadow index would check at once what a deferrable constraint checks later.
CREATE OR REPLACE FUNCTION snowflake_internal.index_obstacles(job snowflake_internal.job)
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

CREATE OR REPLACE FUNCTION snowflake_internal.foreign_key_obstacles(job snowflake_internal.job)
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
CREATE OR REPLACE FUNCTION snowflake_internal.publication_obstacles(job snowflake_internal.job)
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
CREATE OR REPLACE FUNCTION snowflake_internal.dependent_obstacles(job snowflake_internal.job)
RETURNS SETOF snowflake_internal.blocker
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT format('Materialized view %s would have to be refreshed during the swap.', view),
           'Drop it, and create it again afterwards; or use snowflake_convert_all().'
    FROM snowflake_internal.filled_views(job) view
    UNION ALL
    SELECT format('The definition of %s relies on the order or number of columns.',
                  snowflake_internal.describe(d)),
           'Drop that, and create it again afterwards; or use snowflake_convert_all().'
    FROM snowflake_internal.in_creation_order(job) o (d, statements)
    WHERE CASE WHEN strpos(statements[1], '_snowflake') > 0
               THEN EXISTS (SELECT FROM unnest((job).narrow)
                            WHERE strpos(statements[1], quote_ident(snowflake_internal.shadow_name(col))) > 0) END
$$;

CREATE OR REPLACE FUNCTION snowflake_internal.online_blockers(job snowflake_internal.job)
RETURNS SETOF snowflake_internal.blocker
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT format('Table %s cannot be changed online, because %s.', rel, obstacle),
           coalesce(remedy || '; or use', 'Use') || ' snowflake_convert_all().'
    FROM (
        -- A partition would only repeat what is said of its root, and hypertables
        -- have a blocker of their own.
        SELECT rel, o.*
        FROM snowflake_internal.narrow_tables(job) rel, snowflake_internal.table_obstacles(rel) o
        WHERE rel = coalesce(pg_partition_root(rel), rel)
          AND rel NOT IN (SELECT snowflake_internal.chunks()
                          UNION SELECT h.rel FROM snowflake_internal.hypertables() h)
        UNION ALL
        SELECT n.rel, o.*
        FROM unnest((job).narrow) n, snowflake_internal.column_obstacles(
                 n, (n.rel, n.col) IN (SELECT rel, col FROM unnest((job).changing)),
                 n.col IN (SELECT col FROM snowflake_internal.shadows(n.rel))) o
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
$$;

-- Filling the shadows of the rows that were there before the fillers.
--
-- The copy goes through the table page by page, and commits each batch.  A row
-- that the application moves meanwhile is filled by that very write.

CREATE TYPE snowflake_internal.copy_progress AS (
    next_page bigint, pages bigint, batch_pages integer, rows_copied bigint,
    report_at timestamptz, pause interval, done boolean);

-- The triggers and rules that the copy's UPDATE would fire.  One with a list of
-- columns cannot name a shadow, but any update counts as one of a generated column.
CREATE OR REPLACE FUNCTION snowflake_internal.update_actions(relation regclass)
RETURNS TABLE (kind text, name name, state "char")
LANGUAGE sql STABLE ROWS 1 SET search_path = pg_catalog, pg_temp AS $$
    SELECT 'TRIGGER', tgname, tgenabled FROM pg_trigger JOIN pg_proc p ON p.oid = tgfoid
    WHERE tgrelid = relation AND NOT tgisinternal AND tgenabled <> 'D'
      AND tgtype & 16 <> 0 -- the bit for UPDATE
      AND (cardinality(tgattr) = 0
           OR EXISTS (SELECT FROM pg_attribute
                      WHERE attrelid = relation AND attnum = ANY (tgattr) AND attgenerated <> ''))
      AND NOT snowflake_internal.is_filler(proname)
    UNION ALL
    SELECT 'RULE', rulename, ev_enabled FROM pg_rewrite
    WHERE ev_class = relation AND ev_type = '2' AND ev_enabled <> 'D' -- '2' is UPDATE
$$;

-- Without the library loaded, the setting is text as the user wrote it.
CREATE OR REPLACE FUNCTION snowflake_internal.copy_pause() RETURNS interval
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT regexp_replace(concat(current_setting('snowflake.convert_pause', true)),
                          '^([0-9. ]*)$', E'0\\1 ms')::interval
$$;

-- Fills the shadows in some pages, and returns how many rows it changed.
--
-- Only a superuser can keep triggers from firing in one session.  So we disable
-- them and enable them again within our transaction.  Nobody else sees that, as
-- the lock that it needs keeps out their writes until we commit.
CREATE OR REPLACE FUNCTION snowflake_internal.copy_pages(relation regclass, first bigint, count integer, path text)
RETURNS bigint
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET enable_seqscan = off SET jit = off AS $$
DECLARE
    disable text[];
    enable text[];
    update text;
    start tid := format('(%s,0)', first);
    stop tid := format('(%s,0)', first + count);
    copied bigint;
BEGIN
    SELECT array_agg(snowflake_internal.firing_statement(relation, kind, name, 'D')),
           array_agg(snowflake_internal.firing_statement(relation, kind, name, state))
    INTO disable, enable FROM snowflake_internal.update_actions(relation);

    -- The shadow's constraint leaves it no other value than its column's, or NULL.
    SELECT format('UPDATE ONLY %s SET %s WHERE ctid OPERATOR(pg_catalog.>=) $1'
                  ' AND ctid OPERATOR(pg_catalog.<) $2 AND (%s)', relation,
                  string_agg(format('%I = %I', shadow, col), ', '),
                  string_agg(format('%I IS NULL AND %I IS NOT NULL', shadow, col), ' OR '))
    INTO update FROM snowflake_internal.shadows(relation) HAVING count(*) > 0;
    IF update IS NULL THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = format('table %s has no shadow to fill', relation),
            HINT = 'Call snowflake_convert_plan() again, and run what it returns.';
    END IF;

    PERFORM snowflake_internal.run(coalesce(disable, '{}'));

    -- The functions in the table's checks and indexes may need the caller's path.
    PERFORM set_config('search_path', path, true);
    EXECUTE update USING start, stop;
    GET DIAGNOSTICS copied = ROW_COUNT;
    PERFORM pg_catalog.set_config('search_path', 'pg_catalog, pg_temp', true);

    -- ALTER TABLE refuses a table that has checks pending.
    PERFORM snowflake_internal.run('SET CONSTRAINTS ALL IMMEDIATE'::text || enable);
    RETURN copied;
END
$$;

-- Copies one batch, and sizes the next so that it takes about 25 ms.
CREATE OR REPLACE FUNCTION snowflake_internal.copy_batch(
    relation regclass, progress snowflake_internal.copy_progress, path text)
RETURNS snowflake_internal.copy_progress
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    mode text := CASE (SELECT min(kind) FROM snowflake_internal.update_actions(relation))
                     WHEN 'RULE' THEN 'ACCESS EXCLUSIVE'
                     WHEN 'TRIGGER' THEN 'SHARE ROW EXCLUSIVE' ELSE 'ROW EXCLUSIVE' END;
    started timestamptz;
    took interval;
BEGIN
    IF progress.pages IS NULL THEN
        PERFORM snowflake_internal.require_own_table(relation);
        progress := (0, pg_relation_size(relation) / current_setting('block_size')::integer,
                     8, 0, clock_timestamp() + interval '5 s');
    END IF;

    PERFORM snowflake_internal.lock_all(ARRAY[relation], mode);
    started := clock_timestamp();
    BEGIN
        -- The application may hold a row that we need, and be about to need ours.
        PERFORM snowflake_internal.limit_lock_waits(snowflake_internal.lock_budget('20 ms'));
        progress.rows_copied := progress.rows_copied
            + snowflake_internal.copy_pages(relation, progress.next_page, progress.batch_pages, path);
        progress.next_page := progress.next_page + progress.batch_pages;

        -- Pages that an earlier run has filled go quickly, so the size has a bound.
        took := clock_timestamp() - started;
        progress.batch_pages := CASE WHEN took < '25 ms' THEN least(progress.batch_pages * 5 / 4 + 1, 128)
                                     ELSE progress.batch_pages * 3 / 4 + 1 END;

        -- If we have kept writers out, they get at least as long as we had.
        progress.pause := CASE mode WHEN 'ROW EXCLUSIVE' THEN interval '0' ELSE took END;
    EXCEPTION WHEN lock_not_available THEN
        progress.batch_pages := (progress.batch_pages + 1) / 2;
        progress.pause := interval '20 ms';
    END;

    progress.pause := progress.pause + snowflake_internal.copy_pause();
    progress.done := progress.next_page >= progress.pages;
    IF progress.done OR clock_timestamp() > progress.report_at THEN
        RAISE NOTICE 'copying %: % done, % rows filled', relation,
            least(100, 100 * progress.next_page / greatest(progress.pages, 1)) || '%',
            progress.rows_copied;
        progress.report_at := clock_timestamp() + interval '5 s';
    END IF;
    RETURN progress;
END
$$;

-- A step of the plan.  A procedure that commits can have no SET clause, so this
-- one uses no operator, and no name that is not qualified.
CREATE OR REPLACE PROCEDURE snowflake_internal.copy_rows(relation regclass)
LANGUAGE plpgsql AS $$
DECLARE
    progress snowflake_internal.copy_progress;
BEGIN
    COMMIT;
    LOOP
        SET TRANSACTION ISOLATION LEVEL READ COMMITTED;
        progress := snowflake_internal.copy_batch(relation, progress,
                                                  pg_catalog.current_setting('search_path'));
        COMMIT;
        EXIT WHEN progress.done;
        PERFORM pg_catalog.pg_sleep_for(progress.pause);
        COMMIT;
    END LOOP;
END
$$;

-- Putting the shadows in the place of the narrow columns, in one short transaction.
--
-- The constraints come back as NOT VALID, which needs no scan, and are validated
-- afterwards.  Until then a mark at the start of its comment tells such a
-- constraint from one that the user has left unvalidated.  New statistics objects
-- carry the same mark until they have been analyzed.

CREATE OR REPLACE FUNCTION snowflake_internal.pending_mark() RETURNS text
IMMUTABLE RETURN '(snowflake_convert_plan() has yet to finish with this) ';

CREATE OR REPLACE FUNCTION snowflake_internal.marking(class regclass, id oid) RETURNS text
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT format('COMMENT ON %s IS %L', snowflake_internal.object_name(class, id),
                  concat(snowflake_internal.pending_mark(),
                         replace(snowflake_internal.comment_of(class, id),
                                 snowflake_internal.pending_mark(), '')))
$$;

-- The marked objects of a table, each with the comment that it had before.
CREATE OR REPLACE FUNCTION snowflake_internal.marked(relation regclass)
RETURNS TABLE (class regclass, id oid, name name, comment text)
LANGUAGE sql STABLE ROWS 1 SET search_path = pg_catalog, pg_temp AS $$
    SELECT class, id, name, substr(comment, length(mark) + 1)
    FROM (SELECT tableoid, oid, conname FROM pg_constraint WHERE conrelid = relation
          UNION ALL
          SELECT tableoid, oid, stxname FROM pg_statistic_ext WHERE stxrelid = relation
         ) objects (class, id, name),
         snowflake_internal.comment_of(class, id) comment, snowflake_internal.pending_mark() mark
    WHERE starts_with(comment, mark)
$$;

-- The foreign keys and CHECK constraints that the swap makes anew.
CREATE OR REPLACE FUNCTION snowflake_internal.remade_constraints(job snowflake_internal.job)
RETURNS TABLE (id oid, rel regclass, name name, is_valid boolean)
LANGUAGE sql STABLE ROWS 10 SET search_path = pg_catalog, pg_temp AS $$
    SELECT oid, conrelid, conname, convalidated
    FROM (SELECT snowflake_internal.narrow_foreign_keys(job)
          UNION SELECT snowflake_internal.on_narrow_columns(job, 'pg_constraint')) found (id)
    JOIN pg_constraint ON oid = id
    WHERE contype IN ('f', 'c')
      AND oid NOT IN (SELECT constraint_id FROM snowflake_internal.shadows(conrelid))
    ORDER BY oid
$$;

-- From PostgreSQL 18 on, NOT NULL is a constraint with a name and a comment.
CREATE OR REPLACE FUNCTION snowflake_internal.not_null_statements(n snowflake_internal.narrow_column)
RETURNS TABLE (before text, after text[])
LANGUAGE sql STABLE ROWS 1 SET search_path = pg_catalog, pg_temp AS $$
    SELECT CASE WHEN c.oid IS NULL
                THEN format('ALTER TABLE %s ALTER %I SET NOT NULL', (n).rel, shadow)
                ELSE format('ALTER TABLE %s ADD CONSTRAINT %I NOT NULL %I%s', (n).rel, interim, shadow,
                            CASE WHEN connoinherit THEN ' NO INHERIT' END) END,
           CASE WHEN c.oid IS NOT NULL
                THEN ARRAY[format('ALTER TABLE %s RENAME CONSTRAINT %I TO %I', (n).rel, interim, conname),
                           snowflake_internal.comment_statement('pg_constraint', c.oid)] END
    FROM pg_attribute
    LEFT JOIN pg_constraint c ON (conrelid, contype, conkey) = (attrelid, 'n', ARRAY[attnum]),
         snowflake_internal.shadow_name(attname) shadow,
         snowflake_internal.fitted_name(attname, '_snowflake_not_null') interim
    WHERE (attrelid, attnum) = ((n).rel, (n).num) AND attnotnull
$$;

-- Dropping the narrow column drops its indexes, constraints and statistics too.
CREATE OR REPLACE FUNCTION snowflake_internal.exchange(n snowflake_internal.narrow_column, keep_default boolean)
RETURNS text[]
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT ARRAY(SELECT format('ALTER SEQUENCE %s OWNED BY %s.%I', sequence, (n).rel, shadow)
                 FROM snowflake_internal.owned_sequences((n).rel, (n).num) WHERE keep_default)
           || ARRAY[format('ALTER TABLE %s DROP %I', (n).rel, (n).col),
                    format('ALTER TABLE %s RENAME %I TO %I', (n).rel, shadow, (n).col),
                    CASE WHEN keep_default THEN snowflake_internal.default_statement((n).rel, (n).num) END]
           || (SELECT after FROM snowflake_internal.not_null_statements(n))
           || snowflake_internal.column_settings((n).rel, (n).num)
    FROM snowflake_internal.shadow_name((n).col) shadow
$$;

CREATE OR REPLACE FUNCTION snowflake_internal.index_adoption(old regclass, built regclass) RETURNS text[]
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT ARRAY[format('ALTER INDEX %s RENAME TO %I', built, relname),
                 'ALTER TABLE ' || conrelid::regclass || ' ADD CONSTRAINT ' || quote_ident(conname)
                 || CASE contype WHEN 'p' THEN ' PRIMARY KEY' ELSE ' UNIQUE' END
                 || ' USING INDEX ' || quote_ident(relname),
                 snowflake_internal.comment_statement('pg_constraint', c.oid),
                 snowflake_internal.comment_statement('pg_class', old)]
           || snowflake_internal.index_settings(old)
    FROM pg_class i JOIN pg_index ON indexrelid = i.oid
    LEFT JOIN pg_constraint c ON (conrelid, conindid) = (indrelid, old) AND contype IN ('p', 'u')
    WHERE i.oid = old
$$;

CREATE OR REPLACE FUNCTION snowflake_internal.swap_statements(job snowflake_internal.job) RETURNS text[]
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp
SET DateStyle = ISO SET IntervalStyle = postgres SET extra_float_digits = 3 AS $$
    SELECT snowflake_internal.removal(job)
        || ARRAY(SELECT format('ALTER TABLE %s DROP CONSTRAINT %I', rel, name)
                 FROM snowflake_internal.remade_constraints(job))
        || snowflake_internal.sequence_release(job)
        || ARRAY(SELECT before FROM unnest((job).narrow) n, snowflake_internal.not_null_statements(n))
        || ARRAY(SELECT unnest(snowflake_internal.filler_removal(rel))
                 FROM snowflake_internal.narrow_tables(job) rel)
        || ARRAY(SELECT unnest(snowflake_internal.exchange(
                     n, (rel, col) NOT IN (SELECT rel, col FROM unnest((job).changing))))
                 FROM unnest((job).narrow) n)
        || ARRAY(SELECT unnest(snowflake_internal.index_adoption(old, built))
                 FROM snowflake_internal.shadow_indexes(job))
        || ARRAY(SELECT unnest(ARRAY[
                     format('ALTER TABLE %s ADD CONSTRAINT %I %s%s', rel, name, pg_get_constraintdef(id),
                            CASE WHEN is_valid THEN ' NOT VALID' END),
                     CASE WHEN is_valid THEN snowflake_internal.marking('pg_constraint', id)
                          ELSE snowflake_internal.comment_statement('pg_constraint', id) END])
                 FROM snowflake_internal.remade_constraints(job))
        || ARRAY(SELECT unnest(snowflake_internal.statistics_statements(id)
                               || snowflake_internal.marking('pg_statistic_ext', id))
                 FROM snowflake_internal.on_narrow_columns(job, 'pg_statistic_ext') id)
        || snowflake_internal.new_defaults(job)
        || snowflake_internal.recreation(job)
$$;

-- A plan goes on after a failed step unless its client stops it, and the schema
-- may have changed since it was made.  So the swap trusts only the catalogs.
CREATE OR REPLACE FUNCTION snowflake_internal.require_ready(job snowflake_internal.job) RETURNS void
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    missing text := string_agg(sentence, E'\n') FROM (
        SELECT format('The shadow of column %s.%I is missing or not yet validated.', rel, col)
        FROM unnest(job.narrow) n
        WHERE NOT EXISTS (SELECT FROM snowflake_internal.shadows(n.rel) s
                          WHERE s.col = n.col AND s.copied)
        UNION ALL
        SELECT format('Index %s has no valid shadow index.', old)
        FROM snowflake_internal.shadow_indexes(job) WHERE built IS NULL
        UNION ALL
        SELECT format('Index %s has no use.', snowflake_internal.useless_indexes(job))
    ) found (sentence);
BEGIN
    IF missing IS NOT NULL THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = 'the conversion is not ready for the swap', DETAIL = missing,
            HINT = 'Nothing was changed.  Call snowflake_convert_plan() again, and run what it returns.';
    END IF;
END
$$;

-- A snapshot from before the copy would see empty shadows after the swap.  The
-- transaction that validated a shadow's constraint came after its copy.
--
-- Two swaps must not wait for each other, so each shows what it is by an advisory
-- lock, whose key spells "snow".  Nobody ever waits for that lock.
CREATE OR REPLACE FUNCTION snowflake_internal.wait_for_old_snapshots(job snowflake_internal.job) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    swap_key CONSTANT integer := x'736e6f77'::integer;
    old text[];
    pids text;
BEGIN
    PERFORM pg_try_advisory_xact_lock_shared(swap_key, swap_key);

    SELECT array_agg(virtualxid), string_agg(pid::text, ', ') INTO old, pids
    FROM pg_stat_activity JOIN pg_locks USING (pid)
    WHERE datname = current_database() AND usesysid IS NOT NULL AND pid <> pg_backend_pid()
      AND virtualxid = virtualtransaction
      AND age(backend_xmin) >= (SELECT min(age(c.xmin))
                                FROM snowflake_internal.narrow_tables(job) rel,
                                     snowflake_internal.shadows(rel) s
                                JOIN pg_constraint c ON c.oid = s.constraint_id);

    FOR round IN 1 .. 2147483647 LOOP
        EXIT WHEN NOT EXISTS (
            SELECT virtualxid FROM pg_locks WHERE virtualxid = ANY (old) AND granted
            EXCEPT
            SELECT virtualtransaction FROM pg_locks
            WHERE (locktype, classid, objid) = ('advisory', swap_key, swap_key));
        IF round % 200 = 0 THEN
            RAISE NOTICE 'still waiting for transactions that began before the copy ended, in processes %', pids;
        END IF;
        PERFORM pg_sleep(0.05);
    END LOOP;
END
$$;

-- A step of the plan.
CREATE OR REPLACE PROCEDURE snowflake_internal.swap(relations regclass[], layout text, also text[])
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET jit = off
SET standard_conforming_strings = on SET quote_all_identifiers = off AS $$
DECLARE
    job snowflake_internal.job := snowflake_internal.analyze_job(
        snowflake_internal.named_keys(relations), snowflake_internal.named_columns(also, ''), layout);
    recompilation text[];
BEGIN
    PERFORM snowflake_internal.require_ready(job);
    PERFORM snowflake_internal.review(job, online => true, aloud => false);
    PERFORM snowflake_internal.wait_for_old_snapshots(job);

    -- This reads the body of every function, which is too slow to do under the locks.
    recompilation := snowflake_internal.recompilation(job);

    job := snowflake_internal.lock_job(job);
    PERFORM snowflake_internal.require_ready(job);
    PERFORM snowflake_internal.refuse_if_blocked(job, online => true);
    PERFORM snowflake_internal.run(snowflake_internal.swap_statements(job) || recompilation);
END
$$;

-- The last step of the plan.  Its locks keep out no read or write.
CREATE OR REPLACE PROCEDURE snowflake_internal.validate(relation regclass)
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    object record;
BEGIN
    IF EXISTS (SELECT FROM snowflake_internal.marked(relation)
               WHERE class = 'pg_statistic_ext'::regclass) THEN
        EXECUTE format('ANALYZE %s', relation);
    END IF;
    FOR object IN SELECT * FROM snowflake_internal.marked(relation) LOOP
        IF object.class = 'pg_constraint'::regclass THEN
            EXECUTE format('ALTER TABLE %s VALIDATE CONSTRAINT %I', relation, object.name);
        END IF;
        EXECUTE format('COMMENT ON %s IS %L',
                       snowflake_internal.object_name(object.class, object.id), object.comment);
    END LOOP;
END
$$;

-- The online way.  CREATE INDEX CONCURRENTLY cannot run inside a function or a
-- procedure, so the statements are returned for the caller to run.

-- The steps that the catalogs show to be still missing, up to the swap.
CREATE OR REPLACE FUNCTION snowflake_internal.steps_to_swap(job snowflake_internal.job) RETURNS text[]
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
    FROM format('%L, %L, %L', ARRAY(SELECT rel FROM unnest((job).keys)),
                CASE WHEN snowflake_internal.same_layout((job).layout, 'default') THEN 'default'
                     ELSE (job).layout END,
                ARRAY(SELECT format('%s.%I', rel, col) FROM unnest((job).also))) arguments
$$;

-- "tables" is where to look for what an earlier run of the plan has left.
CREATE OR REPLACE FUNCTION snowflake_internal.steps_after_swap(job snowflake_internal.job, tables regclass[])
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

CREATE OR REPLACE FUNCTION snowflake_internal.plan(relations regclass[],
    also snowflake_internal.column_ref[], layout text, undo boolean)
RETURNS SETOF text
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET jit = off
SET standard_conforming_strings = on SET quote_all_identifiers = off AS $$
DECLARE
    job snowflake_internal.job;
    tables regclass[];
    steps text[];
BEGIN
    IF num_nulls(layout, undo) > 0 THEN
        RAISE null_value_not_allowed USING MESSAGE = 'layout and undo must not be null';
    END IF;
    job := snowflake_internal.analyze_job(snowflake_internal.named_keys(relations), also, layout);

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

-- Like snowflake_convert_all(), this needs the caller's search_path for "also".
CREATE OR REPLACE FUNCTION snowflake_convert_plan(relations regclass[] DEFAULT NULL,
    layout snowflake_layout DEFAULT 'default', also text[] DEFAULT '{}',
    undo boolean DEFAULT false)
RETURNS SETOF text
BEGIN ATOMIC
    SELECT snowflake_internal.plan(
        relations,
        snowflake_internal.named_columns(also, pg_catalog.current_setting('search_path')),
        snowflake_internal.specification(layout::text), undo);
END;

COMMENT ON FUNCTION snowflake_convert_plan IS
'the statements that remain to convert tables online; changes nothing';

-- Converting the tables that Citus manages: distributed and reference tables, and
-- local ones in its metadata.  Citus carries our statements to every node, within
-- our transaction, but it refuses some that PostgreSQL allows.

-- Those of a job's tables that Citus manages.
CREATE OR REPLACE FUNCTION snowflake_internal.citus_tables_of(job snowflake_internal.job)
RETURNS SETOF regclass
LANGUAGE plpgsql STABLE ROWS 1 SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF snowflake_internal.has_extension('citus') THEN
        RETURN QUERY SELECT logicalrelid FROM pg_dist_partition WHERE logicalrelid = ANY (job.tables);
    END IF;
END
$$;

-- NULL for a table that has none.
CREATE OR REPLACE FUNCTION snowflake_internal.distribution_column(relation regclass) RETURNS name
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN column_to_column_name(relation, partkey) FROM pg_dist_partition WHERE logicalrelid = relation;
END
$$;

-- The statements that must precede any use of the job's tables in a transaction.
-- Citus alters a reference table or a view only if the transaction has kept to one
-- connection for each node, and analyzes a shard on the coordinator only if that
-- has been reached through a connection too.
CREATE OR REPLACE FUNCTION snowflake_internal.citus_settings(job snowflake_internal.job) RETURNS text[]
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT CASE WHEN EXISTS (SELECT FROM snowflake_internal.citus_tables_of(job))
                THEN ARRAY['SET LOCAL citus.multi_shard_modify_mode = sequential',
                           'SET LOCAL citus.enable_local_execution = off']
                ELSE '{}' END
$$;

-- A lock that times out on another node comes back as an internal error, after
-- which we cannot try again.  So there we wait once, for the caller's lock_timeout.
-- Citus passes on SET LOCAL, but not the short waits that lock_all() sets.
CREATE OR REPLACE FUNCTION snowflake_internal.prepare_citus(job snowflake_internal.job) RETURNS void
LANGUAGE sql SET search_path = pg_catalog, pg_temp AS $$
    SELECT snowflake_internal.run(snowflake_internal.citus_settings(job) || ARRAY[
               'SET LOCAL citus.propagate_set_commands = local',
               format('SET LOCAL lock_timeout = %L', current_setting('lock_timeout'))])
    WHERE EXISTS (SELECT FROM snowflake_internal.citus_tables_of(job))
$$;

-- Citus does not alter a sequence that it has copied to the other nodes, even once
-- its table is no longer distributed.  So a key goes on owning such a sequence.
CREATE OR REPLACE FUNCTION snowflake_internal.citus_sequences() RETURNS SETOF regclass
LANGUAGE plpgsql STABLE ROWS 10 SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF snowflake_internal.has_extension('citus') THEN
        RETURN QUERY
        SELECT objid::regclass FROM pg_dist_object JOIN pg_sequence ON seqrelid = objid
        WHERE classid = 'pg_class'::regclass;
    END IF;
END
$$;

-- Nor does it widen a column of its own tables that has a sequence, so that must go.
CREATE OR REPLACE FUNCTION snowflake_internal.dropped_sequences(job snowflake_internal.job)
RETURNS SETOF regclass
LANGUAGE sql STABLE ROWS 1 SET search_path = pg_catalog, pg_temp AS $$
    SELECT sequence
    FROM unnest((job).changing), snowflake_internal.owned_sequences(rel, num)
    WHERE is_narrow AND NOT is_identity AND rel IN (SELECT snowflake_internal.citus_tables_of(job))
$$;

CREATE OR REPLACE FUNCTION snowflake_internal.citus_sequence_removal(job snowflake_internal.job) RETURNS text[]
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT ARRAY(SELECT format('ALTER TABLE %s ALTER %I DROP DEFAULT', rel, col)
                 FROM unnest((job).changing)
                 WHERE is_narrow AND rel = root AND rel IN (SELECT snowflake_internal.citus_tables_of(job)))
        || ARRAY(SELECT format('DROP SEQUENCE %s', snowflake_internal.dropped_sequences(job)))
$$;

-- The datacenter and worker numbers in an ID.
CREATE OR REPLACE FUNCTION snowflake_internal.numbers_in(id bigint, layout text) RETURNS integer[]
IMMUTABLE STRICT SET search_path = pg_catalog, pg_temp
RETURN (SELECT ARRAY[datacenter_id, worker_id] FROM snowflake_parse(id, layout::snowflake_layout));

-- Does a value carry the same numbers as one of these IDs?
CREATE OR REPLACE FUNCTION snowflake_internal.has_numbers_of(id bigint, ids bigint[], layout text) RETURNS boolean
LANGUAGE sql IMMUTABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
    SELECT CASE WHEN snowflake_internal.time_of(id, layout) IS NOT NULL
                THEN snowflake_internal.numbers_in(id, layout)
                     IN (SELECT snowflake_internal.numbers_in(unnest(ids), layout)) END
$$;

-- A new ID from each node, which shows its numbers to any role, and proves that
-- the layout works there.  There are no rows unless Citus manages one of the keys.
CREATE OR REPLACE FUNCTION snowflake_internal.node_ids(job snowflake_internal.job)
RETURNS TABLE (node text, id bigint, failure text)
LANGUAGE sql SET search_path = pg_catalog, pg_temp AS $$
    SELECT node, answer::bigint, failure
    FROM snowflake_internal.ask_nodes(format('SELECT snowflake_internal.next_id(%L)::text', (job).layout))
    WHERE EXISTS (SELECT FROM unnest((job).changing) JOIN snowflake_internal.citus_tables_of(job) rel USING (rel))
      AND (SELECT snowflake_internal.is_coordinator())
$$;

-- Every node will evaluate the new default, so each must be fit to.
CREATE OR REPLACE FUNCTION snowflake_internal.node_blockers(job snowflake_internal.job)
RETURNS SETOF snowflake_internal.blocker
LANGUAGE sql SET search_path = pg_catalog, pg_temp AS $$
    WITH nodes AS MATERIALIZED (
        SELECT * FROM snowflake_internal.node_ids(job) WITH ORDINALITY
        -- In a read-only transaction, the coordinator's answer is not a real ID.
        WHERE ordinality > 1 OR NOT current_setting('transaction_read_only')::boolean
    )
    SELECT format('No ID could be drawn on %s: %s.', node, failure),
           'See that the node is running, and that its numbers fit the layout.'
    FROM nodes WHERE failure IS NOT NULL
    UNION ALL
    SELECT shared.*
    FROM (SELECT array_agg(node ORDER BY ordinality), snowflake_internal.numbers_in(id, (job).layout)
          FROM nodes WHERE failure IS NULL GROUP BY 2 HAVING count(*) > 1) found (names, numbers),
         snowflake_internal.shared_number(names, numbers[1], numbers[2]) shared
$$;

-- A query that runs statements on each node by itself, without Citus's checks.
-- That is not one transaction, so we leave it to the user.
CREATE OR REPLACE FUNCTION snowflake_internal.on_each_node(statements text) RETURNS text
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT format('SELECT * FROM run_command_on_all_nodes(%L)', 'DO ' || quote_literal(block))
    FROM format('BEGIN SET LOCAL citus.enable_ddl_propagation = off; %s; END', statements) block
$$;

CREATE OR REPLACE FUNCTION snowflake_internal.citus_column_blockers(job snowflake_internal.job)
RETURNS SETOF snowflake_internal.blocker
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT format('Column %s.%I %s, and Citus does not change the default of one.', rel, col,
                  CASE WHEN col = distributed_by THEN 'is a distribution column' ELSE 'is an identity' END),
           format('When no other blocker is left, run %s.', snowflake_internal.on_each_node(concat(
               CASE WHEN identity <> ''
                    THEN format('ALTER TABLE %s ALTER %I DROP IDENTITY IF EXISTS; ', rel, col) END,
               snowflake_internal.new_default(k, (job).layout))))
    FROM unnest((job).changing) k JOIN snowflake_internal.citus_tables_of(job) rel USING (rel),
         snowflake_internal.distribution_column(rel) distributed_by
    WHERE rel = root AND NOT is_narrow AND (col = distributed_by OR identity <> '')
    UNION ALL
    SELECT format('Column %s.%I must be widened, but %s.', rel, col, obstacle), remedy
    FROM unnest((job).narrow) n JOIN snowflake_internal.citus_tables_of(job) rel USING (rel)
    JOIN pg_attribute ON (attrelid, attnum) = (rel, num),
         snowflake_internal.distribution_column(rel) distributed_by, LATERAL (
        SELECT 'Citus distributes its table by it',
               format('Run SELECT undistribute_table(%L, cascade_via_foreign_keys => true),'
                      ' and distribute the tables again afterwards.', rel)
        WHERE col = distributed_by
        UNION ALL
        SELECT 'Citus does not alter a column that has a sequence',
               'Drop its default, and the sequence if the column owns it.'
        WHERE attidentity = '' AND (rel, col) NOT IN (SELECT rel, col FROM unnest((job).changing))
          AND (snowflake_internal.is_serial(rel, num)
               OR EXISTS (SELECT FROM snowflake_internal.owned_sequences(rel, num)))
        UNION ALL
        SELECT 'Citus does not alter an identity',
               format('Run %s.', snowflake_internal.on_each_node(
                   format('ALTER TABLE %s ALTER %I DROP IDENTITY IF EXISTS', rel, col)))
        WHERE attidentity <> ''
    ) found (obstacle, remedy)
    WHERE parents = 0
    UNION ALL
    SELECT format('Sequence %s must be dropped for Citus to widen its column, but %s uses it.',
                  sequence, pg_describe_object(u.class, u.id, u.part)),
           'Move that to another sequence, which starts above this one.'
    FROM snowflake_internal.dropped_sequences(job) sequence,
         snowflake_internal.users_of('pg_class', sequence, NULL) u
    WHERE NOT EXISTS (SELECT FROM unnest((job).changing)
                      WHERE is_narrow AND (u.class, u.id) = ('pg_attrdef'::regclass, default_id))
$$;

-- Citus creates a trigger on a distributed or reference table only if told to.
CREATE OR REPLACE FUNCTION snowflake_internal.citus_trigger_blockers(job snowflake_internal.job)
RETURNS SETOF snowflake_internal.blocker
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN QUERY
    SELECT format('Column %s must be widened, but Citus would not create %s again.',
                  cause, snowflake_internal.describe(d)),
           'Run SET citus.enable_unsafe_triggers = on.'
    FROM unnest(job.dependents) d JOIN pg_dist_partition ON logicalrelid = snowflake_internal.relation_of(d)
    WHERE class = 'pg_trigger'::regclass AND NOT current_setting('citus.enable_unsafe_triggers')::boolean
      AND (partmethod <> 'n' OR repmodel = 't');
END
$$;

CREATE OR REPLACE FUNCTION snowflake_internal.citus_blockers(job snowflake_internal.job, online boolean)
RETURNS SETOF snowflake_internal.blocker
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF NOT EXISTS (SELECT FROM snowflake_internal.citus_tables_of(job)) THEN
        RETURN;
    ELSIF NOT snowflake_internal.is_coordinator() THEN
        RETURN QUERY SELECT 'Citus alters its tables only from the coordinator.', 'Convert there.';
    ELSIF online THEN
        RETURN QUERY
        SELECT format('Table %s cannot be changed online, because Citus manages it.', rel),
               'Use snowflake_convert_all().'
        FROM snowflake_internal.citus_tables_of(job) rel
        WHERE rel = coalesce(pg_partition_root(rel), rel);
    ELSE
        RETURN QUERY SELECT * FROM snowflake_internal.node_blockers(job);
        RETURN QUERY SELECT * FROM snowflake_internal.citus_column_blockers(job);
        RETURN QUERY SELECT * FROM snowflake_internal.citus_trigger_blockers(job);
    END IF;
END
$$;

-- Converting TimescaleDB's hypertables.  A chunk is an inheritance child, so most
-- of the work is that for any parent.  As with Citus, the extension's own objects
-- are named only in PL/pgSQL statements that do not run without it.

CREATE OR REPLACE FUNCTION snowflake_internal.hypertables()
RETURNS TABLE (rel regclass, has_columnstore boolean)
LANGUAGE plpgsql STABLE ROWS 10 SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF snowflake_internal.has_extension('timescaledb') THEN
        RETURN QUERY
        SELECT c.oid::regclass, compression_enabled
        FROM timescaledb_information.hypertables
        JOIN pg_namespace n ON nspname = hypertable_schema
        JOIN pg_class c ON (relname, relnamespace) = (hypertable_name, n.oid);
    END IF;
END
$$;

CREATE OR REPLACE FUNCTION snowflake_internal.chunks() RETURNS SETOF regclass
LANGUAGE sql STABLE ROWS 10 SET search_path = pg_catalog, pg_temp AS $$
    SELECT inhrelid FROM snowflake_internal.hypertables() JOIN pg_inherits ON inhparent = rel
$$;

-- The views of TimescaleDB's own in which continuous aggregates keep their queries.
CREATE OR REPLACE FUNCTION snowflake_internal.aggregate_views() RETURNS TABLE (view oid, aggregate text)
LANGUAGE plpgsql STABLE ROWS 10 SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF snowflake_internal.has_extension('timescaledb') THEN
        RETURN QUERY
        SELECT c.oid, format('%I.%I', user_view_schema, user_view_name)
        FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
        JOIN _timescaledb_catalog.continuous_agg
          ON (nspname, relname) IN ((direct_view_schema, direct_view_name),
                                    (partial_view_schema, partial_view_name));
    END IF;
END
$$;

-- The columns by which rows are put in chunks.  "width" is how many values one
-- chunk takes, or NULL if they are first hashed or passed to another function.
CREATE OR REPLACE FUNCTION snowflake_internal.dimensions() RETURNS TABLE (rel regclass, col name, width bigint)
LANGUAGE plpgsql STABLE ROWS 10 SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    -- The public view of the dimensions does not show their functions.
    RETURN QUERY
    SELECT c.oid::regclass, column_name, CASE WHEN partitioning_func IS NULL THEN interval_length END
    FROM _timescaledb_catalog.dimension d
    JOIN _timescaledb_catalog.hypertable h ON h.id = d.hypertable_id
    JOIN pg_namespace n ON nspname = h.schema_name
    JOIN pg_class c ON (relname, relnamespace) = (h.table_name, n.oid);
END
$$;

CREATE OR REPLACE FUNCTION snowflake_internal.dimension_blockers(job snowflake_internal.job)
RETURNS SETOF snowflake_internal.blocker
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT format('Column %s.%I must be widened, but a function of it chooses the chunk.', rel, col),
           'Move the rows to a new hypertable in which it is bigint.'
    FROM snowflake_internal.dimensions() JOIN unnest((job).narrow) USING (rel, col)
    WHERE width IS NULL
    UNION ALL
    -- A width that suits a serial would give nearly every row a chunk of its own,
    -- and a retention policy in the same units would drop them all.
    SELECT format('Each chunk of %s takes %s values of %I, which is less than a minute of IDs.', rel, width, col),
           format('Remove its policies, and run %sSELECT set_chunk_time_interval(%L, %s - %s, %L).',
                  CASE WHEN (rel, col) IN (SELECT n.rel, n.col FROM unnest((job).narrow) n)
                       THEN format('ALTER TABLE %s ALTER %I TYPE bigint; ', rel, col) END,
                  rel, format(bound, ' + interval ''24 hours'''), format(bound, ''), col)
    FROM snowflake_internal.dimensions()
    JOIN snowflake_internal.tied_columns((job).keys || (job).also) USING (rel, col),
         concat('snowflake_min(now()%s', CASE WHEN NOT snowflake_internal.same_layout((job).layout, 'default')
                                              THEN ', ' || quote_literal((job).layout) END, ')') bound
    WHERE snowflake_internal.time_of(width, (job).layout)
          < snowflake_internal.time_of(0, (job).layout) + interval '1 minute'
$$;

-- What ALTER TYPE rebuilds on a plain table, but not on a hypertable.  It fails on
-- most of these, but a foreign key silently stops guarding the existing chunks.
CREATE OR REPLACE FUNCTION snowflake_internal.rebuild_blockers(job snowflake_internal.job)
RETURNS SETOF snowflake_internal.blocker
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT format('TimescaleDB cannot widen a column of %s and keep %s.', rel, object),
           'Remove that, and add it again afterwards.'
    FROM (SELECT confrelid, format('foreign key %I of %s', conname, conrelid::regclass)
          FROM snowflake_internal.narrow_foreign_keys(job) id JOIN pg_constraint ON oid = id
          UNION ALL
          SELECT conrelid, format('the comment on constraint %I', conname)
          FROM (SELECT snowflake_internal.on_narrow_columns(job, 'pg_constraint')
                UNION SELECT snowflake_internal.narrow_foreign_keys(job)) constraints (id)
          JOIN pg_constraint ON oid = id
          WHERE snowflake_internal.comment_of('pg_constraint', id) IS NOT NULL
          UNION ALL
          SELECT indrelid, format('index %s as its replica identity', id::regclass)
          FROM snowflake_internal.narrow_indexes(job) id JOIN pg_index ON indexrelid = id
          WHERE indisreplident
          UNION ALL
          SELECT stxrelid, format('statistics %I', stxname)
          FROM snowflake_internal.on_narrow_columns(job, 'pg_statistic_ext') id
          JOIN pg_statistic_ext ON oid = id) found (owner, object)
    JOIN snowflake_internal.hypertables() ON rel = owner
$$;

CREATE OR REPLACE FUNCTION snowflake_internal.hypertable_blockers(job snowflake_internal.job, online boolean)
RETURNS SETOF snowflake_internal.blocker
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF NOT snowflake_internal.has_extension('timescaledb') THEN
        RETURN;
    END IF;

    RETURN QUERY
    SELECT * FROM snowflake_internal.dimension_blockers(job)
    UNION ALL
    SELECT * FROM snowflake_internal.rebuild_blockers(job)
    UNION ALL
    SELECT format('Column %s.%I must %s, but its table has the columnstore enabled.', rel, col, change),
           format('Decompress its chunks and run ALTER TABLE %s SET (timescaledb.compress = false);'
                  ' enable it again afterwards.', rel)
    FROM (SELECT rel, col, 'be widened' FROM unnest(job.narrow)
          UNION ALL
          SELECT rel, col, 'lose its identity' FROM unnest(job.changing) WHERE identity <> ''
         ) found (rel, col, change)
    JOIN snowflake_internal.hypertables() USING (rel)
    WHERE has_columnstore
    UNION ALL
    SELECT format('Column %s must be widened, but continuous aggregate %s uses it.', cause, aggregate),
           'Drop that, and create it again afterwards.'
    FROM unnest(job.dependents)
    JOIN snowflake_internal.aggregate_views() ON (class, id) = ('pg_class'::regclass, view)
    UNION ALL
    SELECT format('Table %s cannot be changed online, because it is a hypertable.', rel),
           'Use snowflake_convert_all().'
    FROM snowflake_internal.hypertables()
    WHERE online AND rel IN (SELECT snowflake_internal.narrow_tables(job)
                             UNION SELECT unnest(ARRAY[conrelid, confrelid])
                                   FROM snowflake_internal.narrow_foreign_keys(job) id
                                   JOIN pg_constraint ON oid = id);
END
$$;

-- The health check's findings about the server.

CREATE OR REPLACE FUNCTION snowflake_internal.pending_settings() RETURNS text[]
AS 'MODULE_PATHNAME', 'snowflake_pending_settings'
LANGUAGE C VOLATILE STRICT PARALLEL RESTRICTED;

-- What is doubtful in the settings, but does not stop IDs.
CREATE OR REPLACE FUNCTION snowflake_internal.doubts(OUT problem text, OUT hint text)
RETURNS SETOF record
AS 'MODULE_PATHNAME', 'snowflake_doubts'
LANGUAGE C VOLATILE STRICT PARALLEL RESTRICTED;

CREATE OR REPLACE FUNCTION snowflake_internal.keeper_can_run() RETURNS boolean
AS 'MODULE_PATHNAME', 'snowflake_keeper_can_run'
LANGUAGE C VOLATILE STRICT PARALLEL RESTRICTED;

REVOKE EXECUTE
ON FUNCTION snowflake_internal.pending_settings, snowflake_internal.doubts,
            snowflake_internal.keeper_can_run
FROM PUBLIC;
GRANT EXECUTE
ON FUNCTION snowflake_internal.pending_settings, snowflake_internal.doubts,
            snowflake_internal.keeper_can_run
TO pg_monitor;

CREATE OR REPLACE FUNCTION snowflake_internal.check_server(
    OUT severity text, OUT problem text, OUT hint text)
RETURNS SETOF record
LANGUAGE sql SET search_path = pg_catalog, pg_temp AS $$
    SELECT f.severity, f.problem, f.hint
    FROM snowflake_internal.status() s,
    LATERAL (VALUES
        (s.problem IS NOT NULL, 'error',
         'IDs cannot be generated: ' || s.problem,
         format('Run SELECT %s.snowflake_nextval(), whose error gives the remedy.',
                snowflake_internal.extension_schema())),
        (s.worker_source = 'unset', 'warning',
         'snowflake.worker_id is not set, so this server is worker 0.',
         'Give each server its own number with ALTER SYSTEM SET snowflake.worker_id, then run SELECT pg_reload_conf().'),
        (s.problem IS NULL AND s.lease_end IS NOT NULL AND
         (s.lease_problem IS NOT NULL OR
          s.lease_remaining < current_setting('snowflake.lease_duration')::interval / 2),
         'warning',
         format('The lease on the worker number runs out in %s: %s.',
                date_trunc('second', s.lease_remaining),
                coalesce(s.lease_problem, 'a renewal is overdue, or this server is ahead of the registry''s clock')),
         'Restore the registry, or correct the clock, before then.'),
        (s.clock_state = 'behind', 'warning',
         'The clock is behind the IDs already issued, or has stopped.',
         'Check the server''s time synchronization.  IDs stay unique, but their times are approximate until the clock catches up.'),
        (s.clock_state = 'ahead', 'warning',
         'The clock has leapt forward and is not followed.',
         format('Correct the clock or, if it is right, run SELECT %s.snowflake_accept_clock() as a superuser.',
                snowflake_internal.extension_schema())),
        (s.clock_state = 'ok' AND s.lead > interval '5 s', 'warning',
         format('IDs are %s ahead of the clock.', date_trunc('second', s.lead)),
         'Calls wait until the lead is within their snowflake.max_drift.  Lower the load, or that setting where it was raised.'),
        (NOT snowflake_internal.keeper_can_run(), 'notice',
         'No worker slot is free for the keeper, so calls wait for the disk about once a second.',
         'Raise max_worker_processes by one, and restart the server.')
    ) f (found, severity, problem, hint)
    WHERE f.found
    UNION ALL
    SELECT 'warning', problem, hint FROM snowflake_internal.doubts()
    UNION ALL
    SELECT 'warning',
           format('The value of %s in the configuration files is not in force.', name),
           'Run SELECT pg_reload_conf(), and see pg_file_settings if that does not help.'
    FROM unnest(snowflake_internal.pending_settings()) AS name
$$;

-- When things run out, for the health check.

-- Why the generator would refuse a layout's epoch, or NULL if it would not.
CREATE OR REPLACE FUNCTION snowflake_internal.refused_epoch(layout snowflake_layout,
    OUT diagnosis text, OUT hint text)
AS 'MODULE_PATHNAME', 'snowflake_refused_epoch'
LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;

-- From when on can this server's IDs exceed a value?  Infinity if they never do.
CREATE OR REPLACE FUNCTION snowflake_internal.exceeded_at(value numeric, layout snowflake_layout)
RETURNS timestamptz
AS 'MODULE_PATHNAME', 'snowflake_exceeded_at'
LANGUAGE C STABLE STRICT PARALLEL RESTRICTED;

-- The severity of something that fails from a time on, or NULL if that is far off.
CREATE OR REPLACE FUNCTION snowflake_internal.severity_at(failure timestamptz) RETURNS text
STABLE
RETURN CASE WHEN failure <= now() THEN 'error'
            WHEN failure < now() + interval '5 years' THEN 'warning' END;

CREATE OR REPLACE FUNCTION snowflake_internal.utc_date(ts timestamptz) RETURNS text
STABLE
RETURN to_char(ts AT TIME ZONE 'UTC', 'YYYY-MM-DD');

-- The health check's findings about types that are too narrow for IDs.
--
-- Several functions here take what read_default() says of a key's default:
-- its layout, its format, and whether it was recognised at all.

CREATE OR REPLACE FUNCTION snowflake_internal.text_length(format text) RETURNS integer
IMMUTABLE
RETURN length(snowflake_to_text(0, format));

-- Whether and when IDs outgrow a type, and which type would hold them.  No row
-- if the type is wide enough for years to come.
CREATE OR REPLACE FUNCTION snowflake_internal.shortfall(
    type regtype, typmod integer, layout text, format text, recognised boolean,
    OUT severity text, OUT complaint text, OUT wider text)
RETURNS SETOF record
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    base record;
    size integer;
    scale integer;
    capacity numeric;  -- the type holds every whole number up to this one
    failure timestamptz;
BEGIN
    -- Only the innermost of several domains can have a type modifier.
    LOOP
        SELECT typbasetype, typtypmod INTO base FROM pg_type WHERE oid = type AND typtype = 'd';
        EXIT WHEN NOT FOUND;
        type := base.typbasetype;
        typmod := base.typtypmod;
    END LOOP;

    IF type IN ('varchar'::regtype, 'bpchar') THEN
        IF typmod < 0 OR NOT recognised THEN
            RETURN;
        END IF;
        size := typmod - 4;
        capacity := 10::numeric ^ least(size, 19) - 1;
        wider := format('varchar(%s)', coalesce(snowflake_internal.text_length(format), 19));
    ELSIF type = 'numeric'::regtype AND typmod >= 0 THEN
        -- A negative scale rounds IDs, so that they repeat.
        size := substring(format_type(type, typmod) FROM '\d+');
        scale := substring(format_type(type, typmod) FROM ',(-?\d+)');
        capacity := CASE WHEN scale < 0 THEN 0 ELSE 10::numeric ^ least(size - scale, 19) - 1 END;
        wider := format('numeric(%s,%s)', greatest(19, size - scale) + greatest(scale, 0),
                        greatest(scale, 0));
    ELSE
        capacity := CASE type WHEN 'smallint'::regtype THEN 2::numeric ^ 15 - 1
                              WHEN 'integer'::regtype THEN 2::numeric ^ 31 - 1
                              WHEN 'oid'::regtype THEN 2::numeric ^ 32 - 1
                              WHEN 'real'::regtype THEN 2::numeric ^ 24
                              WHEN 'double precision'::regtype THEN 2::numeric ^ 53 END;
        wider := 'bigint';
    END IF;

    -- Without a layout, the measure is 53 bits, those of the narrowest preset.
    failure := CASE
        WHEN format IS NOT NULL THEN
            CASE WHEN size < snowflake_internal.text_length(format) THEN now() END
        WHEN layout IS NULL THEN
            CASE WHEN capacity <= 2::numeric ^ 53 THEN now() END
        ELSE snowflake_internal.exceeded_at(capacity, layout) END;

    severity := snowflake_internal.severity_at(failure);
    complaint := CASE severity
        WHEN 'error' THEN 'is too narrow for its IDs'
        WHEN 'warning' THEN 'its IDs outgrow on ' || snowflake_internal.utc_date(failure) END;
    IF severity IS NOT NULL THEN
        RETURN NEXT;
    END IF;
END
$$;

-- How to give a column a wider type.  This is a command only where the server
-- would accept it, and where it would not strip the column of a domain's rules.
CREATE OR REPLACE FUNCTION snowflake_internal.how_to_widen(relation regclass, name name, wider text)
RETURNS text
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    parent regclass;
    type regtype;
    obstacle text;
    has_triggers boolean;
BEGIN
    -- An inherited column can be altered only where it comes from.
    LOOP
        SELECT inhparent INTO parent
        FROM pg_inherits JOIN pg_attribute ON attrelid = inhparent
        WHERE (inhrelid, attname) = (relation, name);
        EXIT WHEN NOT FOUND;
        relation := parent;
    END LOOP;

    SELECT atttypid INTO type FROM pg_attribute WHERE (attrelid, attname) = (relation, name);
    IF type <> snowflake_internal.base_type(type) THEN
        RETURN format('Move the column to a domain over %s that has the constraints of %s.',
                      wider, type);
    END IF;

    WITH RECURSIVE family (member) AS (
        SELECT relation::oid
        UNION
        SELECT inhrelid FROM family JOIN pg_inherits ON inhparent = member
    )
    SELECT min(reason),
           bool_or(EXISTS (SELECT FROM pg_trigger WHERE tgrelid = member AND NOT tgisinternal))
    INTO obstacle, has_triggers
    FROM family
    JOIN pg_attribute ON (attrelid, attname) = (member, name)
    LEFT JOIN LATERAL (
        SELECT pg_describe_object(classid, objid, objsubid) || ' depends on it'
        FROM pg_depend
        WHERE (refclassid, refobjid, refobjsubid) = ('pg_class'::regclass, member, attnum)
          AND (classid = ANY ('{pg_rewrite, pg_trigger, pg_policy, pg_proc,
                                pg_publication_rel}'::regclass[])
               -- These types cannot reference a bigint.
               OR (type IN ('real'::regtype, 'double precision', 'oid') AND
                   (SELECT contype = 'f' FROM pg_constraint
                    WHERE (tableoid, oid) = (classid, objid)))
               -- A generated column depends through its default, or by itself.
               OR (classid = 'pg_attrdef'::regclass AND deptype = 'n')
               OR (classid = 'pg_class'::regclass AND objsubid > 0))
        UNION ALL
        SELECT format('it is in the partition key of %s', member::regclass)
        FROM pg_depend
        WHERE (classid, objid, objsubid) = ('pg_class'::regclass, member, attnum)
          AND (refobjid, deptype) = (member, 'i')
        UNION ALL
        SELECT format('%s inherits it from several tables', member::regclass)
        WHERE attinhcount > 1
        UNION ALL
        SELECT format('it comes from type %s', reloftype::regtype)
        FROM pg_class WHERE oid = member AND reloftype <> 0
        UNION ALL
        SELECT pg_describe_object(d.classid, d.objid, d.objsubid) || ' stores its table''s rows'
        FROM pg_class c
        JOIN pg_type t ON t.oid = c.reltype
        JOIN pg_depend d ON d.refclassid = 'pg_type'::regclass AND d.refobjid IN (t.oid, t.typarray)
        WHERE c.oid = member AND d.classid = 'pg_class'::regclass) AS found (reason) ON true;

    IF obstacle IS NOT NULL THEN
        RETURN format('Change the type to %s.  ALTER TABLE alone cannot, because %s.', wider, obstacle);
    END IF;

    -- A varchar or numeric keeps its type, and only its limit is raised.
    RETURN concat_ws('  ',
        CASE WHEN type NOT IN ('varchar'::regtype, 'numeric') THEN
            'The table is locked while it is rewritten.' ||
            CASE WHEN has_triggers
                 THEN '  Connections that have run its triggers must then reconnect.' ELSE '' END
        END,
        format('Run ALTER TABLE %s ALTER %I TYPE %s.', relation, name, wider));
END
$$;

CREATE OR REPLACE FUNCTION snowflake_internal.check_type(
    relation regclass, name name, layout text, format text, recognised boolean,
    OUT severity text, OUT problem text, OUT hint text)
RETURNS SETOF record
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT s.severity,
           format('Column %s.%I is of type %s, which %s.', relation, name,
                  format_type(atttypid, atttypmod), s.complaint),
           snowflake_internal.how_to_widen(relation, name, s.wider)
    FROM pg_attribute,
         snowflake_internal.shortfall(atttypid, atttypmod, layout, format, recognised) s
    WHERE (attrelid, attname) = (relation, name)
$$;

-- A cast in the default outlasts a change of the column's type, and one to
-- varchar(n) cuts IDs short without an error.
CREATE OR REPLACE FUNCTION snowflake_internal.check_casts(label text, default_id oid,
    OUT severity text, OUT problem text, OUT hint text)
RETURNS SETOF record
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT s.severity,
           format('The default of column %s casts to %s, which %s.', label,
                  format_type(c.type, c.typmod), s.complaint),
           'Remove the cast from the default.'
    FROM snowflake_internal.read_default(default_id) d,
         unnest(d.types, d.typmods) AS c (type, typmod),
         snowflake_internal.shortfall(c.type, c.typmod, d.layout, d.format, true) s
$$;

-- Does any foreign key lead from a bigint to a column of another type?  If none
-- does, the references to bigint keys need not be followed.
CREATE OR REPLACE FUNCTION snowflake_internal.any_reference_narrows() RETURNS boolean
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp SET jit = off AS $$
    SELECT EXISTS (
        SELECT FROM pg_constraint, unnest(conkey, confkey) AS pair (num, target_num)
        WHERE contype = 'f'
          AND (SELECT atttypid FROM pg_attribute
               WHERE (attrelid, attnum) = (conrelid, num)) <> 'bigint'::regtype
          AND (SELECT atttypid FROM pg_attribute
               WHERE (attrelid, attnum) = (confrelid, target_num)) = 'bigint'::regtype)
$$;

-- The readable columns that foreign keys fill from these keys, whose defaults are
-- alike.  A column with such a default of its own has been checked as a key, and
-- an inherited one is checked where it comes from.
CREATE OR REPLACE FUNCTION snowflake_internal.check_references(
    keys snowflake_internal.column_ref[], layout text, format text, recognised boolean,
    OUT severity text, OUT problem text, OUT hint text)
RETURNS SETOF record
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    -- A default that cannot work is a finding about the key instead.
    BEGIN
        PERFORM snowflake_internal.text_length(format);
        IF snowflake_internal.refused_epoch(layout) IS NOT NULL THEN
            RETURN;
        END IF;
    EXCEPTION WHEN data_exception OR program_limit_exceeded THEN
        RETURN;
    END;

    RETURN QUERY
    WITH referencing AS MATERIALIZED (
        SELECT rel, col
        FROM snowflake_internal.tied_columns(keys)
        JOIN pg_attribute ON (attrelid, attname) = (rel, col)
        JOIN pg_class c ON c.oid = rel
        LEFT JOIN pg_attrdef d ON (adrelid, adnum) = (attrelid, attnum)
        WHERE atttypid <> 'bigint'::regtype AND attinhcount = 0
          AND snowflake_internal.draws_ids(d.oid) IS NOT TRUE
          AND NOT pg_is_other_temp_schema(c.relnamespace)
          AND has_schema_privilege(c.relnamespace, 'USAGE')
          AND has_column_privilege(attrelid, attnum, 'SELECT')
    )
    SELECT f.severity, f.problem || '  They reach it through a foreign key.', f.hint
    FROM referencing, snowflake_internal.check_type(rel, col, layout, format, recognised) f;
END
$$;

-- The health check's findings about range partitions on an ID.

-- The bounds of a range partition in the first column of the key.  NULL for a
-- default partition, or if that column is not a number.
CREATE OR REPLACE FUNCTION snowflake_internal.range_bounds(partition regclass,
    OUT lower numeric, OUT upper numeric)
AS 'MODULE_PATHNAME', 'snowflake_range_bounds'
LANGUAGE C STABLE STRICT PARALLEL SAFE;

-- Has a partitioned table a place for the IDs of today and of the near future?
-- For a partition, "ceiling" is the bound beyond which its parent takes over.
CREATE OR REPLACE FUNCTION snowflake_internal.check_partitions(
    relation regclass, name name, layout text, ceiling numeric DEFAULT 'Infinity',
    OUT severity text, OUT problem text, OUT hint text)
RETURNS SETOF record
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    present timestamptz := snowflake_internal.reached();
    parent record;
    part record;
    has_ranges boolean := false;
    covered_to numeric;     -- the end of the unbroken run from today's partition
    last_start timestamptz; -- when the last partition of that run comes into use
    runs_out timestamptz;
BEGIN
    SELECT partstrat, partdefid,
           partattrs[0] = attnum AND snowflake_internal.base_type(atttypid)
                                     IN ('bigint'::regtype, 'numeric') AS by_id
    INTO parent
    FROM pg_partitioned_table JOIN pg_attribute ON (attrelid, attname) = (partrelid, name)
    WHERE partrelid = relation;

    -- Any list or hash partition may get new rows.  Of ranges on another column,
    -- there is no telling which will.
    IF NOT FOUND OR (parent.partstrat = 'r' AND NOT parent.by_id) THEN
        RETURN;
    ELSIF parent.partstrat <> 'r' THEN
        RETURN QUERY
        SELECT f.*
        FROM (SELECT inhrelid FROM pg_inherits JOIN pg_partitioned_table ON partrelid = inhrelid
              WHERE inhparent = relation ORDER BY 1) AS child,
             snowflake_internal.check_partitions(inhrelid, name, layout, ceiling) f;
        RETURN;
    END IF;

    FOR part IN
        SELECT inhrelid, b.lower, b.upper,
               snowflake_internal.exceeded_at(b.lower - 1, layout) AS starts,
               snowflake_internal.exceeded_at(b.upper - 1, layout) AS ends
        FROM pg_inherits, snowflake_internal.range_bounds(inhrelid) b
        WHERE inhparent = relation AND NOT inhdetachpending AND b.lower IS NOT NULL
        ORDER BY b.lower, b.upper
    LOOP
        has_ranges := true;
        IF part.starts <= present AND present < part.ends THEN
            RETURN QUERY SELECT * FROM snowflake_internal.check_partitions(
                part.inhrelid, name, layout, least(part.upper, ceiling));
        ELSIF part.lower IS DISTINCT FROM covered_to THEN
            CONTINUE;
        END IF;
        covered_to := part.upper;
        last_start := part.starts;
        runs_out := part.ends;
    END LOOP;

    IF parent.partdefid <> 0 THEN
        IF covered_to IS NULL AND has_ranges THEN
            RETURN QUERY SELECT 'notice',
                format('The range partitions of %s have run out, so new rows go to %s.',
                       relation, parent.partdefid::regclass),
                'Create partitions for the times ahead, with bounds from snowflake_min().  Rows in the default partition must leave it before their range can get one.';
        END IF;
    ELSIF covered_to IS NULL THEN
        RETURN QUERY SELECT 'error',
            format('Table %s has no partition for new IDs in column %I.', relation, name),
            'Create partitions for today and the times ahead, with bounds from snowflake_min().';
    ELSIF covered_to < ceiling AND last_start <= present AND
          runs_out < present + interval '30 days'
    THEN
        RETURN QUERY SELECT 'warning',
            format('The partitions of %s run out at %s UTC.', relation,
                   to_char(runs_out AT TIME ZONE 'UTC', 'YYYY-MM-DD HH24:MI')),
            format('Create a partition for the values of %I from %s on.', name, covered_to);
    END IF;
END
$$;

-- The health check's findings about a Citus cluster, for its coordinator.

CREATE OR REPLACE FUNCTION snowflake_internal.check_citus(
    OUT severity text, OUT problem text, OUT hint text)
RETURNS SETOF record
LANGUAGE sql SET search_path = pg_catalog, pg_temp AS $$
    WITH nodes AS MATERIALIZED (
        SELECT node, failure, ordinality, s.*
        FROM snowflake_internal.ask_nodes(
                 'SELECT pg_catalog.to_json(s)::text FROM snowflake_internal.status() s') WITH ORDINALITY,
             json_to_record(answer::json) s (datacenter_id integer, worker_id integer, problem text)
    )
    SELECT 'error', shared.*
    FROM (SELECT array_agg(node ORDER BY ordinality) AS names, datacenter_id, worker_id
          FROM nodes WHERE failure IS NULL AND problem IS NULL
          GROUP BY datacenter_id, worker_id HAVING count(*) > 1) numbers,
         snowflake_internal.shared_number(names, datacenter_id, worker_id) shared
    UNION ALL
    -- The coordinator comes first, and check_server() has spoken for it.
    SELECT 'error', format('IDs cannot be generated on %s: %s', node, problem),
           format('Run SELECT %s.snowflake_nextval() there, whose error gives the remedy.',
                  snowflake_internal.extension_schema())
    FROM nodes WHERE problem IS NOT NULL AND ordinality > 1
    UNION ALL
    SELECT 'warning', format('The worker number of %s is not known: %s.', node, failure),
           'See that the node is running, and that your role can connect to it and has pg_monitor there.'
    FROM nodes WHERE failure IS NOT NULL
$$;

-- The health check.  It runs with the caller's rights throughout, runs no code
-- of a table's owner, and keeps no lock on a table.

-- The readable columns whose default draws IDs, less those of partitions that
-- their parent stands for.
CREATE OR REPLACE FUNCTION snowflake_internal.id_columns(
    OUT relation regclass, OUT name name, OUT type regtype, OUT default_id oid)
RETURNS SETOF record
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp SET jit = off AS $$
    WITH columns AS MATERIALIZED (
        SELECT a.attrelid, a.attnum, a.attname, a.atttypid, ad.oid AS default_id
        FROM pg_attrdef ad
        JOIN pg_attribute a ON (a.attrelid, a.attnum) = (ad.adrelid, ad.adnum)
        JOIN pg_class c ON c.oid = a.attrelid
        WHERE snowflake_internal.draws_ids(ad.oid)
          AND c.relkind IN ('r', 'p')
          AND (c.relpersistence = 'p' OR NOT pg_is_in_recovery())
          AND NOT pg_is_other_temp_schema(c.relnamespace)
          AND has_schema_privilege(c.relnamespace, 'USAGE')
          AND has_column_privilege(c.oid, a.attnum, 'SELECT')
    )
    SELECT attrelid, attname, atttypid, default_id
    FROM columns
    WHERE (attrelid, attname) NOT IN (
        SELECT i.inhrelid, parent.attname
        FROM columns parent
        JOIN pg_inherits i ON i.inhparent = parent.attrelid
        JOIN pg_partitioned_table t ON t.partrelid = i.inhparent)
    ORDER BY attrelid, attnum
$$;

-- Does a layout lack room for this server's worker or datacenter number?
CREATE OR REPLACE FUNCTION snowflake_internal.too_narrow(layout snowflake_layout)
RETURNS boolean
AS 'MODULE_PATHNAME', 'snowflake_too_narrow'
LANGUAGE C VOLATILE STRICT PARALLEL RESTRICTED;

-- The largest value of a bigint column as far as an index tells, or else 0.
CREATE OR REPLACE FUNCTION snowflake_internal.largest(relation regclass, name name)
RETURNS bigint
AS 'MODULE_PATHNAME', 'snowflake_largest'
LANGUAGE C VOLATILE STRICT PARALLEL RESTRICTED;

-- The same among the IDs that are above the generator and carry this server's
-- numbers.  0 also if those numbers are not known.
CREATE OR REPLACE FUNCTION snowflake_internal.largest_own(relation regclass, name name,
    layout snowflake_layout)
RETURNS bigint
AS 'MODULE_PATHNAME', 'snowflake_largest_own'
LANGUAGE C VOLATILE STRICT PARALLEL UNSAFE;

-- The findings about one column whose default draws IDs.
CREATE OR REPLACE FUNCTION snowflake_internal.check_column(
    relation regclass, name name, type regtype, default_id oid,
    OUT severity text, OUT problem text, OUT hint text)
RETURNS SETOF record
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET lock_timeout = '100ms' AS $$
DECLARE
    label text := format('%s.%I', relation, name);
    layout text;
    format text;
    casts regtype[];  -- NULL if the default is not recognised
    epoch timestamptz;
    life_end timestamptz;
    suspect bigint;
    made timestamptz;
BEGIN
    SELECT d.layout, d.format, d.types INTO layout, format, casts
    FROM snowflake_internal.read_default(default_id) d;
    epoch := snowflake_internal.time_of(0, layout);
    life_end := snowflake_internal.life_end(layout);

    -- With a wrong epoch, every date that follows from it would mislead.
    IF snowflake_internal.refused_epoch(layout) IS NOT NULL THEN
        RETURN QUERY SELECT 'error',
            format('The epoch in the layout of column %s %s.', label, r.diagnosis),
            'Correct the column''s default.  ' || r.hint
        FROM snowflake_internal.refused_epoch(layout) r;
        RETURN;
    ELSIF epoch > now() THEN
        RETURN QUERY SELECT 'error',
            format('The layout of column %s does not begin until %s.', label,
                   snowflake_internal.utc_date(epoch)),
            'Correct the epoch in the column''s default, or the server''s clock.';
        RETURN;
    END IF;

    IF type <> 'bigint'::regtype THEN
        RETURN QUERY SELECT * FROM snowflake_internal.check_type(
            relation, name, layout, format, casts IS NOT NULL);
    END IF;
    IF cardinality(casts) > 0 THEN
        RETURN QUERY SELECT * FROM snowflake_internal.check_casts(label, default_id);
    END IF;

    IF snowflake_internal.too_narrow(layout) THEN
        RETURN QUERY SELECT 'error',
            format('The layout of column %s has no room for this server''s worker or datacenter number.', label),
            'Give the server numbers that fit.  The error from an insert names the range.';
    END IF;

    IF snowflake_internal.severity_at(life_end) IS NOT NULL THEN
        RETURN QUERY SELECT snowflake_internal.severity_at(life_end),
            format('The layout of column %s ends on %s.', label,
                   snowflake_internal.utc_date(life_end)),
            'Move the column to a layout that lasts longer and whose IDs start above the present ones.';
    END IF;

    IF layout IS NULL OR format IS NOT NULL THEN
        RETURN;
    END IF;

    IF EXISTS (SELECT FROM pg_partitioned_table WHERE partrelid = relation) THEN
        RETURN QUERY SELECT * FROM snowflake_internal.check_partitions(relation, name, layout);
    END IF;

    suspect := snowflake_internal.largest(relation, name);
    IF suspect = 0 THEN
        RETURN;
    END IF;

    made := snowflake_internal.time_of(suspect, layout);
    IF made IS NULL THEN
        RETURN QUERY SELECT 'error',
            format('Column %s does not agree with the layout in its default: ID %s is too large for the layout.',
                   label, suspect),
            snowflake_internal.advice_for(suspect, layout);
        RETURN;
    END IF;

    -- This server cannot repeat an ID that carries another worker's number, so
    -- that one may be a little ahead.  It may hide one with our number, though.
    IF made <= snowflake_internal.reached() OR
       NOT (snowflake_internal.has_own_number(suspect, layout) OR
            snowflake_internal.is_a_leap_away(made))
    THEN
        suspect := snowflake_internal.largest_own(relation, name, layout);
    END IF;
    IF suspect > 0 THEN
        RETURN QUERY SELECT 'error',
            format('Column %s holds IDs above the generator, which could issue them again.', label),
            snowflake_internal.advice_for(suspect, layout);
    END IF;
EXCEPTION
    WHEN lock_not_available THEN
        RETURN QUERY SELECT 'notice',
            format('Column %s was not checked, because its table is locked.', label),
            'Check again later.';
    WHEN data_exception OR program_limit_exceeded THEN
        RETURN QUERY SELECT 'error',
            format('The default of column %s fails: %s.', label, SQLERRM),
            'Correct the layout or the format in the default.';
END
$$;

-- A doubtful epoch is a finding, so the warning from each parse of it is hidden.
CREATE OR REPLACE FUNCTION snowflake_check(OUT severity text, OUT problem text, OUT hint text)
RETURNS SETOF record
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET jit = off
SET client_min_messages = error AS $$
BEGIN
    IF pg_has_role('pg_monitor', 'USAGE') THEN
        RETURN QUERY SELECT * FROM snowflake_internal.check_server();
        IF snowflake_internal.is_coordinator() THEN
            RETURN QUERY SELECT * FROM snowflake_internal.check_citus();
        END IF;
    END IF;

    -- Foreign keys are followed once for each kind of default, not for each key,
    -- so that many keys which reach the same columns do not multiply the work.
    RETURN QUERY
    WITH keys AS MATERIALIZED (
        SELECT * FROM snowflake_internal.id_columns()
    ), kinds AS (
        SELECT d.layout, d.format, d.types IS NOT NULL AS recognised,
               array_agg((k.relation, k.name)::snowflake_internal.column_ref) AS seeds
        FROM keys k, snowflake_internal.read_default(k.default_id) d
        WHERE k.relation IN (SELECT confrelid FROM pg_constraint WHERE contype = 'f'
                             UNION SELECT inhparent FROM pg_inherits)
          AND (k.type <> 'bigint'::regtype OR (SELECT snowflake_internal.any_reference_narrows()))
        GROUP BY 1, 2, 3
    )
    SELECT finding.*
    FROM keys k,
         snowflake_internal.check_column(k.relation, k.name, k.type, k.default_id) finding
    UNION ALL
    (SELECT DISTINCT finding.*
     FROM kinds, snowflake_internal.check_references(seeds, layout, format, recognised) finding
     ORDER BY problem);
END
$$;

COMMENT ON FUNCTION snowflake_check IS
'problems with the generator and the columns that use it; no rows when all is well';
