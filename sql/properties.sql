-- This test needs the C edition.
-- Some of the random epochs are early enough to draw a warning.
SET client_min_messages = error;

SET jit = off;

-- A number below n, the same for the same seed on every server.
CREATE FUNCTION pg_temp.pick(n numeric, VARIADIC seed int[]) RETURNS bigint
LANGUAGE sql IMMUTABLE
RETURN (('x' || left(md5(array_to_string(seed, ' ')), 16))::bit(64)::bigint & 9223372036854775807) % n;

-- Fields in any order after the time, up to 64 bits, in several units.
CREATE TEMP TABLE layouts AS
SELECT seed, spec::snowflake_layout AS layout, unit, low_bits,
       least(ticks + low_bits, 63) AS bits
FROM generate_series(1, 100) seed,
     LATERAL (SELECT pg_temp.pick(6, seed, 1) AS datacenter, pg_temp.pick(11, seed, 2) AS worker,
                     pg_temp.pick(3, seed, 3) AS rollback, 1 + pg_temp.pick(14, seed, 4) AS sequence,
                     (ARRAY[1, 1, 7, 10, 1000])[1 + pg_temp.pick(5, seed, 5)] AS unit) fields,
     LATERAL (SELECT (datacenter + worker + rollback + sequence)::int AS low_bits) low,
     LATERAL (SELECT least(20 + pg_temp.pick(30, seed, 6), 64 - low_bits,
                           46 - floor(log(2, unit)))::int AS ticks) top,
     LATERAL (SELECT format('time:%s %s epoch=%s unit=%sms', ticks,
                            string_agg(item, ' ' ORDER BY md5(seed || item)),
                            pg_temp.pick(2e12, seed, 7), unit) AS spec
              FROM unnest(ARRAY['datacenter:' || datacenter, 'worker:' || worker,
                                'rollback:' || rollback, 'sequence:' || sequence]) item) written;

-- Each layout's first ID, its last, and others at random.
CREATE TEMP TABLE ids AS
SELECT DISTINCT seed, layout, bits, id, snowflake_time(id, layout) AS made
FROM layouts, generate_series(1, 20) n,
     LATERAL (SELECT CASE n WHEN 1 THEN 0 WHEN 2 THEN (2::numeric ^ bits - 1)::bigint
                            ELSE pg_temp.pick(2::numeric ^ bits, seed, 8, n) END AS id) chosen;
ANALYZE layouts, ids;

SELECT count(*) AS layouts, bool_and(layout::text::snowflake_layout = layout) AS text_round_trips,
       bool_or(bits = 63) AND bool_or(bits < 40) AS varied
FROM layouts;

-- Composing leaves the rollback count at zero.
SELECT count(*) AS ids,
       bool_and((again = id) = (coalesce(p.rollback_count, 0) = 0)) AS composes,
       bool_and((p.generated_at, p.datacenter_id, p.worker_id, p.sequence) IS NOT DISTINCT FROM
                (q.generated_at, q.datacenter_id, q.worker_id, q.sequence)) AS parses,
       bool_and(extract(epoch FROM made) * 1000
                = extract(epoch FROM epoch) * 1000 + (id >> low_bits) * unit) AS time_is_right,
       bool_and(snowflake_min(made, layout) = id >> low_bits << low_bits
                AND snowflake_max(made, layout) = id | ((1::bigint << low_bits) - 1)) AS bounds_tick
FROM ids JOIN layouts USING (seed, layout), snowflake_describe(layout),
     snowflake_parse(id, layout) p,
     snowflake_compose(p.generated_at, p.datacenter_id, p.worker_id, p.sequence, layout) again,
     snowflake_parse(again, layout) q;

-- Text sorts as the unsigned number does.
SELECT format, bool_and(snowflake_from_text(encoded, format) = id) AS round_trips,
       bool_and(encoded > previous COLLATE "C") AS keeps_order
FROM (SELECT *, lag(encoded) OVER (PARTITION BY format ORDER BY id < 0, id) AS previous
      FROM (SELECT id FROM ids UNION SELECT ~id FROM ids) signed,
           unnest(ARRAY['base62', 'base32', 'hex']) format, snowflake_to_text(id, format) encoded) t
GROUP BY format ORDER BY format;

SELECT bool_and(snowflake_from_uuid(uuid, layout) = id) AS round_trips,
       bool_and(uuid > previous) AS keeps_order,
       bool_and(uuid::text ~ '^.{14}7.{4}[89ab]') AS is_version_7,
       bool_and(('x' || left(replace(uuid::text, '-', ''), 12))::bit(48)::bigint
                = extract(epoch FROM made) * 1000) AS same_time
FROM (SELECT *, lag(uuid) OVER (PARTITION BY seed ORDER BY id) AS previous
      FROM ids, snowflake_to_uuid(id, layout) uuid) t;

-- Encryption stays within the layout, and keeps order only by chance.
SELECT bool_and(snowflake_decrypt(secret, key, layout) = id) AS round_trips,
       bool_and(secret >> bits = 0) AS fits,
       avg((secret > previous)::int) BETWEEN 0.45 AND 0.55 AS hides_order,
       bool_and(snowflake_encrypt(id, sha256(key), layout) <> secret) AS depends_on_key
FROM (SELECT *, lag(secret) OVER (PARTITION BY seed ORDER BY id) AS previous
      FROM ids, substr(sha256(seed::text::bytea), 1, 16 + seed % 3 * 8) key,
           snowflake_encrypt(id, key, layout) secret) t;

-- Periods whose bounds lie on, or just beside, the ticks of the IDs above.
CREATE TEMP TABLE periods AS
WITH instants AS MATERIALIZED (
    SELECT seed, array_agg(made + shift ORDER BY id, shift) AS near
    FROM ids, unnest('{-1 ms, -1 us, 0, 0, 1 us, 999 us, 1 ms}'::interval[]) shift GROUP BY seed)
SELECT seed, period
FROM instants, generate_series(1, 3) n,
     LATERAL (SELECT near[1 + pg_temp.pick(cardinality(near), seed, 9, n)] AS a,
                     near[1 + pg_temp.pick(cardinality(near), seed, 10, n)] AS b OFFSET 0) picked,
     unnest(ARRAY['[]', '[)', '(]', '()']) ends,
     unnest(ARRAY[tstzrange(least(a, b), greatest(a, b), ends), tstzrange(a, a, ends),
                  tstzrange(a, a + '2 us', ends), tstzrange(a, NULL, ends), tstzrange(NULL, a, ends),
                  tstzrange(a, 'infinity', ends), tstzrange('-infinity', a, ends)]) period
UNION ALL
SELECT seed, period
FROM layouts, unnest(ARRAY['empty', '(,)', '[-infinity,infinity]', '[infinity,)', '(infinity,)',
                           '(,-infinity]', '(,-infinity)']::tstzrange[]) period;

-- A volatile argument keeps the planner from rewriting the call.
SELECT count(*) AS cases, avg((made <@ period)::int) BETWEEN 0.2 AND 0.8 AS varied,
       bool_and(snowflake_within(id, period, layout) = (made <@ period)) AS rewritten,
       bool_and(snowflake_within(id + (random() * 0)::int, period, layout) = (made <@ period)) AS called
FROM ids JOIN periods USING (seed);

SELECT bool_or(snowflake_within(id, '(,)', layout)) AS outside_life
FROM layouts, unnest(ARRAY[-1, 1::bigint << bits]) id;
