-- This test needs the C edition.
-- The check examines the stored IDs for any role that may read them all, not only the owner.
CREATE ROLE regress_snowflake_guest;
CREATE TABLE loaded (id bigint PRIMARY KEY DEFAULT snowflake_nextval()) PARTITION BY HASH (id);
CREATE TABLE loaded_0 PARTITION OF loaded FOR VALUES WITH (MODULUS 1, REMAINDER 0);
INSERT INTO loaded VALUES (snowflake_min('2080-01-01 00:00+00'));
\set findings 'SET ROLE regress_snowflake_guest; SELECT problem FROM snowflake_check(); RESET ROLE'

:findings;
GRANT SELECT (id) ON loaded TO regress_snowflake_guest;
:findings;
ALTER TABLE loaded ENABLE ROW LEVEL SECURITY;
:findings;

-- Row security does not apply to a superuser.
SELECT problem FROM snowflake_check() WHERE problem ~ 'loaded';

DROP TABLE loaded;
DROP ROLE regress_snowflake_guest;
