-- Finding out, before any long work, whether every definition suits a bigint.

-- Statements that make the server parse each definition that uses a narrow column.
CREATE FUNCTION snowflake_internal.trials(job snowflake_internal.job)
RETURNS TABLE (object text, statement text)
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT snowflake_internal.describe(d), statements[1]
    FROM snowflake_internal.in_creation_order(job) o (d, statements)
    WHERE statements[1] IS NOT NULL
    UNION ALL
    SELECT pg_describe_object(class, id, 0),
           -- An extension that passes DDL on to other servers needs the constraint named.
           format('ALTER TABLE %s ADD CONSTRAINT snowflake_trial_%s CHECK (ROW(%s) IS NULL) NOT VALID',
                  rel::regclass, id, expressions)
    FROM (SELECT 'pg_constraint'::regclass, oid, conrelid, pg_get_expr(conbin, conrelid)
          FROM snowflake_internal.on_narrow_columns(job, 'pg_constraint') id
          JOIN pg_constraint ON oid = id
          WHERE coninhcount = 0
          UNION ALL
          SELECT 'pg_class'::regclass, indexrelid, indrelid,
                 concat_ws(', ', pg_get_expr(indexprs, indrelid), pg_get_expr(indpred, indrelid))
          FROM snowflake_internal.narrow_indexes(job) id JOIN pg_index ON indexrelid = id
    ) found (class, id, rel, expressions)
    WHERE expressions <> ''
$$;

-- Puts an empty bigint column in the place of each narrow one, tries the
-- definitions, and rolls it all back.  The caller holds the locks.
CREATE FUNCTION snowflake_internal.rehearse(job snowflake_internal.job) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET client_min_messages = error AS $$
DECLARE
    blockers snowflake_internal.blocker[] := '{}';
    objects text[];
    statements text[];
BEGIN
    SELECT array_agg(object), array_agg(statement) INTO objects, statements
    FROM snowflake_internal.trials(job);
    IF statements IS NULL THEN
        RETURN;
    END IF;

    BEGIN
        PERFORM snowflake_internal.run(snowflake_internal.removal(job) || ARRAY(
            SELECT unnest(ARRAY[format('ALTER TABLE %s RENAME %I TO %I', rel, col,
                                       'snowflake_' || snowflake_internal.short_hash(col)),
                                format('ALTER TABLE %s ADD %I bigint', rel, col)])
            FROM unnest(job.narrow) WHERE parents = 0));

        FOR i IN 1 .. cardinality(statements) LOOP
            BEGIN
                PERFORM snowflake_internal.run(statements[i:i]);
            EXCEPTION
                WHEN undefined_function OR ambiguous_function OR datatype_mismatch OR cannot_coerce THEN
                    blockers := blockers || (
                        format('With bigint columns, %s cannot be created again: %s.', objects[i], SQLERRM),
                        'Make what it calls take a bigint, or drop it.')::snowflake_internal.blocker;
                WHEN syntax_error_or_access_rule_violation OR feature_not_supported THEN
                    NULL; -- It misses a view that failed above, or the primary key.
            END;
        END LOOP;
        RAISE SQLSTATE 'SF000';
    EXCEPTION WHEN SQLSTATE 'SF000' THEN
        PERFORM snowflake_internal.refuse(job, blockers);
    END;
END
$$;
