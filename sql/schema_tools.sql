-- snowflake_id() is snowflake_nextval(), for tools that read a default's text.
SET client_min_messages = warning;
CREATE SCHEMA tools;
SET search_path = tools, public;
\pset format unaligned

CREATE TABLE plain (id bigint PRIMARY KEY DEFAULT snowflake_id());
CREATE TABLE short (id bigint PRIMARY KEY DEFAULT snowflake_id('js53'));
CREATE TABLE changed (id bigint PRIMARY KEY DEFAULT snowflake_id(layout => 'TSID epoch=2025-01-01'));
SELECT table_name, column_default FROM information_schema.columns
WHERE table_schema = 'tools' ORDER BY 1;
SELECT snowflake_layout_of('plain') = 'default', snowflake_layout_of('short') = 'js53',
       snowflake_describe(snowflake_layout_of('changed')) = snowflake_describe('tsid epoch=2025-01-01');

-- Both spellings draw from one generator.
SELECT bool_and(a < b AND b < c AND c < d) AS in_order, max(d) < 2 ^ 53 AS js53
FROM (SELECT snowflake_id('js53'), snowflake_nextval('js53'), snowflake_id(' JS53'), snowflake_id('js53')
      FROM generate_series(1, 1000)) drawn (a, b, c, d);
SELECT snowflake_nextval() < snowflake_id() AS in_order, snowflake_id(NULL) IS NULL AS strict;

-- A layout that varies is read afresh, as a column and as a variable.
SELECT layout, snowflake_id(layout) < 2 ^ 53 AS short FROM unnest('{js53, twitter, js53}'::text[]) layout;
CREATE FUNCTION is_short(layout text) RETURNS boolean LANGUAGE plpgsql
AS $$ BEGIN RETURN snowflake_id(layout) < 2 ^ 53; END $$;
SELECT layout, is_short(layout) FROM unnest('{js53, twitter, js53}'::text[]) layout;

-- A conversion leaves either spelling alone, and will not change its layout.
\set SHOW_CONTEXT never
SELECT snowflake_convert('short', layout => 'js53');
SELECT snowflake_convert_plan('{plain}');
SELECT snowflake_convert('short');

-- Nothing parses the text before the first insert.
CREATE TABLE typo (id bigint PRIMARY KEY DEFAULT snowflake_id('js35'));
\set VERBOSITY terse
INSERT INTO typo DEFAULT VALUES;
\set VERBOSITY default
SELECT snowflake_convert('typo');

DROP SCHEMA tools CASCADE;
