SET timezone = 'UTC';
SET datestyle = 'ISO';
\pset format unaligned
\pset tuples_only on
\pset fieldsep ' -> '

-- A preset with changes.  Its fields keep their order.
SELECT stated, stated::snowflake_layout
FROM unnest(ARRAY[
    'tsid epoch=2025-01-01', ' TSID, Epoch: 2025/1/1 08:00+08:00,', 'MyBatis Plus epoch=1735689600000',
    'sonyflake v2 unit=1ms', 'default worker:10 datacenter:0', 'default worker:10 sequence:7',
    'sonyflake worker:12 sequence:12', 'seata worker:8', 'js53 datacenter:0']) stated;
SELECT 'baidu time:29 worker:21 epoch=2016-09-20T00:00+08:00'::snowflake_layout
     = 'time:29 worker:21 sequence:13 epoch=1474300800000 unit=1000ms' AS as_in_its_readme;

SELECT 'js53 datacenter:2'::text::snowflake_layout;
SELECT 'discord worker:6'::text::snowflake_layout;
SELECT 'tsid sequence:0'::text::snowflake_layout;
SELECT 'tsid unit=1s unit=1s'::text::snowflake_layout;
SELECT 'tsdi epoch=2025-01-01'::text::snowflake_layout;
SELECT 'epoch=2025-01-01 tsid'::text::snowflake_layout;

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
