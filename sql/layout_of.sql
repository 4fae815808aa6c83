-- Recognising our default, however it is spelt and whatever the settings.
CREATE SCHEMA "odd (schema).snowflake_nextval(";
SET search_path = "odd (schema).snowflake_nextval(", public;
\pset format unaligned

CREATE DOMAIN key AS bigint;
CREATE DOMAIN code AS varchar(30);
CREATE FUNCTION snowflake_nextval(integer, integer) RETURNS bigint RETURN 1;
CREATE FUNCTION chosen() RETURNS text IMMUTABLE LANGUAGE plpgsql
AS $$ BEGIN RAISE 'the owner''s code was run'; END $$;

CREATE TABLE spelt (
    bare bigint PRIMARY KEY DEFAULT snowflake_nextval(),
    literal bigint DEFAULT snowflake_nextval('js53'),
    named bigint DEFAULT snowflake_nextval(layout => 'js53'),
    from_text bigint DEFAULT snowflake_nextval('js53'::text),
    from_varchar bigint DEFAULT snowflake_nextval('js53'::varchar(10)::snowflake_layout),
    cut_short bigint DEFAULT snowflake_nextval('sonyflake_v2'::varchar(9)),
    to_numeric numeric(20) DEFAULT snowflake_nextval('js53'),
    to_text text DEFAULT snowflake_nextval('js53')::text,
    to_domain key DEFAULT snowflake_nextval('js53')::key,
    to_text_domain code DEFAULT snowflake_nextval('js53'),
    encoded text DEFAULT snowflake_to_text(format => 'hex', id => snowflake_nextval('js53')),
    computed_layout bigint DEFAULT snowflake_nextval(chosen()),
    null_layout bigint DEFAULT snowflake_nextval(NULL::text),
    sum bigint DEFAULT snowflake_nextval() + 1,
    namesake bigint DEFAULT snowflake_nextval(1, 2),
    lookalike text DEFAULT 'public.snowflake_nextval()',
    plain bigint);

SET quote_all_identifiers = on;
SELECT attname, snowflake_internal.draws_ids(d.oid),
       (snowflake_describe(snowflake_internal.layout_of_default(d.oid))).specification
FROM pg_attribute JOIN pg_attrdef d ON (adrelid, adnum) = (attrelid, attnum)
WHERE attrelid = 'spelt'::regclass ORDER BY attnum;
SELECT snowflake_layout_of('spelt') = 'default' AS primary_key,
       snowflake_layout_of('spelt', 'to_domain') = 'js53' AS named,
       snowflake_layout_of('spelt', 'encoded') = 'js53' AS encoded,
       snowflake_layout_of(NULL) IS NULL AS no_table;
RESET quote_all_identifiers;

\set SHOW_CONTEXT never
SELECT snowflake_layout_of('spelt', 'computed_layout');
SELECT snowflake_layout_of('spelt', 'plain');
SELECT snowflake_layout_of('spelt', 'Bare');
SELECT snowflake_internal.draws_ids(0), snowflake_internal.layout_of_default(0);

-- How a stored value stands to the generator.
SELECT snowflake_internal.time_of(0, 'js53') = '2020-01-01 00:00+00' AS epoch,
       snowflake_internal.time_of(-1, 'js53') AS negative,
       snowflake_internal.time_of(1::bigint << 53, 'js53') AS too_large;
SELECT snowflake_internal.has_own_number(id, 'default') AS own,
       snowflake_internal.has_own_number(id # (1 << 12), 'default') AS other_worker,
       snowflake_internal.has_own_number(id # (1 << 17), 'default') AS other_datacenter
FROM snowflake_nextval() AS id;

CREATE FUNCTION advice(id bigint, layout text) RETURNS text
RETURN regexp_replace(snowflake_internal.advice_for(id, layout), '\d[\d-]{9,}', 'N', 'g');

SELECT advice(snowflake_min(now() + interval '2 s'), 'default')
       ~ '^Run SELECT public.snowflake_advance[(]N, ''default''::public.snowflake_layout[)] as (a superuser|the role owner)[.]$' AS advance;
SELECT split_part(advice(snowflake_min(now(), 'twitter'), 'default'), ' (', 1);
SELECT advice(9000000000000000000, 'js53') LIKE 'Check the layout first: in this one, N is not an ID.%' AS no_id;

-- An epoch that is out by a time zone.
SELECT split_part(advice(snowflake_min(now()),
                         'time:41 worker:10 sequence:12 epoch=2020-01-01T08:00+00'), ' (', 1);

-- Without a limit the advance would succeed, so it must not be advised.
SET snowflake.max_clock_leap = 0;
SELECT split_part(advice(snowflake_min(now(), 'twitter'), 'default'), ' (', 1);

SET client_min_messages = warning;
DROP SCHEMA "odd (schema).snowflake_nextval(" CASCADE;
