-- Warning of a number that is probably not the epoch that was meant, or refusing
-- to generate with it.  This follows src/core/epoch_doubt.c.

CREATE OR REPLACE FUNCTION snowflake_internal.doubt_epoch(epoch_ms bigint, refuse boolean) RETURNS void
LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    digits text := epoch_ms;
    parts text[];
    diagnosis text;
    detail text;
    hint text;
BEGIN
    IF epoch_ms <= 0 OR epoch_ms BETWEEN 220924800000 AND 4102444799999 THEN
        RETURN;
    END IF;

    -- The digits as YYYYMMDDhhmmss, with the least value for each part that is left out.
    parts := regexp_match(
        digits || CASE WHEN length(digits) % 2 = 0 THEN substr('00000101000000', length(digits) + 1) END,
        '^(19[7-9].|20..)(0[1-9]|1[0-2])(0[1-9]|[12].|3[01])([01].|2[0-3])([0-5].)([0-5].)$');
    IF parts IS NOT NULL AND length(digits) >= 4 THEN
        diagnosis := CASE length(digits) WHEN 4 THEN 'looks like a year'
                          ELSE 'looks like a date without hyphens' END;
        hint := replace(format('Write epoch=%s-%s-%sT%s:%s:%sZ.', VARIADIC parts), 'T00:00:00Z', '');
    ELSIF length(digits) IN (9, 10) THEN
        diagnosis := 'looks like seconds, not milliseconds';
        hint := format('Write epoch=%s000.', digits);
    ELSE
        diagnosis := CASE WHEN epoch_ms < 220924800000 THEN 'is unusually early' ELSE 'is unusually late' END;
        hint := 'Write Unix milliseconds, or a date such as epoch=2020-01-31.';
    END IF;

    detail := format('As Unix milliseconds, %s is %s.', digits, snowflake_internal.instant(epoch_ms));
    IF refuse THEN
        RAISE invalid_parameter_value USING
            MESSAGE = 'the layout''s epoch ' || diagnosis, DETAIL = detail, HINT = hint;
    END IF;
    RAISE WARNING 'the layout''s epoch %', diagnosis USING DETAIL = detail, HINT = hint;
END
$$;
