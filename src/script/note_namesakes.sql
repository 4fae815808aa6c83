-- CREATE OR REPLACE would overwrite a user's function or view that has a name of ours.
-- The server prevents that only for an extension, and only from release 14.5 on.
namesakes := jsonb_object_agg(id, row_version::text)
FROM (SELECT tableoid, oid, xmin, proname, pronamespace, proowner FROM pg_proc
      UNION ALL
      SELECT tableoid, oid, xmin, relname, relnamespace, relowner FROM pg_class
     ) objects (class, id, row_version, name, schema, owner)
WHERE schema = target AND name = ANY (lasting_names) AND id = ANY (existing)
  AND NOT EXISTS (SELECT FROM pg_depend WHERE (classid, objid, refobjid) = (class, id, extension))
  AND (is_remnant OR NOT (name = ANY (installed_names) AND pg_get_userbyid(owner) = current_user));
