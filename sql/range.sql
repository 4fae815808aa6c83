SET timezone = 'UTC';
SET datestyle = 'ISO';

-- Before the epoch, on a tick, inside one, and past the end.
SELECT ts, snowflake_min(ts), snowflake_max(ts), snowflake_max(ts, 'js53') AS js53_max
FROM unnest('{-infinity, 2019-12-31 23:59:59.999999, 2020-01-01, 2020-01-01 00:00:00.001999,
              2100-01-01, infinity}'::timestamptz[]) ts;

SELECT snowflake_within(NULL, '(,)') AS id, snowflake_within(1, NULL) AS period,
       snowflake_within(1, '(,)', NULL) AS layout;
SELECT snowflake_within(layout => 'js53', period => '[2020-01-01,)', id => 1) AS by_name;

SELECT snowflake_min('2021-01-01', 'seata');
SELECT snowflake_within(1, '(,)', 'seata');

-- Volatile arguments and subqueries are evaluated once.
CREATE TEMP SEQUENCE calls;
CREATE FUNCTION pg_temp.noisy(id bigint) RETURNS bigint LANGUAGE plpgsql STABLE
AS $$ BEGIN RAISE NOTICE 'evaluated'; RETURN id; END $$;
SELECT snowflake_within(nextval('calls'), '(,)');
SELECT snowflake_within(1, tstzrange(to_timestamp(nextval('calls')), NULL));
SELECT snowflake_within(1, '(,)', CASE WHEN nextval('calls') > 0 THEN 'js53' END);
SELECT currval('calls');
SELECT snowflake_within((SELECT pg_temp.noisy(1)), '(,)');
SELECT snowflake_within(generate_series(-1, 1), '(,)');
