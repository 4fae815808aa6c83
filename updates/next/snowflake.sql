\echo Use "ALTER EXTENSION snowflake UPDATE" to load this file. \quit

-- The conversion's helpers of 0.1.0 that are gone, or take other arguments.
DROP FUNCTION snowflake_internal.announce_conversion, snowflake_internal.column_references,
    snowflake_internal.column_users, snowflake_internal.conversion,
    snowflake_internal.key_blockers, snowflake_internal.key_columns,
    snowflake_internal.key_sequences, snowflake_internal.lock_for_conversion,
    snowflake_internal.narrow_columns, snowflake_internal.owner_blockers,
    snowflake_internal.refuse_if_blocked, snowflake_internal.require_own_integer,
    snowflake_internal.row_blockers, snowflake_internal.widening_blockers;
DROP TYPE snowflake_internal.blocker;
