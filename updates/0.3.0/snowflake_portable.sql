-- Release 0.2.0 kept no record of what it made.
installed_names := '{snowflake_layout, snowflake_layouts, snowflake_describe, snowflake_layout_of,
    snowflake_nextval, snowflake_nextvals, snowflake_id, snowflake_advance, snowflake_set_worker,
    snowflake_worker, snowflake_time, snowflake_parse, snowflake_compose, snowflake_min,
    snowflake_max, snowflake_within, snowflake_to_text, snowflake_from_text,
    snowflake_try_from_text, snowflake_convert, snowflake_convert_all, snowflake_convert_plan}';

-- The identity is sealed as it stands; see src/portable/state.sql.
CREATE SEQUENCE snowflake_internal.seal MINVALUE 0;
PERFORM setval('snowflake_internal.seal', -identity & 4294967295)
FROM pg_sequence_last_value('snowflake_internal.identity') identity WHERE identity <> 0;
IF extension IS NOT NULL THEN
    PERFORM pg_extension_config_dump('snowflake_internal.seal', '');
END IF;
