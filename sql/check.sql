-- This test needs the C edition.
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
                    hidden bigint UNIQUE DEFAULT snowflake_encrypt(snowflake_nextval(), 'sixteen byte key'));
INSERT INTO sound SELECT FROM generate_series(1, 1000);
SELECT * FROM snowflake_check();

-- A narrow column.
CREATE TABLE "it's narrow" ("the id" integer DEFAULT snowflake_nextval());
SELECT * FROM snowflake_check();
SELECT substring(hint FROM 'Run (.*)\.') FROM snowflake_check() \gexec
SELECT * FROM snowflake_check();

-- A layout that has ended, and one that ends in a little over two years.
CREATE TABLE ending (id bigint DEFAULT snowflake_nextval('baidu'::text));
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

-- Another role learns nothing of it, until it may read the column.
SET ROLE regress_snowflake_guest;
SELECT count(*) FROM snowflake_check();
SET ROLE regress_snowflake_owner;
GRANT USAGE ON SCHEMA "我的 shop" TO regress_snowflake_guest;
SET ROLE regress_snowflake_guest;
SELECT count(*) FROM snowflake_check();
SET ROLE regress_snowflake_owner;
GRANT SELECT (id) ON loaded TO regress_snowflake_guest;
SET ROLE regress_snowflake_guest;
SELECT count(*) FROM snowflake_check();
SET ROLE regress_snowflake_owner;
ALTER TABLE loaded ENABLE ROW LEVEL SECURITY;
SET ROLE regress_snowflake_guest;
SELECT count(*) FROM snowflake_check();
SET ROLE regress_snowflake_owner;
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
CREATE FUNCTION announce() RETURNS int IMMUTABLE LANGUAGE plpgsql AS $$
BEGIN
    IF current_user <> 'regress_snowflake_owner' THEN
        RAISE WARNING 'run by another role';
    END IF;
    RETURN 0;
END $$;
CREATE INDEX ON ordered ((id + announce()));
CREATE POLICY everyone ON ordered USING (announce() = 0);
ALTER TABLE ordered ENABLE ROW LEVEL SECURITY;
GRANT SELECT ON ordered TO regress_snowflake_guest;
RESET ROLE;
SELECT count(*) FROM snowflake_check() WHERE problem LIKE 'Column%';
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

-- It keeps no lock on the tables that it has read.
BEGIN;
SELECT count(*) FROM snowflake_check();
SELECT count(*) FROM pg_locks WHERE relation = 'sound'::regclass AND pid = pg_backend_pid();
COMMIT;

RESET ROLE;
SET client_min_messages = warning;
DROP SCHEMA "我的 shop" CASCADE;
DROP ROLE regress_snowflake_owner, regress_snowflake_guest;
