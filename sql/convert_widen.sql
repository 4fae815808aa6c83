-- The second stage, offline and online: wider types, and nothing else.
CREATE ROLE regress_snowflake_owner;
CREATE ROLE regress_snowflake_other;
CREATE SCHEMA s AUTHORIZATION regress_snowflake_owner;
SET ROLE regress_snowflake_owner;
SET search_path = s, public;
\pset format unaligned
\pset tuples_only on
\set SHOW_CONTEXT never

CREATE PROCEDURE build() LANGUAGE plpgsql AS $$
BEGIN
    CREATE TABLE orders (tenant int DEFAULT 1, id serial, number smallserial, PRIMARY KEY (tenant, id));
    CREATE TABLE lines (id int GENERATED ALWAYS AS IDENTITY (START 5 INCREMENT 5), tenant int, order_id int,
                        tag_ids int[] DEFAULT '{}', FOREIGN KEY (tenant, order_id) REFERENCES orders);
    CREATE INDEX ON lines USING gin (tag_ids);
    COMMENT ON SEQUENCE lines_id_seq IS 'kept';
    GRANT USAGE ON lines_id_seq TO regress_snowflake_other;
    INSERT INTO orders DEFAULT VALUES;
    INSERT INTO lines (tenant, order_id, tag_ids) VALUES (1, 1, '{7, NULL}');

    -- The server casts each parent_id here to integer.  The last view has a user's casts too.
    CREATE TABLE tree (parent_id smallint, stars smallint, CHECK (coalesce(parent_id, 0) >= 0),
                       EXCLUDE (greatest(parent_id, 1) WITH =) WHERE (stars = 9));
    CREATE UNIQUE INDEX one_child ON tree (coalesce(parent_id, 0));
    COMMENT ON INDEX one_child IS 'kept';
    CREATE STATISTICS spread ON coalesce(parent_id, 0), stars FROM tree;
    CREATE POLICY low ON tree USING (least(nullif(parent_id, 0), 5) > 0);
    CREATE VIEW parents AS SELECT parent_id, coalesce(parent_id, 0) AS or_zero FROM tree;
    CREATE VIEW top AS SELECT coalesce(max(parent_id), 0) FROM parents;
    CREATE VIEW mixed AS
    SELECT coalesce(stars, 0), count(parent_id)::int, (parent_id > 0)::int AS has FROM tree GROUP BY stars, parent_id;
END $$;

CREATE FUNCTION outcome() RETURNS SETOF text LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO lines (tenant) VALUES (1);
    RETURN NEXT format('the identity goes on with %s', lastval());
    PERFORM setval('orders_id_seq', 2147483647), setval('orders_number_seq', 2147483647),
            setval('lines_id_seq', 2147483647);
    INSERT INTO orders DEFAULT VALUES;
    INSERT INTO lines (tenant, order_id, tag_ids) VALUES (1, currval('orders_id_seq'), ARRAY[lastval()]);
    INSERT INTO tree (parent_id, stars) VALUES (5000000000, 9);
    ANALYZE tree;
    RETURN QUERY
    SELECT concat_ws(' ', id, order_id, tag_ids) FROM lines
    UNION ALL SELECT concat_ws(' ', p, t, m, pg_typeof(m.coalesce), pg_typeof(m.count)) FROM parents p, top t, mixed m
    UNION ALL SELECT pg_get_expr(polqual, polrelid) FROM pg_policy WHERE polname = 'low'
    UNION ALL SELECT pg_get_indexdef('one_child'::regclass) || ' ' || obj_description('one_child'::regclass)
    UNION ALL SELECT concat_ws(' ', attidentity, pg_get_serial_sequence('lines', 'id'),
                               obj_description('lines_id_seq'::regclass),
                               has_sequence_privilege('regress_snowflake_other', 'lines_id_seq', 'USAGE'))
              FROM pg_attribute WHERE (attrelid, attname) = ('lines'::regclass, 'id')
    UNION ALL SELECT concat_ws(' ', relation, column_name, type, source) FROM snowflake_keys;
END $$;

\set targets '{orders, " S . Lines ", LINES.tag_ids, s.tree.parent_id}'
CALL build();
SELECT split_part(statement, E'\n', 1) FROM snowflake_widen(:'targets', dry_run => true) statement;
SET client_min_messages = warning;
SELECT count(*) > 0 FROM snowflake_widen(:'targets');
CREATE TABLE offline AS SELECT outcome();
TABLE offline;
RESET client_min_messages;
SELECT snowflake_widen(:'targets');
SELECT snowflake_widen_plan(:'targets');

SET client_min_messages = error;
DROP TABLE orders, lines, tree CASCADE;
CALL build();
ALTER TABLE tree DROP CONSTRAINT tree_greatest_excl;
SELECT snowflake_widen_plan(:'targets') LIMIT 4 \gexec
SELECT snowflake_widen_plan(:'targets', undo => true) \gexec
SELECT count(*) FROM pg_attribute WHERE attname LIKE '%\_snowflake';
\set ECHO none
SELECT snowflake_widen_plan(:'targets') \gexec
\set ECHO all
SELECT count(*), count(o), count(offline) FROM outcome() o FULL JOIN offline ON outcome = o;

-- The switch then needs no index on the key, and changes only the default.
RESET client_min_messages;
CREATE FUNCTION caller() RETURNS bigint LANGUAGE sql AS $$ SELECT nextval('orders_id_seq') $$;
SELECT snowflake_convert('orders', 'id');

-- A cast that cannot be traced to its column is refused.
SET client_min_messages = error;
CREATE TABLE small (n smallint);
CREATE VIEW renamed AS SELECT coalesce(m, 0) FROM (SELECT n AS m FROM small) x;
SELECT snowflake_widen('{small.n}');

-- An index of a partitioned table is mended too.
CREATE TABLE parted (n smallint, region int) PARTITION BY LIST (region);
CREATE TABLE part PARTITION OF parted DEFAULT;
CREATE INDEX own_name ON part (coalesce(n, 0));
CREATE INDEX ON parted (coalesce(n, 0));
SELECT count(*) > 0 FROM snowflake_widen('{part.n}');
INSERT INTO parted VALUES (5000000000);
SELECT pg_get_indexdef('own_name'::regclass);

-- Wrong targets.
CREATE TABLE s (small int, name text);
CREATE SEQUENCE theirs AS int;
CREATE TABLE borrower (id int DEFAULT nextval('theirs'));
RESET ROLE;
ALTER SEQUENCE theirs OWNER TO regress_snowflake_other;
SET ROLE regress_snowflake_owner;
SELECT snowflake_widen('{borrower}');
SELECT snowflake_widen(NULL);
SELECT snowflake_widen('{s.small}');
SELECT snowflake_widen('{small}');
SELECT snowflake_widen('{s.name}');
SELECT snowflake_widen('{small.m}');
SELECT snowflake_widen('{nowhere.n}');
SELECT snowflake_widen('{renamed}');
SELECT snowflake_convert('lines', 'tag_ids');

-- Django's own tables are named, and a composite key gets a hint that works.
SET client_min_messages = warning;
CREATE TABLE django_migrations (id bigint);
CREATE TABLE auth_user (id int GENERATED BY DEFAULT AS IDENTITY PRIMARY KEY);
CREATE TABLE products (id bigserial PRIMARY KEY);
SELECT count(*) > 0 FROM snowflake_convert_all(dry_run => true);
SELECT snowflake_convert_plan('{orders}');

RESET ROLE;
DROP OWNED BY regress_snowflake_owner, regress_snowflake_other CASCADE;
DROP ROLE regress_snowflake_owner, regress_snowflake_other;
