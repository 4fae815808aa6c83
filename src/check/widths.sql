-- The health check's findings about types that are too narrow for IDs.
--
-- Several functions here take what read_default() says of a key's default:
-- its layout, its format, and whether it was recognised at all.

CREATE FUNCTION snowflake_internal.text_length(format text) RETURNS integer
IMMUTABLE
RETURN length(@schema@.snowflake_to_text(0::bigint, format));

-- Whether and when IDs outgrow a type, and which type would hold them.  No row
-- if the type is wide enough for years to come.
CREATE FUNCTION snowflake_internal.shortfall(
    type regtype, typmod integer, layout text, format text, recognised boolean,
    OUT severity text, OUT complaint text, OUT wider text)
RETURNS SETOF record
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    size integer;
    scale integer;
    capacity numeric;
    failure timestamptz;
BEGIN
    SELECT c.* INTO type, typmod, capacity FROM snowflake_internal.capacity(type, typmod) c;
    size := substring(format_type(type, typmod) FROM '[0-9]+');
    scale := substring(format_type(type, typmod) FROM ',(-?[0-9]+)');

    IF type IN ('varchar'::regtype, 'bpchar') THEN
        IF typmod < 0 OR NOT recognised THEN
            RETURN;
        END IF;
        wider := format('varchar(%s)', coalesce(snowflake_internal.text_length(format), 19));
    ELSIF type = 'numeric'::regtype THEN
        wider := format('numeric(%s,%s)', greatest(19, size - scale) + greatest(scale, 0), greatest(scale, 0));
    ELSE
        wider := 'bigint';
    END IF;

    -- Without a layout, the measure is 53 bits, those of the narrowest preset.
    failure := CASE
        WHEN format IS NOT NULL THEN
            CASE WHEN size < snowflake_internal.text_length(format) THEN now() END
        WHEN layout IS NULL THEN
            CASE WHEN capacity <= 2::numeric ^ 53 THEN now() END
        ELSE snowflake_internal.exceeded_at(capacity, layout) END;

    severity := snowflake_internal.severity_at(failure);
    complaint := CASE severity
        WHEN 'error' THEN 'is too narrow for its IDs'
        WHEN 'warning' THEN 'its IDs outgrow on ' || snowflake_internal.utc_date(failure) END;
    IF severity IS NOT NULL THEN
        RETURN NEXT;
    END IF;
END
$$;

-- How to give a column a wider type.  This is a command only where the server
-- would accept it, and where it would not strip the column of a domain's rules.
CREATE FUNCTION snowflake_internal.how_to_widen(relation regclass, name name, wider text)
RETURNS text
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    parent regclass;
    type regtype;
    obstacle text;
    has_triggers boolean;
BEGIN
    -- An inherited column can be altered only where it comes from.
    LOOP
        SELECT inhparent INTO parent
        FROM pg_inherits JOIN pg_attribute ON attrelid = inhparent
        WHERE (inhrelid, attname) = (relation, name);
        EXIT WHEN NOT FOUND;
        relation := parent;
    END LOOP;

    SELECT atttypid INTO type FROM pg_attribute WHERE (attrelid, attname) = (relation, name);
    IF type <> snowflake_internal.base_type(type) THEN
        RETURN format('Move the column to a domain over %s that has the constraints of %s.',
                      wider, type);
    END IF;

    SELECT min(found.reason),
           bool_or(EXISTS (SELECT FROM pg_trigger WHERE tgrelid = rel AND NOT tgisinternal))
    INTO obstacle, has_triggers
    FROM snowflake_internal.key_columns((relation, name))
    LEFT JOIN LATERAL (
        SELECT o.obstacle FROM snowflake_internal.type_obstacles(rel, num) o
        UNION ALL
        SELECT snowflake_internal.describe((u.class, u.id, u.part, 1, NULL)) || ' uses it'
        FROM snowflake_internal.column_users(rel, num) u
        UNION ALL
        -- These types cannot reference a bigint.
        SELECT pg_describe_object(u.class, u.id, 0) || ' uses it'
        FROM snowflake_internal.users_of('pg_class', rel, num) u
        JOIN pg_constraint c ON (c.tableoid, c.oid) = (u.class, u.id)
        WHERE contype = 'f' AND type IN ('real'::regtype, 'double precision', 'oid')
    ) found (reason) ON true;

    IF obstacle IS NOT NULL THEN
        RETURN format('Change the type to %s.  ALTER TABLE alone cannot, because %s.', wider, obstacle);
    END IF;

    -- A varchar or numeric keeps its type, and only its limit is raised.
    RETURN concat_ws('  ',
        CASE WHEN type NOT IN ('varchar'::regtype, 'numeric') THEN
            'The table is locked while it is rewritten.' ||
            CASE WHEN has_triggers
                 THEN '  Connections that have run its triggers must then reconnect.' ELSE '' END
        END,
        format('Run ALTER TABLE %s ALTER %I TYPE %s.', relation, name, wider));
END
$$;

CREATE FUNCTION snowflake_internal.check_type(
    relation regclass, name name, layout text, format text, recognised boolean,
    OUT severity text, OUT problem text, OUT hint text)
RETURNS SETOF record
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT s.severity,
           format('Column %s.%I is of type %s, which %s.', relation, name,
                  format_type(atttypid, atttypmod), s.complaint),
           snowflake_internal.how_to_widen(relation, name, s.wider)
    FROM pg_attribute,
         snowflake_internal.shortfall(atttypid, atttypmod, layout, format, recognised) s
    WHERE (attrelid, attname) = (relation, name)
$$;

-- A cast in the default outlasts a change of the column's type, and one to
-- varchar(n) cuts IDs short without an error.
CREATE FUNCTION snowflake_internal.check_casts(label text, default_id oid,
    OUT severity text, OUT problem text, OUT hint text)
RETURNS SETOF record
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT s.severity,
           format('The default of column %s casts to %s, which %s.', label,
                  format_type(c.type, c.typmod), s.complaint),
           'Remove the cast from the default.'
    FROM snowflake_internal.read_default(default_id) d,
         unnest(d.types, d.typmods) AS c (type, typmod),
         snowflake_internal.shortfall(c.type, c.typmod, d.layout, d.format, true) s
$$;

-- Does any foreign key lead from a bigint to a column of another type?  If none
-- does, the references to bigint keys need not be followed.
CREATE FUNCTION snowflake_internal.any_reference_narrows() RETURNS boolean
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp SET jit = off AS $$
    SELECT EXISTS (
        SELECT FROM pg_constraint, unnest(conkey, confkey) AS pair (num, target_num)
        WHERE contype = 'f'
          AND (SELECT atttypid FROM pg_attribute
               WHERE (attrelid, attnum) = (conrelid, num)) <> 'bigint'::regtype
          AND (SELECT atttypid FROM pg_attribute
               WHERE (attrelid, attnum) = (confrelid, target_num)) = 'bigint'::regtype)
$$;

-- The readable columns that foreign keys fill from these keys, whose defaults are
-- alike.  A column with such a default of its own has been checked as a key, and
-- an inherited one is checked where it comes from.
CREATE FUNCTION snowflake_internal.check_references(
    keys snowflake_internal.column_ref[], layout text, format text, recognised boolean,
    OUT severity text, OUT problem text, OUT hint text)
RETURNS SETOF record
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    -- A default that cannot work is a finding about the key instead.
    BEGIN
        PERFORM snowflake_internal.text_length(format);
        IF snowflake_internal.refused_epoch(layout) IS NOT NULL THEN
            RETURN;
        END IF;
    EXCEPTION WHEN data_exception OR program_limit_exceeded THEN
        RETURN;
    END;

    RETURN QUERY
    WITH referencing AS MATERIALIZED (
        SELECT rel, col
        FROM snowflake_internal.tied_columns(keys)
        JOIN pg_attribute ON (attrelid, attname) = (rel, col)
        JOIN pg_class c ON c.oid = rel
        LEFT JOIN pg_attrdef d ON (adrelid, adnum) = (attrelid, attnum)
        WHERE atttypid <> 'bigint'::regtype AND attinhcount = 0
          AND snowflake_internal.draws_ids(d.oid) IS NOT TRUE
          AND NOT pg_is_other_temp_schema(c.relnamespace)
          AND has_schema_privilege(c.relnamespace, 'USAGE')
          AND has_column_privilege(attrelid, attnum, 'SELECT')
    )
    SELECT f.severity, f.problem || '  They reach it through a foreign key.', f.hint
    FROM referencing, snowflake_internal.check_type(rel, col, layout, format, recognised) f;
END
$$;
