-- This test needs the C edition.
-- Segments are dense, start at the sequence's minimum, and survive a rollback.
CREATE SEQUENCE blocks INCREMENT 1000 START 1000;
SELECT snowflake_segment('blocks'), snowflake_segment('blocks');
BEGIN;
SELECT snowflake_segment('blocks');
ROLLBACK;
ALTER SEQUENCE blocks INCREMENT 10;
SELECT snowflake_segment('blocks');
ALTER SEQUENCE blocks MINVALUE -5 RESTART -3;
SELECT snowflake_segment('blocks'), snowflake_segment('blocks');

-- Daily serials.  Shown as the date's distance from today, and the counter.
CREATE FUNCTION split(serial bigint, digits int = 6, zone text = 'UTC',
                      OUT days_ahead int, OUT counter int)
LANGUAGE sql AS $$
    SELECT left(serial::text, 8)::date - (clock_timestamp() AT TIME ZONE zone)::date,
           right(serial::text, digits)::int
$$;
CREATE SEQUENCE "order numbers";
SELECT * FROM split(snowflake_daily_serial('"order numbers"'));
BEGIN;
SELECT * FROM split(snowflake_daily_serial('"order numbers"'));
ROLLBACK;
SELECT * FROM split(snowflake_daily_serial('"order numbers"'));

-- A new day starts at 1; a later day than the clock's is continued.
CREATE SEQUENCE daily;
SELECT setval('daily', 20200101000777);
SELECT * FROM split(snowflake_daily_serial('daily', zone => ' pacific/KIRITIMATI '),
                    zone => 'Pacific/Kiritimati');
ALTER SEQUENCE daily RESTART 29991231999998;
SELECT snowflake_daily_serial('daily'), snowflake_daily_serial('daily');

-- A full day is an error that changes nothing.
SELECT snowflake_daily_serial('daily');
SELECT last_value FROM daily;

-- The digits can be raised, but not lowered.
SELECT snowflake_daily_serial('daily', 5);
SELECT * FROM split(snowflake_daily_serial('"order numbers"', 7), 7);
-- A sequence that is out of reach for another reason is not blamed on the digits.
CREATE SEQUENCE high START 500000000000000;
SELECT snowflake_daily_serial('high');
ALTER SEQUENCE high MINVALUE 281474976710657 MAXVALUE 562949953421313;
SELECT snowflake_daily_serial('high', 7);
DROP SEQUENCE high;
SELECT snowflake_daily_serial('daily', 0);
SELECT snowflake_daily_serial('daily', 11);
SELECT snowflake_daily_serial('daily', zone => 'Atlantis');
SELECT snowflake_daily_serial('daily', zone => 'UTC-160');

-- Unsuitable sequences.
CREATE SEQUENCE cycling CYCLE;
CREATE SEQUENCE falling INCREMENT -1;
CREATE SEQUENCE cached CACHE 20;
CREATE SEQUENCE narrow AS integer;
CREATE TEMPORARY SEQUENCE fleeting;
SELECT snowflake_segment('cycling');
SELECT snowflake_segment('falling');
SELECT snowflake_segment('fleeting');
SELECT snowflake_segment('pg_class');
SELECT snowflake_daily_serial('blocks');
SELECT snowflake_daily_serial('cached');
SELECT snowflake_daily_serial('narrow');

BEGIN READ ONLY;
SELECT snowflake_segment('blocks');
ROLLBACK;

-- They need what nextval needs.
CREATE ROLE regress_snowflake_till;
SET ROLE regress_snowflake_till;
SELECT snowflake_segment('blocks');
SELECT snowflake_daily_serial('"order numbers"', 7);
RESET ROLE;
GRANT USAGE ON blocks, "order numbers" TO regress_snowflake_till;
SET ROLE regress_snowflake_till;
SELECT snowflake_segment('blocks');
SELECT * FROM split(snowflake_daily_serial('"order numbers"', 7), 7);
SELECT snowflake_daily_serial('"order numbers"', 10);
RESET ROLE;

-- USAGE alone cannot turn a sequence with another use into a daily serial.
CREATE SCHEMA uses;
CREATE SEQUENCE uses.in_default;
CREATE SEQUENCE uses.in_domain;
CREATE DOMAIN uses.key AS bigint DEFAULT nextval('uses.in_domain');
CREATE SEQUENCE uses.own_in_default;
CREATE SEQUENCE uses.beside_nextval;
CREATE TABLE uses.t (
    serial bigserial,
    dated bigserial,
    identity bigint GENERATED ALWAYS AS IDENTITY,
    label text DEFAULT 'no. ' || nextval('uses.in_default'),
    daily bigint DEFAULT snowflake_daily_serial('uses.own_in_default'),
    mixed text DEFAULT snowflake_daily_serial('uses.beside_nextval') || '-' ||
                       nextval('uses.in_default'),
    bare bigint);
ALTER SEQUENCE uses.own_in_default OWNED BY uses.t.daily;
CREATE SEQUENCE uses.owned OWNED BY uses.t.bare;
CREATE SEQUENCE uses.drawn;
CREATE SEQUENCE uses.drawn_far START 201913000;
CREATE SEQUENCE uses.own_fresh;
CREATE SEQUENCE uses.own_of_old;
SELECT nextval('uses.drawn'), nextval('uses.drawn_far'),
       setval('uses.t_dated_seq', 20200101000777),
       setval('uses.own_of_old', 20200101000777);
GRANT USAGE ON SCHEMA uses TO regress_snowflake_till;
GRANT USAGE ON ALL SEQUENCES IN SCHEMA uses TO regress_snowflake_till;
SET ROLE regress_snowflake_till;
SELECT snowflake_daily_serial('uses.t_serial_seq', 10);
SELECT snowflake_daily_serial('uses.t_dated_seq');
SELECT snowflake_daily_serial('uses.t_identity_seq');
SELECT snowflake_daily_serial('uses.in_default');
SELECT snowflake_daily_serial('uses.in_domain');
SELECT snowflake_daily_serial('uses.owned');
SELECT snowflake_daily_serial('uses.drawn');
SELECT snowflake_daily_serial('uses.drawn_far', 1);

-- A refusal takes nothing from the sequence.
SELECT sequencename, last_value FROM pg_sequences
WHERE schemaname = 'uses' AND last_value IS NOT NULL
ORDER BY sequencename COLLATE "C";

-- It does serve a counter's own sequence.
SELECT name, (split(snowflake_daily_serial('uses.' || name))).counter
FROM unnest('{own_fresh, own_fresh, own_of_old, own_in_default, own_in_default,
              beside_nextval}'::text[]) AS name;
RESET ROLE;

-- UPDATE serves any, and its first call opens an owned sequence to USAGE.
GRANT UPDATE ON uses.t_serial_seq, uses.owned TO regress_snowflake_till;
SET ROLE regress_snowflake_till;
SELECT * FROM split(snowflake_daily_serial('uses.t_serial_seq'));
SELECT * FROM split(snowflake_daily_serial('uses.owned'));
RESET ROLE;
REVOKE UPDATE ON uses.owned FROM regress_snowflake_till;
SET ROLE regress_snowflake_till;
SELECT * FROM split(snowflake_daily_serial('uses.owned'));
RESET ROLE;

SET client_min_messages = warning;
DROP SCHEMA uses CASCADE;
DROP SEQUENCE blocks, "order numbers", daily, cycling, falling, cached, narrow;
DROP FUNCTION split;
DROP ROLE regress_snowflake_till;
