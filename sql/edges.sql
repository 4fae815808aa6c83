-- This test needs the C edition.
-- The ends of what an ID can say, and indexes that cannot tell the largest ID.

-- Of these layouts' ticks, only the early ones have a timestamp.
\set wide '''time:62 sequence:1 epoch=0'''
\set late '''time:62 sequence:1 epoch=253402300799999'''
SELECT extract(epoch FROM snowflake_time(9000000000000000 << 1, :wide)) AS last_second;
SELECT snowflake_time(9000000000000001 << 1, :wide);
SELECT snowflake_time(9223372036854775 << 1, :late);

-- A UUID of the right form, whose ID lies before 1970 in this layout.
SELECT snowflake_from_uuid(snowflake_to_uuid(0), 'time:41 sequence:12 epoch=1969-01-01');

SELECT 'twitter'::snowflake_layout <> 'hutool' AS synonyms_differ;

-- A failed concurrent build leaves an index that lacks rows.
CREATE TABLE indexed (id bigint);
INSERT INTO indexed VALUES (7), (7), (9);
CREATE UNIQUE INDEX CONCURRENTLY ON indexed (id);
SELECT snowflake_internal.largest('indexed', 'id') AS with_invalid_index;
CREATE INDEX ON indexed (id);
SELECT snowflake_internal.largest('indexed', 'id') AS with_valid_index;

-- A table may be dropped between the catalog scan and the look at its rows.
SELECT 'indexed'::regclass::oid AS dropped \gset
DROP TABLE indexed;
SELECT snowflake_internal.largest(:dropped, 'id') AS when_dropped;

-- The scripts up to 0.2.0 read the bounds of a partition with C, which must agree with the SQL.
CREATE FUNCTION pg_temp.released_bounds(regclass, OUT lower numeric, OUT upper numeric)
AS 'snowflake', 'snowflake_range_bounds' LANGUAGE C STRICT;
CREATE TABLE ranges (id bigint) PARTITION BY RANGE (id);
CREATE TABLE low PARTITION OF ranges FOR VALUES FROM (MINVALUE) TO (-1);
CREATE TABLE high PARTITION OF ranges FOR VALUES FROM (5000000000) TO (MAXVALUE);
CREATE TABLE rest PARTITION OF ranges DEFAULT;
CREATE TABLE fractions (id numeric) PARTITION BY RANGE (id);
CREATE TABLE middle PARTITION OF fractions FOR VALUES FROM (0.5) TO (1e20);
SELECT part, bounds.*, pg_temp.released_bounds(part)
FROM unnest('{low, high, rest, middle}'::regclass[]) part
LEFT JOIN snowflake_internal.range_bounds(part) bounds ON true;
DROP TABLE ranges, fractions;
