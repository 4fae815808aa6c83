SET timezone = 'UTC';
SET datestyle = 'ISO';
SET max_parallel_workers_per_gather = 0;
CREATE ROLE regress_snowflake_reader;

-- One row a minute for ten days, whole and in three partitions.
CREATE TABLE events (id bigint PRIMARY KEY, payload text) WITH (autovacuum_enabled = off);
INSERT INTO events
SELECT snowflake_min('2021-01-01'::timestamptz + n * interval '1 min'), 'x'
FROM generate_series(0, 14399) n;
CREATE TABLE parts (id bigint) PARTITION BY RANGE (id);
CREATE TABLE part_1 PARTITION OF parts FOR VALUES FROM (MINVALUE) TO (snowflake_min('2021-01-04'));
CREATE TABLE part_2 PARTITION OF parts
    FOR VALUES FROM (snowflake_min('2021-01-04')) TO (snowflake_min('2021-01-08'));
CREATE TABLE part_3 PARTITION OF parts FOR VALUES FROM (snowflake_min('2021-01-08')) TO (MAXVALUE);
INSERT INTO parts SELECT id FROM events;
ANALYZE events, parts;
GRANT SELECT ON events, parts TO regress_snowflake_reader;

-- What a plan scans and how, and whether it expects about the rows it finds.
CREATE FUNCTION facts(query text, OUT scans text, OUT indexed boolean, OUT gathers boolean,
                      OUT matches integer, OUT estimate_close boolean)
LANGUAGE plpgsql AS $$
DECLARE
    plan jsonb;
BEGIN
    EXECUTE 'EXPLAIN (ANALYZE, TIMING OFF, FORMAT JSON) ' || query INTO plan;
    scans := jsonb_path_query_array(plan, 'strict $.**."Relation Name"');
    indexed := plan @? 'strict $.**."Index Cond"';
    gathers := plan @? 'strict $.**."Workers Planned"';
    matches := (plan #> '{0,Plan,Actual Rows}')::numeric;
    estimate_close := abs((plan #> '{0,Plan,Plan Rows}')::numeric - matches) <= 3 + matches * 0.1;
END $$;

-- None of this needs a privilege or a search path.
SET ROLE regress_snowflake_reader;
SET search_path = '';

SELECT label, scans, indexed, matches, estimate_close
FROM (VALUES
    ('an hour', $$'[2021-01-05 10:00, 2021-01-05 11:00)'$$),
    ('with a layout', $$'[2021-01-05 10:00, 2021-01-05 11:00]', 'tsid'$$),
    ('stable bounds', $$tstzrange('2021-01-05'::date, '2021-01-06'::date)$$),
    ('now()', $$tstzrange(now() - interval '1 hour', now())$$),
    ('everything', $$'(,)'$$)) v (label, args),
    public.facts(format('SELECT * FROM public.events WHERE public.snowflake_within(id, %s)', args));

SELECT label, scans, matches
FROM (VALUES
    ('an hour', $$'[2021-01-05 10:00, 2021-01-05 11:00)'$$),
    ('up to a boundary', $$'(,2021-01-04)'$$),
    ('onto a boundary', $$'(,2021-01-04]'$$),
    ('now()', $$tstzrange(now() - interval '1 hour', now())$$),
    ('empty', $$'empty'$$)) v (label, args),
    public.facts(format('SELECT * FROM public.parts WHERE public.snowflake_within(id, %s)', args));

SET plan_cache_mode = force_generic_plan;
PREPARE by_key(tstzrange, text) AS
    SELECT * FROM public.events WHERE public.snowflake_within(id, $1, $2);
PREPARE by_part(timestamptz, timestamptz) AS
    SELECT * FROM public.parts WHERE public.snowflake_within(id, tstzrange($1, $2));
SELECT scans, indexed, matches
FROM unnest(ARRAY[$$by_key('[2021-01-05, 2021-01-06)', 'default')$$,
                  $$by_part('2021-01-05', '2021-01-06')$$,
                  $$by_part('2021-01-09', NULL)$$]) call,
     public.facts('EXECUTE ' || call);
RESET plan_cache_mode;
RESET search_path;
RESET ROLE;

-- Decoders in an expression index and in generated columns.
CREATE INDEX ON events (snowflake_time(id, 'seata'));
SELECT indexed, matches FROM facts($$
    SELECT * FROM events
    WHERE snowflake_time(id, 'seata') = snowflake_time(snowflake_min('2021-01-05'), 'seata')$$);

CREATE TEMP TABLE messages (
    id bigint,
    made timestamptz GENERATED ALWAYS AS (snowflake_time(id, 'discord')) STORED,
    number integer GENERATED ALWAYS AS ((snowflake_parse(id, 'discord')).sequence) STORED,
    hex text GENERATED ALWAYS AS (snowflake_to_text(id, 'hex')) STORED,
    recent boolean GENERATED ALWAYS AS (snowflake_within(id, '[2016-01-01,)', 'discord')) STORED);
INSERT INTO messages VALUES (175928847299117063), (1) RETURNING *;

-- And in parallel workers.
SET max_parallel_workers_per_gather = 2;
SET parallel_setup_cost = 0;
SET parallel_tuple_cost = 0;
SET min_parallel_table_scan_size = 0;
SET parallel_leader_participation = off;
SELECT gathers, matches FROM facts($$
    SELECT * FROM parts
    WHERE snowflake_within(id, '[2021-01-02,)', 'tsid')
      AND snowflake_compose(snowflake_time(id), 0, 0, (snowflake_parse(id)).sequence) = id
      AND snowflake_from_text(snowflake_to_text(id)) = id$$);

DROP TABLE events, parts;
DROP FUNCTION facts;
DROP ROLE regress_snowflake_reader;
