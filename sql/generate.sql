-- This test needs the C edition.
-- IDs are unique and increasing, well past the 4096 of one tick.
CREATE TABLE made AS
SELECT n, snowflake_nextval() AS id FROM generate_series(1, 100000) n;

SELECT count(DISTINCT id) AS distinct_ids,
       bool_and(id > previous) AS increasing,
       min(id) > 0 AS positive
FROM (SELECT id, lag(id) OVER (ORDER BY n) AS previous FROM made) pairs;

-- They carry the time at which they were made, or at most max_drift more.
SELECT snowflake_time(min(id)) > now() - interval '1 hour' AS recent,
       snowflake_time(max(id)) <= clock_timestamp() + interval '1 s' AS bounded
FROM made;

-- An aborted transaction does not give its IDs back.
BEGIN;
SELECT snowflake_nextval() AS aborted \gset
ROLLBACK;
SELECT snowflake_nextval() > :aborted AS above_aborted;

-- lastval belongs to the session, and leaves core's alone.
CREATE SEQUENCE ordinary START 42;
\c
SELECT snowflake_lastval();
SELECT nextval('ordinary');
SELECT snowflake_nextval() AS id \gset
SELECT snowflake_lastval() = :id AS ours, lastval() AS core;

-- Read-only transactions refuse, even straight after a call in the same tick.
BEGIN;
DO $$
BEGIN
    PERFORM snowflake_nextval();
    SET LOCAL transaction_read_only = on;
    PERFORM snowflake_nextval();
END $$;
ROLLBACK;
BEGIN READ ONLY;
SELECT snowflake_lastval() > :id AS lastval_works;
ROLLBACK;

-- With no drift allowed, no ID is ahead of the clock.
SET snowflake.max_drift = 0;
SELECT bool_and(snowflake_time(snowflake_nextval()) <= clock_timestamp()) AS never_ahead
FROM generate_series(1, 20000);

-- A tick that the clock opens starts in the lower half, or at 0 if so set.
CREATE FUNCTION first_of_tick() RETURNS integer LANGUAGE sql AS $$
    SELECT pg_sleep(0.003);
    SELECT (snowflake_parse(snowflake_nextval())).sequence;
$$;
SELECT count(DISTINCT s) > 10 AS varied, max(s) < 2048 AS lower_half
FROM (SELECT first_of_tick() AS s FROM generate_series(1, 30)) starts;
SET snowflake.random_start = off;
SELECT DISTINCT first_of_tick() FROM generate_series(1, 10);

DROP TABLE made;
DROP SEQUENCE ordinary;
DROP FUNCTION first_of_tick;
