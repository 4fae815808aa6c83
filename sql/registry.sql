-- This test needs the C edition.
-- The registry's own SQL.  Servers that use it are in the TAP tests.
CREATE EXTENSION snowflake_registry;
CREATE ROLE regress_snowflake_server IN ROLE snowflake_registry_client;
CREATE ROLE regress_snowflake_monitor IN ROLE pg_monitor;
CREATE ROLE regress_snowflake_stranger;
SET search_path = snowflake_registry, public;
\set SHOW_CONTEXT never
\pset format unaligned

CREATE FUNCTION public.token(name text) RETURNS uuid
LANGUAGE sql AS 'SELECT md5(name)::uuid';
CREATE FUNCTION public.claim(name text, datacenter int, worker int) RETURNS int
LANGUAGE sql AS $$
    SELECT worker_id FROM acquire(token(name), name, datacenter, worker, '1 h')
$$;
CREATE VIEW public.who AS
SELECT datacenter_id, worker_id, holder, state FROM holders ORDER BY 1, 2;

-- The lowest free number, in each datacenter; a fixed one is passed over.
SELECT claim('a', 0, NULL), claim('fixed', 0, 1), claim('b', 0, NULL),
       claim('elsewhere', 1, NULL);
SELECT claim('rival', 0, 1);

-- Asking again is harmless, and a renewal never shortens a range.
SELECT range_start AS a_start, range_end AS a_end FROM leases WHERE holder = 'a' \gset
SELECT worker_id, range_start = :'a_start' AS same_start, range_end AS a_end
FROM acquire(token('a'), 'a', 0, NULL, '1 h') \gset
\echo :worker_id :same_start
SELECT renew(token('a'), '1 s') = :'a_end' AS kept,
       renew(token('a'), '2 h') >= :'a_end'::timestamptz + '1 h' AS extended,
       renew(token('unknown'), '1 h') IS NULL AS unknown;

-- A release keeps what was used, and the next range starts there.
SELECT release(token('a'), :'a_end');
SELECT renew(token('a'), '1 h') IS NULL AS gone;
SELECT worker_id, range_start = :'a_end' AS follows
FROM acquire(token('c'), 'c', 0, 0, '2 h');

-- A late repeat of that release does not touch the successor.
SELECT release(token('a'), '-infinity');
SELECT state, range_end > range_start AS intact FROM holders WHERE holder = 'c';

-- A release moves an end neither before its start nor forward.
SELECT range_end AS b_end FROM leases WHERE holder = 'b' \gset
SELECT release(token('c'), '-infinity'), release(token('b'), 'infinity');
SELECT holder, range_end = CASE holder WHEN 'b' THEN :'b_end'::timestamptz
                                       ELSE :'a_end' END AS bounded
FROM leases WHERE holder IN ('b', 'c') ORDER BY 1;

-- An operator's release keeps the whole range.
SELECT range_end AS fixed_end FROM leases WHERE holder = 'fixed' \gset
SELECT force_release(0, 1), force_release(0, 1), force_release(9, 9);
SELECT range_start = :'fixed_end' AS follows, range_end = range_start AS empty
FROM acquire(token('rival'), 'rival', 0, 1, '1 s');
SELECT renew(token('fixed'), '1 h') IS NULL AS gone;

-- An expired lease can be renewed until another takes its number.
UPDATE leases SET range_start = '2001-01-01', range_end = '2001-01-02'
WHERE datacenter_id = 1;
SELECT * FROM who;
BEGIN;
SELECT renew(token('elsewhere'), '1 h') > now() AS revived;
ROLLBACK;
SELECT claim('heir', 1, NULL), renew(token('elsewhere'), '1 h') IS NULL AS gone;

-- A number that can be used now is preferred, and then the soonest.  One whose
-- last range outlasts the new one is passed over.
INSERT INTO datacenters VALUES (7, 6);
INSERT INTO leases
SELECT 7, n, NULL, 'gone', '2001-01-01', now() + ends::interval, now()
FROM (VALUES (0, '10 years'), (1, '20 min'), (2, '10 min'), (3, '1 s'), (5, '-1 h'))
     v (n, ends);
SELECT claim('choice ' || n, 7, NULL) FROM generate_series(1, 5) n;
SELECT claim('too far ahead', 7, NULL);

-- Limits.
SELECT count(DISTINCT claim('n' || n, 2, NULL)) FROM generate_series(1, 32) n;
SELECT claim('one too many', 2, NULL);
INSERT INTO datacenters VALUES (2, 33), (3, 0);
SELECT claim('one more', 2, NULL);
SELECT claim('closed', 3, NULL);
SELECT claim(repeat('x', 1000), 4, NULL);
SELECT length(holder) FROM holders WHERE datacenter_id = 4;
\set VERBOSITY terse
INSERT INTO datacenters VALUES (5, 65537);
SELECT claim('negative', 0, -1);
SELECT claim('negative', -1, 0);
SELECT claim('nowhere', NULL, 0);
SELECT acquire(token('brief'), 'brief', 5, NULL, '999 ms');
SELECT renew(token('heir'), '24 h 1 s');

-- A duration counts by its effect.  Each of these compares as one day or less.
SELECT acquire(token('long'), 'long', 5, NULL, '1000 years -359999 days');
SELECT renew(token('heir'), '1000 years -359999 days');
SELECT renew(token('heir'), '-1000 years 360001 days');
SELECT renew(token('heir'), '1 year -360 days 1 h');

-- A day has 24 hours, even where summer time ends within it.
SELECT set_config('timezone', format('AAA0BBB,J%s,J%s', (day + 300) % 365 + 1, day % 365 + 1),
                  false) IS NOT NULL AS set
FROM (SELECT extract(doy FROM make_date(2001, extract(month FROM t)::int, 1))::int
             + extract(day FROM t)::int - 1
      FROM timezone('UTC', now()) t) d (day);
SELECT renew(token('heir'), '1 day') <= clock_timestamp() + '24 h' AS a_day;
RESET timezone;

-- A grant is flushed, whatever the session prefers.
SET synchronous_commit = off;
BEGIN;
SELECT renew(token('heir'), '1 h') IS NOT NULL AS renewed;
SHOW synchronous_commit;
COMMIT;
BEGIN;
SELECT claim('durable', 5, NULL);
SHOW synchronous_commit;
COMMIT;
RESET synchronous_commit;

-- A server may lease, and see no one's token.
SET ROLE regress_snowflake_server;
SELECT claim('server', 6, NULL), renew(token('server'), '1 h') IS NOT NULL AS renewed,
       release(token('server'), now());
SELECT token FROM leases;
SELECT holder FROM holders;
DELETE FROM leases;
UPDATE datacenters SET workers = 1;
SELECT force_release(0, 1);
SELECT take_worker(token('server'), 'server', 6, 1, 'infinity');

-- A monitor may only look.
SET ROLE regress_snowflake_monitor;
SELECT holder, state FROM holders WHERE datacenter_id = 6;
SELECT token FROM leases;
SELECT renew(token('heir'), '1 h');
SELECT force_release(0, 1);

SET ROLE regress_snowflake_stranger;
SELECT snowflake_registry.renew(token('heir'), '1 h');
RESET ROLE;

DROP VIEW who;
DROP FUNCTION claim, token;
RESET search_path;
DROP EXTENSION snowflake_registry;

-- The schema's owner could replace the table.
ALTER SCHEMA snowflake_registry OWNER TO regress_snowflake_stranger;
CREATE EXTENSION snowflake_registry;

DROP SCHEMA snowflake_registry;
DROP ROLE regress_snowflake_server, regress_snowflake_monitor,
    regress_snowflake_stranger, snowflake_registry_client;
