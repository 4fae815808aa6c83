-- Telling the user what a conversion costs, and what an application will notice.

CREATE FUNCTION snowflake_internal.listing(items text[]) RETURNS text
LANGUAGE sql IMMUTABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT string_agg(DISTINCT item COLLATE "C", ', ' ORDER BY item COLLATE "C") FROM unnest(items) item
$$;

-- Does one of a key's largest values come from the last day, under our own number?
CREATE FUNCTION snowflake_internal.has_own_recent_ids(key snowflake_internal.key_column, layout text)
RETURNS boolean
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET enable_seqscan = off SET jit = off AS $$
DECLARE
    id bigint;
BEGIN
    FOR id IN EXECUTE format('SELECT %1$I FROM %2$s WHERE %1$I IS NOT NULL ORDER BY 1 DESC LIMIT 1000', key.col, key.rel) LOOP
        EXIT WHEN snowflake_internal.time_of(id, layout) <= now() - interval '1 day';
        IF snowflake_internal.time_of(id, layout) IS NOT NULL AND snowflake_internal.has_own_number(id, layout) THEN
            RETURN true;
        END IF;
    END LOOP;
    RETURN false;
END
$$;

-- What becomes of those who call nextval() themselves, and which of them we can see.
CREATE FUNCTION snowflake_internal.sequence_callers(key snowflake_internal.key_column) RETURNS text
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT concat('Callers of nextval(), such as Hibernate''s SEQUENCE strategy, ',
                  CASE (key).identity WHEN '' THEN 'still get small numbers.'
                                      ELSE 'fail, since the identity''s sequence is dropped.' END,
                  '  These may call it: ' || snowflake_internal.listing(ARRAY(
                      SELECT pg_describe_object(class, id, 0)
                      FROM snowflake_internal.sequences_of((key).rel, (key).num) sequence
                      JOIN pg_class c ON c.oid = sequence, LATERAL (
                          SELECT class, id FROM snowflake_internal.users_of('pg_class', sequence, NULL)
                          WHERE id NOT IN (SELECT default_id FROM snowflake_internal.key_columns(((key).rel, (key).col))
                                           WHERE default_id IS NOT NULL)
                          UNION
                          SELECT 'pg_proc', snowflake_internal.functions_naming(ARRAY[relname])) callers)) || '.')
$$;

CREATE FUNCTION snowflake_internal.announce_key(key snowflake_internal.key_column, layout text)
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
        RAISE WARNING 'lastval(), currval() and nextval() will no longer give the value of %', label USING
            DETAIL = snowflake_internal.sequence_callers(key),
            HINT = 'Leave the key to its default, and read it with INSERT ... RETURNING.';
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

CREATE FUNCTION snowflake_internal.announce_suspects(job snowflake_internal.job) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    keys snowflake_internal.column_ref[] := job.keys || ARRAY(
        SELECT (rel, col)::snowflake_internal.column_ref
        FROM unnest(job.also) JOIN snowflake_internal.filled_columns() USING (rel, col));
    tables text := snowflake_internal.array_text(ARRAY(SELECT DISTINCT rel::text COLLATE "C" FROM unnest(keys) ORDER BY 1));
    found record;
BEGIN
    FOR found IN
        SELECT kind, snowflake_internal.listing(array_agg(target)) AS list FROM snowflake_internal.suspects(keys)
        WHERE kind <> 'column' OR (id, part) NOT IN (SELECT rel::oid, num::integer FROM unnest(job.narrow))
        GROUP BY kind ORDER BY kind
    LOOP
        RAISE NOTICE 'these %s may % a key: %', found.kind,
            CASE found.kind WHEN 'column' THEN 'hold' ELSE 'narrow' END, found.list USING
            HINT = format('%s before the keys grow.  For the reasons, run SELECT * FROM %s.snowflake_suspects(%s::regclass[]).',
                          CASE found.kind WHEN 'column' THEN 'Widen those that do with snowflake_widen()'
                                          ELSE 'Make those that do use bigint' END,
                          snowflake_internal.extension_schema(), tables);
    END LOOP;
END
$$;

-- A list of tables that came out NULL looks just like none.
CREATE FUNCTION snowflake_internal.announce_all_tables(keys snowflake_internal.column_ref[]) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    skipped text := snowflake_internal.listing(ARRAY(
        SELECT format('%s.%I', rel, col) FROM snowflake_internal.visible_keys()
        WHERE source <> 'snowflake' AND rel IN (SELECT snowflake_internal.user_tables())
          AND (rel, col) NOT IN (SELECT * FROM unnest(keys))));
BEGIN
    IF keys <> '{}' THEN
        RAISE WARNING 'with no list of tables, this takes all % tables whose primary key a sequence fills',
            cardinality(keys) USING
            HINT = 'List the tables whose new keys your application is ready for.';
    END IF;
    IF skipped IS NOT NULL THEN
        RAISE WARNING 'these columns are skipped, and keep their sequences: %', skipped USING
            HINT = 'The view snowflake_keys has the next step for each.';
    END IF;
END
$$;

CREATE FUNCTION snowflake_internal.announce(job snowflake_internal.job, online boolean)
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

    -- Foreign keys act in the order in which they were made.
    list := snowflake_internal.listing(ARRAY(
        SELECT format('%I of %s', c.conname, c.conrelid::regclass)
        FROM pg_constraint c JOIN pg_constraint later USING (conrelid, confrelid)
        WHERE c.oid = ANY (job.foreign_keys) AND concat(c.confupdtype, c.confdeltype) ~ '[cnd]' AND c.conparentid = 0
          AND later.oid > c.oid AND later.oid <> ALL (job.foreign_keys)));
    IF list IS NOT NULL THEN
        RAISE WARNING 'these foreign keys will act after the others between the same tables: %', list USING
            HINT = 'If a cascade must come first, create the others again afterwards.';
    END IF;

    PERFORM snowflake_internal.hook_announce(job);

    PERFORM snowflake_internal.announce_suspects(job);

    list := snowflake_internal.listing(ARRAY(
        SELECT format('%s.%I', rel, col) FROM unnest(job.narrow) WHERE wide_type = 'bigint[]'::regtype AND parents = 0));
    IF list IS NOT NULL THEN
        RAISE WARNING 'these arrays can no longer be compared with an integer[]: %', list USING
            HINT = 'Where a query has @> ARRAY[1] or the like, cast that array to bigint[].';
    END IF;

    -- Django's migrations go on treating these keys as 32 bits wide.
    list := snowflake_internal.listing(ARRAY(
        SELECT rel::text FROM unnest(job.changing) JOIN pg_class c ON c.oid = rel
        WHERE relname ~ '^(auth_(user|group|permission)|django_(content_type|admin_log|site|flatpage|redirect))$'
          AND EXISTS (SELECT FROM pg_class WHERE (relname, relnamespace) = ('django_migrations', c.relnamespace))));
    IF list IS NOT NULL THEN
        RAISE WARNING 'these are Django''s own tables, whose models have 32-bit keys: %', list USING
            DETAIL = 'Django will not find their new rows, and its migrations will fail.',
            HINT = 'List only the tables of your own models.';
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

CREATE FUNCTION snowflake_internal.announce_done(job snowflake_internal.job) RETURNS void
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    key snowflake_internal.column_ref;
BEGIN
    IF job.layout IS NULL THEN
        RAISE NOTICE 'there is nothing left to widen';
    ELSIF cardinality(job.keys) = 0 THEN
        RAISE NOTICE 'there is no key to convert';
    END IF;
    FOREACH key IN ARRAY job.keys LOOP
        RAISE NOTICE 'column %.% is already converted', key.rel, quote_ident(key.col);
    END LOOP;
END
$$;
