-- The first step of a job.  Whatever would stop a later step stops this one, before it changes anything.

-- Which of these functions in SQL does the server find fault with, as the tables are now?
CREATE FUNCTION snowflake_internal.broken_functions(functions oid[]) RETURNS SETOF oid
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET check_function_bodies = on SET lock_timeout = '100 ms' AS $$
DECLARE
    function oid;
BEGIN
    FOREACH function IN ARRAY functions LOOP
        BEGIN
            PERFORM snowflake_internal.execute(format('SELECT pg_catalog.fmgr_sql_validator(%L)', function),
                                               snowflake_internal.callers_path());
        EXCEPTION WHEN syntax_error_or_access_rule_violation OR invalid_schema_name THEN
            RETURN NEXT function;
        END;
    END LOOP;
END
$$;

-- Gives one part its shadows, looks at what they do, and rehearses its swap.  The caller rolls that back.
CREATE FUNCTION snowflake_internal.rehearse_part(job snowflake_internal.job, roots regclass[])
RETURNS snowflake_internal.blocker[]
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    piece snowflake_internal.job;
    shadows text[];
    stand_ins text[];
    trials snowflake_internal.trial[];
    functions oid[];
    blockers snowflake_internal.blocker[];
BEGIN
    LOOP
        BEGIN
            piece := snowflake_internal.part_of(job, roots);
            trials := ARRAY(SELECT snowflake_internal.trials(piece));
            functions := ARRAY(SELECT oid FROM snowflake_internal.functions_using(piece.tables) id JOIN pg_proc ON oid = id
                               WHERE prolang = (SELECT oid FROM pg_language WHERE lanname = 'sql'));
            IF trials = '{}' AND functions = '{}' THEN
                RAISE SQLSTATE 'SF000';
            END IF;
            functions := ARRAY(SELECT unnest(functions) EXCEPT SELECT snowflake_internal.broken_functions(functions));
            shadows := ARRAY(SELECT unnest(snowflake_internal.shadow_statements(n)) FROM snowflake_internal.unshadowed(piece) n);
            stand_ins := snowflake_internal.stand_ins(piece);
            RAISE SQLSTATE 'SF000';
        EXCEPTION WHEN SQLSTATE 'SF000' THEN
            IF stand_ins IS NULL THEN
                RETURN '{}';
            END IF;
            EXIT WHEN snowflake_internal.lock_job(piece);
        END;
    END LOOP;

    blockers := snowflake_internal.rehearse(piece, stand_ins, trials);
    PERFORM snowflake_internal.run(shadows);
    RETURN blockers || ARRAY(
        SELECT (format('With shadows in its tables, function %s would fail.', function::regprocedure),
                'Make it name its columns, or use * for both what it reads and what it returns.')::snowflake_internal.blocker
        FROM snowflake_internal.broken_functions(functions) function
        UNION ALL
        SELECT (format('The definition of %s relies on the order or number of columns.', snowflake_internal.describe(d)),
                'Make it use the columns by their own names, or drop it until the conversion has ended.')::snowflake_internal.blocker
        FROM unnest(piece.dependents) d
        WHERE snowflake_internal.names_a_shadow(piece, snowflake_internal.query_of(d)));
END
$$;

CREATE FUNCTION snowflake_internal.begin_job(relations regclass[], layout text, also text[])
RETURNS snowflake_internal.job
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET jit = off
SET standard_conforming_strings = on SET quote_all_identifiers = off AS $$
DECLARE
    job snowflake_internal.job := snowflake_internal.resumed_job(
        snowflake_internal.named_keys(relations), snowflake_internal.named_columns(also), layout);
    roots regclass[];
    blockers snowflake_internal.blocker[];
BEGIN
    PERFORM snowflake_internal.review(job, online => true, aloud => false);
    FOR roots IN SELECT snowflake_internal.parts(job) LOOP
        BEGIN
            blockers := blockers || snowflake_internal.rehearse_part(job, roots);
            RAISE SQLSTATE 'SF000';
        EXCEPTION WHEN SQLSTATE 'SF000' THEN
            NULL;
        END;
    END LOOP;
    PERFORM snowflake_internal.refuse(job, blockers);
    PERFORM snowflake_internal.write_record(job);
    RETURN job;
END
$$;
