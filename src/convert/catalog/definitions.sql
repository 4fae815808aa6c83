-- The statements that drop a dependent, and those that create it again as it was.

CREATE FUNCTION snowflake_internal.role_name(role oid) RETURNS text
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT CASE role WHEN 0 THEN 'PUBLIC' ELSE role::regrole::text END
$$;

CREATE FUNCTION snowflake_internal.option_list(options text[], prefix text DEFAULT '')
RETURNS text
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT string_agg(format('%s%I = %L', prefix, option_name, option_value), ', ')
    FROM pg_options_to_table(options)
$$;

CREATE FUNCTION snowflake_internal.tablespace_of(relation regclass) RETURNS text
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT ' TABLESPACE ' || quote_ident(spcname)
    FROM pg_class c JOIN pg_tablespace t ON t.oid = reltablespace WHERE c.oid = relation
$$;

-- An object as DROP and COMMENT name it.
CREATE FUNCTION snowflake_internal.object_name(class regclass, id oid, part integer DEFAULT 0)
RETURNS text
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT CASE WHEN part <> 0 THEN 'COLUMN'
                WHEN type = 'table constraint' THEN 'CONSTRAINT'
                WHEN type = 'statistics object' THEN 'STATISTICS'
                ELSE upper(type COLLATE "C") END || ' ' || identity
    FROM pg_identify_object(class, id, part)
$$;

CREATE FUNCTION snowflake_internal.comment_of(class regclass, id oid, part integer DEFAULT 0)
RETURNS text
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT description FROM pg_description WHERE (objoid, classoid, objsubid) = (id, class, part)
$$;

-- Here and below, a NULL stands for a statement that is not needed.
CREATE FUNCTION snowflake_internal.comment_statement(class regclass, id oid, part integer DEFAULT 0)
RETURNS text
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT 'COMMENT ON ' || snowflake_internal.object_name(class, id, part)
           || ' IS ' || quote_literal(snowflake_internal.comment_of(class, id, part))
$$;

CREATE FUNCTION snowflake_internal.grants(relation regclass, col name, acl aclitem[])
RETURNS text[]
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT ARRAY(
        SELECT format('GRANT %s ON %s TO %s%s',
                      string_agg(concat(privilege_type, ' (' || quote_ident(col) || ')'), ', '),
                      relation, snowflake_internal.role_name(grantee),
                      CASE WHEN is_grantable THEN ' WITH GRANT OPTION' END)
        FROM aclexplode(acl) WITH ORDINALITY
        GROUP BY grantee, is_grantable ORDER BY min(ordinality))
$$;

-- Everything that a column has, but for its type, default and constraints.
CREATE FUNCTION snowflake_internal.column_settings(relation regclass, num smallint) RETURNS text[]
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT ARRAY(SELECT format('ALTER TABLE ONLY %s ALTER %I SET %s', relation, attname, setting)
                 FROM unnest(ARRAY[
                     'STATISTICS ' || nullif(attstattarget, -1),
                     '(' || snowflake_internal.option_list(attoptions) || ')',
                     'STORAGE ' || CASE nullif(attstorage, typstorage)
                         WHEN 'p' THEN 'PLAIN' WHEN 'e' THEN 'EXTERNAL'
                         WHEN 'm' THEN 'MAIN' WHEN 'x' THEN 'EXTENDED' END,
                     'COMPRESSION ' || CASE attcompression
                         WHEN 'p' THEN 'pglz' WHEN 'l' THEN 'lz4' END]) setting
                 WHERE setting IS NOT NULL)
           || snowflake_internal.comment_statement('pg_class', relation, num)
           || snowflake_internal.grants(relation, attname, attacl)
    FROM pg_attribute JOIN pg_type t ON t.oid = atttypid
    WHERE (attrelid, attnum) = (relation, num)
$$;

CREATE FUNCTION snowflake_internal.default_statement(relation regclass, num smallint) RETURNS text
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT format('ALTER TABLE ONLY %s ALTER %I SET DEFAULT %s', relation, attname,
                  pg_get_expr(adbin, adrelid))
    FROM pg_attrdef JOIN pg_attribute ON (attrelid, attnum) = (adrelid, adnum)
    WHERE (adrelid, adnum) = (relation, num)
$$;

-- A new view or sequence gets the default privileges of its creator, so we clear them.
CREATE FUNCTION snowflake_internal.relation_grants(relation regclass) RETURNS text[]
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT format('REVOKE ALL ON %s FROM %s', relation,
                  (SELECT string_agg(snowflake_internal.role_name(role), ', ' ORDER BY role)
                   FROM (SELECT unnest(grantees || relowner) GROUP BY 1) roles (role)))
           || snowflake_internal.grants(relation, NULL, coalesce(
                  relacl, acldefault(CASE relkind WHEN 'S' THEN 's' ELSE 'r' END::"char", relowner)))
    FROM pg_class c, LATERAL (
        SELECT array_agg(grantee) FROM pg_default_acl, aclexplode(defaclacl)
        WHERE defaclrole IN (relowner, (SELECT oid FROM pg_roles WHERE rolname = current_user))
          AND defaclobjtype IN ('r', 'S') AND defaclnamespace IN (0, relnamespace)) defaults (grantees)
    WHERE c.oid = relation AND (relacl IS NOT NULL OR grantees IS NOT NULL)
$$;

-- A materialized view is filled later, by REFRESH, which runs as its owner.
CREATE FUNCTION snowflake_internal.view_statements(view regclass) RETURNS text[]
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT ARRAY[
               concat('CREATE ', snowflake_internal.object_name('pg_class', view),
                      (SELECT ' USING ' || quote_ident(amname) FROM pg_am WHERE oid = relam),
                      ' WITH (' || nullif(concat_ws(', ',
                          snowflake_internal.option_list(reloptions),
                          (SELECT snowflake_internal.option_list(toast.reloptions, 'toast.')
                           FROM pg_class toast WHERE toast.oid = c.reltoastrelid)), '') || ')',
                      snowflake_internal.tablespace_of(view),
                      E' AS\n', rtrim(pg_get_viewdef(view), ';'),
                      CASE relkind WHEN 'm' THEN E'\n  WITH NO DATA' END),
               CASE WHEN pg_get_userbyid(relowner) <> current_user
                    THEN format('ALTER TABLE %s OWNER TO %s', view, relowner::regrole) END]
           || snowflake_internal.relation_grants(view)
           || ARRAY(SELECT unnest(snowflake_internal.default_statement(view, attnum)
                                  || snowflake_internal.column_settings(view, attnum))
                    FROM pg_attribute
                    WHERE attrelid = view AND attnum > 0
                      -- Most columns of a plain view have nothing, and asking is slow.
                      AND (relkind = 'm' OR atthasdef OR attacl IS NOT NULL
                           OR attnum IN (SELECT objsubid FROM pg_description WHERE objoid = view))
                    ORDER BY attnum)
    FROM pg_class c WHERE c.oid = view
$$;

CREATE FUNCTION snowflake_internal.index_targets(index regclass) RETURNS text[]
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT ARRAY(SELECT format('ALTER INDEX %s ALTER %s SET STATISTICS %s', index, attnum, attstattarget)
                 FROM pg_attribute WHERE attrelid = index AND attstattarget >= 0 ORDER BY attnum)
$$;

-- What an index has besides its definition, its tablespace and its comment.
CREATE FUNCTION snowflake_internal.index_settings(index regclass) RETURNS text[]
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT ARRAY[
               CASE WHEN indisclustered
                    THEN format('ALTER TABLE %s CLUSTER ON %I', indrelid::regclass, relname) END,
               CASE WHEN indisreplident
                    THEN format('ALTER TABLE %s REPLICA IDENTITY USING INDEX %I',
                                indrelid::regclass, relname) END]
           || snowflake_internal.index_targets(index)
    FROM pg_index JOIN pg_class c ON c.oid = indexrelid WHERE indexrelid = index
$$;

CREATE FUNCTION snowflake_internal.index_statements(index regclass) RETURNS text[]
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT ARRAY[pg_get_indexdef(index), 'ALTER INDEX ' || index || ' SET' || snowflake_internal.tablespace_of(index)]
           || snowflake_internal.index_settings(index)
$$;

CREATE FUNCTION snowflake_internal.statistics_statements(id oid) RETURNS text[]
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT ARRAY[pg_get_statisticsobjdef(id),
                 format('ALTER %s OWNER TO %s', name, stxowner::regrole),
                 'ALTER ' || name || ' SET STATISTICS ' || nullif(stxstattarget, -1)]
    FROM pg_statistic_ext, snowflake_internal.object_name('pg_statistic_ext', id) name
    WHERE oid = id
$$;

-- "kind" is TRIGGER or RULE, and "state" is as in pg_trigger.tgenabled.
CREATE FUNCTION snowflake_internal.firing_statement(
    relation regclass, kind text, name name, state "char")
RETURNS text
LANGUAGE sql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
    SELECT format('ALTER TABLE ONLY %s %s %s %I', relation,
                  CASE state WHEN 'D' THEN 'DISABLE' WHEN 'O' THEN 'ENABLE'
                             WHEN 'R' THEN 'ENABLE REPLICA' WHEN 'A' THEN 'ENABLE ALWAYS' END,
                  kind, name)
$$;

CREATE FUNCTION snowflake_internal.policy_statement(id oid) RETURNS text
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT concat('CREATE ', snowflake_internal.object_name('pg_policy', id),
                  CASE WHEN NOT polpermissive THEN ' AS RESTRICTIVE' END,
                  ' FOR ', CASE polcmd WHEN 'r' THEN 'SELECT' WHEN 'a' THEN 'INSERT'
                                       WHEN 'w' THEN 'UPDATE' WHEN 'd' THEN 'DELETE' ELSE 'ALL' END,
                  ' TO ', (SELECT string_agg(snowflake_internal.role_name(role), ', ')
                           FROM unnest(polroles) role),
                  ' USING (' || pg_get_expr(polqual, polrelid) || ')',
                  ' WITH CHECK (' || pg_get_expr(polwithcheck, polrelid) || ')')
    FROM pg_policy WHERE oid = id
$$;

-- Only from PostgreSQL 15 on does a publication use columns, or have these fields.
CREATE FUNCTION snowflake_internal.publication_statement(id oid, action text) RETURNS text
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN concat(format('ALTER PUBLICATION %I %s TABLE ONLY %s', pubname, action, prrelid::regclass),
                  CASE action WHEN 'ADD' THEN concat(
                      (SELECT ' (' || string_agg(quote_ident(attname), ', ' ORDER BY attnum) || ')'
                       FROM pg_attribute WHERE attrelid = prrelid AND attnum = ANY (prattrs)),
                      ' WHERE (' || pg_get_expr(prqual, prrelid) || ')') END)
    FROM pg_publication_rel r JOIN pg_publication p ON p.oid = prpubid WHERE r.oid = id;
END
$$;

-- The first statement creates the object, unless its parent's does: that is so
-- for a partition's trigger.  NULL for a kind that we cannot create again.
-- The settings make constants read back exactly, in any session.
CREATE FUNCTION snowflake_internal.creation(d snowflake_internal.dependent) RETURNS text[]
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp
SET DateStyle = ISO SET IntervalStyle = postgres SET extra_float_digits = 3 AS $$
    SELECT CASE
        WHEN snowflake_internal.relkind_of((d).class, (d).id) IN ('v', 'm')
        THEN snowflake_internal.view_statements((d).id)
        WHEN snowflake_internal.relkind_of((d).class, (d).id) = 'i'
        THEN snowflake_internal.index_statements((d).id)
        WHEN (d).class = 'pg_trigger'::regclass
        THEN (SELECT ARRAY[CASE tgparentid WHEN 0 THEN pg_get_triggerdef(oid) END,
                           snowflake_internal.firing_statement(tgrelid, 'TRIGGER', tgname,
                                                               nullif(tgenabled, 'O')),
                           snowflake_internal.comment_statement('pg_constraint', tgconstraint)]
              FROM pg_trigger WHERE oid = (d).id)
        WHEN (d).class = 'pg_rewrite'::regclass
        THEN (SELECT ARRAY[rtrim(pg_get_ruledef(oid), ';'),
                           snowflake_internal.firing_statement(ev_class, 'RULE', rulename,
                                                               nullif(ev_enabled, 'O'))]
              FROM pg_rewrite WHERE oid = (d).id)
        WHEN (d).class = 'pg_policy'::regclass
        THEN ARRAY[snowflake_internal.policy_statement((d).id)]
        WHEN (d).class = 'pg_publication_rel'::regclass
        THEN ARRAY[snowflake_internal.publication_statement((d).id, 'ADD')]
        WHEN (d).class = 'pg_statistic_ext'::regclass
        THEN snowflake_internal.statistics_statements((d).id) END
$$;

-- The text of a dependent that can hold a query.  This is far quicker than creation().
CREATE FUNCTION snowflake_internal.query_of(d snowflake_internal.dependent) RETURNS text
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT CASE (d).class WHEN 'pg_class'::regclass THEN pg_get_viewdef((d).id)
                          WHEN 'pg_rewrite'::regclass THEN pg_get_ruledef((d).id)
                          WHEN 'pg_policy'::regclass THEN snowflake_internal.policy_statement((d).id) END
$$;

-- The dependents in an order in which they can be created, with their statements:
-- views from the bottom up, then all that hangs on a table or view.
CREATE FUNCTION snowflake_internal.in_creation_order(job snowflake_internal.job)
RETURNS TABLE (dependent snowflake_internal.dependent, statements text[])
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT (class, id, part, depth, cause)::snowflake_internal.dependent,
           CASE WHEN statements IS NOT NULL
                THEN snowflake_internal.recast(job, class, id, statements[1]) || statements[2:] END
    FROM unnest((job).dependents) WITH ORDINALITY,
         snowflake_internal.creation((class, id, part, depth, cause)) statements
    ORDER BY snowflake_internal.relkind_of(class, id) IN ('v', 'm') IS NOT TRUE,
             statements[1] IS NULL, ordinality
$$;

-- Indexes and statistics go with their materialized view, and a partition's
-- trigger with its parent's.
CREATE FUNCTION snowflake_internal.removal(job snowflake_internal.job) RETURNS text[]
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT ARRAY(
        SELECT CASE WHEN (d).class = 'pg_publication_rel'::regclass
                    THEN snowflake_internal.publication_statement((d).id, 'DROP')
                    ELSE 'DROP ' || snowflake_internal.object_name((d).class, (d).id) END
        FROM snowflake_internal.in_creation_order(job) WITH ORDINALITY o (d, statements, n)
        WHERE statements[1] IS NOT NULL AND (d).class <> 'pg_statistic_ext'::regclass
          AND snowflake_internal.relkind_of((d).class, (d).id) IS DISTINCT FROM 'i'
        ORDER BY n DESC)
$$;

CREATE FUNCTION snowflake_internal.recreation(job snowflake_internal.job) RETURNS text[]
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT ARRAY(
        SELECT unnest(statements || snowflake_internal.comment_statement((d).class, (d).id))
        FROM snowflake_internal.in_creation_order(job) o (d, statements))
$$;

-- The materialized views that hold rows, from the bottom up.
CREATE FUNCTION snowflake_internal.filled_views(job snowflake_internal.job) RETURNS SETOF regclass
LANGUAGE sql STABLE ROWS 1 SET search_path = pg_catalog, pg_temp AS $$
    SELECT c.oid
    FROM unnest((job).dependents) WITH ORDINALITY d
    JOIN pg_class c ON (c.tableoid, c.oid) = (d.class, d.id)
    WHERE relkind = 'm' AND relispopulated ORDER BY ordinality
$$;
