-- The online way, without an application beside it.
CREATE ROLE regress_snowflake_owner;
CREATE ROLE regress_snowflake_other;
CREATE SCHEMA s AUTHORIZATION regress_snowflake_owner;
SET ROLE regress_snowflake_owner;
SET search_path = s, public;
\pset format unaligned
\pset tuples_only on
\set SHOW_CONTEXT never

CREATE TABLE orders (id serial PRIMARY KEY);
CREATE TABLE lines (order_id int REFERENCES orders, "it's" int);
INSERT INTO orders SELECT FROM generate_series(1, 1000);
INSERT INTO lines SELECT id FROM orders;
SELECT snowflake_convert_plan();
SET client_min_messages = warning;

-- A plan holds only what is left, and no other conversion may cross it.
SELECT snowflake_convert_plan() LIMIT 3 \gexec
SELECT snowflake_convert_plan();
SELECT snowflake_convert('orders');
CALL snowflake_internal.swap('{orders}', 'default', '{}');
SELECT snowflake_convert_plan(undo => true) \gexec
SELECT count(*) FROM pg_attribute WHERE attname LIKE '%\_snowflake';
CALL snowflake_internal.copy_rows('orders');

-- The swap notices an index that was made after the plan.
SELECT statement FROM snowflake_convert_plan() statement
WHERE statement !~ 'swap|validate' \gexec
CREATE INDEX added ON lines (order_id) WHERE "it's"::text <> 'order_id';
CALL snowflake_internal.swap('{orders}', 'default', '{}');
SELECT snowflake_convert_plan() LIMIT 1 \gexec

-- A further column makes a shadow index useless, if that uses it.
SELECT snowflake_convert_plan(also => ARRAY['lines."it''s"']);
DROP INDEX added;
SELECT statement FROM snowflake_convert_plan() statement WHERE statement !~ 'validate' \gexec

-- After the swap there is no way back, and only the validation is left.
RESET client_min_messages;
SELECT snowflake_convert_plan(undo => true);
SELECT snowflake_convert_plan();
SELECT snowflake_convert_plan('{orders}') \gexec
SELECT snowflake_convert_plan('{orders}');
SELECT convalidated, obj_description(oid) FROM pg_constraint WHERE conname = 'lines_order_id_fkey';
INSERT INTO orders DEFAULT VALUES RETURNING id \gset
INSERT INTO lines (order_id) VALUES (:id) RETURNING order_id > 2^32;

-- A unique index that a client built after a failed copy is dropped and built later.
SET client_min_messages = warning;
CREATE TABLE early (id serial PRIMARY KEY, n int, twice int GENERATED ALWAYS AS (2 * n) STORED);
INSERT INTO early (n) VALUES (1), (2);
SELECT statement FROM snowflake_convert_plan('{early}') statement WHERE statement ~ 'add_shadows|CREATE' \gexec
SELECT snowflake_convert_plan('{early}');

-- The copy fires no trigger on a generated column, and a check may need the caller's path.
CREATE FUNCTION complain() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RAISE 'fired'; END $$;
CREATE TRIGGER complain AFTER UPDATE OF twice ON early FOR EACH ROW EXECUTE FUNCTION complain();
CREATE FUNCTION least_n() RETURNS int RETURN 0;
CREATE FUNCTION is_sound(n int) RETURNS boolean LANGUAGE plpgsql AS $$ BEGIN RETURN n > least_n(); END $$;
ALTER TABLE early ADD CHECK (is_sound(n));
SELECT snowflake_convert_plan('{early}') \gexec
SELECT id, pg_typeof(id) FROM early ORDER BY id;

RESET client_min_messages;

-- A bigint key needs only the swap.
CREATE TABLE big (id bigserial PRIMARY KEY);
SELECT snowflake_convert_plan('{big}', 'js53') \gexec
SELECT snowflake_describe(snowflake_layout_of('big')) = snowflake_describe('js53');
SELECT snowflake_convert_plan(undo => NULL);

-- Everything that cannot be done online, in one error.
SET client_min_messages = error;
CREATE TABLE t (id serial PRIMARY KEY, id_snowflake text);
CREATE TABLE parted (id int REFERENCES t, region int) PARTITION BY LIST (region);
CREATE TABLE parted_1 PARTITION OF parted (id NOT NULL) DEFAULT;
CREATE TABLE parent (id int REFERENCES t);
CREATE TABLE child () INHERITS (parent);
CREATE TABLE deferred (id int REFERENCES t UNIQUE DEFERRABLE);
CREATE TABLE excluded (id int REFERENCES t, EXCLUDE (id WITH =));
CREATE TABLE bloomed (id int REFERENCES t);
CREATE INDEX ON bloomed USING brin (id int4_bloom_ops);
CREATE TABLE hidden (id int REFERENCES t);
ALTER TABLE hidden ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
CREATE TABLE unchecked (id int REFERENCES t, n int);
ALTER TABLE unchecked ADD CHECK (n > 0) NOT VALID;
CREATE MATERIALIZED VIEW filled AS SELECT id FROM t;
CREATE TABLE sent (id int REFERENCES t);
CREATE TABLE theirs (id bigint REFERENCES t);
RESET ROLE;
CREATE PUBLICATION regress_snowflake_feed FOR TABLE sent;
ALTER TABLE theirs OWNER TO regress_snowflake_other;
SET ROLE regress_snowflake_owner;
SELECT snowflake_convert_plan('{t}');

RESET ROLE;
DROP PUBLICATION regress_snowflake_feed;
DROP OWNED BY regress_snowflake_owner, regress_snowflake_other CASCADE;
DROP ROLE regress_snowflake_owner, regress_snowflake_other;
