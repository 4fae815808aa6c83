-- What the conversions and the check get from src/api/defaults.sql in the C edition.
--
-- What runs for each column is in PL/pgSQL where it can be.  That keeps its plans,
-- whereas an SQL function is planned anew for each query that calls it.

-- Does a row of pg_attrdef call our generator anywhere?  This goes by the catalog,
-- since a name would need USAGE on its schema.
CREATE FUNCTION snowflake_internal.draws_ids(default_id oid) RETURNS boolean
LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp
SET plan_cache_mode = force_generic_plan AS $$
DECLARE
    ours CONSTANT regnamespace := snowflake_internal.extension_schema();
BEGIN
    RETURN EXISTS (
        SELECT FROM pg_depend
        JOIN pg_proc p ON (p.tableoid, p.oid) = (refclassid, refobjid)
        JOIN pg_namespace n ON (n.nspname, n.nspowner) = ('snowflake_internal', p.proowner)
        WHERE (classid, objid) = ('pg_attrdef'::regclass, default_id)
          AND proname IN ('snowflake_nextval', 'snowflake_id')
          AND pronamespace = ours
          AND (pronargs = 0 OR proargnames = '{layout}'));
END
$$;

-- The type that a cast in a default names.  Looking up one of the user's by its name
-- would need USAGE on its schema.  Only a modifier that can limit an ID is kept.
CREATE FUNCTION snowflake_internal.cast_target(default_id oid, name text, modifier text,
    OUT type regtype, OUT typmod integer)
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    SELECT refobjid INTO type FROM pg_depend
    WHERE (classid, objid, refclassid) = ('pg_attrdef'::regclass, default_id, 'pg_type'::regclass)
      AND format_type(refobjid, NULL) = name;
    type := coalesce(type, to_regtype(name));

    typmod := CASE WHEN modifier IS NULL THEN -1
                   WHEN type = 'numeric'::regtype THEN numerictypmodin(format('{%s}', modifier)::cstring[])
                   WHEN type IN ('varchar'::regtype, 'bpchar') THEN varchartypmodin(format('{%s}', modifier)::cstring[])
                   ELSE -1 END;
END
$$;

-- Takes apart a default that is one call of our generator with a literal layout or
-- none, and has nothing around it but snowflake_to_text() and casts.  SQL cannot
-- read the stored tree, so this reads its text, under settings that fix the text.
CREATE FUNCTION snowflake_internal.read_default(default_id oid,
    OUT layout text, OUT format text, OUT types regtype[], OUT typmods integer[])
LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp
SET quote_all_identifiers = off SET standard_conforming_strings = on AS $$
DECLARE
    literal CONSTANT text := '''([^'']*)''';
    type_name CONSTANT text := '(?:"[^"]*"|[a-z0-9_. ])+';
    a_cast CONSTANT text := '::' || type_name || '(?:[(][0-9,-]+[)])?';
    ours CONSTANT text := regexp_replace(snowflake_internal.extension_schema()::text,
                                         '([^[:alnum:]])', E'\\\\\\1', 'g') || '[.]snowflake_';
    expression text;
    parts text[];
BEGIN
    -- Given the table, pg_get_expr() would wait for its lock.  It needs one only to
    -- name a column, as a generated column's expression does.
    SELECT pg_get_expr(adbin, 0) INTO expression FROM pg_attrdef
    WHERE oid = default_id AND strpos(adbin::text, '{VAR ') = 0;

    -- Named arguments may come in either order, so a format goes to the end first.
    expression := regexp_replace(expression, '^(.*to_text[(])format => (''[^'']*''::text), (.*)[)]$', E'\\1\\3, \\2)');
    parts := regexp_match(
        expression,
        '^[(]*(' || ours || 'to_text[(](?:id => )?)?' || ours || '(?:nextval|id)[(]'
        || '(?:(?:layout => )?[(]*' || literal || '(' || a_cast || '(?:[)]' || a_cast || ')*))?[)]'
        || '(?:, (?:format => )?' || literal || '::text)?[)]?((?:[)]' || a_cast || ')*)$');

    IF parts IS NOT NULL AND snowflake_internal.draws_ids(default_id) THEN
        -- A cast to varchar(n) cuts a longer string short.
        layout := coalesce(left(parts[2], substring(parts[3] FROM 'character varying[(]([0-9]+)')::integer),
                           parts[2], 'default');
        format := CASE WHEN parts[1] IS NOT NULL AND snowflake_internal.spelling(parts[4]) IS DISTINCT FROM 'decimal'
                       THEN coalesce(parts[4], 'base62') END;

        -- The outermost cast comes first.
        SELECT coalesce(array_agg(type ORDER BY place DESC), '{}'), coalesce(array_agg(typmod ORDER BY place DESC), '{}')
        INTO types, typmods
        FROM regexp_matches(parts[5], '::(' || type_name || ')(?:[(]([0-9,-]+)[)])?', 'g')
             WITH ORDINALITY AS casts (words, place),
             snowflake_internal.cast_target(default_id, words[1], words[2]);
    END IF;
END
$$;

CREATE FUNCTION snowflake_internal.time_of(id bigint, layout text) RETURNS timestamptz
LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    l CONSTANT snowflake_internal.layout := snowflake_internal.layout_named(layout);
BEGIN
    RETURN snowflake_internal.read_time(id, l);
END
$$;

-- The bits of an ID that hold the datacenter and the worker, and what this database
-- puts there.  Both are 0 if its numbers are not known, or do not fit and so must change.
CREATE FUNCTION snowflake_internal.own_numbers(l snowflake_internal.layout, OUT mask bigint, OUT bits bigint)
STABLE STRICT
BEGIN ATOMIC
    SELECT coalesce(max(((l).datacenter.maximum << (l).datacenter.shift) | ((l).worker.maximum << (l).worker.shift)), 0),
           coalesce(max((datacenter_id::bigint << (l).datacenter.shift) | (worker_id::bigint << (l).worker.shift)), 0)
    FROM @schema@.snowflake_worker()
    WHERE datacenter_id <= (l).datacenter.maximum AND worker_id <= (l).worker.maximum;
END;

-- Does an ID carry this database's numbers?  True if those are not known.
CREATE FUNCTION snowflake_internal.has_own_number(id bigint, layout text) RETURNS boolean
STABLE STRICT
RETURN (SELECT id & mask = bits FROM snowflake_internal.own_numbers(snowflake_internal.layout_named(layout)));
