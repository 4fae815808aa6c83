SET timezone = 'UTC';
SET datestyle = 'ISO';
\pset format unaligned
\pset tuples_only on
\pset fieldsep ' -> '

-- A preset with changes.  Its fields keep their order.
SELECT stated, (snowflake_describe(stated)).specification
FROM unnest(ARRAY[
    'tsid epoch=2025-01-01', ' TSID, Epoch: 2025/1/1 08:00+08:00,', 'MyBatis Plus epoch=1735689600000',
    'sonyflake v2 unit=1ms', 'default worker:10 datacenter:0', 'default worker:10 sequence:7',
    'sonyflake worker:12 sequence:12', 'seata worker:8', 'js53 datacenter:0']) stated;
SELECT (snowflake_describe('baidu time:29 worker:21 epoch=2016-09-20T00:00+08:00')).specification
     = 'time:29 worker:21 sequence:13 epoch=1474300800000 unit=1000ms' AS as_in_its_readme;

SELECT snowflake_describe('js53 datacenter:2'::text);
SELECT snowflake_describe('discord worker:6'::text);
SELECT snowflake_describe('tsid sequence:0'::text);
SELECT snowflake_describe('tsid unit=1s unit=1s'::text);
SELECT snowflake_describe('tsdi epoch=2025-01-01'::text);
SELECT snowflake_describe('epoch=2025-01-01 tsid'::text);
