-- As an extension's members, the sequences would be left out of a dump.  A restored
-- database would then start from the wall clock, as worker 0, without a word.
DO $$
DECLARE
    sequence regclass;
BEGIN
    FOR sequence IN
        SELECT oid FROM pg_catalog.pg_class
        WHERE relnamespace = 'snowflake_internal'::regnamespace::oid AND relkind = 'S'
    LOOP
        PERFORM pg_catalog.pg_extension_config_dump(sequence, '');
    END LOOP;
END
$$;
