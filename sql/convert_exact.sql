-- At every step of the online way, all that is in the database means what it meant before.
CREATE ROLE regress_snowflake_owner;
CREATE ROLE regress_snowflake_other;
CREATE SCHEMA s AUTHORIZATION regress_snowflake_owner;
GRANT USAGE ON SCHEMA s TO regress_snowflake_other;
SET ROLE regress_snowflake_owner;
SET search_path = s, public;
SET client_min_messages = warning;
\pset format unaligned
\pset tuples_only on
\set SHOW_CONTEXT never

CREATE TABLE p (id serial PRIMARY KEY, qty int, price int);
INSERT INTO p (qty, price) VALUES (2, 200), (1, 100);

-- What uses whole rows, or writes by position, is refused with nothing changed.
BEGIN;
CREATE TABLE p_history (LIKE p);
CREATE FUNCTION keep() RETURNS trigger LANGUAGE plpgsql
AS 'BEGIN INSERT INTO p_history SELECT NEW.*; RETURN NULL; END';
CREATE TRIGGER keep AFTER INSERT ON p FOR EACH ROW EXECUTE FUNCTION keep();
CREATE FUNCTION keep_all() RETURNS trigger LANGUAGE plpgsql
AS 'BEGIN INSERT INTO p_history (id, qty, price) SELECT * FROM gone; RETURN NULL; END';
CREATE TRIGGER keep_all AFTER DELETE ON p REFERENCING OLD TABLE AS gone EXECUTE FUNCTION keep_all();
CREATE TRIGGER changed AFTER UPDATE ON p FOR EACH ROW WHEN (OLD.* IS DISTINCT FROM NEW.*) EXECUTE FUNCTION keep();
CREATE FUNCTION add() RETURNS void LANGUAGE sql AS 'Insert Into s."p" VALUES (9, 9, 9)';
CREATE FUNCTION listed() RETURNS SETOF p LANGUAGE plpgsql
AS 'BEGIN RETURN QUERY SELECT id, qty, price FROM p; END';
CREATE FUNCTION spread() RETURNS void LANGUAGE plpgsql
AS 'DECLARE a int; b int; c int; r p%ROWTYPE;
    BEGIN SELECT * INTO a, b, c FROM p; SELECT id, qty, price INTO r FROM p; END';
CREATE FUNCTION merges() RETURNS void LANGUAGE plpgsql
AS $$ BEGIN EXECUTE 'MERGE INTO p USING q ON false WHEN NOT MATCHED THEN INSERT VALUES (9, 9, 9)'; END $$;
CREATE TRIGGER whole BEFORE INSERT ON p FOR EACH ROW WHEN (NEW.* IS NOT NULL) EXECUTE FUNCTION keep();
CREATE FUNCTION total(p) RETURNS bigint LANGUAGE sql IMMUTABLE AS 'SELECT $1.qty * $1.price';
CREATE UNIQUE INDEX by_total ON p (total(p));
CREATE VIEW as_json AS SELECT to_jsonb(p) FROM p;
CREATE VIEW built AS SELECT total(ROW(1, 2, 3)::p);
CREATE VIEW renamed AS SELECT a FROM listed() l (a, b, c);
SELECT snowflake_widen_plan('{p}');
ROLLBACK;

-- These show only with a shadow in place, which the first step tries and takes back.
CREATE FUNCTION listed() RETURNS SETOF p LANGUAGE sql AS 'SELECT id, qty, price FROM p';
CREATE VIEW renaming AS SELECT a, b FROM p x (a, b, c);
SELECT snowflake_widen_plan('{p}') LIMIT 1 \gexec
SELECT (SELECT count(*) FROM pg_attribute WHERE attrelid = 'p'::regclass AND attnum > 0), count(*) FROM snowflake_conversions;
DROP FUNCTION listed;
DROP VIEW renaming;

-- All of these are carried over.
CREATE FUNCTION mine() RETURNS SETOF p LANGUAGE sql AS 'SELECT * FROM p WHERE price = 200';
CREATE TABLE secrets (p_id int, secret text);
INSERT INTO secrets VALUES (1, 'mine'), (2, 'theirs');
ALTER TABLE secrets ENABLE ROW LEVEL SECURITY;
CREATE POLICY own ON secrets USING (p_id IN (SELECT id FROM mine()));
CREATE TABLE inbox (j jsonb);
CREATE TABLE stored (id bigint, qty int, price int);
CREATE VIEW parsed AS SELECT r.* FROM jsonb_populate_record(NULL::p, '{"id": 2, "qty": 20, "price": 300}') r;
CREATE RULE store AS ON INSERT TO inbox DO INSTEAD
INSERT INTO stored SELECT * FROM jsonb_populate_record(NULL::p, NEW.j) RETURNING jsonb_build_array(id, qty, price);
CREATE FUNCTION named() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO stored (id, qty, price) SELECT NEW.id, NEW.qty * 2, count(*) FROM p WHERE EXISTS (SELECT * FROM p);
    RAISE 'fired';
END $$;
CREATE TRIGGER changed BEFORE UPDATE ON p FOR EACH ROW WHEN (OLD.* IS DISTINCT FROM NEW.*) EXECUTE FUNCTION named();
CREATE INDEX p_snowflake_20240101 ON p (id, qty);
GRANT SELECT (id, qty, price) ON p TO regress_snowflake_other;
GRANT ALL ON secrets, parsed, inbox TO regress_snowflake_other;

CREATE FUNCTION behaviour() RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    ruled jsonb;
    result text;
BEGIN
    UPDATE p SET qty = qty WHERE id = 1;
    SET LOCAL ROLE regress_snowflake_other;
    INSERT INTO inbox VALUES ('{"id": 2, "qty": 20, "price": 300}') RETURNING j INTO ruled;
    result := concat_ws(' ', (SELECT string_agg(secret, ',') FROM secrets), (SELECT parsed FROM parsed), ruled);
    SET LOCAL ROLE regress_snowflake_owner;
    RETURN result;
END $$;
SELECT behaviour();
SET client_min_messages = error;
SELECT snowflake_widen_plan('{p}'), 'SELECT behaviour()' \gexec
SELECT pg_get_indexdef('p_snowflake_20240101'::regclass), attacl FROM pg_attribute WHERE (attrelid, attname) = ('p'::regclass, 'id');

-- A job always has a way to its end: past a check that needs the caller's path, an orphan
-- under a valid foreign key, and an event trigger with unqualified names.
CREATE TABLE parents (id int GENERATED ALWAYS AS IDENTITY PRIMARY KEY);
CREATE FUNCTION lowest() RETURNS int RETURN 0;
CREATE FUNCTION is_sound(id bigint) RETURNS boolean LANGUAGE plpgsql AS 'BEGIN RETURN id > lowest(); END';
CREATE TABLE children (parent_id int REFERENCES parents CHECK (is_sound(parent_id)));
CREATE VIEW families AS TABLE children;
CREATE TABLE ddl_log (tag text);
CREATE FUNCTION log_ddl() RETURNS event_trigger LANGUAGE plpgsql AS 'BEGIN INSERT INTO ddl_log VALUES (tg_tag); END';
RESET ROLE;
SET session_replication_role = replica;
INSERT INTO children VALUES (7);
RESET session_replication_role;
CREATE EVENT TRIGGER regress_snowflake_log ON ddl_command_end EXECUTE FUNCTION log_ddl();
SET ROLE regress_snowflake_owner;
SET client_min_messages = warning;
SELECT snowflake_widen_plan('{parents}') \gexec
SELECT conname, convalidated, obj_description(oid) FROM pg_constraint WHERE conrelid = 'children'::regclass ORDER BY 1;
SELECT count(*) FROM snowflake_conversions;
SELECT count(*) FROM snowflake_widen('{stored.qty}');

-- For all that, a namesake in the caller's path captures no definition.
CREATE OR REPLACE FUNCTION log_ddl() RETURNS event_trigger LANGUAGE plpgsql
AS 'BEGIN INSERT INTO s.ddl_log VALUES (tg_tag); END';
CREATE VIEW prices AS SELECT to_json(price) FROM stored;
CREATE FUNCTION to_json(bigint) RETURNS json RETURN '"captured"'::json;
SELECT count(*) > 0 FROM snowflake_widen('{stored.price}');
SELECT to_json::text FROM prices LIMIT 1;

-- With the right to it, the copy keeps triggers from firing with no DDL.
RESET ROLE;
SET client_min_messages = error;
SELECT snowflake_widen_plan('{p.qty}') LIMIT 1 \gexec
TRUNCATE ddl_log;
CALL snowflake_internal.copy_rows('p');
SELECT count(qty_snowflake), (SELECT count(*) FROM ddl_log) FROM p;
DROP EVENT TRIGGER regress_snowflake_log;

RESET ROLE;
SET client_min_messages = error;
DROP OWNED BY regress_snowflake_owner, regress_snowflake_other CASCADE;
DROP ROLE regress_snowflake_owner, regress_snowflake_other;
