-- This test needs the C edition.
-- Output is one canonical specification.
SELECT 'twitter'::snowflake_layout;

-- Equality and hashing go by value.
SELECT 'twitter'::snowflake_layout = 'hutool' AS same,
       'twitter'::snowflake_layout <> 'leaf' AS different,
       'js53'::snowflake_layout = 'time:41 datacenter:0 worker:4 sequence:8 epoch=2020-01-01' AS spelt_out;
SELECT count(*) AS synonyms, min(name), max(name)
FROM snowflake_layouts GROUP BY name::snowflake_layout HAVING count(*) > 1;

-- Drivers bind strings, as text or varchar.
PREPARE from_text(text) AS SELECT worker_id FROM snowflake_parse(4096, $1);
PREPARE from_varchar(varchar) AS SELECT worker_id FROM snowflake_parse(4096, $1);
SET plan_cache_mode = force_generic_plan;
EXECUTE from_text('twitter');
EXECUTE from_varchar('instagram');
RESET plan_cache_mode;

-- A cast follows text that changes from row to row, even at equal length.
SELECT name, name::snowflake_layout
FROM unnest(ARRAY['leaf', 'leaf', 'tsid', 'js53', NULL, 'leaf']) name;

-- The binary form is a version byte and the text.
SELECT encode(snowflake_internal.layout_send('mastodon'), 'escape');

CREATE TEMP TABLE sent AS SELECT name, name::snowflake_layout AS layout FROM snowflake_layouts;
CREATE TEMP TABLE received (LIKE sent);
\copy sent TO 'results/layout_type.bin' (FORMAT binary)
\copy received FROM 'results/layout_type.bin' (FORMAT binary)
SELECT count(*) = (SELECT count(*) FROM sent) AS all_received
FROM sent JOIN received USING (name, layout);

-- Binary input is checked like text.
\set VERBOSITY terse
\copy (SELECT 'x', '\002twitter'::bytea) TO 'results/layout_type.bin' (FORMAT binary)
\copy received FROM 'results/layout_type.bin' (FORMAT binary)
\copy (SELECT 'x', '\001time:99'::bytea) TO 'results/layout_type.bin' (FORMAT binary)
\copy received FROM 'results/layout_type.bin' (FORMAT binary)
\copy (SELECT 'x', '\001leaf\000x'::bytea) TO 'results/layout_type.bin' (FORMAT binary)
\copy received FROM 'results/layout_type.bin' (FORMAT binary)
\copy (SELECT 'x', '\001' || repeat(' ', 1025)::bytea) TO 'results/layout_type.bin' (FORMAT binary)
\copy received FROM 'results/layout_type.bin' (FORMAT binary)
