-- Recognising what an online conversion has added to a table.  online/shadows.sql
-- says what each of these things is for.

CREATE FUNCTION snowflake_internal.short_hash(input text) RETURNS text STABLE
RETURN left(encode(sha256(textsend(input)), 'hex'), 8);

-- A name that ends in "suffix", however long "stem" is.
CREATE FUNCTION snowflake_internal.fitted_name(stem text, suffix text) RETURNS name STABLE
RETURN CASE WHEN octet_length(stem || suffix) <= 63 THEN stem || suffix
            ELSE left(stem, 8) || '_' || snowflake_internal.short_hash(stem) || suffix END;

-- The name of the shadow, and of its constraint.
CREATE FUNCTION snowflake_internal.shadow_name(col name) RETURNS name STABLE
RETURN snowflake_internal.fitted_name(col, '_snowflake');

CREATE FUNCTION snowflake_internal.is_filler(function_name name) RETURNS boolean
IMMUTABLE RETURN function_name ~ '^snowflake_fill_[0-9a-f]{8}$';

-- The name alone could be that of a user's index.
CREATE FUNCTION snowflake_internal.is_shadow_index(index regclass) RETURNS boolean
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF (SELECT relname !~ '_snowflake_[0-9a-f]{8}$' FROM pg_class WHERE oid = index) THEN
        RETURN false;
    END IF;
    RETURN EXISTS (SELECT FROM pg_depend, snowflake_internal.shadows(refobjid)
                   WHERE (classid, objid, refclassid) = ('pg_class'::regclass, index, classid)
                     AND refobjsubid = shadow_num);
END
$$;

CREATE FUNCTION snowflake_internal.shadows(relation regclass)
RETURNS TABLE (col name, shadow name, shadow_num smallint, constraint_id oid, copied boolean,
               trigger oid, filler regprocedure)
LANGUAGE plpgsql STABLE ROWS 1 SET search_path = pg_catalog, pg_temp
SET plan_cache_mode = force_generic_plan SET enable_seqscan = off SET jit = off AS $$
BEGIN
    RETURN QUERY
    SELECT a.attname, conname, s.attnum, c.oid, convalidated, t.oid, tgfoid::regprocedure
    FROM pg_constraint c
    JOIN pg_attribute s ON (s.attrelid, s.attname) = (relation, conname) AND s.attnum = ANY (conkey)
    JOIN pg_attribute a ON a.attrelid = relation AND a.attnum = ANY (conkey)
    LEFT JOIN pg_trigger t ON tgrelid = relation
         AND substr(tgname, 2) = 'snowflake_fill_' || snowflake_internal.short_hash(a.attname)
    WHERE conrelid = relation AND contype = 'c'
      AND conname = snowflake_internal.shadow_name(a.attname);
END
$$;
