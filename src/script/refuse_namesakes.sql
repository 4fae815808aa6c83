SELECT string_agg(pg_describe_object(class, id, 0), ', ') INTO list
FROM (SELECT tableoid, oid, xmin FROM pg_proc WHERE pronamespace = target
      UNION ALL
      SELECT tableoid, oid, xmin FROM pg_class WHERE relnamespace = target
     ) objects (class, id, row_version)
WHERE namesakes ->> id::text <> row_version::text;
IF list IS NOT NULL THEN
    RAISE duplicate_object USING
        MESSAGE = format('snowflake needs the name of your %s', list),
        HINT = 'Nothing was changed.  Rename that, then try again.';
END IF;
