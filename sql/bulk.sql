-- This test needs the C edition.
SET timezone = 'UTC';
SET datestyle = 'ISO';
SET client_min_messages = error;

-- Exactly n IDs, increasing, between those of the calls around them.
SELECT snowflake_nextval() AS before \gset
SELECT count(*), bool_and(id > previous) AS increasing, max(id) AS last
FROM (SELECT id, lag(id, 1, :before::bigint) OVER (ORDER BY n) AS previous
      FROM snowflake_nextvals(10000) WITH ORDINALITY v (id, n)) ids \gset
SELECT :count AS count, :'increasing' AS increasing,
       snowflake_lastval() = :last AS remembered, snowflake_nextval() > :last AS continues;

-- Runs add up to n, take a tick each, and do not overlap.
SELECT layout, sum((last_id - first_id) / step + 1) AS ids, max(step) AS step,
       bool_and(snowflake_time(first_id, layout) = snowflake_time(last_id, layout)) AS one_tick,
       count(DISTINCT snowflake_time(first_id, layout)) = count(*) AS one_run_a_tick,
       bool_and(first_id > previous) AS increasing
FROM (SELECT *, lag(last_id) OVER (PARTITION BY layout ORDER BY ordinality) AS previous
      FROM unnest(ARRAY['default', 'js53', 'rollback', 'sonyflake', 'butterfly', 'seata',
                        'time:33 sequence:12 epoch=2020-01-01 unit=100ms']) layout,
           snowflake_reserve(5000, layout) WITH ORDINALITY) runs
GROUP BY layout ORDER BY layout COLLATE "C";

SELECT max(last_id) AS last FROM snowflake_reserve(3) \gset
SELECT snowflake_lastval() = :last AS remembered;

-- Two calls that take turns share no ID.
SELECT count(DISTINCT id)
FROM (SELECT snowflake_nextvals(3000, 'twitter') a, snowflake_nextvals(3000, 'leaf') b) pairs,
     unnest(ARRAY[a, b]) id;

-- Results stream, and a call that would never end can be cancelled.
SELECT count(*) FROM (SELECT snowflake_nextvals(9223372036854775807) LIMIT 5) ids;
BEGIN;
SET LOCAL statement_timeout = '200ms';
SELECT count(*) FROM snowflake_reserve(9223372036854775807, 'js53');
ROLLBACK;

SELECT (SELECT count(*) FROM snowflake_nextvals(0)) AS zero,
       (SELECT count(*) FROM snowflake_reserve(0)) AS zero,
       (SELECT count(*) FROM snowflake_nextvals(NULL)) AS null_n,
       (SELECT count(*) FROM snowflake_reserve(1, NULL)) AS null_layout;
SELECT snowflake_nextvals(-1);
SELECT snowflake_reserve(-1);

SET default_transaction_read_only = on;
SELECT snowflake_nextvals(1);
SELECT snowflake_reserve(1);
RESET default_transaction_read_only;

-- Layouts that decode but cannot generate.
SELECT snowflake_nextval('time:41 sequence:12 epoch=1577836800');
SELECT snowflake_nextvals(1, 'time:41 sequence:12 epoch=9000-01-01');
SELECT snowflake_reserve(1, 'baidu');
SELECT count(*) AS unharmed FROM snowflake_nextvals(2);

-- Let the clock catch up with the ticks borrowed above.
SET snowflake.max_drift = 0;
SELECT snowflake_time(max(id), 'js53') <= clock_timestamp() AS caught_up
FROM snowflake_nextvals(300, 'js53') id;
