SET timezone = 'UTC';
SET datestyle = 'ISO';

-- The first ID, the last, and one put together by hand.
SELECT id, p.*, snowflake_time(id) = generated_at AS same_time
FROM unnest(ARRAY[0, 9223372036854775807,
                  (86400123::bigint << 22) + (3 << 17) + (21 << 12) + 77]) id,
     snowflake_parse(id) p;

SELECT snowflake_time(NULL), snowflake_parse(NULL);

SELECT snowflake_time(-1);
\echo :LAST_ERROR_SQLSTATE
SELECT snowflake_parse(-9223372036854775808);
