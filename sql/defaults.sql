-- As a column default, under INSERT, COPY and ADD COLUMN.
CREATE TABLE orders (id bigint PRIMARY KEY DEFAULT snowflake_nextval(), item text);
INSERT INTO orders (item) VALUES ('tea');
INSERT INTO orders (item) VALUES ('milk'), ('sugar');
COPY orders (item) FROM stdin;
cups
spoons
\.
SELECT item, datacenter_id, worker_id FROM orders, snowflake_parse(id) ORDER BY id;

ALTER TABLE orders ADD COLUMN other bigint UNIQUE DEFAULT snowflake_nextval();
SELECT count(DISTINCT other), min(other) > max(id) AS later FROM orders;

-- A role needs nothing but INSERT, also when it has to move the horizon.
CREATE ROLE regress_snowflake_clerk;
GRANT INSERT ON orders TO regress_snowflake_clerk;
\c
SET ROLE regress_snowflake_clerk;
SELECT pg_sleep(1.1);
INSERT INTO orders (item) VALUES ('biscuits');
SELECT current_user;
RESET ROLE;
SELECT item FROM orders ORDER BY id DESC LIMIT 1;

DROP TABLE orders;
DROP ROLE regress_snowflake_clerk;
