-- The public functions of the conversion, in the order of its stages: look, widen, switch.
--
-- Those that change something note the caller's search_path, as run.sql explains, so they
-- have no SET clause.  Their bodies use no operator, and no name that is not qualified.

CREATE OR REPLACE FUNCTION snowflake_internal.keys()
RETURNS TABLE (relation regclass, column_name name, type regtype, source text, used numeric, next_step text)
LANGUAGE sql SET search_path = pg_catalog, pg_temp SET jit = off AS $$
    SELECT rel, col, type, source, used, next_step
    FROM snowflake_internal.visible_keys() key, snowflake_internal.key_usage(key)
    ORDER BY rel::text COLLATE "C", num
$$;

CREATE OR REPLACE VIEW @schema@.snowflake_keys AS SELECT * FROM snowflake_internal.keys();

COMMENT ON VIEW @schema@.snowflake_keys IS
'the columns that a sequence, an identity or this extension fills, and how full each is';

CREATE OR REPLACE FUNCTION @schema@.snowflake_suspects(relations regclass[] DEFAULT NULL)
RETURNS TABLE (kind text, target text, reason text)
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT kind, target, reason
    FROM snowflake_internal.suspects(snowflake_internal.possible_keys(relations))
    ORDER BY kind, target COLLATE "C"
$$;

COMMENT ON FUNCTION @schema@.snowflake_suspects(regclass[]) IS
'what may hold or narrow these tables'' keys although no foreign key says so';

CREATE OR REPLACE FUNCTION @schema@.snowflake_widen(targets text[], dry_run boolean DEFAULT false)
RETURNS SETOF text
LANGUAGE sql AS $$
    SELECT snowflake_internal.note_callers_path();
    SELECT snowflake_internal.convert(
        '{}',
        snowflake_internal.named_columns(snowflake_internal.required(targets, 'targets')),
        NULL, snowflake_internal.required(dry_run, 'dry_run'))
$$;

COMMENT ON FUNCTION @schema@.snowflake_widen(text[], boolean) IS
'make columns, their references and their sequences bigint; returns the statements';

CREATE OR REPLACE FUNCTION @schema@.snowflake_widen_plan(targets text[], undo boolean DEFAULT false)
RETURNS SETOF text
LANGUAGE sql AS $$
    SELECT snowflake_internal.note_callers_path();
    SELECT snowflake_internal.plan(
        '{}',
        snowflake_internal.named_columns(snowflake_internal.required(targets, 'targets')),
        NULL, snowflake_internal.required(undo, 'undo'))
$$;

COMMENT ON FUNCTION @schema@.snowflake_widen_plan(text[], boolean) IS
'the statements that remain to widen columns online; changes nothing';

CREATE OR REPLACE FUNCTION @schema@.snowflake_convert(relation regclass, column_name name DEFAULT NULL,
    layout @schema@.snowflake_layout DEFAULT 'default', dry_run boolean DEFAULT false)
RETURNS SETOF text
LANGUAGE sql AS $$
    SELECT snowflake_internal.note_callers_path();
    SELECT snowflake_internal.convert(
        ARRAY[snowflake_internal.named_key(relation, column_name)], '{}',
        snowflake_internal.short_layout(snowflake_internal.required(layout::pg_catalog.text, 'layout')),
        snowflake_internal.required(dry_run, 'dry_run'))
$$;

COMMENT ON FUNCTION @schema@.snowflake_convert(regclass, name, @schema@.snowflake_layout, boolean) IS
'make an integer key draw IDs, widening it and what references it; returns the statements';

CREATE OR REPLACE FUNCTION @schema@.snowflake_convert_all(relations regclass[] DEFAULT NULL,
    layout @schema@.snowflake_layout DEFAULT 'default', dry_run boolean DEFAULT false,
    also text[] DEFAULT '{}')
RETURNS SETOF text
LANGUAGE sql AS $$
    SELECT snowflake_internal.note_callers_path();
    SELECT snowflake_internal.convert(
        snowflake_internal.chosen_keys(relations),
        snowflake_internal.named_columns(also),
        snowflake_internal.short_layout(snowflake_internal.required(layout::pg_catalog.text, 'layout')),
        snowflake_internal.required(dry_run, 'dry_run'))
$$;

COMMENT ON FUNCTION @schema@.snowflake_convert_all(regclass[], @schema@.snowflake_layout, boolean, text[]) IS
'convert the keys of many tables at once, rewriting each table once; returns the statements';

CREATE OR REPLACE FUNCTION @schema@.snowflake_convert_plan(relations regclass[] DEFAULT NULL,
    layout @schema@.snowflake_layout DEFAULT 'default', also text[] DEFAULT '{}',
    undo boolean DEFAULT false)
RETURNS SETOF text
LANGUAGE sql AS $$
    SELECT snowflake_internal.note_callers_path();
    SELECT snowflake_internal.plan(
        relations,
        snowflake_internal.named_columns(also),
        snowflake_internal.short_layout(snowflake_internal.required(layout::pg_catalog.text, 'layout')),
        snowflake_internal.required(undo, 'undo'))
$$;

COMMENT ON FUNCTION @schema@.snowflake_convert_plan(regclass[], @schema@.snowflake_layout, text[], boolean) IS
'the statements that remain to convert tables online; changes nothing';

CREATE OR REPLACE FUNCTION snowflake_internal.conversions()
RETURNS TABLE (relations regclass[], layout text, targets text[], step text, done numeric,
               started timestamptz, remaining interval, resume text)
LANGUAGE sql SET search_path = pg_catalog, pg_temp SET jit = off AS $$
    SELECT ARRAY(SELECT rel FROM unnest(keys)), layout, snowflake_internal.targets(also), step, done, started,
           date_trunc('second', (now() - started) * ((1 - done) / nullif(done, 0))::float8),
           snowflake_internal.call_for(keys, also, layout, online => true)
    FROM snowflake_internal.unfinished_jobs() r, snowflake_internal.progress_of(r)
    ORDER BY started
$$;

CREATE OR REPLACE VIEW @schema@.snowflake_conversions AS SELECT * FROM snowflake_internal.conversions();

COMMENT ON VIEW @schema@.snowflake_conversions IS
'the unfinished online conversions: how far each is, and the call that resumes it';
