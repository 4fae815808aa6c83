-- ALTER TYPE builds a partitioned index again from its definition alone, so the
-- indexes of its partitions come back with new names and none of their settings.

-- The statements that make such an index as it was.  It has inherited the options,
-- the tablespace and the comment of its root.
CREATE FUNCTION snowflake_internal.partition_index_statements(index regclass) RETURNS text[]
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT format('CALL snowflake_internal.name_partition_index(%L, %L, %L)',
                  root.oid::regclass, indrelid::regclass, c.relname)
           || ARRAY(SELECT format('ALTER INDEX %s %s', index, change)
                    FROM unnest(ARRAY[
                        (SELECT 'RESET (' || string_agg(quote_ident(option_name), ', ') || ')'
                         FROM pg_options_to_table(root.reloptions)),
                        'SET (' || snowflake_internal.option_list(c.reloptions) || ')',
                        (SELECT 'SET TABLESPACE ' || quote_ident(spcname)
                         FROM pg_tablespace t, pg_database d
                         WHERE datname = current_database() AND c.reltablespace <> root.reltablespace
                           AND t.oid = coalesce(nullif(c.reltablespace, 0), dattablespace))]) change
                    WHERE change IS NOT NULL AND c.relkind = 'i')
           || CASE WHEN coalesce(obj_description(index, 'pg_class'), obj_description(root.oid, 'pg_class')) IS NOT NULL
                   THEN format('COMMENT ON INDEX %s IS %L', index, obj_description(index, 'pg_class')) END
           || (SELECT snowflake_internal.comment_statement('pg_constraint', oid) FROM pg_constraint
               WHERE (conrelid, conindid) = (indrelid, index) AND contype <> 'f')
           || snowflake_internal.index_settings(index)
    FROM pg_class c JOIN pg_index ON indexrelid = c.oid
    JOIN pg_class root ON root.oid = pg_partition_root(index)
    WHERE c.oid = index AND c.relispartition
$$;

-- Gives a partition's part of the index "root" its old name.
CREATE FUNCTION snowflake_internal.rename_partition_index(root regclass, partition regclass, name name) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    part regclass := indexrelid FROM pg_index
        WHERE indrelid = partition AND pg_partition_root(indexrelid) = root;
    namesake regclass := oid FROM pg_class
        WHERE relname = name AND relispartition
          AND relnamespace = (SELECT relnamespace FROM pg_class WHERE oid = partition);
BEGIN
    -- The server may have given the name to another index, whose own turn is to come.
    IF namesake IS DISTINCT FROM part THEN
        PERFORM snowflake_internal.run(ARRAY[
            'ALTER INDEX ' || namesake || ' RENAME TO snowflake_' || namesake::oid,
            format('ALTER INDEX %s RENAME TO %I', part, name)]);
    END IF;
END
$$;
