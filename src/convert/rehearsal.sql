-- Finding out, before any long work, whether every definition suits a bigint.

CREATE FUNCTION snowflake_internal.trials(job snowflake_internal.job) RETURNS SETOF snowflake_internal.trial
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp
SET DateStyle = ISO SET IntervalStyle = postgres SET extra_float_digits = 3 AS $$
    SELECT snowflake_internal.describe(d), snowflake_internal.relation_of(d)::text,
           snowflake_internal.narrowings(snowflake_internal.tree_of((d).class, (d).id)), statements[1]
    FROM snowflake_internal.in_creation_order(job) o (d, statements)
    WHERE statements[1] IS NOT NULL
    UNION ALL
    SELECT pg_describe_object(class, id, 0), rel::regclass::text,
           snowflake_internal.narrowings(snowflake_internal.tree_of(class, id)),
           -- An extension that passes DDL on to other servers needs the constraint named.
           format('ALTER TABLE %s ADD CONSTRAINT snowflake_trial_%s CHECK (ROW(%s) IS NULL) NOT VALID',
                  rel::regclass, id, snowflake_internal.recast(job, class, id, expressions))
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

-- How many casts from bigint to integer there are in a relation and all that uses it.
CREATE FUNCTION snowflake_internal.narrowings_on(relation text) RETURNS numeric
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT sum(snowflake_internal.narrowings(snowflake_internal.tree_of(class, id)))
    FROM (SELECT class, id FROM snowflake_internal.users_of('pg_class', to_regclass(relation), NULL)
          UNION SELECT 'pg_class', to_regclass(relation)::oid) objects
$$;

-- The statements that put an empty bigint column in the place of each narrow one.
CREATE FUNCTION snowflake_internal.stand_ins(job snowflake_internal.job) RETURNS text[]
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT snowflake_internal.removal(job) || ARRAY(
        SELECT unnest(ARRAY[format('ALTER TABLE %s RENAME %I TO %I', rel, col,
                                   'snowflake_' || snowflake_internal.short_hash(col)),
                            format('ALTER TABLE %s ADD %I %s', rel, col, wide_type)])
        FROM unnest((job).narrow) WHERE parents = 0)
$$;

-- Runs the trials on those stand-ins, and rolls it all back.  The caller holds the locks.
CREATE FUNCTION snowflake_internal.rehearse(
    job snowflake_internal.job, stand_ins text[], trials snowflake_internal.trial[])
RETURNS snowflake_internal.blocker[]
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET client_min_messages = error AS $$
DECLARE
    blockers snowflake_internal.blocker[] := '{}';
    has_smallint boolean := '{smallint, smallint[]}' && ARRAY(SELECT type FROM unnest(job.narrow));
    trial snowflake_internal.trial;
    allowed numeric;
BEGIN
    IF trials = '{}' THEN
        RETURN blockers;
    END IF;

    BEGIN
        PERFORM snowflake_internal.run(stand_ins);
        FOREACH trial IN ARRAY trials LOOP
            BEGIN
                IF has_smallint THEN
                    allowed := trial.narrowings + snowflake_internal.narrowings_on(trial.relation);
                END IF;
                PERFORM snowflake_internal.run(ARRAY[trial.statement]);
                IF has_smallint AND snowflake_internal.narrowings_on(trial.relation) > allowed THEN
                    blockers := blockers || (
                        format('A cast in %s would narrow a widened smallint to integer.', trial.object),
                        'Create it again, with a cast of that value to bigint.')::snowflake_internal.blocker;
                END IF;
            EXCEPTION
                WHEN undefined_function OR ambiguous_function OR datatype_mismatch OR cannot_coerce THEN
                    blockers := blockers || (
                        format('With bigint columns, %s cannot be created again: %s.', trial.object, SQLERRM),
                        'Make it, or what it calls, use bigint; or drop it, and create it again afterwards.')::snowflake_internal.blocker;
                WHEN syntax_error_or_access_rule_violation OR feature_not_supported THEN
                    NULL; -- It misses a view that failed above, or the primary key.
            END;
        END LOOP;
        RAISE SQLSTATE 'SF000';
    EXCEPTION WHEN SQLSTATE 'SF000' THEN
        RETURN blockers;
    END;
END
$$;
