-- The private routines and types are made anew by each update, so they can change
-- freely.  If a user's object depends on one, the update fails: nothing cascades.
FOR object IN
    SELECT kind, string_agg((pg_identify_object(class, id, 0)).identity, ', ') AS identities
    FROM (SELECT 'ROUTINE', tableoid, oid, proname, pronamespace FROM pg_proc
          UNION ALL
          SELECT 'TYPE', t.tableoid, t.oid, typname, typnamespace
          FROM pg_type t JOIN pg_class c ON c.oid = typrelid
          WHERE relkind = 'c'
         ) objects (kind, class, id, name, schema)
    WHERE schema = private::regnamespace AND name <> ALL (lasting_names)
      AND (extension IS NULL
           OR EXISTS (SELECT FROM pg_depend WHERE (classid, objid, refobjid) = (class, id, extension)))
    GROUP BY kind ORDER BY kind
LOOP
    EXECUTE format('DROP %s %s', object.kind, object.identities);
END LOOP;
