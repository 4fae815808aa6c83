-- This test needs the C edition.
SET timezone = 'UTC';
SET datestyle = 'ISO';

SELECT snowflake_nextval() AS id \gset
SELECT datacenter_id, worker_id, worker_source, clock_state,
       lead <= interval '1 s' AS small_lead,
       horizon >= snowflake_time(:id) AS covered,
       shared_bytes < 65536 AS small,
       ticks_opened > 0 AND horizon_writes > 0 AS counted
FROM snowflake_status;

-- Advancing past an ID from a server with a higher number and a fast clock.
SELECT (:id + (200::bigint << 22)) | 4194303 AS foreign_id \gset
SELECT snowflake_advance(:foreign_id);
SELECT snowflake_nextval() > :foreign_id AS above;

-- An ID from the past changes nothing; one from the far future is refused.
SELECT snowflake_advance(1);
SELECT snowflake_advance(9223372036854775807);
SELECT snowflake_advance(-1);

-- With a sound clock these two are harmless.
SELECT snowflake_lastval() AS id \gset
SELECT snowflake_accept_clock(), snowflake_reset_horizon();
SELECT snowflake_nextval() > :id AS above, clock_state FROM snowflake_status;

-- The settings, and what they reject.
SELECT name, boot_val, unit, context FROM pg_settings
WHERE name LIKE 'snowflake.%' ORDER BY name COLLATE "C";
SET snowflake.worker_id = 1;
ALTER SYSTEM SET snowflake.worker_id = 'one';
ALTER SYSTEM SET snowflake.datacenter_id = -1;
SET snowflake.on_clock_rollback = 'ignore';

-- An ordinary role may not steer, and only pg_monitor may watch.
CREATE ROLE regress_snowflake_user;
SET ROLE regress_snowflake_user;
SELECT snowflake_advance(1);
SELECT snowflake_accept_clock();
SELECT snowflake_reset_horizon();
SET snowflake.max_drift = '1h';
SELECT setval('snowflake_internal.horizon', 0);
SELECT worker_id FROM snowflake_status;
RESET ROLE;
GRANT pg_monitor TO regress_snowflake_user;
SET ROLE regress_snowflake_user;
SELECT worker_id FROM snowflake_status;
RESET ROLE;
DROP ROLE regress_snowflake_user;
