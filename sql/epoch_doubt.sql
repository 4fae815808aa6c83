-- This test needs the C edition.
SET timezone = 'UTC';
SET datestyle = 'ISO';
\pset format unaligned
\pset tuples_only on
\pset fieldsep ' -> '

-- A doubtful epoch draws a warning wherever it is typed, and still counts milliseconds.
SELECT snowflake_time(0, 'tsid epoch=1704067200'::text);
SELECT snowflake_time(0, 'tsid epoch=20250101'::text);
SELECT snowflake_time(0, 'tsid epoch=17040672000000'::text);
\set VERBOSITY terse
SELECT snowflake_min('1971-01-01', 'tsid epoch=2025');
CREATE TEMP TABLE typed (id bigint DEFAULT snowflake_nextval('tsid epoch=1704067200'));

-- Once for a statement is enough.
SELECT count(snowflake_time(0, format('tsid worker:%s epoch=20250101', n))) FROM generate_series(1, 9) n;
\set VERBOSITY default

-- Generating refuses with the same hint, but goes on in every epoch that it ever took.
SET client_min_messages = error;
SELECT snowflake_id('tsid epoch=20250101');
SELECT snowflake_id('tsid epoch=202501010000') > 0;
