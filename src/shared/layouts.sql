-- Layouts as text, which is how the conversions and the check pass them around.
--
-- A function body in quotes cannot name the extension's schema.  These bodies are
-- bound when they are created, so they can.

-- The SQL edition may be no extension, so this goes by the type.
CREATE FUNCTION snowflake_internal.extension_schema() RETURNS regnamespace
STABLE SET search_path = pg_catalog, pg_temp
RETURN (SELECT typnamespace FROM pg_type WHERE oid = pg_typeof(NULL::@schema@.snowflake_layout));

CREATE FUNCTION snowflake_internal.specification(layout text) RETURNS text
IMMUTABLE SET search_path = pg_catalog, pg_temp
RETURN (@schema@.snowflake_describe(layout::@schema@.snowflake_layout)).specification;

-- The SQL edition has no operator for this.
CREATE FUNCTION snowflake_internal.same_layout(a text, b text) RETURNS boolean
IMMUTABLE SET search_path = pg_catalog, pg_temp
RETURN snowflake_internal.specification(a) = snowflake_internal.specification(b);

-- A layout as people write it: the name of its preset, or else its specification.
CREATE FUNCTION snowflake_internal.short_layout(layout text) RETURNS text
LANGUAGE sql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
    SELECT coalesce((SELECT name FROM unnest('default'::text || snowflake_internal.presets()) name
                     WHERE snowflake_internal.same_layout(name, layout) LIMIT 1),
                    snowflake_internal.specification(layout))
$$;

CREATE FUNCTION snowflake_internal.life_end(layout text)
RETURNS timestamptz IMMUTABLE
RETURN (@schema@.snowflake_describe(layout::@schema@.snowflake_layout)).usable_until;

-- The share of a layout's life that has passed, or of the values up to "capacity" if
-- that is more.
CREATE FUNCTION snowflake_internal.life_used(layout text, capacity numeric) RETURNS numeric
STABLE SET search_path = pg_catalog, pg_temp
RETURN (SELECT CASE WHEN now() >= usable_until THEN 1 ELSE greatest(
                   extract(epoch FROM now() - epoch) / extract(epoch FROM usable_until - epoch),
                   @schema@.snowflake_min(now(), layout::@schema@.snowflake_layout) / (capacity + 1)) END
        FROM @schema@.snowflake_describe(layout::@schema@.snowflake_layout));

-- The datacenter and worker numbers in an ID.
CREATE FUNCTION snowflake_internal.numbers_in(id bigint, layout text) RETURNS integer[]
IMMUTABLE STRICT SET search_path = pg_catalog, pg_temp
RETURN (SELECT ARRAY[datacenter_id, worker_id] FROM @schema@.snowflake_parse(id, layout::@schema@.snowflake_layout));

-- Drawing a real ID also proves that the layout works on this server.  A dry
-- run in a read-only transaction makes do with a bound.
CREATE FUNCTION snowflake_internal.next_id(layout text) RETURNS bigint
SET search_path = pg_catalog, pg_temp
RETURN CASE WHEN current_setting('transaction_read_only')::boolean
            THEN @schema@.snowflake_max(snowflake_internal.reached(), layout::@schema@.snowflake_layout)
            ELSE @schema@.snowflake_nextval(layout::@schema@.snowflake_layout) END;

-- Does a value carry the same numbers as one of these IDs?
CREATE FUNCTION snowflake_internal.has_numbers_of(id bigint, ids bigint[], layout text) RETURNS boolean
LANGUAGE sql IMMUTABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
    SELECT CASE WHEN snowflake_internal.time_of(id, layout) IS NOT NULL
                THEN snowflake_internal.numbers_in(id, layout)
                     IN (SELECT snowflake_internal.numbers_in(unnest(ids), layout)) END
$$;
