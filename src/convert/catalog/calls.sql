-- The calls that hints name.  Each must work as it is written.

-- Columns as snowflake_widen() takes them.
CREATE FUNCTION snowflake_internal.targets(columns snowflake_internal.column_ref[]) RETURNS text[]
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT ARRAY(SELECT format('%s.%I', rel, col) FROM unnest(columns))
$$;

-- An array of text as people write it.  Unlike a literal, it doubles no quote in a name.
CREATE FUNCTION snowflake_internal.array_text(items text[]) RETURNS text
LANGUAGE sql IMMUTABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT coalesce('ARRAY[' || string_agg(quote_literal(item), ', ') || ']', 'ARRAY[]::text[]') FROM unnest(items) item
$$;

-- The query that asks for a job, for a hint.  A NULL layout means a widening alone.
CREATE FUNCTION snowflake_internal.call_for(keys snowflake_internal.column_ref[],
    also snowflake_internal.column_ref[], layout text, online boolean DEFAULT false)
RETURNS text
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT CASE WHEN layout IS NULL
                THEN format('SELECT %s.snowflake_widen%s(%s)', schema, CASE WHEN online THEN '_plan' END, targets)
                ELSE format('SELECT %s.snowflake_convert_%s(%s::regclass[]%s%s)', schema,
                            CASE WHEN online THEN 'plan' ELSE 'all' END,
                            snowflake_internal.array_text(ARRAY(SELECT rel::text FROM unnest(keys))),
                            CASE WHEN layout <> 'default' THEN format(', %L::%s.snowflake_layout', layout, schema) END,
                            CASE WHEN also <> '{}' THEN ', also => ' || targets END) END
    FROM snowflake_internal.extension_schema() schema,
         snowflake_internal.array_text(snowflake_internal.targets(also)) targets
$$;

-- The remedy for whatever only the online way refuses.
CREATE FUNCTION snowflake_internal.offline_remedy(job snowflake_internal.job) RETURNS text
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT format('Run %s, which is offline.', snowflake_internal.call_for((job).keys, (job).also, (job).layout))
$$;

-- The query that switches one column.
CREATE FUNCTION snowflake_internal.switch_call(relation regclass, col name, layout text) RETURNS text
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT format('SELECT %s.snowflake_convert(%L::regclass, %L::name%s)', schema, relation, col,
                  CASE WHEN layout <> 'default' THEN format(', %L::%s.snowflake_layout', layout, schema) END)
    FROM snowflake_internal.extension_schema() schema
$$;
