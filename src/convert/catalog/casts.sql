-- The casts in a definition that would narrow a widened column.
--
-- The server casts a smallint that meets an integer, and prints that cast:
-- COALESCE((parent_id)::integer, 0).  Read back, it narrows the bigint.  A dump makes
-- such a cast look like the user's own, but either way it was never meant to narrow.

-- An object's expressions as the catalogs store them.  Reading these takes no lock.
CREATE FUNCTION snowflake_internal.tree_of(class regclass, id oid) RETURNS text
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp
SET plan_cache_mode = force_generic_plan AS $$
BEGIN
    RETURN CASE class
        WHEN 'pg_attrdef'::regclass THEN (SELECT adbin::text FROM pg_attrdef WHERE oid = id)
        WHEN 'pg_class'::regclass
        THEN concat((SELECT concat(indexprs, indpred) FROM pg_index WHERE indexrelid = id),
                    (SELECT ev_action FROM pg_rewrite WHERE (ev_class, rulename) = (id, '_RETURN')))
        WHEN 'pg_constraint'::regclass
        THEN (SELECT concat(conbin, indexprs, indpred)
              FROM pg_constraint LEFT JOIN pg_index ON indexrelid = conindid AND contype = 'x' WHERE oid = id)
        WHEN 'pg_policy'::regclass THEN (SELECT concat(polqual, polwithcheck) FROM pg_policy WHERE oid = id)
        WHEN 'pg_proc'::regclass THEN (SELECT prosqlbody::text FROM pg_proc WHERE oid = id)
        WHEN 'pg_rewrite'::regclass THEN (SELECT concat(ev_qual, ev_action) FROM pg_rewrite WHERE oid = id)
        WHEN 'pg_statistic_ext'::regclass THEN (SELECT stxexprs::text FROM pg_statistic_ext WHERE oid = id)
        WHEN 'pg_trigger'::regclass THEN (SELECT tgqual::text FROM pg_trigger WHERE oid = id) END;
END
$$;

-- How a tree shows a written cast of such a node to smallint (21) or integer (23).  The
-- cast from smallint to integer (313) narrows nothing.
CREATE FUNCTION snowflake_internal.narrowing_pattern(node text) RETURNS text IMMUTABLE
RETURN ':funcid (?!313 )[0-9]+ :funcresulttype 2[13] [^{]*:funcformat 1 [^{]*[{]' || node;

-- How many written casts from bigint to integer (480) a tree has.
CREATE FUNCTION snowflake_internal.narrowings(tree text) RETURNS bigint IMMUTABLE
RETURN (SELECT count(*) FROM regexp_matches(tree, ':funcid 480 [^{]*:funcformat 1 ', 'g'));

-- A printed definition in pieces, of which a string or a name is one.
CREATE FUNCTION snowflake_internal.tokens(definition text) RETURNS text[] IMMUTABLE
RETURN ARRAY(SELECT match[1] FROM regexp_matches(definition, '''[^'']*''|(?:"[^"]*")+|[a-zA-Z0-9_$]+|.', 'g') match);

-- An object's definition, with bigint in each cast to integer of a smallint that is
-- being widened.  That changes no value.  This goes by names, so the rehearsal looks for
-- any cast that it has missed.
CREATE FUNCTION snowflake_internal.recast(job snowflake_internal.job, class regclass, id oid, definition text)
RETURNS text
LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    -- In rising order: what a token or a pair of parentheses holds.
    nothing CONSTANT integer := 0;
    our_column CONSTANT integer := 1;
    other_type CONSTANT integer := 2;
    open integer[] := ARRAY[nothing];
    operand integer;
    names text[];
    tokens text[];
BEGIN
    IF strpos(definition, '::integer') = 0 OR strpos(snowflake_internal.tree_of(class, id), ':funcid 313 ') = 0 THEN
        RETURN definition;
    END IF;
    names := ARRAY(SELECT quote_ident(col) FROM unnest(job.narrow) WHERE type IN ('smallint'::regtype, 'smallint[]'));
    tokens := snowflake_internal.tokens(definition);

    FOR i IN 1 .. cardinality(tokens) LOOP
        operand := nothing;
        IF tokens[i] = '(' THEN
            open := nothing || open;
        ELSIF tokens[i] = ')' THEN
            operand := open[1];
            open := open[2:];
        ELSIF tokens[i] = ANY (names) THEN
            operand := our_column;
        ELSIF tokens[i] IN ('<', '>', '=', 'IS', 'count', 'sum', 'avg', 'numeric', 'text') THEN
            operand := other_type;
        END IF;

        open[1] := greatest(open[1], operand);
        IF operand = our_column AND tokens[i + 1 : i + 3] = '{:, :, integer}' THEN
            tokens[i + 3] := 'bigint';
        END IF;
    END LOOP;
    RETURN array_to_string(tokens, '');
END
$$;
