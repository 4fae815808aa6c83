-- What the conversions get from src/api/defaults.sql in the C edition.

-- This goes by the catalog, since a name would need USAGE on its schema.
CREATE OR REPLACE FUNCTION snowflake_internal.generators() RETURNS SETOF oid
LANGUAGE sql STABLE ROWS 4 SET search_path = pg_catalog, pg_temp AS $$
    SELECT p.oid
    FROM pg_proc p JOIN pg_namespace n ON (n.nspname, n.nspowner) = ('snowflake_internal', p.proowner)
    WHERE proname IN ('snowflake_nextval', 'snowflake_id')
      AND pronamespace = snowflake_internal.extension_schema()
      AND (pronargs = 0 OR proargnames = '{layout}')
$$;

-- Does a row of pg_attrdef call our generator anywhere?
CREATE OR REPLACE FUNCTION snowflake_internal.draws_ids(default_id oid) RETURNS boolean
LANGUAGE sql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
    SELECT EXISTS (SELECT FROM pg_depend
                   WHERE (classid, objid, refclassid) = ('pg_attrdef'::regclass, default_id, 'pg_proc'::regclass)
                     AND refobjid IN (SELECT snowflake_internal.generators()))
$$;

-- Takes apart a default that is one call of our generator with a literal layout or
-- none, and has nothing around it but snowflake_to_text() and casts.  SQL cannot
-- read the stored tree, so this reads its text, under settings that fix the text.
CREATE OR REPLACE FUNCTION snowflake_internal.read_default(default_id oid, OUT layout text, OUT format text)
LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp
SET quote_all_identifiers = off SET standard_conforming_strings = on AS $$
DECLARE
    literal CONSTANT text := '''([^'']*)''';
    casts CONSTANT text := '(?:[)]|::(?:(?:"[^"]*")+|[a-z0-9_. ])+?(?:[(][0-9,]+[)])?)*';
    ours CONSTANT text := regexp_replace(snowflake_internal.extension_schema()::text,
                                         '([^[:alnum:]])', E'\\\\\\1', 'g') || '[.]snowflake_';
    expression text := pg_get_expr(adbin, adrelid) FROM pg_attrdef WHERE oid = default_id;
    parts text[];
BEGIN
    -- Named arguments may come in either order, so a format goes to the end first.
    expression := regexp_replace(expression, '^(.*to_text[(])format => (''[^'']*''::text), (.*)[)]$', E'\\1\\3, \\2)');
    parts := regexp_match(
        expression,
        '^[(]*(' || ours || 'to_text[(](?:id => )?)?' || ours || '(?:nextval|id)[(]'
        || '(?:(?:layout => )?[(]*' || literal || '(' || casts || '))?[)]'
        || '(?:, (?:format => )?' || literal || '::text)?' || casts || '$');

    IF parts IS NOT NULL AND snowflake_internal.draws_ids(default_id) THEN
        -- A cast to varchar(n) cuts a longer string short.
        layout := coalesce(left(parts[2], substring(parts[3] FROM 'character varying[(]([0-9]+)')::integer),
                           parts[2], 'default');
        format := CASE WHEN parts[1] IS NOT NULL AND snowflake_internal.spelling(parts[4]) IS DISTINCT FROM 'decimal'
                       THEN coalesce(parts[4], 'base62') END;
    END IF;
END
$$;

CREATE OR REPLACE FUNCTION snowflake_internal.time_of(id bigint, layout text) RETURNS timestamptz
IMMUTABLE STRICT PARALLEL SAFE
RETURN snowflake_internal.read_time(id, snowflake_internal.layout_named(layout));

-- Does an ID carry this database's numbers?  True if those are not known.
CREATE OR REPLACE FUNCTION snowflake_internal.has_own_number(id bigint, layout text) RETURNS boolean
STABLE STRICT
RETURN NOT EXISTS (
    SELECT FROM snowflake_internal.layout_named(layout) l, @schema@.snowflake_worker() own
    WHERE coalesce(snowflake_internal.field_of(id, l.worker), 0) <> own.worker_id
       OR coalesce(snowflake_internal.field_of(id, l.datacenter), 0) <> own.datacenter_id);
