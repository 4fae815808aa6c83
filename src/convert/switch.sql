-- The switch: the statements that make a wide key draw IDs.

-- Schema tools take a default with "nextval" in it for a sequence, so this writes
-- snowflake_id().  No other role's overload can match a literal better than its text.
CREATE FUNCTION snowflake_internal.new_default(key snowflake_internal.key_column, layout text)
RETURNS text
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT format('ALTER TABLE %s ALTER %I SET DEFAULT %s.snowflake_id(%s)',
                  (key).rel, (key).col, snowflake_internal.extension_schema(),
                  quote_literal(nullif(layout, 'default')))
$$;

-- A serial's sequence is set free, not dropped: it may have other users, and those in
-- function bodies and applications leave no trace.  ALTER TABLE carries a default down
-- to partitions and children.
CREATE FUNCTION snowflake_internal.switch_statements(job snowflake_internal.job) RETURNS text[]
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT ARRAY(SELECT CASE WHEN is_identity THEN format('ALTER TABLE %s ALTER %I DROP IDENTITY', rel, col)
                             ELSE format('ALTER SEQUENCE %s OWNED BY NONE', sequence) END
                 FROM unnest((job).changing) k, snowflake_internal.owned_sequences(rel, num)
                 WHERE sequence NOT IN (SELECT snowflake_internal.hook_fixed_sequences(job))
                 ORDER BY rel <> root, rel::text COLLATE "C")
        || ARRAY(SELECT snowflake_internal.new_default(key, (job).layout)
                 FROM unnest((job).changing) key WHERE rel = root)
$$;
