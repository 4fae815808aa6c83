SET timezone = 'UTC';
SET datestyle = 'ISO';

-- Presets never change.  These are read from each system's source or manual.
SELECT count(*) AS presets,
       array_agg(name) FILTER (WHERE specification IS DISTINCT FROM expected) AS differing
FROM snowflake_layouts FULL JOIN (VALUES
    ('default', 'time:41 datacenter:5 worker:5 sequence:12 epoch=1577836800000 unit=1ms'),
    ('js53', 'time:41 worker:4 sequence:8 epoch=1577836800000 unit=1ms'),
    ('rollback', 'time:41 datacenter:5 worker:5 rollback:2 sequence:10 epoch=1577836800000 unit=1ms'),
    ('twitter', 'time:41 datacenter:5 worker:5 sequence:12 epoch=1288834974657 unit=1ms'),
    ('discord', 'time:42 datacenter:5 worker:5 sequence:12 epoch=1420070400000 unit=1ms'),
    ('instagram', 'time:41 worker:13 sequence:10 epoch=1314220021721 unit=1ms'),
    ('mastodon', 'time:48 sequence:16 epoch=0 unit=1ms'),
    ('sonyflake', 'time:39 sequence:8 worker:16 epoch=1409529600000 unit=10ms'),
    ('sonyflake_v2', 'time:39 sequence:8 worker:16 epoch=1735689600000 unit=10ms'),
    ('leaf', 'time:41 worker:10 sequence:12 epoch=1288834974657 unit=1ms'),
    ('baidu', 'time:28 worker:22 sequence:13 epoch=1463673600000 unit=1000ms'),
    ('butterfly', 'time:41 sequence:9 worker:13 epoch=1582300800000 unit=1ms'),
    ('seata', 'worker:10 time:41 sequence:12 epoch=1588435200000 unit=1ms'),
    ('mybatis_plus', 'time:41 datacenter:5 worker:5 sequence:12 epoch=1288834974657 unit=1ms'),
    ('hutool', 'time:41 datacenter:5 worker:5 sequence:12 epoch=1288834974657 unit=1ms'),
    ('shardingsphere', 'time:41 worker:10 sequence:12 epoch=1477958400000 unit=1ms'),
    ('tsid', 'time:42 worker:10 sequence:12 epoch=1577836800000 unit=1ms'),
    ('pgedge', 'time:41 worker:10 sequence:12 epoch=1672531200000 unit=1ms'),
    ('pg_snowid', 'time:42 worker:10 sequence:12 epoch=1704067200000 unit=1ms'),
    ('yitter', 'time:51 worker:6 sequence:6 epoch=1582136402000 unit=1ms'),
    ('idgen', 'time:41 worker:10 sequence:12 epoch=1420070400000 unit=1ms'),
    ('tiktok', 'time:32 worker:1 sequence:31 epoch=0 unit=1000ms'),
    ('linkedin', 'time:41 worker:10 sequence:12 epoch=0 unit=1ms')
) v (name, expected) USING (name);

SELECT name, workers, ids_per_second, epoch, usable_until FROM snowflake_layouts;

SELECT * FROM snowflake_describe('time:32 sequence:4 epoch=2020-01-01 unit=250ms');

-- A 64-bit layout decodes negative IDs as unsigned; a narrower one refuses.
SELECT * FROM snowflake_parse(-1, 'discord');
SELECT snowflake_time(9007199254740991, 'js53');
SELECT snowflake_time(9007199254740992, 'js53');
SELECT snowflake_time(-1, 'twitter');
SELECT snowflake_time(-1, 'time:63 sequence:1 epoch=0');
