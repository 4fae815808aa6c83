-- The health check's findings about range partitions on an ID.

-- The bounds of a range partition in the first column of the key, which must be a
-- number.  No row for a default partition.  pg_get_expr() would lock a table that it
-- is given, and a later column's bound may be a string with anything in it.
CREATE FUNCTION snowflake_internal.range_bounds(partition regclass, OUT lower numeric, OUT upper numeric)
RETURNS SETOF record
LANGUAGE sql STABLE STRICT ROWS 1 SET search_path = pg_catalog, pg_temp AS $$
    SELECT bounds[1]::numeric, bounds[2]::numeric
    FROM pg_class,
         regexp_replace(pg_get_expr(relpartbound, 0), ', (''[^'']*'')+', '', 'g') AS printed,
         replace(replace(printed, 'MINVALUE', '-Infinity'), 'MAXVALUE', 'Infinity') AS numbers,
         regexp_match(numbers, 'FROM [(]''?([^'',)]+).* TO [(]''?([^'',)]+)') AS bounds
    WHERE oid = partition AND bounds IS NOT NULL
$$;

-- Has a partitioned table a place for the IDs of today and of the near future?
-- For a partition, "ceiling" is the bound beyond which its parent takes over.
CREATE FUNCTION snowflake_internal.check_partitions(
    relation regclass, name name, layout text, ceiling numeric DEFAULT 'Infinity',
    OUT severity text, OUT problem text, OUT hint text)
RETURNS SETOF record
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    present timestamptz := snowflake_internal.reached();
    parent record;
    part record;
    has_ranges boolean := false;
    covered_to numeric;     -- the end of the unbroken run from today's partition
    last_start timestamptz; -- when the last partition of that run comes into use
    runs_out timestamptz;
BEGIN
    SELECT partstrat, partdefid,
           partattrs[0] = attnum AND snowflake_internal.base_type(atttypid)
                                     IN ('bigint'::regtype, 'numeric') AS by_id
    INTO parent
    FROM pg_partitioned_table JOIN pg_attribute ON (attrelid, attname) = (partrelid, name)
    WHERE partrelid = relation;

    -- Any list or hash partition may get new rows.  Of ranges on another column,
    -- there is no telling which will.
    IF NOT FOUND OR (parent.partstrat = 'r' AND NOT parent.by_id) THEN
        RETURN;
    ELSIF parent.partstrat <> 'r' THEN
        RETURN QUERY
        SELECT f.*
        FROM (SELECT inhrelid FROM pg_inherits JOIN pg_partitioned_table ON partrelid = inhrelid
              WHERE inhparent = relation ORDER BY 1) AS child,
             snowflake_internal.check_partitions(inhrelid, name, layout, ceiling) f;
        RETURN;
    END IF;

    FOR part IN
        SELECT inhrelid, b.lower, b.upper,
               snowflake_internal.exceeded_at(b.lower - 1, layout) AS starts,
               snowflake_internal.exceeded_at(b.upper - 1, layout) AS ends
        FROM pg_inherits, snowflake_internal.range_bounds(inhrelid) b
        WHERE inhparent = relation AND NOT inhdetachpending
        ORDER BY b.lower, b.upper
    LOOP
        has_ranges := true;
        IF part.starts <= present AND present < part.ends THEN
            RETURN QUERY SELECT * FROM snowflake_internal.check_partitions(
                part.inhrelid, name, layout, least(part.upper, ceiling));
        ELSIF part.lower IS DISTINCT FROM covered_to THEN
            CONTINUE;
        END IF;
        covered_to := part.upper;
        last_start := part.starts;
        runs_out := part.ends;
    END LOOP;

    IF parent.partdefid <> 0 THEN
        IF covered_to IS NULL AND has_ranges THEN
            RETURN QUERY SELECT 'notice',
                format('The range partitions of %s have run out, so new rows go to %s.',
                       relation, parent.partdefid::regclass),
                'Create partitions for the times ahead, with bounds from snowflake_min().  Rows in the default partition must leave it before their range can get one.';
        END IF;
    ELSIF covered_to IS NULL THEN
        RETURN QUERY SELECT 'error',
            format('Table %s has no partition for new IDs in column %I.', relation, name),
            'Create partitions for today and the times ahead, with bounds from snowflake_min().';
    ELSIF covered_to < ceiling AND last_start <= present AND
          runs_out < present + interval '30 days'
    THEN
        RETURN QUERY SELECT 'warning',
            format('The partitions of %s run out at %s UTC.', relation,
                   to_char(runs_out AT TIME ZONE 'UTC', 'YYYY-MM-DD HH24:MI')),
            format('Create a partition for the values of %I from %s on.', name, covered_to);
    END IF;
END
$$;
