-- The generator's state.  clock.sql says how it changes.

-- A layout draws from the widest clock whose count fits its sequence field.
CREATE SEQUENCE snowflake_internal.clock_6 MINVALUE 0;
CREATE SEQUENCE snowflake_internal.clock_8 MINVALUE 0;
CREATE SEQUENCE snowflake_internal.clock_12 MINVALUE 0;

-- The first change too must begin with an odd number.
CREATE SEQUENCE snowflake_internal.changes START 1;

-- This is 0 until numbers are set.  Then it holds, from the top, 31 bits of home(),
-- and 16 each of the datacenter and the worker.  A table would be slower to read,
-- and would show an old transaction the old numbers.
CREATE SEQUENCE snowflake_internal.identity MINVALUE 0;

-- This makes the identity's low 32 bits up to zero.  A script that sets or raises
-- every sequence breaks that sum.
CREATE SEQUENCE snowflake_internal.seal MINVALUE 0;

-- Autovacuum would compete for this lock on a table.
CREATE VIEW snowflake_internal.gate AS SELECT;
