-- Every grant, in every edition.  This is a part of src/script/frame.sql.
--
-- A guarded object is open to its owner, to the roles named here, and to those that
-- are granted it after the installation.  ALTER DEFAULT PRIVILEGES does not open it.
-- The other public objects follow the default privileges.  An internal routine runs
-- with the caller's rights unless it is safe for all, so it is open to all, and a
-- role needs no grant but on the documented functions.  A private one has no other
-- grant, which a dump would name although a later release may lack the routine.
--
-- A GRANT or REVOKE in an extension's script makes an object's present rights its
-- initial ones, which pg_dump leaves out.  So we touch an object only where it is wrong.
FOR object IN
    WITH rules (name, is_guarded, privilege, grantees) AS (VALUES
        ('snowflake_internal',      true,  'USAGE',   '{public}'::name[]),
        ('snowflake_layouts',       false, 'SELECT',  '{public}'),
        ('snowflake_keys',          false, 'SELECT',  '{public}'),
        ('snowflake_conversions',   false, 'SELECT',  '{public}'),
        ('snowflake_advance',       true,  'EXECUTE', '{}'),
        ('snowflake_accept_clock',  true,  'EXECUTE', '{}'),
        ('snowflake_reset_horizon', true,  'EXECUTE', '{}'),
        ('snowflake_status',        true,  'SELECT',  '{pg_monitor}'),
        ('status',                  true,  'EXECUTE', '{pg_monitor}'),
        ('pending_settings',        true,  'EXECUTE', '{pg_monitor}'),
        ('doubts',                  true,  'EXECUTE', '{pg_monitor}'),
        ('keeper_can_run',          true,  'EXECUTE', '{pg_monitor}'),
        ('snowflake_registry',      true,  'USAGE',   '{snowflake_registry_client, pg_monitor}'),
        ('holders',                 true,  'SELECT',  '{pg_monitor}'),
        ('acquire',                 true,  'EXECUTE', '{snowflake_registry_client}'),
        ('renew',                   true,  'EXECUTE', '{snowflake_registry_client}'),
        ('release',                 true,  'EXECUTE', '{snowflake_registry_client}')
    ), objects (class, id, name, schema, kind, owner, acl, acl_kind) AS (
        SELECT tableoid, oid, proname, pronamespace, 'ROUTINE', proowner, proacl, 'f'::"char"
        FROM pg_proc
        -- The public functions of the SQL edition test their caller themselves.
        WHERE probin IS NOT NULL OR pronamespace = private::regnamespace
        UNION ALL
        SELECT tableoid, oid, relname, relnamespace, 'TABLE', relowner, relacl,
               CASE relkind WHEN 'S' THEN 's' ELSE 'r' END::"char"
        FROM pg_class WHERE relkind IN ('r', 'v', 'S')
        UNION ALL
        SELECT tableoid, oid, nspname, oid, 'SCHEMA', nspowner, nspacl, 'n'
        FROM pg_namespace WHERE nspname = private
    )
    SELECT class, id, owner, is_new, is_open, initprivs,
           kind || ' ' || (pg_identify_object(class, id, 0)).identity AS identity,
           coalesce(is_guarded, NOT is_open OR name <> ALL (lasting_names)) AS is_guarded,
           coalesce(acl, acldefault(acl_kind, owner)) AS acl,
           acldefault(acl_kind, owner) AS default_acl,
           CASE WHEN is_open THEN 'EXECUTE' ELSE rules.privilege END AS privilege,
           ARRAY(SELECT CASE grantee WHEN 'public' THEN 0 ELSE grantee::regrole::oid END
                 FROM unnest(CASE WHEN is_open THEN '{public}' ELSE grantees END) grantee) AS grantees
    FROM objects
    LEFT JOIN rules USING (name)
    LEFT JOIN pg_init_privs ON (classoid, objoid, objsubid) = (class, id, 0),
    LATERAL (SELECT id <> ALL (existing),
                    kind = 'ROUTINE' AND private = 'snowflake_internal' AND rules.name IS NULL
            ) facts (is_new, is_open)
    WHERE CASE WHEN schema = private::regnamespace
               THEN is_new OR name = ANY (lasting_names || private)
               ELSE schema = target AND starts_with(name, 'snowflake_') AND rules.name = ANY (lasting_names)
                    AND NOT coalesce(namesakes, '{}') ? id::text END
LOOP
    FOR privilege IN
        SELECT privilege_type, CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END AS role
        FROM (SELECT grantee, object.privilege FROM unnest(object.grantees) grantee
              WHERE object.is_new OR object.is_open
              UNION
              SELECT grantee, privilege_type FROM aclexplode(object.default_acl)
              WHERE object.is_new AND grantee = object.owner
              EXCEPT
              SELECT grantee, privilege_type FROM aclexplode(object.acl)) missing (grantee, privilege_type)
    LOOP
        EXECUTE format('GRANT %s ON %s TO %s', privilege.privilege_type, object.identity, privilege.role);
    END LOOP;

    -- Up to release 0.2.0, default privileges did open some of these objects.  Such
    -- a right is among the initial ones, unlike one that was granted afterwards.
    FOR privilege IN
        SELECT privilege_type, CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END AS role
        FROM (SELECT grantee, privilege_type FROM aclexplode(object.acl)
              INTERSECT
              SELECT grantee, privilege_type
              FROM aclexplode(CASE WHEN object.is_new THEN object.acl ELSE object.initprivs END)) initial
        WHERE object.is_guarded AND grantee <> object.owner
          AND (privilege_type = object.privilege AND
               (grantee = ANY (object.grantees) OR 0 = ANY (object.grantees) AND NOT object.is_open)) IS NOT TRUE
    LOOP
        EXECUTE format('REVOKE %s ON %s FROM %s CASCADE',
                       privilege.privilege_type, object.identity, privilege.role);
        IF NOT object.is_new THEN
            RAISE WARNING '% loses % on %, which it had from default privileges',
                privilege.role, privilege.privilege_type, object.identity
                USING HINT = 'If the role needs that right, grant it again.';
        END IF;
    END LOOP;

    -- The REVOKE has made the users' own grants initial, and no statement undoes that.
    IF FOUND AND NOT object.is_new THEN
        UPDATE pg_init_privs
        SET initprivs = ARRAY(SELECT item FROM unnest(object.initprivs) item
                              WHERE (SELECT min(grantee) FROM aclexplode(ARRAY[item]))
                                    = ANY (object.grantees || object.owner))
        WHERE (classoid, objoid, objsubid) = (object.class, object.id, 0);

        DELETE FROM pg_shdepend
        WHERE dbid = (SELECT oid FROM pg_database WHERE datname = current_database())
          AND (classid, objid, deptype) = (object.class, object.id, 'i')
          AND refobjid <> ALL (object.grantees || object.owner);
    END IF;
END LOOP;

-- These views read no table, so they need none of their owner's rights, and security
-- advisors report a view that has them.  Replacing a view clears this option.
IF private = 'snowflake_internal' AND current_setting('server_version_num')::integer >= 150000 THEN
    FOREACH list IN ARRAY '{snowflake_layouts, snowflake_keys, snowflake_conversions}'::text[] LOOP
        EXECUTE format('ALTER VIEW %s.%I SET (security_invoker = true)', target, list);
    END LOOP;
END IF;
