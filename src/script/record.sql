-- A plain script has no row in pg_extension to say which release it is, and what it made.
EXECUTE format('CREATE OR REPLACE FUNCTION %I.installed(OUT release text, OUT names name[])'
               ' RETURN (%L::text, %L::name[])', private, version, lasting_names);
EXECUTE format('COMMENT ON SCHEMA %I IS %L', private, format('snowflake %s, SQL edition', version));
