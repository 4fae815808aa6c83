-- The first stage: how full the keys are, and what else may hold them.
CREATE ROLE regress_snowflake_owner;
CREATE ROLE regress_snowflake_other;
CREATE SCHEMA s AUTHORIZATION regress_snowflake_owner;
SET ROLE regress_snowflake_owner;
SET search_path = s, public;
SET client_min_messages = error;
\pset format unaligned
\pset tuples_only on
\set SHOW_CONTEXT never
\set findings 'SELECT * FROM snowflake_check() WHERE problem ~ '' s[.]'''

-- The narrowest of the sequence, the type and the references' types counts.
CREATE TABLE fresh (id serial, label text DEFAULT 'x');
CREATE TABLE nearly_full (id serial);
CREATE TABLE restarted (id int GENERATED ALWAYS AS IDENTITY);
CREATE TABLE referenced (id bigserial PRIMARY KEY);
CREATE TABLE reference (id smallint REFERENCES referenced);
CREATE TABLE half_widened (id serial);
ALTER TABLE half_widened ALTER id TYPE bigint;
CREATE TABLE downward (id smallint GENERATED ALWAYS AS IDENTITY (INCREMENT -1));
CREATE TABLE capped (id bigint GENERATED ALWAYS AS IDENTITY (MAXVALUE 100));
CREATE TABLE cycling (id bigint GENERATED ALWAYS AS IDENTITY (MAXVALUE 100 CYCLE));
CREATE TABLE parted (id bigserial) PARTITION BY HASH (id);
CREATE TABLE part PARTITION OF parted FOR VALUES WITH (MODULUS 1, REMAINDER 0);
CREATE SEQUENCE numbers;
CREATE SEQUENCE old_style AS int;
CREATE DOMAIN numbered AS bigint DEFAULT nextval('numbers');
CREATE TABLE odd (with_cast bigint DEFAULT nextval('numbers')::int, by_name int DEFAULT nextval('old_style'::text),
                  by_domain numbered, by_application int);
CREATE SEQUENCE owned OWNED BY odd.by_application;
SELECT FROM setval('numbers', 2000000000) a, setval('old_style', 2000000000) b;
SELECT FROM setval('nearly_full_id_seq', 2147300000) a, setval('referenced_id_seq', 30000) b,
            setval('half_widened_id_seq', 1073741824) c, setval('downward_id_seq', -16384) d,
            setval('capped_id_seq', 80) e, setval('cycling_id_seq', 99) f;
ALTER TABLE restarted ALTER id RESTART WITH 2000000000;
SELECT relation, column_name, type, source, round(used, 4), next_step FROM snowflake_keys;

-- The check reports those that are nearly full, and each next step mends its key.
:findings;
SELECT next_step FROM snowflake_keys WHERE used >= 0.5 \gexec
:findings;

-- A role sees the keys that it may use, and their position only if it may read that.
GRANT SELECT ON fresh TO regress_snowflake_other;
GRANT SELECT ON capped_id_seq TO regress_snowflake_other;
SET ROLE regress_snowflake_other;
SELECT relation, used IS NOT NULL FROM snowflake_keys;
SET ROLE regress_snowflake_owner;
BEGIN;
SELECT count(used) FROM snowflake_keys;
SELECT count(*) FROM pg_locks JOIN pg_class ON oid = relation
WHERE pid = pg_backend_pid() AND relnamespace = 's'::regnamespace;
COMMIT;

CREATE TABLE drawn (id bigint PRIMARY KEY DEFAULT snowflake_id(), code text DEFAULT snowflake_to_text(snowflake_id()));
SELECT column_name, source, used BETWEEN 0.09 AND 0.9, next_step FROM snowflake_keys WHERE relation = 'drawn'::regclass;
CREATE TABLE late (id int REFERENCES drawn);
SELECT used, next_step FROM snowflake_keys WHERE (relation, column_name) = ('drawn'::regclass, 'id');
SELECT severity FROM snowflake_check() WHERE problem ~ 's.late.id';
DROP TABLE fresh, nearly_full, restarted, referenced, reference, half_widened, downward, capped, cycling, parted,
    odd, drawn, late;

-- Suspects.
CREATE TABLE accounts (id serial PRIMARY KEY, name text, balance int, parent_id int);
CREATE TABLE page (page_id serial PRIMARY KEY, page_len int);
CREATE TABLE "BlogPosts" (id serial PRIMARY KEY, "ownerId" int, created_by smallint, country_id int, views int);
CREATE TABLE countries (id int PRIMARY KEY, parent_id int);
CREATE TABLE accounts_history (LIKE accounts INCLUDING DEFAULTS, changed date);
CREATE TABLE versions (item_type text, item_id integer, post_ids integer[], wide_id bigint);
CREATE TABLE revision (rev_page int, rev_len int);
CREATE TABLE pagelinks (pl_from int, pl_title text, PRIMARY KEY (pl_from, pl_title));
CREATE TABLE notes (holder int DEFAULT current_setting('app.tenant', true)::integer REFERENCES accounts,
                    account_id bigint, stars smallint);
CREATE TABLE loose_notes (holder int);
CREATE POLICY tenant ON notes USING (holder = current_setting('app.tenant')::integer);
CREATE POLICY loose ON notes USING (account_id = current_setting('app.tenant')::integer);
CREATE POLICY harmless ON notes USING (coalesce(stars, 0) > 0 AND holder > 0);
CREATE VIEW counted AS SELECT holder, count(*)::int FROM notes GROUP BY 1;
CREATE FUNCTION tenant() RETURNS integer LANGUAGE sql AS $$ SELECT current_setting('app.tenant')::int $$;
CREATE POLICY called ON accounts USING (id = tenant());
CREATE FUNCTION wide_tenant() RETURNS bigint LANGUAGE sql AS $$ SELECT current_setting('app.tenant')::int $$;
CREATE POLICY called_too ON accounts USING (id = wide_tenant());
CREATE FUNCTION newest() RETURNS integer LANGUAGE sql AS 'SELECT max(id) FROM accounts';
CREATE FUNCTION serialize() RETURNS trigger LANGUAGE plpgsql
AS 'BEGIN PERFORM pg_advisory_xact_lock(7, NEW.id); RETURN NEW; END';
CREATE TRIGGER serialize BEFORE UPDATE ON accounts FOR EACH ROW EXECUTE FUNCTION serialize();
CREATE FUNCTION is_wide(who bigint) RETURNS boolean LANGUAGE plpgsql
AS 'BEGIN PERFORM pg_advisory_lock(coalesce(who, 0)); RETURN EXISTS (TABLE accounts); END';
CREATE FUNCTION unrelated(n integer) RETURNS integer LANGUAGE sql AS 'SELECT n';
SELECT * FROM snowflake_suspects('{accounts, page, "\"BlogPosts\""}');
SELECT count(*) FROM snowflake_suspects();
SELECT * FROM snowflake_suspects('{}');
SELECT * FROM snowflake_suspects('{counted}');
SELECT * FROM snowflake_suspects('{NULL}');

-- After a switch, the check reports the strong ones.  Both of its remedies work.
:findings;
SELECT count(*) > 0 FROM snowflake_convert('accounts');
COMMENT ON COLUMN accounts.parent_id IS 'it''s kept';
:findings;
SELECT substring(hint FROM 'run (SELECT.*)[.]  If not') FROM snowflake_check() WHERE problem ~ 's.versions' \gexec
SELECT substring(hint FROM 'If not, run (.*)[.]') FROM snowflake_check() WHERE problem ~ ' s[.]' \gexec
:findings;
SELECT col_description('accounts'::regclass, 4);
COMMENT ON COLUMN page.page_len IS 'Snowflake : IGNORE';
SELECT target FROM snowflake_suspects('{accounts, page}');

RESET ROLE;
DROP OWNED BY regress_snowflake_owner, regress_snowflake_other CASCADE;
DROP ROLE regress_snowflake_owner, regress_snowflake_other;
