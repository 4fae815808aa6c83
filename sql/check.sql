-- Findings about columns, seen by their ordinary owner.  Those about the server
-- need a server of their own, and are in the TAP tests.
CREATE ROLE regress_snowflake_owner;
CREATE ROLE regress_snowflake_guest;
CREATE SCHEMA "我的 shop" AUTHORIZATION regress_snowflake_owner;
SET ROLE regress_snowflake_owner;
SET search_path = "我的 shop", public;
\pset format unaligned
\x on

CREATE TABLE sound (id bigint PRIMARY KEY DEFAULT snowflake_nextval(),
                    other bigint UNIQUE DEFAULT snowflake_nextval('js53'),
                    label text DEFAULT snowflake_to_text(snowflake_nextval()),
                    hidden bigint UNIQUE DEFAULT snowflake_nextval() | (1::bigint << 62));
INSERT INTO sound SELECT FROM generate_series(1, 1000);
SELECT * FROM snowflake_check();

-- A narrow column.
CREATE TABLE "it's narrow" ("the id" integer DEFAULT snowflake_nextval());
SELECT * FROM snowflake_check();

-- Another role learns nothing of it, until it may read the column.
SET ROLE regress_snowflake_guest;
SELECT count(*) FROM snowflake_check();
SET ROLE regress_snowflake_owner;
GRANT USAGE ON SCHEMA "我的 shop" TO regress_snowflake_guest;
SET ROLE regress_snowflake_guest;
SELECT count(*) FROM snowflake_check();
SET ROLE regress_snowflake_owner;
GRANT SELECT ("the id") ON "it's narrow" TO regress_snowflake_guest;
SET ROLE regress_snowflake_guest;
SELECT count(*) FROM snowflake_check();
SET ROLE regress_snowflake_owner;

-- The command in the hint cures it.
SELECT substring(hint FROM 'Run (.*)\.') FROM snowflake_check() \gexec
SELECT * FROM snowflake_check();

-- A layout that has ended, and one that ends in a little over two years.
CREATE TABLE ending (id bigint DEFAULT snowflake_nextval('time:36 worker:10 sequence:12 epoch=2020-01-01'));
SELECT * FROM snowflake_check();
SELECT 'time:36 sequence:12 epoch=' || to_char(now(), 'YYYY-MM-DD') AS brief \gset
ALTER TABLE ending ALTER id SET DEFAULT snowflake_nextval(:'brief');
SELECT severity, left(problem, 48) AS problem FROM snowflake_check();
ALTER TABLE ending ALTER id SET DEFAULT snowflake_nextval();
SELECT * FROM snowflake_check();

-- IDs above the generator; a partitioned table is reported once.
CREATE TABLE loaded (id bigint PRIMARY KEY DEFAULT snowflake_nextval()) PARTITION BY HASH (id);
CREATE TABLE loaded_0 PARTITION OF loaded FOR VALUES WITH (MODULUS 1, REMAINDER 0);
INSERT INTO loaded VALUES (snowflake_min('2080-01-01 00:00+00'));
SELECT severity, problem, split_part(hint, '  ', 1) AS hint FROM snowflake_check();

-- No table is read where row security applies to the caller.
ALTER TABLE loaded ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
SELECT count(*) FROM snowflake_check();
ALTER TABLE loaded DISABLE ROW LEVEL SECURITY;
DELETE FROM loaded;
SELECT * FROM snowflake_check();

-- Any full B-tree that starts with the column will do.  Nothing is scanned.
CREATE TABLE ordered (id bigint DEFAULT snowflake_nextval());
INSERT INTO ordered VALUES (1), (NULL), (snowflake_min('2080-01-01 00:00+00'));
CREATE INDEX ON ordered USING hash (id);
CREATE INDEX ON ordered (id) WHERE id > 1;
SELECT count(*) FROM snowflake_check();
CREATE INDEX falling ON ordered (id DESC);
SELECT count(*) FROM snowflake_check();
DROP INDEX falling;
CREATE INDEX ON ordered (id);
SELECT count(*) FROM snowflake_check();

-- None of the owner's code runs as the caller: no index expression, no policy.
-- The session that made an index would not evaluate its expression again.
CREATE FUNCTION guarded() RETURNS int IMMUTABLE LANGUAGE plpgsql AS $$
BEGIN
    IF current_user <> 'regress_snowflake_owner' THEN
        RAISE 'run by another role';
    END IF;
    RETURN 0;
END $$;
CREATE INDEX ON ordered ((id + guarded()));
GRANT SELECT ON ordered TO regress_snowflake_guest;
\c
SET search_path = "我的 shop", public;
SET ROLE regress_snowflake_guest;
SELECT count(*) <= 1 AS ran FROM snowflake_check();
\set SHOW_CONTEXT never
SELECT max(id) AS by_a_query FROM ordered;
SET ROLE regress_snowflake_owner;
CREATE POLICY everyone ON ordered USING (guarded() = 0);
ALTER TABLE ordered ENABLE ROW LEVEL SECURITY;
SET ROLE regress_snowflake_guest;
SELECT count(*) FROM snowflake_check();

-- The internal function that reads a column checks privileges by itself.
SET ROLE regress_snowflake_owner;
DROP TABLE ordered;
SET ROLE regress_snowflake_guest;
SELECT snowflake_internal.largest('sound', 'id');
SET ROLE regress_snowflake_owner;

-- IDs that the layout cannot have made.
UPDATE sound SET other = id WHERE id = (SELECT min(id) FROM sound);
SELECT severity, regexp_replace(problem, '\d{10,}', 'N') AS problem FROM snowflake_check();
DELETE FROM sound;
SELECT * FROM snowflake_check();

-- An ID a little ahead matters only with our own numbers, and a larger one may hide it.
CREATE TABLE ahead (id bigint PRIMARY KEY DEFAULT snowflake_nextval(),
                    worker_first bigint UNIQUE DEFAULT snowflake_nextval('seata'));
CREATE PROCEDURE load(lead interval, worker integer) LANGUAGE sql AS $$
    INSERT INTO ahead VALUES (snowflake_compose(now() + lead, 0, worker, 0),
                              snowflake_compose(now() + lead, 0, worker, 0, 'seata'))
$$;
CALL load('-1 hour', 0);
CALL load('2 hours', 1);
SELECT * FROM snowflake_check();
CALL load('1 hour', 0);
SELECT problem, hint ~ '^Run SELECT public.snowflake_advance' AS advises_advance FROM snowflake_check();
DROP TABLE ahead;

-- It keeps no lock on the tables that it has read.
BEGIN;
SELECT count(*) FROM snowflake_check();
SELECT count(*) FROM pg_locks WHERE relation = 'sound'::regclass AND pid = pg_backend_pid();
COMMIT;

RESET ROLE;
SET client_min_messages = warning;
DROP SCHEMA "我的 shop" CASCADE;
DROP ROLE regress_snowflake_owner, regress_snowflake_guest;
