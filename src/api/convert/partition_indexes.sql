-- ALTER TYPE builds a partitioned index again from its definition alone, so the
-- indexes of its partitions come back with new names and none of their settings.

-- Gives a partition's part of the index "root" its old name.
CREATE PROCEDURE snowflake_internal.name_partition_index(root regclass, partition regclass, name name)
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    part regclass := indexrelid FROM pg_index
        WHERE indrelid = partition AND pg_partition_root(indexrelid) = root;
    namesake regclass := oid FROM pg_class
        WHERE relname = name AND relispartition
          AND relnamespace = (SELECT relnamespace FROM pg_class WHERE oid = partition);
BEGIN
    IF namesake = part THEN
        RETURN;
    END IF;

    -- The server has given the name to another index, whose own turn is to come.
    IF namesake IS NOT NULL THEN
        EXECUTE format('ALTER INDEX %s RENAME TO %I', namesake, 'snowflake_' || namesake::oid);
    END IF;
    EXECUTE format('ALTER INDEX %s RENAME TO %I', part, name);
END
$$;

-- The statements that make such an index as it was.  It has inherited the options
-- and the tablespace of its root.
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
           || snowflake_internal.comment_statement('pg_class', index)
           || snowflake_internal.index_settings(index)
    FROM pg_class c JOIN pg_index ON indexrelid = c.oid
    JOIN pg_class root ON root.oid = pg_partition_root(index)
    WHERE c.oid = index AND c.relispartition
$$;
