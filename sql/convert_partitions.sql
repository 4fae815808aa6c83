-- The online way on partitioned tables, whose partitions come and go meanwhile.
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
SET client_min_messages = error;

CREATE TABLE orders (id serial, day int NOT NULL, note text, CONSTRAINT sane CHECK (id > 0), PRIMARY KEY (id, day))
PARTITION BY RANGE (day);
CREATE TABLE orders_1 PARTITION OF orders FOR VALUES FROM (1) TO (2);
CREATE TABLE orders_2 PARTITION OF orders FOR VALUES FROM (2) TO (3) PARTITION BY RANGE (day);
CREATE TABLE orders_2a (note text, day int NOT NULL, id int NOT NULL DEFAULT 77 CONSTRAINT sane CHECK (id > 0),
                        CONSTRAINT "own name" PRIMARY KEY (id, day));
ALTER TABLE orders_2 ATTACH PARTITION orders_2a DEFAULT;
CREATE INDEX by_note ON orders (note, id) WITH (fillfactor = 50);
CREATE INDEX only_here ON orders_1 ((id + 1));
CREATE TABLE lines (order_id int, day int, CONSTRAINT link FOREIGN KEY (order_id, day) REFERENCES orders ON DELETE CASCADE)
PARTITION BY LIST (day);
CREATE TABLE lines_0 PARTITION OF lines FOR VALUES IN (0);
CREATE TABLE lines_1 PARTITION OF lines FOR VALUES IN (1);
CREATE TABLE lines_2 PARTITION OF lines FOR VALUES IN (2);
CREATE INDEX ON lines (order_id);
CREATE TABLE plain (order_id int, day int, FOREIGN KEY (order_id, day) REFERENCES orders);
CREATE TABLE wide (order_id bigint, day int, FOREIGN KEY (order_id, day) REFERENCES orders) PARTITION BY HASH (order_id);
CREATE TABLE wide_0 PARTITION OF wide FOR VALUES WITH (MODULUS 1, REMAINDER 0);
CREATE FUNCTION refuse() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RAISE 'fired'; END $$;
CREATE TRIGGER refuse BEFORE UPDATE ON lines FOR EACH ROW EXECUTE FUNCTION refuse();
COMMENT ON CONSTRAINT link ON lines IS 'the root''s';
COMMENT ON CONSTRAINT link ON lines_1 IS 'a partition''s';
COMMENT ON CONSTRAINT sane ON orders_1 IS 'a check';
COMMENT ON CONSTRAINT "own name" ON orders_2a IS 'a key';
COMMENT ON INDEX by_note IS 'an index';
INSERT INTO orders (day) VALUES (1), (2), (2);
INSERT INTO lines SELECT id, day FROM orders;
INSERT INTO plain VALUES (1, 1);

-- The server names what it derives from a foreign key, so those names do not count.
CREATE FUNCTION facts() RETURNS SETOF text LANGUAGE sql AS $$
    SELECT concat_ws(' ', conrelid::regclass, conname, pg_get_constraintdef(oid), conparentid <> 0, obj_description(oid))
    FROM pg_constraint WHERE connamespace = 's'::regnamespace AND contype <> 'n' AND confrelid::regclass::text IN ('-', 'orders')
    UNION ALL
    SELECT concat_ws(' ', pg_get_indexdef(oid), indisvalid, pg_partition_root(oid), obj_description(oid))
    FROM pg_index JOIN pg_class ON oid = indexrelid WHERE relnamespace = 's'::regnamespace
    UNION ALL
    SELECT concat_ws(' ', attrelid::regclass, attname, attnotnull, pg_get_expr(adbin, adrelid))
    FROM pg_attribute JOIN pg_class c ON c.oid = attrelid LEFT JOIN pg_attrdef ON (adrelid, adnum) = (attrelid, attnum)
    WHERE relnamespace = 's'::regnamespace AND relkind IN ('r', 'p') AND attnum > 0 AND NOT attisdropped
    UNION ALL
    SELECT concat_ws(' ', tgrelid::regclass, tgname, tgenabled) FROM pg_trigger WHERE NOT tgisinternal OR tgname = 'refuse'
$$;
SELECT array_agg(f) AS before FROM facts() f \gset

-- The offline way, and undoing, change none of that.
BEGIN;
SELECT count(*) > 0 FROM snowflake_widen('{orders}');
SELECT unnest(:'before'::text[]) COLLATE "C" EXCEPT SELECT facts() ORDER BY 1;
ROLLBACK;
SELECT snowflake_widen_plan('{orders}') LIMIT 5 \gexec
SELECT snowflake_widen_plan('{orders}', undo => true) \gexec
SELECT facts() EXCEPT SELECT unnest(:'before'::text[]);

-- A partition is added before the copy, one before the swap and one after it.  One is dropped.
SELECT snowflake_widen_plan('{orders}') LIMIT 1 \gexec
CREATE TABLE orders_3 (LIKE orders INCLUDING CONSTRAINTS);
ALTER TABLE orders ATTACH PARTITION orders_3 FOR VALUES FROM (3) TO (6);
INSERT INTO orders (day) VALUES (3), (4), (5);
SELECT step FROM snowflake_widen_plan('{orders}') step WHERE step !~ 'swap|validate' \gexec
CREATE TABLE lines_4 PARTITION OF lines FOR VALUES IN (4);
INSERT INTO lines (order_id, day) VALUES (5, 4);
DROP TABLE lines_0;
CALL snowflake_internal.swap('{}', NULL, '{s.orders.id}', stepwise => true);
INSERT INTO lines (order_id, day) VALUES (99, 4);
CREATE TABLE lines_5 PARTITION OF lines FOR VALUES IN (5);
INSERT INTO lines (order_id, day) VALUES (6, 5);
SELECT snowflake_widen_plan('{orders}') \gexec

SELECT unnest(:'before'::text[]) COLLATE "C" EXCEPT SELECT facts() ORDER BY 1;
SELECT f FROM facts() f WHERE f ~ '(lines_[45]|orders_3)' ORDER BY f COLLATE "C";
SELECT count(*) FROM snowflake_conversions;
INSERT INTO orders (id, day) VALUES (5000000000, 2);
INSERT INTO lines (order_id, day) VALUES (5000000000, 2);
DELETE FROM orders WHERE id = 2;
SELECT order_id, day FROM lines ORDER BY 1;

-- A table that is renamed after its swap still gets its foreign key back.
CREATE TABLE days (id serial PRIMARY KEY);
CREATE TABLE visits (day_id int CONSTRAINT visited REFERENCES days, n int) PARTITION BY LIST (n);
CREATE TABLE visits_1 PARTITION OF visits FOR VALUES IN (1);
SELECT step FROM snowflake_widen_plan('{days}') step WHERE step !~ 'validate' \gexec
ALTER TABLE visits RENAME TO calls;
SELECT snowflake_widen_plan('{days}') \gexec
SELECT count(*) FROM pg_constraint WHERE conname = 'visited';

-- A partition that is detached takes its shadow along.  It is shown, and can be undone.
CREATE TABLE events (n int, day int) PARTITION BY LIST (day);
CREATE TABLE events_1 PARTITION OF events FOR VALUES IN (1);
SELECT snowflake_widen_plan('{events.n}') LIMIT 1 \gexec
ALTER TABLE events DETACH PARTITION events_1;
SELECT targets FROM snowflake_conversions;
SELECT snowflake_widen_plan('{events_1.n}');
SELECT snowflake_widen_plan('{events_1.n}', undo => true) \gexec
INSERT INTO events_1 VALUES (1, 1);

RESET ROLE;
SET client_min_messages = error;
DROP OWNED BY regress_snowflake_owner, regress_snowflake_other CASCADE;
DROP ROLE regress_snowflake_owner, regress_snowflake_other;
