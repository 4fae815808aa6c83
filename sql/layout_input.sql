-- This test needs the C edition.
-- A query's value, or its error.
CREATE FUNCTION pg_temp.outcome(query text, VARIADIC args text[]) RETURNS text
LANGUAGE plpgsql AS $$
DECLARE
    result text;
    detail text;
BEGIN
    EXECUTE format(query, VARIADIC args) INTO result;
    RETURN result;
EXCEPTION WHEN OTHERS THEN
    GET STACKED DIAGNOSTICS detail = PG_EXCEPTION_DETAIL;
    RETURN concat_ws(' | ', SQLSTATE, SQLERRM, nullif(detail, ''));
END $$;
\pset format unaligned
\pset tuples_only on
\pset fieldsep ' -> '

-- Names as people type them.
SELECT quote_literal(name), name::snowflake_layout = meant::snowflake_layout
FROM (VALUES ('TWITTER', 'twitter'), ('  Discord, ', 'discord'),
             ('MyBatis-Plus', 'mybatis_plus'), ('Sonyflake v2', 'sonyflake_v2')) v (name, meant);

-- Each of these is js53.
SELECT n, pg_temp.outcome('SELECT %L::snowflake_layout = %L', spec, 'js53')
FROM unnest(ARRAY[
    'TIME:41, Worker:4, SEQUENCE:8, Epoch=2020-01-01, UNIT=1MS',
    'time:41,worker:4,sequence:8,epoch=1577836800000,unit=1ms,',
    E'\t time : 41\r\n worker = 4\r\n sequence: 8\r\n epoch : 2020/1/1  unit = 1 ms\r\n',
    'epoch=1,577,836,800,000 time:41 worker:4 sequence:8',
    'time:41 worker:4 sequence:8 epoch=2020-01-01T00:00:00.000Z',
    'time:41 worker:4 sequence:8 epoch=2020-01-01 08:00:00+08:00 unit=1ms',
    'time:41 worker:4 sequence:8 epoch=2019-12-31 19:00 -0500',
    'time:41 worker:4 sequence:8 epoch=2020-01-01 00:00:00 UTC',
    rpad('js53', 1024)]) WITH ORDINALITY v (spec, n);

-- An unknown preset lists the known ones.
SELECT 'twiter'::text::snowflake_layout;

-- A bad specification names its faulty part.
SELECT pg_temp.outcome('SELECT %L::snowflake_layout', spec)
FROM unnest(ARRAY[
    'sequence:12 epoch=0', 'time:41 epoch=0', 'time:41 sequence:12',
    'time:41 machine:10 sequence:12 epoch=0', 'twitter 1ms unit=1ms',
    'time:41 worker:5 worker:5', 'time:forty', 'time:-1', 'time:4.5', 'time: sequence:12',
    'time:0', 'time:64', 'time:99999999999999999999', 'time:20 worker:32',
    'time:42 worker:11 sequence:12 epoch=0', 'sequence:12 time:41 epoch=0',
    'unit=0ms', 'unit=1001ms', 'unit=2s', 'unit=10', 'epoch=', 'epoch=now',
    'epoch=01/02/2020', 'epoch=2020-02-30', 'epoch=2020-01-01 08:00',
    'epoch=2020-01-01 08:00 EST', 'epoch=2020-01-01T00:00:00.0005Z',
    'epoch=1577836800000000', 'epoch=' || repeat('1', 49), rpad('js53', 1025)]) spec;
SELECT pg_temp.outcome('SELECT %L::text::snowflake_layout', repeat('x', 1000000));

-- No setting changes what a layout means, or how it is written.
CREATE FUNCTION pg_temp.under(zone text, style text, abbreviations text) RETURNS SETOF text
LANGUAGE plpgsql AS $$
BEGIN
    PERFORM set_config('timezone', zone, true), set_config('datestyle', style, true),
            set_config('timezone_abbreviations', abbreviations, true);
    RETURN QUERY
    SELECT pg_temp.outcome($q$SELECT concat_ws(', ', l, snowflake_to_uuid(1, l),
                                 snowflake_min('2021-01-01 00:00+00', l),
                                 extract(epoch FROM snowflake_time(1, l)))
                              FROM CAST(%L AS snowflake_layout) l$q$,
                           'time:41 sequence:12 epoch=' || epoch)
    FROM unnest(ARRAY['2020-02-03', '2020/2/3', '2020.02.03', '2020-02-03T00:00Z',
                      '2020-02-03 00:00 utc', '2020-02-03 05:30+05:30']) epoch;
END $$;
SELECT result, count(*)
FROM unnest(ARRAY['UTC', 'Asia/Kathmandu', 'America/New_York']) zone,
     unnest(ARRAY['ISO, YMD', 'SQL, DMY', 'Postgres, MDY', 'German']) style,
     unnest(ARRAY['Default', 'Australia', 'India']) abbreviations,
     pg_temp.under(zone, style, abbreviations) result
GROUP BY result;
