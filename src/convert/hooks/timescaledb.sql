-- Converting TimescaleDB's hypertables.  A chunk is an inheritance child, so most
-- of the work is that for any parent.  As with Citus, the extension's own objects
-- are named only in PL/pgSQL statements that do not run without it.

CREATE FUNCTION snowflake_internal.hypertables()
RETURNS TABLE (rel regclass, has_columnstore boolean)
LANGUAGE plpgsql STABLE ROWS 10 SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF snowflake_internal.has_extension('timescaledb') THEN
        RETURN QUERY
        SELECT c.oid::regclass, compression_enabled
        FROM timescaledb_information.hypertables
        JOIN pg_namespace n ON nspname = hypertable_schema
        JOIN pg_class c ON (relname, relnamespace) = (hypertable_name, n.oid);
    END IF;
END
$$;

CREATE FUNCTION snowflake_internal.chunks() RETURNS SETOF regclass
LANGUAGE sql STABLE ROWS 10 SET search_path = pg_catalog, pg_temp AS $$
    SELECT inhrelid FROM snowflake_internal.hypertables() JOIN pg_inherits ON inhparent = rel
$$;

-- The views of TimescaleDB's own in which continuous aggregates keep their queries.
CREATE FUNCTION snowflake_internal.aggregate_views() RETURNS TABLE (view oid, aggregate text)
LANGUAGE plpgsql STABLE ROWS 10 SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF snowflake_internal.has_extension('timescaledb') THEN
        RETURN QUERY
        SELECT c.oid, format('%I.%I', user_view_schema, user_view_name)
        FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
        JOIN _timescaledb_catalog.continuous_agg
          ON (nspname, relname) IN ((direct_view_schema, direct_view_name),
                                    (partial_view_schema, partial_view_name));
    END IF;
END
$$;

-- The columns by which rows are put in chunks.  "width" is how many values one
-- chunk takes, or NULL if they are first hashed or passed to another function.
CREATE FUNCTION snowflake_internal.dimensions() RETURNS TABLE (rel regclass, col name, width bigint)
LANGUAGE plpgsql STABLE ROWS 10 SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    -- The public view of the dimensions does not show their functions.
    RETURN QUERY
    SELECT c.oid::regclass, column_name, CASE WHEN partitioning_func IS NULL THEN interval_length END
    FROM _timescaledb_catalog.dimension d
    JOIN _timescaledb_catalog.hypertable h ON h.id = d.hypertable_id
    JOIN pg_namespace n ON nspname = h.schema_name
    JOIN pg_class c ON (relname, relnamespace) = (h.table_name, n.oid);
END
$$;

CREATE FUNCTION snowflake_internal.dimension_blockers(job snowflake_internal.job)
RETURNS SETOF snowflake_internal.blocker
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT format('Column %s.%I must be widened, but a function of it chooses the chunk.', rel, col),
           'Move the rows to a new hypertable in which it is bigint.'
    FROM snowflake_internal.dimensions() JOIN unnest((job).narrow) USING (rel, col)
    WHERE width IS NULL
    UNION ALL
    -- A width that suits a serial would give nearly every row a chunk of its own,
    -- and a retention policy in the same units would drop them all.
    SELECT format('Each chunk of %s takes %s values of %I, which is less than a minute of IDs.', rel, width, col),
           format('Remove its policies, and run %sSELECT set_chunk_time_interval(%L, %s - %s, %L).',
                  CASE WHEN (rel, col) IN (SELECT n.rel, n.col FROM unnest((job).narrow) n)
                       THEN format('ALTER TABLE %s ALTER %I TYPE bigint; ', rel, col) END,
                  rel, format(bound, ' + interval ''24 hours'''), format(bound, ''), col)
    FROM snowflake_internal.dimensions()
    JOIN snowflake_internal.tied_columns((job).keys || (job).also) USING (rel, col),
         concat('snowflake_min(now()%s', CASE WHEN NOT snowflake_internal.same_layout((job).layout, 'default')
                                              THEN ', ' || quote_literal((job).layout) END, ')') bound
    WHERE snowflake_internal.time_of(width, (job).layout)
          < snowflake_internal.time_of(0, (job).layout) + interval '1 minute'
$$;

-- What ALTER TYPE rebuilds on a plain table, but not on a hypertable.  It fails on
-- most of these, but a foreign key silently stops guarding the existing chunks.
CREATE FUNCTION snowflake_internal.rebuild_blockers(job snowflake_internal.job)
RETURNS SETOF snowflake_internal.blocker
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT format('TimescaleDB cannot widen a column of %s and keep %s.', rel, object),
           'Remove that, and add it again afterwards.'
    FROM (SELECT confrelid, format('foreign key %I of %s', conname, conrelid::regclass)
          FROM snowflake_internal.narrow_foreign_keys(job) id JOIN pg_constraint ON oid = id
          UNION ALL
          SELECT conrelid, format('the comment on constraint %I', conname)
          FROM (SELECT snowflake_internal.on_narrow_columns(job, 'pg_constraint')
                UNION SELECT snowflake_internal.narrow_foreign_keys(job)) constraints (id)
          JOIN pg_constraint ON oid = id
          WHERE snowflake_internal.comment_of('pg_constraint', id) IS NOT NULL
          UNION ALL
          SELECT indrelid, format('index %s as its replica identity', id::regclass)
          FROM snowflake_internal.narrow_indexes(job) id JOIN pg_index ON indexrelid = id
          WHERE indisreplident
          UNION ALL
          SELECT stxrelid, format('statistics %I', stxname)
          FROM snowflake_internal.on_narrow_columns(job, 'pg_statistic_ext') id
          JOIN pg_statistic_ext ON oid = id) found (owner, object)
    JOIN snowflake_internal.hypertables() ON rel = owner
$$;

CREATE FUNCTION snowflake_internal.hypertable_blockers(job snowflake_internal.job, online boolean)
RETURNS SETOF snowflake_internal.blocker
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF NOT snowflake_internal.has_extension('timescaledb') THEN
        RETURN;
    END IF;

    RETURN QUERY
    SELECT * FROM snowflake_internal.dimension_blockers(job)
    UNION ALL
    SELECT * FROM snowflake_internal.rebuild_blockers(job)
    UNION ALL
    SELECT format('Column %s.%I must %s, but its table has the columnstore enabled.', rel, col, change),
           format('Decompress its chunks and run ALTER TABLE %s SET (timescaledb.compress = false);'
                  ' enable it again afterwards.', rel)
    FROM (SELECT rel, col, 'be widened' FROM unnest(job.narrow)
          UNION ALL
          SELECT rel, col, 'lose its identity' FROM unnest(job.changing) WHERE identity <> ''
         ) found (rel, col, change)
    JOIN snowflake_internal.hypertables() USING (rel)
    WHERE has_columnstore
    UNION ALL
    SELECT format('Column %s must be widened, but continuous aggregate %s uses it.', cause, aggregate),
           'Drop that, and create it again afterwards.'
    FROM unnest(job.dependents)
    JOIN snowflake_internal.aggregate_views() ON (class, id) = ('pg_class'::regclass, view)
    UNION ALL
    SELECT format('Table %s cannot be changed online, because it is a hypertable.', rel),
           snowflake_internal.offline_remedy(job)
    FROM snowflake_internal.hypertables()
    WHERE online AND rel IN (SELECT snowflake_internal.narrow_tables(job)
                             UNION SELECT unnest(ARRAY[conrelid, confrelid])
                                   FROM snowflake_internal.narrow_foreign_keys(job) id
                                   JOIN pg_constraint ON oid = id);
END
$$;
