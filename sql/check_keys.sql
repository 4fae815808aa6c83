-- Keys that fail, or soon will, because of their type, epoch or partitions.
CREATE ROLE regress_snowflake_owner;
CREATE ROLE regress_snowflake_guest;
CREATE SCHEMA k AUTHORIZATION regress_snowflake_owner;
GRANT USAGE ON SCHEMA k TO regress_snowflake_guest;
SET ROLE regress_snowflake_owner;
SET search_path = k, public;
SET client_min_messages = warning;
\pset format unaligned
\pset tuples_only on
\pset fieldsep '\n    '

-- Dates and IDs depend on the day of the test.
CREATE VIEW findings AS
SELECT severity || ': ' || regexp_replace(problem, '\d{4}-\d\d-\d\d( \d\d:\d\d)?', 'DATE') AS finding,
       regexp_replace(hint, '\d{15,}', 'N') AS hint
FROM snowflake_check();
CREATE VIEW commands AS SELECT substring(hint FROM 'Run (.*)\.') FROM snowflake_check();

-- Each of these fails, and works after the command in its hint.
CREATE TABLE short (
    a varchar(16) DEFAULT snowflake_nextval(),
    b char(16) DEFAULT snowflake_nextval()::text,
    c numeric(10,0) DEFAULT snowflake_nextval(),
    d numeric(20,4) DEFAULT snowflake_nextval(),
    e varchar(10) DEFAULT snowflake_to_text(snowflake_nextval()),
    f char(15) DEFAULT snowflake_to_text(snowflake_nextval(), 'hex'),
    g double precision DEFAULT snowflake_nextval(),
    h integer DEFAULT abs(snowflake_nextval()));
CREATE TABLE enough (
    a varchar(19) DEFAULT snowflake_nextval(),
    b varchar(16) DEFAULT snowflake_nextval('js53'),
    c numeric(19,0) DEFAULT snowflake_nextval(),
    d numeric DEFAULT snowflake_nextval(),
    e char(11) DEFAULT snowflake_to_text(snowflake_nextval()),
    f varchar(8) DEFAULT right(snowflake_nextval()::text, 8),
    g double precision DEFAULT snowflake_nextval('js53'));
INSERT INTO enough DEFAULT VALUES;
TABLE findings;
SET quote_all_identifiers = on;
SELECT count(*) FROM findings;
RESET quote_all_identifiers;
TABLE commands \gexec
INSERT INTO short DEFAULT VALUES;
TABLE findings;

-- No command is given where it would fail, or drop a domain's constraints.
CREATE DOMAIN code AS varchar(16) CHECK (VALUE <> '');
CREATE DOMAIN order_code AS code;
CREATE TABLE held (
    in_domain order_code DEFAULT snowflake_nextval(),
    in_view integer DEFAULT snowflake_nextval(),
    in_key integer DEFAULT snowflake_nextval(),
    in_generated integer DEFAULT snowflake_nextval(),
    twice bigint GENERATED ALWAYS AS (in_generated * 2) STORED,
    cut text DEFAULT snowflake_nextval()::varchar(12)) PARTITION BY HASH (in_key);
CREATE VIEW holder AS SELECT in_view FROM held;
CREATE TABLE floating (id float8 PRIMARY KEY DEFAULT snowflake_nextval(), up float8 REFERENCES floating);
SELECT finding, replace(hint, 'default value for ', '') FROM findings;
DROP TABLE held, floating CASCADE;

-- Each written cast counts, even to a domain in a schema that the caller may not use.
RESET ROLE;
CREATE SCHEMA "closed (1)";
CREATE DOMAIN "closed (1)"."a ""code"")::text" AS varchar(9);
CREATE TABLE casts (
    twice text DEFAULT snowflake_nextval()::numeric(12,2)::char(17)::text,
    to_integer bigint DEFAULT snowflake_id('js53')::integer,
    to_domain text DEFAULT snowflake_nextval()::"closed (1)"."a ""code"")::text",
    encoded text DEFAULT snowflake_to_text(snowflake_nextval(), 'hex')::varchar(15),
    enough text DEFAULT snowflake_id('time:41 sequence:12 epoch=2020-01-01')::varchar(16)::text);
ALTER TABLE casts OWNER TO regress_snowflake_owner;
SET ROLE regress_snowflake_owner;
SELECT finding FROM findings;
DROP TABLE casts;

-- An inherited column is altered where it comes from.
CREATE TABLE elder (id integer);
CREATE TABLE heir (id integer DEFAULT snowflake_nextval()) INHERITS (elder);
CREATE TRIGGER quiet BEFORE UPDATE ON heir
FOR EACH ROW EXECUTE FUNCTION suppress_redundant_updates_trigger();
TABLE findings;
TABLE commands \gexec
TABLE findings;

-- Room for 18 digits lasts for seven and a half years from the epoch.
SELECT snowflake_internal.utc_date(snowflake_internal.exceeded_at(1e18 - 1, 'default'));
SELECT 'time:41 worker:10 sequence:12 epoch=' || to_char(now() - interval '7 years', 'YYYY-MM-DD') AS aged,
       'time:41 worker:10 sequence:12 epoch=' || to_char(now() - interval '1 year', 'YYYY-MM-DD') AS young \gset
CREATE TABLE digits (soon numeric(18) DEFAULT snowflake_nextval(:'aged'),
                     late numeric(18) DEFAULT snowflake_nextval(:'young'));
INSERT INTO digits DEFAULT VALUES;
TABLE findings;
SELECT strpos(problem, to_char(snowflake_time(1e18::bigint, :'aged') AT TIME ZONE 'UTC', 'YYYY-MM-DD')) > 0
FROM snowflake_check();
DROP TABLE digits;

-- Defaults that cannot work.
SET client_min_messages = error;
CREATE TABLE epochs (
    seconds bigint UNIQUE DEFAULT snowflake_nextval('time:41 worker:10 sequence:12 epoch=1577836800'),
    date bigint DEFAULT snowflake_id('tsid epoch=20250101'),
    as_text bigint DEFAULT snowflake_id('js35'),
    decimal varchar(16) DEFAULT snowflake_to_text(snowflake_id(), 'decimal'),
    future bigint DEFAULT snowflake_nextval('time:41 worker:10 sequence:12 epoch=2999-01-01'),
    typo bigint UNIQUE DEFAULT snowflake_nextval('twiter'::text),
    format varchar(20) DEFAULT snowflake_to_text(snowflake_nextval(), 'base99'),
    parent integer REFERENCES epochs (typo));
SET client_min_messages = warning;
TABLE findings;
DROP TABLE epochs;

-- Referencing columns, however far from the key, and each once.
CREATE TABLE orders (id bigint PRIMARY KEY DEFAULT snowflake_nextval());
CREATE TABLE invoices (order_id bigint PRIMARY KEY REFERENCES orders);
CREATE TABLE payments (order_id integer REFERENCES invoices, day date) PARTITION BY LIST (day);
CREATE TABLE payments_rest PARTITION OF payments DEFAULT;
CREATE TABLE coupons (code text PRIMARY KEY DEFAULT snowflake_to_text(snowflake_nextval()));
CREATE TABLE uses (short varchar(8) REFERENCES coupons, enough varchar(11) REFERENCES coupons);
TABLE findings;
GRANT SELECT ON orders, coupons TO regress_snowflake_guest;
SET ROLE regress_snowflake_guest;
SELECT count(*) FROM snowflake_check();
SET ROLE regress_snowflake_owner;
TABLE commands \gexec
TABLE findings;

-- Range partitions, with bounds in days from now.
CREATE PROCEDURE add_part(parent text, name text, first float8, last float8, rest text = '')
LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE format('CREATE TABLE %I PARTITION OF %I FOR VALUES FROM (%s) TO (%s) %s', name, parent,
                   snowflake_min(current_setting('test.start')::timestamptz + first * interval '24 h'),
                   snowflake_min(current_setting('test.start')::timestamptz + last * interval '24 h'), rest);
END $$;
SELECT set_config('test.start', now()::text, false) AS start \gset

CREATE TABLE events (id bigint DEFAULT snowflake_nextval()) PARTITION BY RANGE (id);
CALL add_part('events', 'past', -2, -0.5);
CALL add_part('events', 'after_gap', 1.5, 100);
TABLE findings;
CREATE TABLE overflow PARTITION OF events DEFAULT;
TABLE findings;
DROP TABLE overflow;
CALL add_part('events', 'today', -0.5, 0.5);
TABLE findings;
CALL add_part('events', 'tomorrow', 0.5, 1.5);
TABLE findings;

-- A long last partition is reported only near its end, and an endless one never.
DROP TABLE today, tomorrow, after_gap;
CALL add_part('events', 'long', -0.5, 40);
TABLE findings;
DROP TABLE long, past;
CREATE TABLE endless PARTITION OF events FOR VALUES FROM (MINVALUE) TO (MAXVALUE);
TABLE findings;

-- Only the first column of a bound counts, whatever the others hold.
CREATE TABLE pairs (id bigint DEFAULT snowflake_nextval(), note text) PARTITION BY RANGE (id, note);
CREATE TABLE early PARTITION OF pairs FOR VALUES FROM (-5, ''') TO (9000000000000000000, ') TO (7, ') TO (MAXVALUE');
TABLE findings;
CREATE TABLE late PARTITION OF pairs FOR VALUES FROM (8, MINVALUE) TO (9000000000000000000, ') TO (9');
TABLE findings;

-- Ranges under a list, and under other ranges.
CREATE TABLE tenants (tenant int, id numeric DEFAULT snowflake_nextval()) PARTITION BY LIST (tenant);
CREATE TABLE tenant PARTITION OF tenants FOR VALUES IN (1) PARTITION BY RANGE (id);
CALL add_part('tenant', 'earlier', -9, -1, 'PARTITION BY RANGE (id)');
CALL add_part('tenant', 'current', -1, 1, 'PARTITION BY RANGE (id)');
CALL add_part('tenant', 'later', 1, 90);
TABLE findings;
CALL add_part('current', 'leaf', -1, 1);
TABLE findings;

-- No partition stays locked.
BEGIN;
SELECT count(*) FROM snowflake_check();
SELECT count(*) FROM pg_locks JOIN pg_class c ON c.oid = relation
WHERE relnamespace = 'k'::regnamespace AND pid = pg_backend_pid();
COMMIT;

RESET ROLE;
DROP SCHEMA k, "closed (1)" CASCADE;
DROP ROLE regress_snowflake_owner, regress_snowflake_guest;
