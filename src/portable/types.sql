-- A layout and a text form, as the functions work with them.

-- An absent field has a width, a shift and a maximum of zero.  A maximum is the
-- largest value that leaves the ID's sign bit clear.
CREATE TYPE snowflake_internal.field AS (width integer, shift integer, maximum bigint);

CREATE TYPE snowflake_internal.layout AS (
    specification text, epoch_ms bigint, unit_ms integer, bits integer, last_tick bigint,
    "time" snowflake_internal.field, datacenter snowflake_internal.field,
    worker snowflake_internal.field, rollback snowflake_internal.field,
    sequence snowflake_internal.field);

-- What a draw needs of a layout.  The values are those of its logical clock, and
-- number_bits marks the bits of an identity that the layout has room for.
CREATE TYPE snowflake_internal.mold AS (
    clock_width integer, first_value bigint, last_value bigint, number_bits bigint,
    time_shift integer, datacenter_shift integer, worker_shift integer, sequence_shift integer,
    specification text);

-- The digits of a text form, and how many of them an ID has at least.
CREATE TYPE snowflake_internal.alphabet AS (name text, digits text, width integer);
