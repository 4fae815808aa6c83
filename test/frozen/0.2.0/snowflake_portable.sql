-- From snowflake 0.2.0. Run this as the database's owner.
BEGIN;

-- These are the settings under which CREATE EXTENSION would run it.
SET LOCAL check_function_bodies = off;
SET LOCAL standard_conforming_strings = on;
DO $$ BEGIN PERFORM pg_catalog.set_config('search_path',
    pg_catalog.format('%I, pg_temp', pg_catalog.current_schema()), true); END $$;

-- The SQL edition of snowflake, for hosts that load no C.  See docs/portable.md.

-- Nothing in this schema is for users to call, but the functions that run with
-- their rights must be able to name what is in it.
CREATE SCHEMA snowflake_internal;

GRANT USAGE ON SCHEMA snowflake_internal TO PUBLIC;

-- As a script, the edition has no row in pg_extension to say which release it is.
COMMENT ON SCHEMA snowflake_internal IS 'snowflake 0.2.0, SQL edition';

-- A constraint here would run for each row, and keep the planner from folding a
-- layout into a constant.  So a layout is checked where it is used.
CREATE DOMAIN snowflake_layout AS text;

COMMENT ON DOMAIN snowflake_layout IS 'which bits of an ID mean what';

CREATE FUNCTION snowflake_internal.preset_table()
RETURNS TABLE (name text, specification text) IMMUTABLE PARALLEL SAFE
BEGIN ATOMIC VALUES
    ('default','time:41 datacenter:5 worker:5 sequence:12 epoch=1577836800000 unit=1ms'),
    ('js53','time:41 worker:4 sequence:8 epoch=1577836800000 unit=1ms'),
    ('rollback','time:41 datacenter:5 worker:5 rollback:2 sequence:10 epoch=1577836800000 unit=1ms'),
    ('twitter','time:41 datacenter:5 worker:5 sequence:12 epoch=1288834974657 unit=1ms'),
    ('discord','time:42 datacenter:5 worker:5 sequence:12 epoch=1420070400000 unit=1ms'),
    ('instagram','time:41 worker:13 sequence:10 epoch=1314220021721 unit=1ms'),
    ('mastodon','time:48 sequence:16 epoch=0 unit=1ms'),
    ('sonyflake','time:39 sequence:8 worker:16 epoch=1409529600000 unit=10ms'),
    ('sonyflake_v2','time:39 sequence:8 worker:16 epoch=1735689600000 unit=10ms'),
    ('leaf','time:41 worker:10 sequence:12 epoch=1288834974657 unit=1ms'),
    ('baidu','time:28 worker:22 sequence:13 epoch=1463673600000 unit=1000ms'),
    ('butterfly','time:41 sequence:9 worker:13 epoch=1582300800000 unit=1ms'),
    ('seata','worker:10 time:41 sequence:12 epoch=1588435200000 unit=1ms'),
    ('mybatis_plus','time:41 datacenter:5 worker:5 sequence:12 epoch=1288834974657 unit=1ms'),
    ('hutool','time:41 datacenter:5 worker:5 sequence:12 epoch=1288834974657 unit=1ms'),
    ('shardingsphere','time:41 worker:10 sequence:12 epoch=1477958400000 unit=1ms'),
    ('tsid','time:42 worker:10 sequence:12 epoch=1577836800000 unit=1ms'),
    ('pgedge','time:41 worker:10 sequence:12 epoch=1672531200000 unit=1ms'),
    ('pg_snowid','time:42 worker:10 sequence:12 epoch=1704067200000 unit=1ms'),
    ('yitter','time:51 worker:6 sequence:6 epoch=1582136402000 unit=1ms'),
    ('idgen','time:41 worker:10 sequence:12 epoch=1420070400000 unit=1ms'),
    ('tiktok','time:32 worker:1 sequence:31 epoch=0 unit=1000ms'),
    ('linkedin','time:41 worker:10 sequence:12 epoch=0 unit=1ms')
; END;

-- A layout as the functions work with it, and small helpers that they share.

-- An absent field has a width, a shift and a maximum of zero.  A maximum is the
-- largest value that leaves the ID's sign bit clear.
CREATE TYPE snowflake_internal.field AS (width integer, shift integer, maximum bigint);

CREATE TYPE snowflake_internal.layout AS (
    specification text, epoch_ms bigint, unit_ms integer, bits integer, last_tick bigint,
    "time" snowflake_internal.field, datacenter snowflake_internal.field,
    worker snowflake_internal.field, rollback snowflake_internal.field,
    sequence snowflake_internal.field);

CREATE FUNCTION snowflake_internal.mask(bits integer) RETURNS bigint
IMMUTABLE PARALLEL SAFE RETURN ~(-1::bigint << bits);

-- No layout lives past this Unix time, so that timestamptz holds every tick.
CREATE FUNCTION snowflake_internal.limit_ms() RETURNS bigint
IMMUTABLE PARALLEL SAFE RETURN 9000000000000000;

-- One multiplication would go through a float, which cannot hold every instant.
CREATE FUNCTION snowflake_internal.instant(unix_ms bigint) RETURNS timestamptz
IMMUTABLE PARALLEL SAFE
RETURN (timestamp 'epoch' + unix_ms / 3600000 * interval '1 hour'
                          + unix_ms % 3600000 * interval '1 ms') AT TIME ZONE interval '0';

CREATE FUNCTION snowflake_internal.check_size(input text) RETURNS void
LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF octet_length(input) > 1024 THEN
        RAISE program_limit_exceeded USING MESSAGE = 'input is too long',
            DETAIL = format('It has %s bytes, and the limit is 1024.', octet_length(input));
    END IF;
END
$$;

-- What people put between words, and leave around them.
CREATE FUNCTION snowflake_internal.separators() RETURNS text
IMMUTABLE PARALLEL SAFE RETURN E' ,\t\n\x0b\f\r';

-- A name without its letter case, separators, "-" and "_".
CREATE FUNCTION snowflake_internal.spelling(name text) RETURNS text
IMMUTABLE PARALLEL SAFE
RETURN translate(lower(name COLLATE "C"), snowflake_internal.separators() || '-_', '');

-- Reading a layout.  This follows src/core/layout_text.c, and a seeded test holds
-- the two to the same results and the same errors.

CREATE FUNCTION snowflake_internal.presets() RETURNS text[]
IMMUTABLE PARALLEL SAFE RETURN ARRAY(SELECT name FROM snowflake_internal.preset_table());

CREATE FUNCTION snowflake_internal.preset_named(given text) RETURNS text
IMMUTABLE PARALLEL SAFE
RETURN (SELECT specification FROM snowflake_internal.preset_table()
        WHERE snowflake_internal.spelling(name) = snowflake_internal.spelling(given));

-- With no "part", the text as a whole is incomplete.
CREATE FUNCTION snowflake_internal.refuse_layout(whole text, part text, reason text) RETURNS void
LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RAISE invalid_text_representation USING
        MESSAGE = coalesce('invalid snowflake layout at "' || part || '"',
                           format('incomplete snowflake layout "%s"', whole)),
        DETAIL = reason,
        HINT = format('A specification looks like "%s".', snowflake_internal.preset_named('default'));
END
$$;

-- This and the next function give a value, or the reason why the text is none.
CREATE FUNCTION snowflake_internal.read_epoch(value text, OUT epoch_ms numeric, OUT reason text)
LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    date text := substring(value FROM '^[0-9/.-]*');
    "time" text := substr(value, length(date) + 1);
BEGIN
    IF value ~ '^[+-]?[0-9]+$' THEN
        epoch_ms := value;
    ELSIF date !~ '^[0-9]{4}[/.-].{3,5}$' THEN
        reason := 'The epoch is Unix milliseconds, or a date that starts with its year, such as 2020-01-31.';
    ELSIF "time" !~ '^(t?[[:space:]]*[0-9:.]+[[:space:]]*([+-][0-9:]*|z|utc))?$' THEN
        reason := 'An epoch with a time of day needs a numeric offset or Z, such as 2020-01-31T08:00+08:00.';
    ELSE
        -- With the year first and a numeric offset, no setting can change the meaning.
        "time" := regexp_replace(ltrim(coalesce(nullif("time", ''), '00:00z'), 't'), 'z|utc', '+00');
        epoch_ms := 1000 * extract(epoch FROM (date || ' ' || "time")::timestamptz);
    END IF;

    IF epoch_ms % 1 <> 0 THEN
        reason := 'The epoch must be a whole millisecond.';
    ELSIF epoch_ms NOT BETWEEN -62135596800000 AND 253402300799999 THEN
        reason := 'The epoch must lie in the years 1 to 9999; a number counts Unix milliseconds.';
    END IF;
END
$$;

CREATE FUNCTION snowflake_internal.read_item(name text, value text, OUT number numeric, OUT reason text)
LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF name = 'epoch' THEN
        SELECT * INTO number, reason FROM snowflake_internal.read_epoch(value);
    ELSIF name = 'unit' THEN
        number := CASE WHEN value ~ '^[+]?0*1[[:space:]]*s$' THEN 1000
                       ELSE substring(value FROM '^[+]?([0-9]+)[[:space:]]*ms$')::numeric END;
        IF number BETWEEN 1 AND 1000 IS NOT TRUE THEN
            reason := 'The unit is a whole number of milliseconds from 1ms to 1000ms, or 1s.';
        END IF;
    ELSE
        number := substring(value FROM '^[0-9]+$');
        reason := CASE
            WHEN number IS NULL THEN 'A field''s width is a whole number of bits.'
            WHEN number = 0 AND name IN ('time', 'sequence')
            THEN 'The time and the sequence need at least 1 bit each.'
            WHEN number > 31 AND name <> 'time' THEN 'Only the time may have more than 31 bits.'
            WHEN number > 63 THEN 'The fields add up to more than 64 bits.' END;
    END IF;
END
$$;

-- Reads a list of items, as the changes to a preset if "names" has its fields.
-- "names" lists the fields from the top bit down, and "numbers" has each item's value.
CREATE FUNCTION snowflake_internal.read_items(items text, INOUT names text[], INOUT numbers jsonb)
LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    is_preset CONSTANT boolean := cardinality(names) > 0;
    seen text[] := '{}';
    bits numeric := 0;
    item text;
    name text;
    value text;
    number numeric;
    reason text;
BEGIN
    items := btrim(items, snowflake_internal.separators());
    FOREACH item IN ARRAY array_remove(snowflake_internal.split_items(items), '') LOOP
        name := snowflake_internal.spelling(substring(item FROM '^([a-zA-Z][a-zA-Z_]*)[[:space:]]*[:=]'));
        value := ltrim(lower(substring(item FROM '[:=](.*)')), snowflake_internal.separators());
        IF name = 'epoch' THEN
            value := replace(value, ',', '');
        END IF;

        reason := CASE
            WHEN name IS NULL
            THEN 'This is neither a preset''s name nor an item, which is a name and a value such as time:41 or unit=1ms.'
            WHEN name NOT IN ('time', 'datacenter', 'worker', 'rollback', 'sequence', 'epoch', 'unit')
            THEN 'The known names are time, datacenter, worker, rollback, sequence, epoch and unit.'
            WHEN name = ANY (seen) THEN 'This name is given twice.'
            WHEN snowflake_internal.preset_named(substring(item FROM '[[:space:],]([^[:space:],]+)$')) IS NOT NULL
            THEN 'A preset''s name comes first, before the items that change it.'
            WHEN octet_length(value) > 48 THEN 'The value is too long.' END;
        IF reason IS NULL THEN
            SELECT * INTO number, reason FROM snowflake_internal.read_item(name, value);
        END IF;

        IF reason IS NULL AND name NOT IN ('epoch', 'unit') THEN
            bits := bits + number;
            IF is_preset THEN
                reason := CASE WHEN number > 0 AND name <> ALL (names) THEN
                    'The preset has no such field: write the whole specification, to show where it goes.' END;
            ELSE
                names := names || name;
                reason := CASE
                    WHEN bits > 64 THEN 'The fields add up to more than 64 bits.'
                    WHEN name = 'time' AND 'sequence' = ANY (seen)
                    THEN 'The time must come before the sequence: list the top bits first.' END;
            END IF;
        END IF;

        IF reason IS NOT NULL THEN
            PERFORM snowflake_internal.refuse_layout(items, item, reason);
        END IF;
        seen := seen || name;
        numbers := numbers || jsonb_build_object(name, trunc(number));
    END LOOP;
END
$$;

-- A value runs up to the next item, so it may hold spaces, as a timestamp does.
CREATE FUNCTION snowflake_internal.split_items(items text) RETURNS text[]
IMMUTABLE PARALLEL SAFE
RETURN regexp_split_to_array(items, '[[:space:],]+(?=[a-zA-Z][a-zA-Z_]*[[:space:]]*[:=])');

CREATE FUNCTION snowflake_internal.assemble(names text[], numbers jsonb)
RETURNS snowflake_internal.layout
LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    layout snowflake_internal.layout;
    field snowflake_internal.field := (0, 0, 0);
    name text;
BEGIN
    layout := ('', numbers ->> 'epoch', coalesce(numbers ->> 'unit', '1'), 0, 0,
               field, field, field, field, field);
    FOR place IN REVERSE cardinality(names) .. 1 LOOP
        name := names[place];
        field.width := numbers ->> name;
        CONTINUE WHEN field.width = 0;
        field.shift := layout.bits;
        field.maximum := snowflake_internal.mask(greatest(0, least(field.width, 63 - field.shift)));

        CASE name
            WHEN 'time' THEN layout."time" := field;
            WHEN 'datacenter' THEN layout.datacenter := field;
            WHEN 'worker' THEN layout.worker := field;
            WHEN 'rollback' THEN layout.rollback := field;
            WHEN 'sequence' THEN layout.sequence := field;
        END CASE;
        layout.bits := layout.bits + field.width;
        layout.specification := name || ':' || field.width || ' ' || layout.specification;
    END LOOP;

    layout.specification := layout.specification
                            || format('epoch=%s unit=%sms', layout.epoch_ms, layout.unit_ms);
    layout.last_tick := least((layout."time").maximum,
                              (snowflake_internal.limit_ms() - layout.epoch_ms) / layout.unit_ms);
    RETURN layout;
END
$$;

CREATE FUNCTION snowflake_internal.parse_layout(given text) RETURNS snowflake_internal.layout
LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    whole text COLLATE "C" := given;
    head text;
    preset text;
    changes text;
    names text[] := '{}';
    numbers jsonb := '{}';
    missing text;
    layout snowflake_internal.layout;
BEGIN
    PERFORM snowflake_internal.check_size(whole);
    head := (snowflake_internal.split_items(whole))[1];
    preset := snowflake_internal.preset_named(head);
    IF preset IS NULL AND whole !~ '[:=]' THEN
        RAISE invalid_text_representation USING
            MESSAGE = format('unknown snowflake layout "%s"', whole),
            DETAIL = format('The presets are %s.', array_to_string(snowflake_internal.presets(), ', ')),
            HINT = format('Name one of them, or write a specification such as "%s".',
                          snowflake_internal.preset_named('default'));
    END IF;

    SELECT * INTO names, numbers FROM snowflake_internal.read_items(coalesce(preset, whole), names, numbers);
    IF preset IS NOT NULL THEN
        changes := ltrim(substr(whole, length(head) + 1), snowflake_internal.separators());
        SELECT * INTO names, numbers FROM snowflake_internal.read_items(changes, names, numbers);
    END IF;

    missing := CASE WHEN NOT numbers ? 'time' THEN 'The time field is missing.'
                    WHEN NOT numbers ? 'sequence' THEN 'The sequence field is missing.'
                    WHEN NOT numbers ? 'epoch' THEN 'The epoch is missing.' END;
    IF missing IS NOT NULL THEN
        PERFORM snowflake_internal.refuse_layout(whole, NULL, missing);
    END IF;

    layout := snowflake_internal.assemble(names, numbers);
    IF layout.bits > 64 THEN
        PERFORM snowflake_internal.refuse_layout(whole, changes, 'The fields add up to more than 64 bits.');
    END IF;
    PERFORM snowflake_internal.doubt_epoch(layout.epoch_ms, refuse => false);
    RETURN layout;
END
$$;

-- Warning of a number that is probably not the epoch that was meant, or refusing
-- to generate with it.  This follows src/core/epoch_doubt.c.

CREATE FUNCTION snowflake_internal.doubt_epoch(epoch_ms bigint, refuse boolean) RETURNS void
LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    digits text := epoch_ms;
    parts text[];
    diagnosis text;
    detail text;
    hint text;
BEGIN
    IF epoch_ms <= 0 OR epoch_ms BETWEEN 220924800000 AND 4102444799999 THEN
        RETURN;
    END IF;

    -- The digits as YYYYMMDDhhmmss, with the least value for each part that is left out.
    parts := regexp_match(
        digits || CASE WHEN length(digits) % 2 = 0 THEN substr('00000101000000', length(digits) + 1) END,
        '^(19[7-9].|20..)(0[1-9]|1[0-2])(0[1-9]|[12].|3[01])([01].|2[0-3])([0-5].)([0-5].)$');
    IF parts IS NOT NULL AND length(digits) >= 4 THEN
        diagnosis := CASE length(digits) WHEN 4 THEN 'looks like a year'
                          ELSE 'looks like a date without hyphens' END;
        hint := replace(format('Write epoch=%s-%s-%sT%s:%s:%sZ.', VARIADIC parts), 'T00:00:00Z', '');
    ELSIF length(digits) IN (9, 10) THEN
        diagnosis := 'looks like seconds, not milliseconds';
        hint := format('Write epoch=%s000.', digits);
    ELSE
        diagnosis := CASE WHEN epoch_ms < 220924800000 THEN 'is unusually early' ELSE 'is unusually late' END;
        hint := 'Write Unix milliseconds, or a date such as epoch=2020-01-31.';
    END IF;

    detail := format('As Unix milliseconds, %s is %s.', digits, snowflake_internal.instant(epoch_ms));
    IF refuse THEN
        RAISE invalid_parameter_value USING
            MESSAGE = 'the layout''s epoch ' || diagnosis, DETAIL = detail, HINT = hint;
    END IF;
    RAISE WARNING 'the layout''s epoch %', diagnosis USING DETAIL = detail, HINT = hint;
END
$$;

-- Layouts, as the other functions get them.
--
-- Each public function is one SQL expression that passes layout_named(layout) to
-- the function that does the work.  The planner inlines that expression and folds
-- the layout into a constant, so it is read once for a statement, not for each row.

-- Even once for a statement is slow, so the presets are read now.  A dump names
-- them by their specifications.
DO $$
BEGIN
    EXECUTE (
        SELECT format('CREATE FUNCTION snowflake_internal.layout_named(layout text)'
                      ' RETURNS snowflake_internal.layout LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE'
                      ' SET search_path = pg_catalog, pg_temp AS %L',
                      format('BEGIN RETURN CASE %s ELSE snowflake_internal.parse_layout(layout) END; END',
                             string_agg(format(E'\nWHEN layout IN (%L, %L) THEN %L::snowflake_internal.layout',
                                               name, specification,
                                               snowflake_internal.parse_layout(specification)), '')))
        FROM snowflake_internal.preset_table());
END
$$;

CREATE FUNCTION snowflake_internal.tick_start(layout snowflake_internal.layout, tick bigint)
RETURNS timestamptz IMMUTABLE PARALLEL SAFE
RETURN snowflake_internal.instant((layout).epoch_ms + tick * (layout).unit_ms);

CREATE FUNCTION snowflake_internal.last_instant(layout snowflake_internal.layout)
RETURNS timestamptz IMMUTABLE PARALLEL SAFE
RETURN snowflake_internal.tick_start(layout, (layout).last_tick + 1) - interval '1 us';

-- The tick that holds an instant, or the microsecond before it; -1 before the epoch.
CREATE FUNCTION snowflake_internal.tick_at(layout snowflake_internal.layout, ts timestamptz,
    just_before boolean DEFAULT false)
RETURNS bigint
LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    since_us numeric := least(extract(epoch FROM ts), 9.1e12) * 1000000
                        - layout.epoch_ms * 1000 - just_before::integer;
BEGIN
    RETURN CASE WHEN since_us < 0 THEN -1 ELSE div(since_us, layout.unit_ms * 1000) END;
END
$$;

CREATE FUNCTION snowflake_describe(layout snowflake_layout,
    OUT specification text, OUT workers bigint, OUT ids_per_second bigint,
    OUT epoch timestamptz, OUT usable_until timestamptz)
IMMUTABLE STRICT PARALLEL SAFE
BEGIN ATOMIC
    SELECT l.specification, ((l.datacenter).maximum + 1) * ((l.worker).maximum + 1),
           (1::bigint << least((l.sequence).width, 24)) * 1000 / l.unit_ms,
           snowflake_internal.tick_start(l, 0), snowflake_internal.last_instant(l)
    FROM snowflake_internal.layout_named(layout) l;
END;

CREATE VIEW snowflake_layouts AS
SELECT name, description.*
FROM pg_catalog.unnest(snowflake_internal.presets()) AS name,
     snowflake_describe(name::snowflake_layout) AS description;

GRANT SELECT ON snowflake_layouts TO PUBLIC;

-- Taking IDs apart, and putting them together.

CREATE FUNCTION snowflake_internal.field_of(id bigint, field snowflake_internal.field)
RETURNS bigint IMMUTABLE PARALLEL SAFE
RETURN CASE WHEN (field).width > 0 THEN (id >> (field).shift) & snowflake_internal.mask((field).width) END;

-- Has the ID no bit set above the layout's fields?
CREATE FUNCTION snowflake_internal.holds(layout snowflake_internal.layout, id bigint)
RETURNS boolean IMMUTABLE PARALLEL SAFE
RETURN (layout).bits = 64 OR id >> (layout).bits = 0;

-- The time of an ID, or NULL for a value that is not of the layout.
CREATE FUNCTION snowflake_internal.read_time(id bigint, layout snowflake_internal.layout)
RETURNS timestamptz IMMUTABLE PARALLEL SAFE
RETURN CASE WHEN snowflake_internal.holds(layout, id)
                 AND snowflake_internal.field_of(id, (layout)."time")
                     <= (snowflake_internal.limit_ms() - (layout).epoch_ms) / (layout).unit_ms
            THEN snowflake_internal.tick_start(layout, snowflake_internal.field_of(id, (layout)."time")) END;

CREATE FUNCTION snowflake_internal.time_in(id bigint, layout snowflake_internal.layout)
RETURNS timestamptz
LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    made timestamptz := snowflake_internal.read_time(id, layout);
    hint CONSTANT text := 'Pass the layout that the ID was made in.';
BEGIN
    IF made IS NOT NULL THEN
        RETURN made;
    ELSIF snowflake_internal.holds(layout, id) THEN
        RAISE datetime_field_overflow USING
            MESSAGE = format('the time of ID %s is out of range', id), HINT = hint;
    END IF;
    RAISE invalid_parameter_value USING
        MESSAGE = format('ID %s is %s', id, CASE WHEN id < 0 THEN 'negative' ELSE 'too large for the layout' END),
        DETAIL = format('With %s bits, IDs run from 0 to %s.', layout.bits, snowflake_internal.mask(layout.bits)),
        HINT = hint;
END
$$;

CREATE FUNCTION snowflake_time(id bigint, layout snowflake_layout)
RETURNS timestamptz IMMUTABLE STRICT PARALLEL SAFE
RETURN snowflake_internal.time_in(id, snowflake_internal.layout_named(layout));

CREATE FUNCTION snowflake_time(id bigint)
RETURNS timestamptz IMMUTABLE STRICT PARALLEL SAFE
RETURN snowflake_time(id, 'default');

CREATE FUNCTION snowflake_parse(id bigint, layout snowflake_layout,
    OUT generated_at timestamptz, OUT datacenter_id integer,
    OUT worker_id integer, OUT sequence integer, OUT rollback_count integer)
IMMUTABLE STRICT PARALLEL SAFE
BEGIN ATOMIC
    SELECT snowflake_internal.time_in(id, l),
           snowflake_internal.field_of(id, l.datacenter), snowflake_internal.field_of(id, l.worker),
           snowflake_internal.field_of(id, l.sequence), snowflake_internal.field_of(id, l.rollback)
    FROM snowflake_internal.layout_named(layout) l;
END;

CREATE FUNCTION snowflake_parse(id bigint,
    OUT generated_at timestamptz, OUT datacenter_id integer,
    OUT worker_id integer, OUT sequence integer, OUT rollback_count integer)
IMMUTABLE STRICT PARALLEL SAFE
BEGIN ATOMIC
    SELECT * FROM snowflake_parse(id, 'default');
END;

-- The detail of an error about a number that does not fit its field.
CREATE FUNCTION snowflake_internal.field_detail(name text, field snowflake_internal.field)
RETURNS text STABLE PARALLEL SAFE
RETURN CASE (field).width
    WHEN 0 THEN format('The layout has no %s field, so the number must be 0.', name)
    ELSE format('The layout allows %s numbers from 0 to %s.', name, (field).maximum) END;

-- A field that the layout lacks may be NULL, as parsing gives it.
CREATE FUNCTION snowflake_internal.put(name text, field snowflake_internal.field, value bigint)
RETURNS bigint
LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF value NOT BETWEEN 0 AND field.maximum THEN
        RAISE invalid_parameter_value USING
            MESSAGE = format('%s number %s does not fit the layout', name, value),
            DETAIL = snowflake_internal.field_detail(name, field);
    END IF;
    RETURN coalesce(value << field.shift, 0);
END
$$;

CREATE FUNCTION snowflake_internal.compose(ts timestamptz, datacenter integer, worker integer,
    sequence integer, layout snowflake_internal.layout)
RETURNS bigint
LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    tick bigint := snowflake_internal.tick_at(layout, ts);
BEGIN
    IF tick IS NULL OR sequence IS NULL OR datacenter IS NULL AND (layout.datacenter).width > 0
       OR worker IS NULL AND (layout.worker).width > 0 THEN
        RETURN NULL;
    ELSIF tick NOT BETWEEN 0 AND layout.last_tick THEN
        RAISE datetime_field_overflow USING
            MESSAGE = 'time is outside the layout''s life',
            DETAIL = format('The layout runs from %s to %s.', snowflake_internal.tick_start(layout, 0),
                            snowflake_internal.last_instant(layout)),
            HINT = 'Use a layout with an earlier epoch or more time bits.';
    END IF;
    RETURN (tick << (layout."time").shift)
           | snowflake_internal.put('datacenter', layout.datacenter, datacenter)
           | snowflake_internal.put('worker', layout.worker, worker)
           | snowflake_internal.put('sequence', layout.sequence, sequence);
END
$$;

CREATE FUNCTION snowflake_compose(generated_at timestamptz,
    datacenter_id integer, worker_id integer, sequence integer, layout snowflake_layout)
RETURNS bigint IMMUTABLE PARALLEL SAFE
RETURN snowflake_internal.compose(generated_at, datacenter_id, worker_id, sequence,
                                  snowflake_internal.layout_named(layout));

CREATE FUNCTION snowflake_compose(generated_at timestamptz,
    datacenter_id integer, worker_id integer, sequence integer)
RETURNS bigint IMMUTABLE PARALLEL SAFE
RETURN snowflake_compose(generated_at, datacenter_id, worker_id, sequence, 'default');

-- Finding IDs by time.

CREATE FUNCTION snowflake_internal.ordered_layout(name text) RETURNS snowflake_internal.layout
LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    layout snowflake_internal.layout := snowflake_internal.layout_named(name);
BEGIN
    IF (layout."time").shift + (layout."time").width <> layout.bits THEN
        RAISE invalid_parameter_value USING
            MESSAGE = 'IDs of this layout are not in time order',
            DETAIL = 'The layout has another field above the time.',
            HINT = 'Compare snowflake_time(id, layout) instead, which can have an index of its own.';
    END IF;
    RETURN layout;
END
$$;

-- The lowest or the highest ID of a tick.  Past the end, both are the largest ID.
CREATE FUNCTION snowflake_internal.tick_bound(layout snowflake_internal.layout, tick bigint,
    highest boolean)
RETURNS bigint IMMUTABLE STRICT PARALLEL SAFE
RETURN CASE WHEN tick < 0 THEN -(highest::integer)
            WHEN tick <= (layout).last_tick AND NOT highest THEN tick << (layout)."time".shift
            ELSE (least(tick, (layout).last_tick) << (layout)."time".shift)
                 | snowflake_internal.mask((layout)."time".shift) END;

CREATE FUNCTION snowflake_internal.instant_bound(ts timestamptz, layout snowflake_internal.layout,
    highest boolean)
RETURNS bigint IMMUTABLE STRICT PARALLEL SAFE
RETURN snowflake_internal.tick_bound(layout, snowflake_internal.tick_at(layout, ts), highest);

-- The lowest or the highest ID of the ticks that start within a period.  If there
-- is none, these bounds let the planner prune every partition.
CREATE FUNCTION snowflake_internal.period_bound(period tstzrange, layout snowflake_internal.layout,
    highest boolean)
RETURNS bigint
LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    first bigint := greatest(0, snowflake_internal.tick_at(layout, lower(period), lower_inc(period)) + 1);
    last bigint := least(layout.last_tick,
                         snowflake_internal.tick_at(layout, upper(period), NOT upper_inc(period)));
BEGIN
    IF isempty(period) OR first > last THEN
        RETURN CASE WHEN highest THEN ~9223372036854775807 ELSE 9223372036854775807 END;
    END IF;
    RETURN snowflake_internal.tick_bound(layout, CASE WHEN highest THEN last ELSE first END, highest);
END
$$;

CREATE FUNCTION snowflake_min(ts timestamptz, layout snowflake_layout)
RETURNS bigint IMMUTABLE STRICT PARALLEL SAFE
RETURN snowflake_internal.instant_bound(ts, snowflake_internal.ordered_layout(layout), false);

CREATE FUNCTION snowflake_min(ts timestamptz)
RETURNS bigint IMMUTABLE STRICT PARALLEL SAFE RETURN snowflake_min(ts, 'default');

CREATE FUNCTION snowflake_max(ts timestamptz, layout snowflake_layout)
RETURNS bigint IMMUTABLE STRICT PARALLEL SAFE
RETURN snowflake_internal.instant_bound(ts, snowflake_internal.ordered_layout(layout), true);

CREATE FUNCTION snowflake_max(ts timestamptz)
RETURNS bigint IMMUTABLE STRICT PARALLEL SAFE RETURN snowflake_max(ts, 'default');

-- Inlined, these are plain comparisons, which use the key's index and prune
-- partitions.  The planner would not inline an AND into a STRICT function.
CREATE FUNCTION snowflake_within(id bigint, period tstzrange, layout snowflake_layout)
RETURNS boolean IMMUTABLE PARALLEL SAFE
RETURN id >= snowflake_internal.period_bound(period, snowflake_internal.ordered_layout(layout), false)
   AND id <= snowflake_internal.period_bound(period, snowflake_internal.ordered_layout(layout), true);

CREATE FUNCTION snowflake_within(id bigint, period tstzrange)
RETURNS boolean IMMUTABLE PARALLEL SAFE RETURN snowflake_within(id, period, 'default');

-- IDs as text, read as unsigned numbers.  This follows src/core/id_text.c.

CREATE TYPE snowflake_internal.alphabet AS (name text, digits text, width integer);

CREATE FUNCTION snowflake_internal.alphabet_named(format text) RETURNS snowflake_internal.alphabet
LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    name text := snowflake_internal.spelling(format);
BEGIN
    PERFORM snowflake_internal.check_size(format);
    CASE name
        WHEN 'base62' THEN
            RETURN (name, '0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz'::text, 11);
        WHEN 'base32' THEN RETURN (name, '0123456789ABCDEFGHJKMNPQRSTVWXYZ'::text, 13);
        WHEN 'hex' THEN RETURN (name, '0123456789abcdef'::text, 16);
        WHEN 'decimal' THEN RETURN (name, '0123456789'::text, 1);
        ELSE RAISE invalid_parameter_value USING
            MESSAGE = format('unknown ID format "%s"', format),
            HINT = 'The formats are base62, base32, hex and decimal.';
    END CASE;
END
$$;

CREATE FUNCTION snowflake_internal.write_id(id bigint, alphabet snowflake_internal.alphabet)
RETURNS text
LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    base integer := length(alphabet.digits);
    rest numeric := id + CASE WHEN id < 0 THEN 18446744073709551616 ELSE 0 END;
    written text := '';
BEGIN
    WHILE rest > 0 OR length(written) < alphabet.width LOOP
        written := substr(alphabet.digits, (rest % base)::integer + 1, 1) || written;
        rest := div(rest, base);
    END LOOP;
    RETURN written;
END
$$;

-- For text that is no ID, this gives NULL if "quiet", and otherwise an error.
CREATE FUNCTION snowflake_internal.read_id(encoded text, alphabet snowflake_internal.alphabet,
    quiet boolean)
RETURNS bigint
LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    typed text COLLATE "C" := encoded;
    symbol text COLLATE "C";
    digit integer;
    id numeric;
BEGIN
    IF quiet AND octet_length(typed) > 1024 THEN
        RETURN NULL;
    END IF;
    PERFORM snowflake_internal.check_size(typed);

    IF alphabet.name = 'hex' THEN
        typed := regexp_replace(ltrim(typed, snowflake_internal.separators()), '^0[xX]', '');
    END IF;
    typed := translate(typed, snowflake_internal.separators()
                              || CASE alphabet.name WHEN 'base32' THEN '-' ELSE '' END, '');

    FOREACH symbol IN ARRAY string_to_array(typed, NULL) LOOP
        -- Crockford's alphabet leaves out the letters that look like 0 and 1.
        digit := strpos(alphabet.digits, CASE alphabet.name
                            WHEN 'base32' THEN translate(upper(symbol), 'OIL', '011')
                            WHEN 'hex' THEN lower(symbol) ELSE symbol END) - 1;
        id := coalesce(id, 0) * length(alphabet.digits) + digit;
        EXIT WHEN digit < 0 OR id >= 18446744073709551616;
    END LOOP;

    IF digit >= 0 AND id < 18446744073709551616 THEN
        RETURN id - CASE WHEN id > 9223372036854775807 THEN 18446744073709551616 ELSE 0 END;
    ELSIF quiet THEN
        RETURN NULL;
    ELSIF digit >= 0 THEN
        RAISE numeric_value_out_of_range USING
            MESSAGE = format('%s ID "%s" does not fit in 64 bits', alphabet.name, encoded);
    END IF;
    RAISE invalid_text_representation USING
        MESSAGE = format('invalid %s ID "%s"', alphabet.name, encoded),
        DETAIL = coalesce('"' || symbol || '" is not a digit in this format.', 'It has no digits.');
END
$$;

CREATE FUNCTION snowflake_to_text(id bigint, format text DEFAULT 'base62')
RETURNS text IMMUTABLE STRICT PARALLEL SAFE
RETURN snowflake_internal.write_id(id, snowflake_internal.alphabet_named(format));

CREATE FUNCTION snowflake_from_text(encoded text, format text DEFAULT 'base62')
RETURNS bigint IMMUTABLE STRICT PARALLEL SAFE
RETURN snowflake_internal.read_id(encoded, snowflake_internal.alphabet_named(format), quiet => false);

CREATE FUNCTION snowflake_try_from_text(encoded text, format text DEFAULT 'base62')
RETURNS bigint IMMUTABLE STRICT PARALLEL SAFE
RETURN snowflake_internal.read_id(encoded, snowflake_internal.alphabet_named(format), quiet => true);

-- The generator's state, and every change to it.
--
-- A logical clock is a sequence whose value is Unix milliseconds, followed by N
-- bits that count within the millisecond.  A call draws with nextval().  If that
-- value is behind the wall clock, the call moves the logical clock up with setval().
--
-- The invariant: a logical clock is never set below a value that became an ID.
-- The danger is that others draw between a mover's look at the clock and its
-- setval(), which would then rewind them.  So:
--
-- 1. A mover holds the gate, so there is one at a time.
-- 2. It makes "changes" odd before it looks, and even after it has set the clock.
-- 3. A call without the gate reads "changes" before and after it draws.  Unless
--    that is one even number, it drops the value and draws again with the gate.
--
-- A mover that is cancelled leaves "changes" odd, and the next one mends that.  The
-- gate is taken in a block that is rolled back, so it is let go at once, also on a
-- cancel.  Sequences ignore the rollback.  test/model/portable.pml checks these rules.
-- No message is sent while the gate is held, since a client might not be reading.
--
-- A shared lock around each draw would be simpler.  But a lock that conflicts with a
-- shared one also conflicts with ROW EXCLUSIVE, which any role can keep on any
-- relation, by calling currval() on it.  The gate's mode does not.

-- A layout draws from the widest clock whose count fits its sequence field.
CREATE SEQUENCE snowflake_internal.clock_6 MINVALUE 0;
CREATE SEQUENCE snowflake_internal.clock_8 MINVALUE 0;
CREATE SEQUENCE snowflake_internal.clock_12 MINVALUE 0;

CREATE FUNCTION snowflake_internal.clock_widths() RETURNS integer[] IMMUTABLE RETURN '{6, 8, 12}'::integer[];

CREATE FUNCTION snowflake_internal.clock(width integer) RETURNS regclass IMMUTABLE
RETURN CASE width WHEN 6 THEN 'snowflake_internal.clock_6'::regclass
                  WHEN 8 THEN 'snowflake_internal.clock_8'::regclass
                  WHEN 12 THEN 'snowflake_internal.clock_12'::regclass END;

-- The first change too must begin with an odd number.
CREATE SEQUENCE snowflake_internal.changes START 1;

-- This is 0 until numbers are set.  Then it holds, from the top, 31 bits of home(),
-- and 16 each of the datacenter and the worker.  A table would be slower to read,
-- and would show an old transaction the old numbers.
CREATE SEQUENCE snowflake_internal.identity MINVALUE 0;

-- Autovacuum would compete for this lock on a table.
CREATE VIEW snowflake_internal.gate AS SELECT;

-- A sequence has no value until its first use.
CREATE FUNCTION snowflake_internal.peek(sequence regclass) RETURNS bigint
RETURN coalesce(pg_catalog.pg_sequence_last_value(sequence), 0);

-- A number for this database in this cluster, which a restored dump does not share.
-- It cannot change within a session, and as IMMUTABLE it is worked out once for a plan.
CREATE FUNCTION snowflake_internal.home() RETURNS bigint
LANGUAGE sql IMMUTABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT 1 + ((system_identifier % 2147483647 + 2147483647) + d.oid::bigint) % 2147483647
    FROM pg_control_system(), pg_database d WHERE datname = current_database()
$$;

-- snowflake_set_worker() leaves this comment, which a dump without data still has.
-- It matters only while the identity is 0, so it too is read once for a plan.
CREATE FUNCTION snowflake_internal.was_numbered() RETURNS boolean
LANGUAGE sql IMMUTABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT obj_description('snowflake_internal.identity'::regclass, 'pg_class') IS NOT NULL
$$;

-- As IMMUTABLE, this is read when a call is planned.  A stale guess costs only speed.
CREATE FUNCTION snowflake_internal.guess_identity() RETURNS bigint IMMUTABLE
RETURN snowflake_internal.peek('snowflake_internal.identity');

-- Was an identity set in this database, or else none ever set here or in its original?
-- Its numbers must also lie within the given bits.
CREATE FUNCTION snowflake_internal.is_ours(identity bigint,
    number_bits bigint DEFAULT snowflake_internal.mask(32)) RETURNS boolean IMMUTABLE
RETURN identity & ~number_bits = ANY (CASE WHEN snowflake_internal.was_numbered()
                                           THEN ARRAY[snowflake_internal.home() << 32]
                                           ELSE ARRAY[snowflake_internal.home() << 32, 0] END);

CREATE FUNCTION snowflake_internal.wall_ms() RETURNS bigint
RETURN pg_catalog.floor(pg_catalog.date_part('epoch', pg_catalog.clock_timestamp()) * 1000::float8);

-- This is NULL before the first change, which sends a call to the gate.
CREATE FUNCTION snowflake_internal.read_changes() RETURNS bigint
RETURN pg_catalog.pg_sequence_last_value('snowflake_internal.changes');

CREATE FUNCTION snowflake_internal.is_changing() RETURNS boolean
RETURN snowflake_internal.read_changes() & 1 = 1;

-- Was an earlier reading of "changes" even, and does it still hold?  An odd one is
-- rounded down, and so cannot match, since "changes" never falls.
CREATE FUNCTION snowflake_internal.is_unchanged_since(changes bigint) RETURNS boolean
RETURN changes & ~1::bigint = snowflake_internal.read_changes();

-- The functions that hold the gate call these.  They run with the caller's rights,
-- so that only the owner of the sequences gets anywhere with them.
CREATE FUNCTION snowflake_internal.begin_change() RETURNS bigint
RETURN CASE WHEN snowflake_internal.is_changing() IS NOT TRUE
            THEN pg_catalog.nextval('snowflake_internal.changes') END;

CREATE FUNCTION snowflake_internal.end_change() RETURNS bigint
RETURN pg_catalog.nextval('snowflake_internal.changes');

-- Draws the first value that is not below a given one.  A change must be under way.
CREATE FUNCTION snowflake_internal.draw_from(clock regclass, lowest bigint) RETURNS bigint
RETURN CASE WHEN snowflake_internal.peek(clock) < lowest THEN pg_catalog.setval(clock, lowest)
            ELSE pg_catalog.nextval(clock) END;

-- The latest millisecond that an ID from this database can carry.
CREATE FUNCTION snowflake_internal.reached_ms() RETURNS bigint
LANGUAGE sql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
    SELECT greatest(snowflake_internal.wall_ms(),
                    max(snowflake_internal.peek(snowflake_internal.clock(width)) >> width))
    FROM unnest(snowflake_internal.clock_widths()) width
$$;

-- Moves every clock past a millisecond, and sets the identity unless that is NULL.
-- With no millisecond it takes the latest one so far, which a new identity needs:
-- within one millisecond, a smaller worker number would give smaller IDs.
CREATE FUNCTION snowflake_internal.steer(unix_ms bigint, identity bigint) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp
SET client_min_messages = error SET exit_on_error = off AS $$
BEGIN
    LOCK snowflake_internal.gate IN SHARE UPDATE EXCLUSIVE MODE;
    PERFORM snowflake_internal.begin_change();
    ASSERT snowflake_internal.is_changing();
    unix_ms := coalesce(unix_ms, snowflake_internal.reached_ms());
    PERFORM snowflake_internal.draw_from(snowflake_internal.clock(width), (unix_ms + 1) << width)
    FROM unnest(snowflake_internal.clock_widths()) width;

    -- Unlike nextval(), setval() always writes WAL, so the caller's commit will flush it.
    PERFORM setval('snowflake_internal.identity',
                   coalesce(identity, snowflake_internal.peek('snowflake_internal.identity')));
    PERFORM snowflake_internal.end_change();
    RAISE SQLSTATE 'SF000';
EXCEPTION WHEN SQLSTATE 'SF000' THEN
    RETURN;
END
$$;

-- Generating IDs.  clock.sql says why they are unique.
--
-- PL/pgSQL sets up each operator and variable of a function anew in every transaction,
-- and that is most of what a single-row insert pays here.  So whatever can be is
-- worked out in advance, in a mold, and the rest is SQL that the planner inlines.

-- What a draw needs of a layout.  The values are those of its logical clock, and
-- number_bits marks the bits of an identity that the layout has room for.
CREATE TYPE snowflake_internal.mold AS (
    clock_width integer, first_value bigint, last_value bigint, number_bits bigint,
    time_shift integer, datacenter_shift integer, worker_shift integer, sequence_shift integer,
    specification text);

CREATE FUNCTION snowflake_internal.mold_for(name text) RETURNS snowflake_internal.mold
LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    l snowflake_internal.layout := snowflake_internal.layout_named(name);
    width integer := CASE WHEN l.unit_ms <> 1 OR l.epoch_ms BETWEEN 1 AND 9999999999 THEN NULL
                          WHEN (l.sequence).width >= 12 THEN 12
                          WHEN (l.sequence).width >= 8 THEN 8
                          WHEN (l.sequence).width >= 6 THEN 6 END;
    -- A layout can outlive its logical clock.
    last_ms bigint := least(l.epoch_ms + l.last_tick, snowflake_internal.mask(63 - width));
BEGIN
    RETURN (width, l.epoch_ms << width, (last_ms << width) | snowflake_internal.mask(width),
            (((l.datacenter).maximum & 65535) << 16) | ((l.worker).maximum & 65535),
            (l."time").shift, (l.datacenter).shift, (l.worker).shift, (l.sequence).shift,
            l.specification);
END
$$;

CREATE FUNCTION snowflake_internal.fits(mold snowflake_internal.mold, value bigint, identity bigint)
RETURNS boolean IMMUTABLE
RETURN value BETWEEN (mold).first_value AND (mold).last_value
       AND snowflake_internal.is_ours(identity, (mold).number_bits);

CREATE FUNCTION snowflake_internal.id_from(mold snowflake_internal.mold, value bigint, identity bigint)
RETURNS bigint IMMUTABLE
RETURN ((value - (mold).first_value) >> (mold).clock_width << (mold).time_shift)
       | ((identity >> 16 & 65535) << (mold).datacenter_shift)
       | ((identity & 65535) << (mold).worker_shift)
       | ((value & snowflake_internal.mask((mold).clock_width)) << (mold).sequence_shift);

-- Raises the error for a draw that cannot become an ID.
CREATE FUNCTION snowflake_internal.refuse_draw(specification text, unix_ms bigint, identity bigint)
RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET client_min_messages = error AS $$
DECLARE
    layout snowflake_internal.layout := snowflake_internal.layout_named(specification);
    name text := 'worker';
    number integer := identity & 65535;
    field snowflake_internal.field := layout.worker;
BEGIN
    IF layout.epoch_ms <= 9999999999 THEN
        PERFORM snowflake_internal.doubt_epoch(layout.epoch_ms, refuse => true);
    END IF;

    IF unix_ms < layout.epoch_ms THEN
        RAISE datetime_field_overflow USING
            MESSAGE = 'the clock is before the layout''s epoch',
            DETAIL = format('The epoch lies in the future, at %s.', snowflake_internal.tick_start(layout, 0)),
            HINT = 'Correct the clock, or use a layout with an earlier epoch.';
    ELSIF (unix_ms - layout.epoch_ms) / layout.unit_ms > layout.last_tick THEN
        RAISE sequence_generator_limit_exceeded USING
            MESSAGE = 'the layout has run out of time',
            DETAIL = format('Its last tick was at %s.', snowflake_internal.tick_start(layout, layout.last_tick)),
            HINT = 'Correct the clock, or use a layout with a later epoch or more time bits.';
    ELSIF identity IS NULL THEN
        RAISE feature_not_supported USING
            MESSAGE = 'the SQL edition cannot generate IDs in this layout',
            DETAIL = 'It needs ticks of 1 ms, and a sequence of at least 6 bits.';
    ELSIF NOT snowflake_internal.is_ours(identity) THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = 'cannot generate IDs without a valid worker and datacenter number',
            DETAIL = CASE identity WHEN 0 THEN 'Numbers were set, but a restored dump has left none.'
                     ELSE format('Worker %s of datacenter %s was set in another database, which may still use it.',
                                 number, identity >> 16 & 65535) END,
            HINT = 'Run SELECT snowflake_set_worker(worker_id, datacenter_id), with the same numbers only if that database is gone.';
    END IF;

    IF number <= field.maximum THEN
        SELECT 'datacenter', identity >> 16 & 65535 INTO name, number;
        field := layout.datacenter;
    END IF;
    RAISE object_not_in_prerequisite_state USING
        MESSAGE = format('%s number %s does not fit the layout', name, number),
        DETAIL = snowflake_internal.field_detail(name, field),
        HINT = 'Change it with snowflake_set_worker(), or use a wider layout.';
END
$$;

-- Draws with the gate.  Another session may just have moved the clock, and a
-- needless change would send yet more sessions here.
CREATE FUNCTION snowflake_internal.draw_slowly(mold snowflake_internal.mold) RETURNS bigint
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET lock_timeout = 0
SET client_min_messages = error SET exit_on_error = off AS $$
DECLARE
    now_ms CONSTANT bigint := snowflake_internal.wall_ms();
    clock CONSTANT regclass := snowflake_internal.clock(mold.clock_width);
    changes bigint;
    value bigint;
    identity bigint;
BEGIN
    BEGIN
        LOCK snowflake_internal.gate IN SHARE UPDATE EXCLUSIVE MODE;
        value := nextval(clock);
        IF value >> mold.clock_width < now_ms OR snowflake_internal.is_changing() IS NOT FALSE THEN
            changes := snowflake_internal.begin_change();
            value := snowflake_internal.draw_from(clock, now_ms << mold.clock_width);
            changes := snowflake_internal.end_change();
        END IF;
        identity := snowflake_internal.peek('snowflake_internal.identity');
        RAISE SQLSTATE 'SF000';
    EXCEPTION WHEN SQLSTATE 'SF000' THEN
        IF snowflake_internal.fits(mold, value, identity) THEN
            RETURN snowflake_internal.id_from(mold, value, identity);
        END IF;
    END;
    PERFORM snowflake_internal.refuse_draw(mold.specification, value >> mold.clock_width, identity);
END
$$;

-- Makes the ID for a draw without the gate, or else draws again.  The guessed identity
-- is checked before the second reading of "changes"; only CASE promises that order.
CREATE FUNCTION snowflake_internal.finish_draw(mold snowflake_internal.mold, guess bigint,
    changes bigint, value bigint) RETURNS bigint
RETURN CASE WHEN guess <> snowflake_internal.peek('snowflake_internal.identity')
            THEN snowflake_internal.draw_slowly(mold)
            WHEN snowflake_internal.is_unchanged_since(changes)
                 AND value >> (mold).clock_width >= snowflake_internal.wall_ms()
                 AND snowflake_internal.fits(mold, value, guess)
            THEN snowflake_internal.id_from(mold, value, guess)
            ELSE snowflake_internal.draw_slowly(mold) END;

-- Any role may call this with any mold, so nothing in a mold may move a clock.
CREATE FUNCTION snowflake_internal.draw(mold snowflake_internal.mold) RETURNS bigint
LANGUAGE plpgsql STRICT SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    changes CONSTANT bigint := snowflake_internal.read_changes();
    value CONSTANT bigint := nextval(snowflake_internal.clock(mold.clock_width));
BEGIN
    IF value IS NULL THEN
        PERFORM snowflake_internal.refuse_draw(mold.specification, snowflake_internal.wall_ms(), NULL);
    END IF;
    RETURN snowflake_internal.finish_draw(mold, snowflake_internal.guess_identity(), changes, value);
END
$$;

-- This is draw() with a mold that the planner folds into constants.
CREATE FUNCTION snowflake_nextval() RETURNS bigint
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    changes CONSTANT bigint := snowflake_internal.read_changes();
    value CONSTANT bigint :=
        nextval(snowflake_internal.clock((snowflake_internal.mold_for('default')).clock_width));
BEGIN
    RETURN snowflake_internal.finish_draw(snowflake_internal.mold_for('default'),
                                          snowflake_internal.guess_identity(), changes, value);
END
$$;

CREATE FUNCTION snowflake_nextval(layout snowflake_layout) RETURNS bigint STRICT
RETURN snowflake_internal.draw(snowflake_internal.mold_for(layout));

CREATE FUNCTION snowflake_id(layout text) RETURNS bigint STRICT
RETURN snowflake_internal.draw(snowflake_internal.mold_for(layout));

CREATE FUNCTION snowflake_id() RETURNS bigint RETURN snowflake_nextval();

CREATE FUNCTION snowflake_internal.id_count(n bigint) RETURNS bigint
LANGUAGE plpgsql IMMUTABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF n < 0 THEN
        RAISE invalid_parameter_value USING MESSAGE = 'the number of IDs must not be negative';
    END IF;
    RETURN n;
END
$$;

CREATE FUNCTION snowflake_nextvals(n bigint, layout snowflake_layout) RETURNS SETOF bigint STRICT
BEGIN ATOMIC
    SELECT snowflake_internal.draw(mold)
    FROM (SELECT mold, pg_catalog.generate_series(1, snowflake_internal.id_count(n))
          FROM snowflake_internal.mold_for(layout) mold) calls;
END;

CREATE FUNCTION snowflake_nextvals(n bigint) RETURNS SETOF bigint STRICT
BEGIN ATOMIC
    SELECT snowflake_nextvals(n, 'default');
END;

-- Steering the generator.  These run with the caller's rights, and only the role
-- that installed the edition has any on the generator's state.

CREATE FUNCTION snowflake_internal.require_owner(function text) RETURNS void
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF NOT pg_has_role((SELECT nspowner FROM pg_namespace WHERE nspname = 'snowflake_internal'), 'USAGE') THEN
        RAISE insufficient_privilege USING MESSAGE = format('permission denied for function %s', function);
    END IF;
END
$$;

CREATE FUNCTION snowflake_internal.reached() RETURNS timestamptz
RETURN snowflake_internal.instant(snowflake_internal.reached_ms());

-- The limit is the C edition's default for snowflake.max_clock_leap.
CREATE FUNCTION snowflake_internal.is_a_leap_away(ts timestamptz) RETURNS boolean
RETURN ts > snowflake_internal.reached() + interval '168 hours';

CREATE FUNCTION snowflake_advance(id bigint,
    layout snowflake_layout DEFAULT 'default', force boolean DEFAULT false)
RETURNS void
LANGUAGE plpgsql STRICT SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    made timestamptz := snowflake_internal.time_in(id, snowflake_internal.layout_named(layout));
BEGIN
    PERFORM snowflake_internal.require_owner('snowflake_advance');
    IF NOT force AND snowflake_internal.is_a_leap_away(made) OR made >= '10000-01-01 00:00+00' THEN
        RAISE invalid_parameter_value USING
            MESSAGE = 'ID is too far in the future to advance to',
            DETAIL = format('Its time is %s, which is more than 7 days ahead.', made),
            HINT = 'Check its layout.  To move this database to any time before the year 10000, pass force => true.';
    END IF;
    PERFORM snowflake_internal.steer((extract(epoch FROM made) * 1000)::bigint, NULL);
END
$$;

CREATE FUNCTION snowflake_set_worker(worker_id integer, datacenter_id integer DEFAULT 0)
RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    PERFORM snowflake_internal.require_owner('snowflake_set_worker');
    IF num_nulls(worker_id, datacenter_id) > 0 THEN
        RAISE null_value_not_allowed USING MESSAGE = 'worker_id and datacenter_id must not be null';
    ELSIF (worker_id | datacenter_id) NOT BETWEEN 0 AND 65535 THEN
        RAISE invalid_parameter_value USING MESSAGE = 'worker and datacenter numbers run from 0 to 65535';
    END IF;
    PERFORM snowflake_internal.steer(
        NULL, (snowflake_internal.home() << 32) | (datacenter_id::bigint << 16) | worker_id);
    COMMENT ON SEQUENCE snowflake_internal.identity IS 'set by snowflake_set_worker(); do not change';

    -- These change nothing, but make open sessions read the comment and the identity again.
    ALTER FUNCTION snowflake_internal.is_ours IMMUTABLE;
    ALTER FUNCTION snowflake_internal.finish_draw VOLATILE;
END
$$;

-- No row while the numbers are those of another database.
CREATE FUNCTION snowflake_worker(OUT datacenter_id integer, OUT worker_id integer)
RETURNS SETOF record
LANGUAGE sql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
    SELECT identity >> 16 & 65535, identity & 65535
    FROM snowflake_internal.peek('snowflake_internal.identity') identity
    WHERE snowflake_internal.is_ours(identity)
$$;

-- What the conversions get from src/api/defaults.sql in the C edition.

CREATE FUNCTION snowflake_internal.generators() RETURNS regprocedure[] IMMUTABLE
RETURN ARRAY['snowflake_nextval()'::regprocedure, 'snowflake_nextval(snowflake_layout)'::regprocedure,
             'snowflake_id()'::regprocedure, 'snowflake_id(text)'::regprocedure];

-- Does a row of pg_attrdef call our generator anywhere?
CREATE FUNCTION snowflake_internal.draws_ids(default_id oid) RETURNS boolean
LANGUAGE sql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
    SELECT EXISTS (SELECT FROM pg_depend
                   WHERE (classid, objid, refclassid) = ('pg_attrdef'::regclass, default_id, 'pg_proc'::regclass)
                     AND refobjid = ANY (snowflake_internal.generators()))
$$;

-- Takes apart a default that is one call of our generator with a literal layout or
-- none, and has nothing around it but snowflake_to_text() and casts.  SQL cannot
-- read the stored tree, so this reads its text, under settings that fix the text.
CREATE FUNCTION snowflake_internal.read_default(default_id oid, OUT layout text, OUT format text)
LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp
SET quote_all_identifiers = off SET standard_conforming_strings = on AS $$
DECLARE
    literal CONSTANT text := '''([^'']*)''';
    casts CONSTANT text := '(?:[)]|::(?:(?:"[^"]*")+|[a-z0-9_. ])+?(?:[(][0-9,]+[)])?)*';
    ours CONSTANT text := regexp_replace(snowflake_internal.extension_schema()::text,
                                         '([^[:alnum:]])', E'\\\\\\1', 'g') || '[.]snowflake_';
    expression text := pg_get_expr(adbin, adrelid) FROM pg_attrdef WHERE oid = default_id;
    parts text[];
BEGIN
    -- Named arguments may come in either order, so a format goes to the end first.
    expression := regexp_replace(expression, '^(.*to_text[(])format => (''[^'']*''::text), (.*)[)]$', E'\\1\\3, \\2)');
    parts := regexp_match(
        expression,
        '^[(]*(' || ours || 'to_text[(](?:id => )?)?' || ours || '(?:nextval|id)[(]'
        || '(?:(?:layout => )?[(]*' || literal || '(' || casts || '))?[)]'
        || '(?:, (?:format => )?' || literal || '::text)?' || casts || '$');

    IF parts IS NOT NULL AND snowflake_internal.draws_ids(default_id) THEN
        -- A cast to varchar(n) cuts a longer string short.
        layout := coalesce(left(parts[2], substring(parts[3] FROM 'character varying[(]([0-9]+)')::integer),
                           parts[2], 'default');
        format := CASE WHEN parts[1] IS NOT NULL AND snowflake_internal.spelling(parts[4]) IS DISTINCT FROM 'decimal'
                       THEN coalesce(parts[4], 'base62') END;
    END IF;
END
$$;

CREATE FUNCTION snowflake_internal.time_of(id bigint, layout text) RETURNS timestamptz
IMMUTABLE STRICT PARALLEL SAFE
RETURN snowflake_internal.read_time(id, snowflake_internal.layout_named(layout));

-- Does an ID carry this database's numbers?  True if those are not known.
CREATE FUNCTION snowflake_internal.has_own_number(id bigint, layout text) RETURNS boolean
STABLE STRICT
RETURN NOT EXISTS (
    SELECT FROM snowflake_internal.layout_named(layout) l, snowflake_worker() own
    WHERE coalesce(snowflake_internal.field_of(id, l.worker), 0) <> own.worker_id
       OR coalesce(snowflake_internal.field_of(id, l.datacenter), 0) <> own.datacenter_id);

-- ALTER DEFAULT PRIVILEGES must not hand the generator's state to an application's
-- role, nor let one create functions beside ours.  Both editions use this file.
DO $$
DECLARE
    grantee text;
BEGIN
    FOR grantee IN
        SELECT DISTINCT CASE acl.grantee WHEN 0::oid THEN 'PUBLIC'
                        ELSE acl.grantee::regrole::text END
        FROM pg_catalog.pg_default_acl d, pg_catalog.aclexplode(d.defaclacl) acl
        WHERE pg_catalog.pg_get_userbyid(d.defaclrole) = current_user
          AND acl.grantee <> d.defaclrole
    LOOP
        EXECUTE 'REVOKE CREATE ON SCHEMA snowflake_internal FROM ' || grantee;
        EXECUTE 'REVOKE ALL ON ALL SEQUENCES IN SCHEMA snowflake_internal FROM ' || grantee;
        EXECUTE 'REVOKE ALL ON ALL TABLES IN SCHEMA snowflake_internal FROM ' || grantee;
    END LOOP;
END
$$;

-- What the conversions and the check both need to know about columns.  Columns
-- go by name, because their numbers differ from parent to child.

CREATE TYPE snowflake_internal.column_ref AS (rel regclass, col name);

-- The column that a caller means: the one named, or else the primary key.
CREATE FUNCTION snowflake_internal.choose_key(relation regclass, column_name name)
RETURNS name
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    candidates name[];
BEGIN
    IF column_name IS NULL THEN
        SELECT array_agg(attname) INTO candidates
        FROM pg_constraint JOIN pg_attribute ON attrelid = conrelid AND attnum = ANY (conkey)
        WHERE conrelid = relation AND contype = 'p';

        IF cardinality(candidates) = 1 THEN
            RETURN candidates[1];
        END IF;
        RAISE invalid_parameter_value USING
            MESSAGE = format('table %s has no single-column primary key', relation),
            HINT = 'Name the column in the second argument.';
    END IF;

    SELECT array_agg(attname ORDER BY attnum) INTO candidates
    FROM pg_attribute
    WHERE attrelid = relation AND attnum > 0 AND NOT attisdropped
      AND lower(btrim(attname, '" ')) = lower(btrim(column_name, '" '));

    IF column_name = ANY (candidates) THEN
        RETURN column_name;
    END IF;
    RAISE undefined_column USING
        MESSAGE = format('column "%s" of table %s does not exist', column_name, relation),
        HINT = 'The name is case-sensitive and takes no double quotes.'
               || coalesce('  Perhaps you meant ' || quote_literal(candidates[1]) || '.', '');
END
$$;

-- The type under any number of domains.
CREATE FUNCTION snowflake_internal.base_type(type regtype) RETURNS regtype
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT CASE typtype WHEN 'd' THEN snowflake_internal.base_type(typbasetype) ELSE type END
    FROM pg_type WHERE oid = type
$$;

-- Every column that the values of the seeds can reach through foreign keys, the
-- seeds included.  Parents and children must agree in type, so inheritance is
-- followed both ways.  Each step is a look-up in an index, so that the time
-- grows in step with the result.
CREATE FUNCTION snowflake_internal.tied_columns(seeds snowflake_internal.column_ref[])
RETURNS SETOF snowflake_internal.column_ref
LANGUAGE sql STABLE ROWS 10 SET search_path = pg_catalog, pg_temp
SET enable_seqscan = off SET jit = off AS $$
    WITH RECURSIVE reached (rel, col) AS (
        SELECT rel::oid, col COLLATE "C" FROM unnest(seeds)
        UNION
        SELECT next.*
        FROM reached r, LATERAL (
            SELECT c.conrelid,
                   (SELECT attname FROM pg_attribute
                    WHERE (attrelid, attnum)
                          = (c.conrelid, c.conkey[array_position(c.confkey, d.refobjsubid::smallint)]))
            FROM pg_depend d, LATERAL (SELECT * FROM pg_constraint WHERE oid = d.objid OFFSET 0) c
            WHERE (d.refclassid, d.refobjid) = ('pg_class'::regclass, r.rel)
              AND d.refobjsubid = (SELECT attnum FROM pg_attribute
                                   WHERE (attrelid, attname) = (r.rel, r.col))
              AND d.classid = 'pg_constraint'::regclass
              AND c.confrelid = r.rel AND d.refobjsubid = ANY (c.confkey)
            UNION ALL
            SELECT inhrelid, r.col FROM pg_inherits WHERE inhparent = r.rel
            UNION ALL
            SELECT inhparent, attname
            FROM pg_inherits JOIN pg_attribute ON attrelid = inhparent
            WHERE (inhrelid, attname) = (r.rel, r.col)) next
    )
    SELECT rel::regclass, col FROM reached
$$;

-- The SQL edition may be no extension, and has no operator for layouts.
CREATE FUNCTION snowflake_internal.extension_schema() RETURNS regnamespace
STABLE SET search_path = pg_catalog, pg_temp
RETURN (SELECT typnamespace FROM pg_type WHERE oid = 'snowflake_layout'::regtype);

CREATE FUNCTION snowflake_internal.specification(layout text) RETURNS text
IMMUTABLE SET search_path = pg_catalog, pg_temp
RETURN (snowflake_describe(layout::snowflake_layout)).specification;

CREATE FUNCTION snowflake_internal.same_layout(a text, b text) RETURNS boolean
IMMUTABLE SET search_path = pg_catalog, pg_temp
RETURN snowflake_internal.specification(a) = snowflake_internal.specification(b);

-- The layout that a column's default names.  Both editions use this file.

-- The layout of a default whose value is the ID itself, or else NULL.
CREATE FUNCTION snowflake_internal.layout_of_default(default_id oid)
RETURNS text
LANGUAGE sql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
    SELECT layout FROM snowflake_internal.read_default(default_id) WHERE format IS NULL
$$;

CREATE FUNCTION snowflake_layout_of(relation regclass, column_name name DEFAULT NULL)
RETURNS snowflake_layout
LANGUAGE plpgsql STABLE PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    key name;
    layout text;
BEGIN
    IF relation IS NULL THEN
        RETURN NULL;
    END IF;
    key := snowflake_internal.choose_key(relation, column_name);

    SELECT (snowflake_internal.read_default(d.oid)).layout INTO layout
    FROM pg_attribute JOIN pg_attrdef d ON (adrelid, adnum) = (attrelid, attnum)
    WHERE (attrelid, attname) = (relation, key);

    IF layout IS NULL THEN
        RAISE invalid_parameter_value USING
            MESSAGE = format('the default of column "%s" of table %s names no layout', key, relation),
            HINT = 'The default must be a call of snowflake_nextval() or snowflake_id(), with a literal layout or none.';
    END IF;
    RETURN layout;
END
$$;

COMMENT ON FUNCTION snowflake_layout_of IS 'the layout in a column''s default';

-- What to say of a stored value that the generator has not reached.  Both editions
-- use this file.

-- Function bodies in quotes do not know the extension's schema; this one does.
CREATE FUNCTION snowflake_internal.life_end(layout text)
RETURNS timestamptz IMMUTABLE
RETURN (snowflake_describe(layout::snowflake_layout)).usable_until;

-- The presets in which a value is an ID from the past, the most recent first,
-- as a list for a message.  Of those that read the same time, one is named.
CREATE FUNCTION snowflake_internal.likely_layouts(id bigint) RETURNS text
LANGUAGE sql STRICT SET search_path = pg_catalog, pg_temp AS $$
    SELECT string_agg(format('%L (%s)', name, to_char(made AT TIME ZONE 'UTC', 'YYYY-MM-DD')),
                      ', ' ORDER BY made DESC)
    FROM (SELECT DISTINCT ON (made) name, made
          FROM unnest(snowflake_internal.presets()) WITH ORDINALITY AS preset (name, place),
               snowflake_internal.time_of(id, name) AS made
          WHERE made <= snowflake_internal.reached() + interval '1 minute'
            AND snowflake_internal.life_end(name) > now()
          ORDER BY made DESC, place LIMIT 3) likely
$$;

-- The remedy for a value that is above the generator, or not of the layout.
--
-- An advance moves every database of the server and cannot be taken back, so it
-- is advised only for what a wrong clock explains.  Nearly every ID is a past
-- time in some preset with an earlier epoch.  That casts doubt on the layout if
-- the preset puts the ID nearer to the present, or if the ID is over a week
-- ahead, which a raised max_clock_leap allows.
CREATE FUNCTION snowflake_internal.advice_for(id bigint, layout text) RETURNS text
LANGUAGE plpgsql STRICT SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    made timestamptz := snowflake_internal.time_of(id, layout);
    reached timestamptz := snowflake_internal.reached();
    likely text := snowflake_internal.likely_layouts(id);
BEGIN
    IF made IS NULL OR snowflake_internal.is_a_leap_away(made) OR
       (likely IS NOT NULL AND made > reached + interval '7 days') OR
       EXISTS (SELECT FROM unnest(snowflake_internal.presets()) AS name
               WHERE snowflake_internal.time_of(id, name)
                     BETWEEN reached - (made - reached) AND reached)
    THEN
        RETURN concat_ws('  ',
            format('Check the layout first: in this one, %s %s.', id,
                   coalesce('dates from ' || to_char(made AT TIME ZONE 'UTC', 'YYYY-MM-DD'),
                            'is not an ID')),
            'It is an ID from the past in ' || likely || '.',
            'Name the layout that the IDs were made in.',
            'If this one is right, correct the rows or the server''s clock.');
    END IF;
    RETURN format('Run SELECT %s.snowflake_advance(%s, %L) as %s%s.',
                  snowflake_internal.extension_schema(), id, layout,
                  (SELECT CASE WHEN rolsuper THEN 'a superuser' ELSE format('the role %I', rolname) END
                   FROM pg_namespace JOIN pg_roles r ON r.oid = nspowner
                   WHERE nspname = 'snowflake_internal'),
                  CASE WHEN pg_is_in_recovery() THEN ' on the primary' END);
END
$$;

-- What the conversions and the check both need to know of a Citus cluster.
-- PL/pgSQL looks up a name only when it runs the statement, so nothing here
-- needs Citus to be installed.

CREATE FUNCTION snowflake_internal.has_extension(name name) RETURNS boolean
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT EXISTS (SELECT FROM pg_extension WHERE extname = name)
$$;

CREATE FUNCTION snowflake_internal.is_coordinator() RETURNS boolean
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF NOT snowflake_internal.has_extension('citus') THEN
        RETURN false;
    END IF;
    RETURN citus_is_coordinator();
END
$$;

-- Runs a query for one text value on the coordinator, which must be this server,
-- and on each other node, as the caller.  Where it fails on another node,
-- "answer" is NULL and "failure" says why.
CREATE FUNCTION snowflake_internal.ask_nodes(query text)
RETURNS TABLE (node text, answer text, failure text)
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    node := 'the coordinator';
    EXECUTE query INTO STRICT answer;
    RETURN NEXT;

    RETURN QUERY
    SELECT format('node %s:%s', nodename, nodeport),
           CASE WHEN success THEN result END,
           CASE WHEN NOT success THEN regexp_replace(result, '^ERROR: +', '') END
    FROM run_command_on_workers(query) ORDER BY nodename, nodeport;
END
$$;

-- What the check and the conversions say about nodes that have the same numbers.
CREATE FUNCTION snowflake_internal.shared_number(
    nodes text[], datacenter_id integer, worker_id integer, OUT problem text, OUT remedy text)
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT format('These Citus nodes are all worker %s of datacenter %s, and can make the same ID: %s.',
                  worker_id, datacenter_id, array_to_string(nodes, ', ')),
           'Have every node lease its number from a registry, or give each its own snowflake.worker_id.'
$$;

-- Turning what the caller has named into keys and columns.

CREATE FUNCTION snowflake_internal.may_alter(relation regclass) RETURNS boolean
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT pg_has_role(relowner, 'USAGE') AND has_schema_privilege(relnamespace, 'USAGE')
    FROM pg_class WHERE oid = relation
$$;

CREATE FUNCTION snowflake_internal.is_extension_member(class regclass, id oid) RETURNS boolean
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT EXISTS (SELECT FROM pg_depend
                   WHERE (classid, objid) = (class, id) AND deptype IN ('e', 'x'))
$$;

-- The permanent tables that belong neither to the system nor to an extension.
CREATE FUNCTION snowflake_internal.user_tables() RETURNS SETOF regclass
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT oid FROM pg_class
    WHERE relkind IN ('r', 'p') AND relpersistence <> 't'
      AND relnamespace NOT IN ('pg_catalog'::regnamespace, 'information_schema'::regnamespace)
      AND oid NOT IN (SELECT objid FROM pg_depend
                      WHERE classid = 'pg_class'::regclass AND deptype = 'e')
$$;

-- Does a column take its values from a sequence, as a serial or an identity does?
CREATE FUNCTION snowflake_internal.is_serial(relation regclass, num smallint) RETURNS boolean
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp SET quote_all_identifiers = off AS $$
    SELECT attidentity <> ''
           OR EXISTS (SELECT FROM pg_attrdef
                      WHERE (adrelid, adnum) = (relation, num)
                        AND pg_get_expr(adbin, adrelid) LIKE 'nextval(%::regclass)')
    FROM pg_attribute WHERE (attrelid, attnum) = (relation, num)
$$;

CREATE FUNCTION snowflake_internal.has_foreign_key(relation regclass, num smallint)
RETURNS boolean
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT EXISTS (SELECT FROM pg_constraint
                   WHERE conrelid = relation AND contype = 'f' AND num = ANY (conkey))
$$;

CREATE FUNCTION snowflake_internal.require_own_table(relation regclass) RETURNS void
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF relation IS NULL THEN
        RAISE null_value_not_allowed USING MESSAGE = 'a relation must not be null';
    END IF;
    IF NOT EXISTS (SELECT FROM pg_class WHERE oid = relation AND relkind IN ('r', 'p')) THEN
        RAISE wrong_object_type USING MESSAGE = format('%s is not a table', relation);
    END IF;
    IF NOT snowflake_internal.may_alter(relation) THEN
        RAISE insufficient_privilege USING
            MESSAGE = format('must be owner of table %s', relation);
    END IF;
END
$$;

-- An integer column of one of the caller's tables; by default its primary key.
CREATE FUNCTION snowflake_internal.own_integer(relation regclass, column_name name)
RETURNS snowflake_internal.column_ref
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    key name;
    type regtype;
BEGIN
    PERFORM snowflake_internal.require_own_table(relation);
    key := snowflake_internal.choose_key(relation, column_name);
    type := atttypid FROM pg_attribute WHERE (attrelid, attname) = (relation, key);

    IF snowflake_internal.base_type(type) NOT IN ('smallint'::regtype, 'integer', 'bigint') THEN
        RAISE datatype_mismatch USING
            MESSAGE = format('column %s.%I is of type %s', relation, key, type),
            HINT = 'Only a smallint, integer or bigint column can be converted.';
    END IF;
    RETURN (relation, key);
END
$$;

CREATE FUNCTION snowflake_internal.named_key(relation regclass, column_name name)
RETURNS snowflake_internal.column_ref
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    key snowflake_internal.column_ref := snowflake_internal.own_integer(relation, column_name);
    parent regclass := min(inhparent)
        FROM pg_inherits JOIN pg_attribute ON attrelid = inhparent
        WHERE (inhrelid, attname) = (relation, key.col);
BEGIN
    IF parent IS NOT NULL THEN
        RAISE wrong_object_type USING
            MESSAGE = format('column %s.%I is inherited', relation, key.col),
            HINT = format('Convert %s, which includes its partitions and children.',
                          coalesce(pg_partition_root(relation), parent));
    END IF;
    RETURN key;
END
$$;

-- The primary keys of these tables.  NULL stands for each of the caller's tables
-- whose key is one serial or identity column, and makes its own values.
CREATE FUNCTION snowflake_internal.named_keys(relations regclass[])
RETURNS snowflake_internal.column_ref[]
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp SET jit = off AS $$
    SELECT coalesce(array_agg(key ORDER BY (key).rel::text COLLATE "C"), '{}')
    FROM (
        SELECT snowflake_internal.named_key(relation, NULL)
        FROM (SELECT DISTINCT unnest(relations)) named (relation)
        UNION ALL
        SELECT (conrelid, attname)::snowflake_internal.column_ref
        FROM pg_constraint JOIN pg_attribute ON (attrelid, ARRAY[attnum]) = (conrelid, conkey)
        WHERE relations IS NULL AND contype = 'p' AND attinhcount = 0
          AND conrelid IN (SELECT snowflake_internal.user_tables()::oid)
          AND snowflake_internal.may_alter(conrelid)
          AND snowflake_internal.base_type(atttypid) IN ('smallint'::regtype, 'integer', 'bigint')
          AND CASE WHEN snowflake_internal.may_alter(conrelid)
                   THEN snowflake_internal.is_serial(conrelid, attnum) END
          AND NOT snowflake_internal.has_foreign_key(conrelid, attnum)
    ) keys (key)
$$;

-- The columns that "also" names, written as in SQL and found in the caller's path.
CREATE FUNCTION snowflake_internal.named_columns(also text[], path text)
RETURNS snowflake_internal.column_ref[]
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    columns snowflake_internal.column_ref[] := '{}';
    entry text;
    parts text[];
    table_name text;
    column_name name;
    relation regclass;
BEGIN
    FOREACH entry IN ARRAY coalesce(also, '{}') LOOP
        parts := parse_ident(entry);
        IF coalesce(cardinality(parts), 0) NOT IN (2, 3) THEN
            RAISE invalid_parameter_value USING
                MESSAGE = format('%s in "also" does not name a column', quote_nullable(entry)),
                HINT = 'Write table.column or schema.table.column, with one column to an element.';
        END IF;
        table_name := string_agg(quote_ident(part), '.') FROM unnest(trim_array(parts, 1)) part;

        -- Nothing but this cast runs under the caller's path.
        PERFORM set_config('search_path', path, true);
        relation := table_name::pg_catalog.regclass;
        PERFORM pg_catalog.set_config('search_path', 'pg_catalog, pg_temp', true);

        -- A name in mixed case may go without its quotes, if that is unambiguous.
        SELECT CASE count(*) WHEN 1 THEN min(attname::text) ELSE parts[cardinality(parts)] END
        INTO column_name FROM pg_attribute
        WHERE attrelid = relation AND lower(attname) = parts[cardinality(parts)];
        columns := columns || snowflake_internal.own_integer(relation, column_name);
    END LOOP;
    RETURN columns;
END
$$;

-- What a conversion must change.  The offline way, the plan and each of the
-- plan's steps all start from this one analysis, which only reads the catalogs.

-- A key, in its own table (the root) or in a partition or child.  "layout" is
-- NULL unless the default is a bare call of the generator.
CREATE TYPE snowflake_internal.key_column AS (
    root regclass, rel regclass, col name, num smallint, is_narrow boolean,
    identity "char", default_id oid, layout text);

-- A column that has to be widened.
CREATE TYPE snowflake_internal.narrow_column AS (
    rel regclass, col name, num smallint, type regtype, parents integer);

-- An object that has to be dropped and created again, or else is a blocker.  It
-- uses the narrow column "cause" through a chain of up to "depth" objects.
CREATE TYPE snowflake_internal.dependent AS (
    class regclass, id oid, part integer, depth integer, cause text);

CREATE TYPE snowflake_internal.job AS (
    keys snowflake_internal.column_ref[],
    also snowflake_internal.column_ref[],
    layout text,
    tables regclass[],                        -- all that hold the keys' values
    changing snowflake_internal.key_column[], -- the keys that need a new default
    narrow snowflake_internal.narrow_column[],
    dependents snowflake_internal.dependent[]);

CREATE FUNCTION snowflake_internal.key_columns(key snowflake_internal.column_ref)
RETURNS SETOF snowflake_internal.key_column
LANGUAGE sql STABLE ROWS 1 SET search_path = pg_catalog, pg_temp AS $$
    WITH RECURSIVE family (member) AS (
        SELECT (key).rel::oid
        UNION
        SELECT inhrelid FROM family JOIN pg_inherits ON inhparent = member
    )
    SELECT (key).rel, attrelid::regclass, attname, attnum,
           snowflake_internal.base_type(atttypid) <> 'bigint'::regtype,
           attidentity, d.oid, snowflake_internal.layout_of_default(d.oid)
    FROM family
    JOIN pg_attribute ON (attrelid, attname) = (member, (key).col)
    LEFT JOIN pg_attrdef d ON (adrelid, adnum) = (attrelid, attnum)
$$;

-- The sequences that a column owns, as a serial or an identity column.
CREATE FUNCTION snowflake_internal.owned_sequences(relation regclass, num smallint)
RETURNS TABLE (sequence regclass, is_identity boolean)
LANGUAGE sql STABLE ROWS 1 SET search_path = pg_catalog, pg_temp AS $$
    SELECT objid, deptype = 'i' FROM pg_depend
    WHERE (refclassid, refobjid, refobjsubid) = ('pg_class'::regclass, relation, num)
      AND CASE WHEN classid = 'pg_class'::regclass
               THEN (SELECT relkind = 'S' FROM pg_class WHERE oid = objid) END
$$;

-- The objects that use another, or one column of it.  A view stands for its rule.
CREATE FUNCTION snowflake_internal.users_of(used_class regclass, used oid, num integer)
RETURNS TABLE (class regclass, id oid, part integer)
LANGUAGE sql STABLE ROWS 3 SET search_path = pg_catalog, pg_temp AS $$
    SELECT CASE WHEN view IS NULL THEN classid ELSE 'pg_class'::regclass END,
           coalesce(view, objid), objsubid
    FROM pg_depend
    LEFT JOIN LATERAL (SELECT ev_class FROM pg_rewrite
                       WHERE (tableoid, oid, rulename) = (classid, objid, '_RETURN')
                       OFFSET 0) rule (view) ON true
    WHERE (refclassid, refobjid) = (used_class, used) AND deptype <> 'i'
      AND refobjsubid BETWEEN coalesce(num, 0) AND coalesce(num, 32767)
$$;

CREATE FUNCTION snowflake_internal.relkind_of(class regclass, id oid) RETURNS "char"
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT relkind FROM pg_class WHERE oid = id AND class = 'pg_class'::regclass
$$;

-- The objects that make ALTER COLUMN TYPE refuse a column.  The server itself
-- rebuilds indexes, constraints, statistics and the column's own default.
CREATE FUNCTION snowflake_internal.column_users(relation regclass, num smallint)
RETURNS TABLE (class regclass, id oid, part integer)
LANGUAGE sql STABLE ROWS 1 SET search_path = pg_catalog, pg_temp AS $$
    SELECT * FROM snowflake_internal.users_of('pg_class', relation, num) u
    WHERE CASE u.class
          WHEN 'pg_class'::regclass
          THEN u.part <> 0 OR snowflake_internal.relkind_of(u.class, u.id) IN ('v', 'm')
          WHEN 'pg_attrdef'::regclass
          THEN (SELECT adnum <> num FROM pg_attrdef WHERE oid = u.id)
          WHEN 'pg_trigger'::regclass
          THEN u.id NOT IN (SELECT trigger FROM snowflake_internal.shadows(relation)
                            WHERE trigger IS NOT NULL)
          ELSE u.class IN ('pg_rewrite'::regclass, 'pg_policy'::regclass,
                           'pg_proc'::regclass, 'pg_publication_rel'::regclass) END
    UNION ALL
    -- Open sessions have compiled these triggers for the narrow type.  Where we
    -- may not touch the function, a new trigger makes them compile it again.
    SELECT t.tableoid, t.oid, 0
    FROM pg_trigger t JOIN pg_proc p ON p.oid = tgfoid
    WHERE tgrelid = relation AND prolang = (SELECT oid FROM pg_language WHERE lanname = 'plpgsql')
      AND NOT snowflake_internal.may_recompile(p.oid) AND has_function_privilege(p.oid, 'EXECUTE')
      AND NOT snowflake_internal.is_filler(p.proname)
$$;

-- What would go if a view were dropped, but for its own columns' defaults.
CREATE FUNCTION snowflake_internal.view_users(view regclass)
RETURNS TABLE (class regclass, id oid, part integer)
LANGUAGE sql STABLE ROWS 1 SET search_path = pg_catalog, pg_temp AS $$
    SELECT u.*
    FROM pg_class c JOIN pg_type t ON t.oid = c.reltype,
         LATERAL (VALUES (c.tableoid, c.oid), (t.tableoid, t.oid), (t.tableoid, t.typarray))
             used (class, id),
         snowflake_internal.users_of(used.class, used.id, NULL) u
    WHERE c.oid = view AND c.relkind IN ('v', 'm')
      AND (u.class, u.id) <> ('pg_class'::regclass, view)
      AND (u.class::oid, u.id) NOT IN (SELECT tableoid, oid FROM pg_attrdef WHERE adrelid = view)
$$;

CREATE FUNCTION snowflake_internal.dependents(narrow snowflake_internal.narrow_column[])
RETURNS SETOF snowflake_internal.dependent
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    WITH RECURSIVE found (class, id, part, depth, cause) AS (
        SELECT u.*, 1, format('%s.%I', n.rel, n.col) COLLATE "C"
        FROM unnest(narrow) n, snowflake_internal.column_users(n.rel, n.num) u
        UNION
        -- The bound ends the search among views that were made to form a circle.
        SELECT u.*, f.depth + 1, f.cause
        FROM found f, snowflake_internal.view_users(f.id) u
        WHERE f.class = 'pg_class'::regclass AND f.depth < 1000
    )
    SELECT class, id, min(part), max(depth), min(cause) FROM found
    -- TimescaleDB drops and creates a chunk's triggers with those of its hypertable.
    WHERE (class::oid, id) NOT IN (SELECT t.tableoid, t.oid
                                   FROM snowflake_internal.chunks() chunk
                                   JOIN pg_inherits ON inhrelid = chunk
                                   JOIN pg_trigger t ON t.tgrelid = chunk
                                   JOIN pg_trigger p ON (p.tgrelid, p.tgname) = (inhparent, t.tgname))
    GROUP BY class, id
$$;

CREATE FUNCTION snowflake_internal.analyze_job(
    keys snowflake_internal.column_ref[], also snowflake_internal.column_ref[], layout text)
RETURNS snowflake_internal.job
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp
SET enable_seqscan = off SET jit = off AS $$
DECLARE
    job snowflake_internal.job := (keys, also, layout);
BEGIN
    SELECT coalesce(array_agg(DISTINCT rel), '{}'),
           coalesce(array_agg((rel, col, attnum, atttypid, attinhcount)::snowflake_internal.narrow_column
                              ORDER BY rel::text COLLATE "C", attnum)
                    FILTER (WHERE snowflake_internal.base_type(atttypid)
                                  IN ('smallint'::regtype, 'integer')), '{}')
    INTO job.tables, job.narrow
    FROM snowflake_internal.tied_columns(keys || also)
    JOIN pg_attribute ON (attrelid, attname) = (rel, col);

    -- A new default goes to the whole family, if any member lacks it.
    job.changing := ARRAY(
        SELECT k
        FROM unnest(keys) key, snowflake_internal.key_columns(key) k
        WHERE EXISTS (SELECT FROM snowflake_internal.key_columns(key) member
                      WHERE snowflake_internal.same_layout(member.layout, job.layout) IS NOT TRUE));

    job.dependents := ARRAY(
        SELECT d FROM snowflake_internal.dependents(job.narrow) d
        ORDER BY d.depth, (pg_identify_object(d.class, d.id, 0)).identity COLLATE "C");
    RETURN job;
END
$$;

CREATE FUNCTION snowflake_internal.is_done(job snowflake_internal.job) RETURNS boolean
LANGUAGE sql IMMUTABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT cardinality((job).changing) + cardinality((job).narrow) = 0
$$;

-- The objects of one catalog that use a narrow column.
CREATE FUNCTION snowflake_internal.on_narrow_columns(job snowflake_internal.job, catalog regclass)
RETURNS SETOF oid
LANGUAGE sql STABLE ROWS 10 SET search_path = pg_catalog, pg_temp AS $$
    SELECT DISTINCT u.id
    FROM unnest((job).narrow) n, snowflake_internal.users_of('pg_class', n.rel, n.num) u
    WHERE u.class = catalog
$$;

-- The indexes that hold a narrow column, or use it in an expression.
CREATE FUNCTION snowflake_internal.narrow_indexes(job snowflake_internal.job) RETURNS SETOF oid
LANGUAGE sql STABLE ROWS 10 SET search_path = pg_catalog, pg_temp AS $$
    SELECT id FROM snowflake_internal.on_narrow_columns(job, 'pg_class') id JOIN pg_class ON oid = id
    WHERE relkind IN ('i', 'I') AND NOT snowflake_internal.is_shadow_index(relname)
    UNION
    SELECT conindid
    FROM snowflake_internal.on_narrow_columns(job, 'pg_constraint') id
    JOIN pg_constraint ON oid = id
    WHERE contype IN ('p', 'u', 'x')
$$;

-- The foreign keys that are rebuilt with a narrow column or one of those indexes.
CREATE FUNCTION snowflake_internal.narrow_foreign_keys(job snowflake_internal.job)
RETURNS SETOF oid
LANGUAGE sql STABLE ROWS 10 SET search_path = pg_catalog, pg_temp AS $$
    SELECT oid
    FROM (SELECT snowflake_internal.on_narrow_columns(job, 'pg_constraint')
          UNION
          SELECT u.id
          FROM snowflake_internal.narrow_indexes(job) index,
               snowflake_internal.users_of('pg_class', index, NULL) u
          WHERE u.class = 'pg_constraint'::regclass) found (id)
    JOIN pg_constraint ON oid = id
    WHERE contype = 'f'
$$;

-- The relation that must be locked, and owned, to drop a dependent.
CREATE FUNCTION snowflake_internal.relation_of(d snowflake_internal.dependent) RETURNS regclass
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT CASE (d).class
        WHEN 'pg_class'::regclass
        THEN coalesce((SELECT indrelid FROM pg_index WHERE indexrelid = (d).id), (d).id)
        WHEN 'pg_rewrite'::regclass THEN (SELECT ev_class FROM pg_rewrite WHERE oid = (d).id)
        WHEN 'pg_trigger'::regclass THEN (SELECT tgrelid FROM pg_trigger WHERE oid = (d).id)
        WHEN 'pg_policy'::regclass THEN (SELECT polrelid FROM pg_policy WHERE oid = (d).id)
        WHEN 'pg_publication_rel'::regclass
        THEN (SELECT prrelid FROM pg_publication_rel WHERE oid = (d).id)
        WHEN 'pg_statistic_ext'::regclass
        THEN (SELECT stxrelid FROM pg_statistic_ext WHERE oid = (d).id) END
$$;

-- The functions that a conversion affects.  The catalogs record nothing of what
-- most function bodies use, so this goes by the words in them.

CREATE FUNCTION snowflake_internal.may_recompile(function oid) RETURNS boolean
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT pg_has_role(proowner, 'USAGE') AND has_schema_privilege(pronamespace, 'USAGE')
    FROM pg_proc WHERE oid = function
$$;

CREATE FUNCTION snowflake_internal.user_functions() RETURNS TABLE (oid oid, prosrc text)
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT p.oid, p.prosrc
    FROM pg_proc p JOIN pg_language l ON l.oid = prolang
    WHERE lanname NOT IN ('c', 'internal')
      AND pronamespace NOT IN ('pg_catalog'::regnamespace, 'information_schema'::regnamespace,
                               'snowflake_internal'::regnamespace)
      AND NOT snowflake_internal.is_filler(proname)
$$;

-- The users' functions whose bodies have one of these names in them.
CREATE FUNCTION snowflake_internal.functions_naming(names name[]) RETURNS SETOF oid
LANGUAGE sql STABLE ROWS 10 SET search_path = pg_catalog, pg_temp SET jit = off AS $$
    WITH odd AS MATERIALIZED (
        SELECT quote_ident(name) FROM unnest(names) name
        WHERE translate(name, '_', '') ~ '[[:space:][:punct:]]'
    )
    SELECT p.oid FROM snowflake_internal.user_functions() p
    WHERE cardinality(names) > 0 AND NOT snowflake_internal.is_extension_member('pg_proc', p.oid)
      AND (EXISTS (SELECT FROM odd WHERE strpos(prosrc, quote_ident) > 0)
           OR (SELECT bool_or(word[1] IN (SELECT lower(unnest(names))))
               FROM regexp_matches(lower(prosrc), '(?:[^[:space:][:punct:]]|_)+', 'g') word))
$$;

-- The functions that take or return rows of these relations.
CREATE FUNCTION snowflake_internal.row_functions(relations regclass[]) RETURNS SETOF oid
LANGUAGE sql STABLE ROWS 10 SET search_path = pg_catalog, pg_temp AS $$
    SELECT DISTINCT u.id
    FROM unnest(relations) rel JOIN pg_class c ON c.oid = rel JOIN pg_type t ON t.oid = reltype,
         unnest(ARRAY[t.oid, typarray]) type, snowflake_internal.users_of('pg_type', type, NULL) u
    WHERE u.class = 'pg_proc'::regclass
$$;

-- The users' functions that mention one of these relations, are its triggers, or
-- handle its rows, as the caller of a function that returns them does too.
CREATE FUNCTION snowflake_internal.functions_using(relations regclass[]) RETURNS SETOF oid
LANGUAGE sql STABLE ROWS 10 SET search_path = pg_catalog, pg_temp SET jit = off AS $$
    SELECT oid FROM snowflake_internal.user_functions()
    INTERSECT (
        SELECT tgfoid FROM unnest(relations) rel JOIN pg_trigger ON tgrelid = rel
        UNION
        SELECT snowflake_internal.row_functions(relations)
        UNION
        SELECT u.id FROM unnest(relations) rel, snowflake_internal.users_of('pg_class', rel, NULL) u
        WHERE u.class = 'pg_proc'::regclass
        UNION
        SELECT snowflake_internal.functions_naming(ARRAY(
            SELECT relname FROM unnest(relations) rel JOIN pg_class ON oid = rel
            UNION
            SELECT proname FROM snowflake_internal.row_functions(relations) id JOIN pg_proc ON oid = id)))
$$;

-- The PL/pgSQL functions that open sessions may have compiled for a narrow type.
CREATE FUNCTION snowflake_internal.outdated_functions(job snowflake_internal.job)
RETURNS SETOF regprocedure
LANGUAGE sql STABLE ROWS 10 SET search_path = pg_catalog, pg_temp AS $$
    SELECT p.oid
    FROM snowflake_internal.functions_using(ARRAY(
             SELECT rel FROM unnest((job).narrow)
             UNION SELECT id FROM unnest((job).dependents) WHERE class = 'pg_class'::regclass)) id
    JOIN pg_proc p ON p.oid = id
    WHERE cardinality((job).narrow) > 0
      AND prolang = (SELECT oid FROM pg_language WHERE lanname = 'plpgsql')
$$;

-- An ALTER that changes nothing makes every session compile a function again.
CREATE FUNCTION snowflake_internal.recompilation(job snowflake_internal.job) RETURNS text[]
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT ARRAY(
        SELECT format('ALTER ROUTINE %s SECURITY %s', function,
                      CASE WHEN prosecdef THEN 'DEFINER' ELSE 'INVOKER' END)
        FROM snowflake_internal.outdated_functions(job) function JOIN pg_proc ON oid = function
        WHERE snowflake_internal.may_recompile(function)
        ORDER BY function::text COLLATE "C")
$$;

-- The functions that may put a key into an integer.
CREATE FUNCTION snowflake_internal.suspect_functions(job snowflake_internal.job)
RETURNS SETOF regprocedure
LANGUAGE sql STABLE ROWS 10 SET search_path = pg_catalog, pg_temp AS $$
    SELECT oid
    FROM snowflake_internal.functions_using((job).tables) id JOIN pg_proc ON oid = id
    WHERE prosrc ~* '\m(int|integer|smallint|int2|int4)\M'
       OR (coalesce(proallargtypes, proargtypes::oid[]) || prorettype)::regtype[]
          && '{smallint, integer, smallint[], integer[]}'
$$;

-- The statements that drop a dependent, and those that create it again as it was.

CREATE FUNCTION snowflake_internal.role_name(role oid) RETURNS text
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT CASE role WHEN 0 THEN 'PUBLIC' ELSE role::regrole::text END
$$;

CREATE FUNCTION snowflake_internal.option_list(options text[], prefix text DEFAULT '')
RETURNS text
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT string_agg(format('%s%I = %L', prefix, option_name, option_value), ', ')
    FROM pg_options_to_table(options)
$$;

CREATE FUNCTION snowflake_internal.tablespace_of(relation regclass) RETURNS text
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT ' TABLESPACE ' || quote_ident(spcname)
    FROM pg_class c JOIN pg_tablespace t ON t.oid = reltablespace WHERE c.oid = relation
$$;

-- An object as DROP and COMMENT name it.
CREATE FUNCTION snowflake_internal.object_name(class regclass, id oid, part integer DEFAULT 0)
RETURNS text
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT CASE WHEN part <> 0 THEN 'COLUMN'
                WHEN type = 'table constraint' THEN 'CONSTRAINT'
                WHEN type = 'statistics object' THEN 'STATISTICS'
                ELSE upper(type COLLATE "C") END || ' ' || identity
    FROM pg_identify_object(class, id, part)
$$;

CREATE FUNCTION snowflake_internal.comment_of(class regclass, id oid, part integer DEFAULT 0)
RETURNS text
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT description FROM pg_description WHERE (objoid, classoid, objsubid) = (id, class, part)
$$;

-- Here and below, a NULL stands for a statement that is not needed.
CREATE FUNCTION snowflake_internal.comment_statement(class regclass, id oid, part integer DEFAULT 0)
RETURNS text
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT 'COMMENT ON ' || snowflake_internal.object_name(class, id, part)
           || ' IS ' || quote_literal(snowflake_internal.comment_of(class, id, part))
$$;

CREATE FUNCTION snowflake_internal.grants(relation regclass, col name, acl aclitem[])
RETURNS text[]
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT ARRAY(
        SELECT format('GRANT %s ON %s TO %s%s',
                      string_agg(concat(privilege_type, ' (' || quote_ident(col) || ')'), ', '),
                      relation, snowflake_internal.role_name(grantee),
                      CASE WHEN is_grantable THEN ' WITH GRANT OPTION' END)
        FROM aclexplode(acl) WITH ORDINALITY
        GROUP BY grantee, is_grantable ORDER BY min(ordinality))
$$;

-- Everything that a column has, but for its type, default and constraints.
CREATE FUNCTION snowflake_internal.column_settings(relation regclass, num smallint) RETURNS text[]
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT ARRAY(SELECT format('ALTER TABLE %s ALTER %I SET %s', relation, attname, setting)
                 FROM unnest(ARRAY[
                     'STATISTICS ' || nullif(attstattarget, -1),
                     '(' || snowflake_internal.option_list(attoptions) || ')',
                     'STORAGE ' || CASE nullif(attstorage, typstorage)
                         WHEN 'p' THEN 'PLAIN' WHEN 'e' THEN 'EXTERNAL'
                         WHEN 'm' THEN 'MAIN' WHEN 'x' THEN 'EXTENDED' END,
                     'COMPRESSION ' || CASE attcompression
                         WHEN 'p' THEN 'pglz' WHEN 'l' THEN 'lz4' END]) setting
                 WHERE setting IS NOT NULL)
           || snowflake_internal.comment_statement('pg_class', relation, num)
           || snowflake_internal.grants(relation, attname, attacl)
    FROM pg_attribute JOIN pg_type t ON t.oid = atttypid
    WHERE (attrelid, attnum) = (relation, num)
$$;

CREATE FUNCTION snowflake_internal.default_statement(relation regclass, num smallint) RETURNS text
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT format('ALTER TABLE %s ALTER %I SET DEFAULT %s', relation, attname,
                  pg_get_expr(adbin, adrelid))
    FROM pg_attrdef JOIN pg_attribute ON (attrelid, attnum) = (adrelid, adnum)
    WHERE (adrelid, adnum) = (relation, num)
$$;

-- A new view gets the default privileges of whoever creates it, so we clear them.
CREATE FUNCTION snowflake_internal.view_grants(view regclass) RETURNS text[]
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT format('REVOKE ALL ON %s FROM %s', view,
                  (SELECT string_agg(snowflake_internal.role_name(role), ', ' ORDER BY role)
                   FROM (SELECT unnest(grantees || relowner) GROUP BY 1) roles (role)))
           || snowflake_internal.grants(view, NULL, coalesce(relacl, acldefault('r', relowner)))
    FROM pg_class c, LATERAL (
        SELECT array_agg(grantee) FROM pg_default_acl, aclexplode(defaclacl)
        WHERE defaclrole = (SELECT oid FROM pg_roles WHERE rolname = current_user)
          AND defaclobjtype = 'r' AND defaclnamespace IN (0, relnamespace)) defaults (grantees)
    WHERE c.oid = view AND (relacl IS NOT NULL OR grantees IS NOT NULL)
$$;

-- A materialized view is filled later, by REFRESH, which runs as its owner.
CREATE FUNCTION snowflake_internal.view_statements(view regclass) RETURNS text[]
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT ARRAY[
               concat('CREATE ', snowflake_internal.object_name('pg_class', view),
                      (SELECT ' USING ' || quote_ident(amname) FROM pg_am WHERE oid = relam),
                      ' WITH (' || nullif(concat_ws(', ',
                          snowflake_internal.option_list(reloptions),
                          (SELECT snowflake_internal.option_list(toast.reloptions, 'toast.')
                           FROM pg_class toast WHERE toast.oid = c.reltoastrelid)), '') || ')',
                      snowflake_internal.tablespace_of(view),
                      E' AS\n', rtrim(pg_get_viewdef(view), ';'),
                      CASE relkind WHEN 'm' THEN E'\n  WITH NO DATA' END),
               CASE WHEN pg_get_userbyid(relowner) <> current_user
                    THEN format('ALTER TABLE %s OWNER TO %s', view, relowner::regrole) END]
           || snowflake_internal.view_grants(view)
           || ARRAY(SELECT unnest(snowflake_internal.default_statement(view, attnum)
                                  || snowflake_internal.column_settings(view, attnum))
                    FROM pg_attribute
                    WHERE attrelid = view AND attnum > 0
                      -- Most columns of a plain view have nothing, and asking is slow.
                      AND (relkind = 'm' OR atthasdef OR attacl IS NOT NULL
                           OR attnum IN (SELECT objsubid FROM pg_description WHERE objoid = view))
                    ORDER BY attnum)
    FROM pg_class c WHERE c.oid = view
$$;

CREATE FUNCTION snowflake_internal.index_targets(index regclass) RETURNS text[]
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT ARRAY(SELECT format('ALTER INDEX %s ALTER %s SET STATISTICS %s', index, attnum, attstattarget)
                 FROM pg_attribute WHERE attrelid = index AND attstattarget >= 0 ORDER BY attnum)
$$;

-- What an index has besides its definition, its tablespace and its comment.
CREATE FUNCTION snowflake_internal.index_settings(index regclass) RETURNS text[]
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT ARRAY[
               CASE WHEN indisclustered
                    THEN format('ALTER TABLE %s CLUSTER ON %I', indrelid::regclass, relname) END,
               CASE WHEN indisreplident
                    THEN format('ALTER TABLE %s REPLICA IDENTITY USING INDEX %I',
                                indrelid::regclass, relname) END]
           || snowflake_internal.index_targets(index)
    FROM pg_index JOIN pg_class c ON c.oid = indexrelid WHERE indexrelid = index
$$;

CREATE FUNCTION snowflake_internal.statistics_statements(id oid) RETURNS text[]
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT ARRAY[pg_get_statisticsobjdef(id),
                 format('ALTER %s OWNER TO %s', name, stxowner::regrole),
                 'ALTER ' || name || ' SET STATISTICS ' || nullif(stxstattarget, -1)]
    FROM pg_statistic_ext, snowflake_internal.object_name('pg_statistic_ext', id) name
    WHERE oid = id
$$;

-- "kind" is TRIGGER or RULE, and "state" is as in pg_trigger.tgenabled.
CREATE FUNCTION snowflake_internal.firing_statement(
    relation regclass, kind text, name name, state "char")
RETURNS text
LANGUAGE sql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
    SELECT format('ALTER TABLE ONLY %s %s %s %I', relation,
                  CASE state WHEN 'D' THEN 'DISABLE' WHEN 'O' THEN 'ENABLE'
                             WHEN 'R' THEN 'ENABLE REPLICA' WHEN 'A' THEN 'ENABLE ALWAYS' END,
                  kind, name)
$$;

CREATE FUNCTION snowflake_internal.policy_statement(id oid) RETURNS text
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT concat('CREATE ', snowflake_internal.object_name('pg_policy', id),
                  CASE WHEN NOT polpermissive THEN ' AS RESTRICTIVE' END,
                  ' FOR ', CASE polcmd WHEN 'r' THEN 'SELECT' WHEN 'a' THEN 'INSERT'
                                       WHEN 'w' THEN 'UPDATE' WHEN 'd' THEN 'DELETE' ELSE 'ALL' END,
                  ' TO ', (SELECT string_agg(snowflake_internal.role_name(role), ', ')
                           FROM unnest(polroles) role),
                  ' USING (' || pg_get_expr(polqual, polrelid) || ')',
                  ' WITH CHECK (' || pg_get_expr(polwithcheck, polrelid) || ')')
    FROM pg_policy WHERE oid = id
$$;

-- Only from PostgreSQL 15 on does a publication use columns, or have these fields.
CREATE FUNCTION snowflake_internal.publication_statement(id oid, action text) RETURNS text
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN concat(format('ALTER PUBLICATION %I %s TABLE ONLY %s', pubname, action, prrelid::regclass),
                  CASE action WHEN 'ADD' THEN concat(
                      (SELECT ' (' || string_agg(quote_ident(attname), ', ' ORDER BY attnum) || ')'
                       FROM pg_attribute WHERE attrelid = prrelid AND attnum = ANY (prattrs)),
                      ' WHERE (' || pg_get_expr(prqual, prrelid) || ')') END)
    FROM pg_publication_rel r JOIN pg_publication p ON p.oid = prpubid WHERE r.oid = id;
END
$$;

-- The first statement creates the object, unless its parent's does: that is so
-- for a partition's trigger.  NULL for a kind that we cannot create again.
-- The settings make constants read back exactly, in any session.
CREATE FUNCTION snowflake_internal.creation(d snowflake_internal.dependent) RETURNS text[]
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp
SET DateStyle = ISO SET IntervalStyle = postgres SET extra_float_digits = 3 AS $$
    SELECT CASE
        WHEN snowflake_internal.relkind_of((d).class, (d).id) IN ('v', 'm')
        THEN snowflake_internal.view_statements((d).id)
        WHEN snowflake_internal.relkind_of((d).class, (d).id) = 'i'
        THEN ARRAY[pg_get_indexdef((d).id),
                   'ALTER INDEX ' || (d).id::regclass || ' SET' || snowflake_internal.tablespace_of((d).id)]
             || snowflake_internal.index_settings((d).id)
        WHEN (d).class = 'pg_trigger'::regclass
        THEN (SELECT ARRAY[CASE tgparentid WHEN 0 THEN pg_get_triggerdef(oid) END,
                           snowflake_internal.firing_statement(tgrelid, 'TRIGGER', tgname,
                                                               nullif(tgenabled, 'O')),
                           snowflake_internal.comment_statement('pg_constraint', tgconstraint)]
              FROM pg_trigger WHERE oid = (d).id)
        WHEN (d).class = 'pg_rewrite'::regclass
        THEN (SELECT ARRAY[rtrim(pg_get_ruledef(oid), ';'),
                           snowflake_internal.firing_statement(ev_class, 'RULE', rulename,
                                                               nullif(ev_enabled, 'O'))]
              FROM pg_rewrite WHERE oid = (d).id)
        WHEN (d).class = 'pg_policy'::regclass
        THEN ARRAY[snowflake_internal.policy_statement((d).id)]
        WHEN (d).class = 'pg_publication_rel'::regclass
        THEN ARRAY[snowflake_internal.publication_statement((d).id, 'ADD')]
        WHEN (d).class = 'pg_statistic_ext'::regclass
        THEN snowflake_internal.statistics_statements((d).id) END
$$;

-- The dependents in an order in which they can be created, with their statements:
-- views from the bottom up, then all that hangs on a table or view.
CREATE FUNCTION snowflake_internal.in_creation_order(job snowflake_internal.job)
RETURNS TABLE (dependent snowflake_internal.dependent, statements text[])
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT (class, id, part, depth, cause)::snowflake_internal.dependent, statements
    FROM unnest((job).dependents) WITH ORDINALITY,
         snowflake_internal.creation((class, id, part, depth, cause)) statements
    ORDER BY snowflake_internal.relkind_of(class, id) IN ('v', 'm') IS NOT TRUE,
             statements[1] IS NULL, ordinality
$$;

-- Indexes and statistics go with their materialized view, and a partition's
-- trigger with its parent's.
CREATE FUNCTION snowflake_internal.removal(job snowflake_internal.job) RETURNS text[]
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT ARRAY(
        SELECT CASE WHEN (d).class = 'pg_publication_rel'::regclass
                    THEN snowflake_internal.publication_statement((d).id, 'DROP')
                    ELSE 'DROP ' || snowflake_internal.object_name((d).class, (d).id) END
        FROM snowflake_internal.in_creation_order(job) WITH ORDINALITY o (d, statements, n)
        WHERE statements[1] IS NOT NULL AND (d).class <> 'pg_statistic_ext'::regclass
          AND snowflake_internal.relkind_of((d).class, (d).id) IS DISTINCT FROM 'i'
        ORDER BY n DESC)
$$;

CREATE FUNCTION snowflake_internal.recreation(job snowflake_internal.job) RETURNS text[]
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT ARRAY(
        SELECT unnest(statements || snowflake_internal.comment_statement((d).class, (d).id))
        FROM snowflake_internal.in_creation_order(job) o (d, statements))
$$;

-- The materialized views that hold rows, from the bottom up.
CREATE FUNCTION snowflake_internal.filled_views(job snowflake_internal.job) RETURNS SETOF regclass
LANGUAGE sql STABLE ROWS 1 SET search_path = pg_catalog, pg_temp AS $$
    SELECT c.oid
    FROM unnest((job).dependents) WITH ORDINALITY d
    JOIN pg_class c ON (c.tableoid, c.oid) = (d.class, d.id)
    WHERE relkind = 'm' AND relispopulated ORDER BY ordinality
$$;

-- A serial's sequence is set free, not dropped: it may have other users, and
-- those in function bodies and applications leave no trace.
CREATE FUNCTION snowflake_internal.sequence_release(job snowflake_internal.job) RETURNS text[]
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT ARRAY(
        SELECT CASE WHEN is_identity THEN format('ALTER TABLE %s ALTER %I DROP IDENTITY', rel, col)
                    ELSE format('ALTER SEQUENCE %s OWNED BY NONE', sequence) END
        FROM unnest((job).changing) k, snowflake_internal.owned_sequences(rel, num)
        WHERE rel NOT IN (SELECT snowflake_internal.citus_tables_of(job))
          AND sequence NOT IN (SELECT snowflake_internal.citus_sequences())
        ORDER BY rel <> root, rel::text COLLATE "C")
        || snowflake_internal.citus_sequence_removal(job)
$$;

CREATE FUNCTION snowflake_internal.new_default(key snowflake_internal.key_column, layout text)
RETURNS text
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT format('ALTER TABLE %s ALTER %I SET DEFAULT %s.snowflake_nextval(%s)',
                  (key).rel, (key).col, snowflake_internal.extension_schema(),
                  CASE WHEN NOT snowflake_internal.same_layout(layout, 'default')
                       THEN quote_literal(layout) END)
$$;

-- ALTER TABLE carries a default down to partitions and children.
CREATE FUNCTION snowflake_internal.new_defaults(job snowflake_internal.job) RETURNS text[]
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT ARRAY(
        SELECT snowflake_internal.new_default(key, (job).layout)
        FROM unnest((job).changing) key WHERE rel = root)
$$;

-- What stands in the way of a conversion, offline or online.  Each function
-- returns all that it finds, so that one attempt shows the user the whole job.

CREATE TYPE snowflake_internal.blocker AS (problem text, remedy text);

-- Reasons why a column should not draw IDs at all.
CREATE FUNCTION snowflake_internal.key_blockers(job snowflake_internal.job)
RETURNS SETOF snowflake_internal.blocker
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT found.* FROM unnest((job).changing) k, LATERAL (
        SELECT format('Column %s.%I is a generated column.', rel, col),
               format('Run ALTER TABLE %s ALTER %I DROP EXPRESSION.', rel, col)
        FROM pg_attribute
        WHERE (attrelid, attnum) = (rel, num) AND attgenerated <> '' AND rel = root
        UNION ALL
        SELECT format('Column %s.%I takes its values from %s.%I, through a foreign key.',
                      rel, col, confrelid::regclass, attname),
               'Convert that column instead, which widens this one.'
        FROM pg_constraint
        JOIN pg_attribute ON (attrelid, attnum) = (confrelid, confkey[array_position(conkey, num)])
        WHERE conrelid = rel AND contype = 'f' AND conparentid = 0 AND rel = root
        UNION ALL
        SELECT format('Column %s.%I already draws IDs in another way: %s.',
                      rel, col, pg_get_expr(adbin, adrelid)),
               'Keep it, since IDs made in two ways can collide; to go on anyway, drop the default.'
        FROM pg_attrdef d
        WHERE d.oid = default_id AND snowflake_internal.draws_ids(default_id)
          AND snowflake_internal.same_layout(k.layout, (job).layout) IS NOT TRUE
        UNION ALL
        -- DROP IDENTITY always takes the sequence with it.
        SELECT format('Identity sequence %s would be dropped, but %s uses it.',
                      sequence, pg_describe_object(u.class, u.id, u.part)),
               'Move that to another sequence, which starts above this one.'
        FROM snowflake_internal.owned_sequences(rel, num),
             snowflake_internal.users_of('pg_class', sequence, NULL) u
        WHERE is_identity
    ) found
$$;

CREATE FUNCTION snowflake_internal.owner_blockers(relations regclass[])
RETURNS SETOF snowflake_internal.blocker
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT format('%s %s must change too, and you may not alter it.',
                  CASE WHEN relkind IN ('v', 'm') THEN 'View' ELSE 'Table' END, oid::regclass),
           format('Convert as a role with the rights of its owner, %s, and USAGE on its schema.',
                  relowner::regrole)
    FROM unnest(relations) rel JOIN pg_class ON oid = rel
    WHERE NOT snowflake_internal.may_alter(oid)
$$;

-- What stores whole rows of a table, however deeply they are wrapped in arrays,
-- domains and other row types.
CREATE FUNCTION snowflake_internal.row_type_users(rel regclass) RETURNS SETOF text
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp SET jit = off AS $$
    WITH RECURSIVE users (type, stored_in) AS (
        SELECT reltype, NULL::text FROM pg_class WHERE oid = rel
        UNION
        SELECT CASE WHEN classid = 'pg_type'::regclass THEN objid
                    WHEN relkind IN ('c', 'v', 'f') THEN reltype END,
               CASE WHEN relkind NOT IN ('c', 'v', 'f')
                    THEN pg_describe_object(classid, objid, objsubid) END
        FROM users
        JOIN pg_depend ON (refclassid, refobjid) = ('pg_type'::regclass, type)
        LEFT JOIN pg_class c ON (classid, objid) = (c.tableoid, c.oid)
    )
    SELECT stored_in FROM users WHERE stored_in IS NOT NULL
$$;

CREATE FUNCTION snowflake_internal.widening_blockers(job snowflake_internal.job)
RETURNS SETOF snowflake_internal.blocker
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT format('Column %s.%I must be widened, but %s.', rel, col, obstacle), remedy
    FROM unnest((job).narrow), LATERAL (
        SELECT dependent || ' stores rows of its table', 'Drop that, or change its type.'
        FROM snowflake_internal.row_type_users(rel) dependent
        UNION ALL
        -- Unlike pg_partitioned_table, this also shows a column in an expression.
        SELECT 'it is part of a partition key',
               'Move the rows to a new partitioned table in which it is bigint.'
        FROM pg_depend
        WHERE (classid, objid, objsubid, refobjid, deptype)
              = ('pg_class'::regclass, rel, num, rel, 'i')
        UNION ALL
        SELECT format('its table is of type %s', reloftype::regtype),
               format('Run ALTER TABLE %s NOT OF.', rel)
        FROM pg_class WHERE oid = rel AND reloftype <> 0
        UNION ALL
        SELECT format('that would lose its domain %s', type),
               'Change its type to bigint, or to a domain over bigint.'
        WHERE type NOT IN ('smallint'::regtype, 'integer') AND parents = 0
        UNION ALL
        SELECT 'it is inherited from several tables',
               'Detach it from all but one with ALTER TABLE NO INHERIT.'
        WHERE parents > 1
    ) found (obstacle, remedy)
$$;

-- Would an object lose something if it were dropped and created again?  For a
-- relation, "num" narrows the question to one column.
CREATE FUNCTION snowflake_internal.losses(class regclass, id oid, num integer DEFAULT NULL)
RETURNS SETOF text
LANGUAGE sql STABLE ROWS 1 SET search_path = pg_catalog, pg_temp AS $$
    SELECT 'belongs to an extension'
    WHERE num IS NULL AND snowflake_internal.is_extension_member(class, id)
    UNION
    SELECT 'has a security label' FROM pg_seclabel
    WHERE (objoid, classoid) = (id, class) AND objsubid = coalesce(num, objsubid)
    UNION
    SELECT format('has a grant that %s made', grantor::regrole)
    FROM pg_class c,
         LATERAL (SELECT relacl WHERE num IS NULL
                  UNION ALL
                  SELECT attacl FROM pg_attribute
                  WHERE attrelid = id AND attnum = coalesce(num, attnum)) lists (acl),
         aclexplode(acl)
    WHERE (c.tableoid, c.oid) = (class, id) AND grantor <> relowner
$$;

-- May the caller create something in a schema, and give it to that owner?
CREATE FUNCTION snowflake_internal.may_create(schema oid, owner oid) RETURNS boolean
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT rolsuper OR pg_has_role(owner, 'USAGE') AND has_schema_privilege(owner, schema, 'CREATE')
    FROM pg_roles WHERE rolname = current_user
$$;

CREATE FUNCTION snowflake_internal.describe(d snowflake_internal.dependent) RETURNS text
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT coalesce((SELECT pg_describe_object('pg_class'::regclass, adrelid, adnum)
                     FROM pg_attrdef WHERE (tableoid, oid) = ((d).class, (d).id)),
                    pg_describe_object((d).class, (d).id, (d).part))
$$;

-- The dependents that cannot be carried over exactly.
CREATE FUNCTION snowflake_internal.dependent_blockers(job snowflake_internal.job)
RETURNS SETOF snowflake_internal.blocker
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT format('Column %s must be widened, but %s %s%s.', cause, snowflake_internal.describe(d),
                  CASE depth WHEN 1 THEN 'uses it' ELSE 'uses it through a view' END,
                  ' and ' || reason),
           'Drop that, and create it again afterwards.'
    FROM unnest((job).dependents) d, snowflake_internal.creation(d) statements, LATERAL (
        SELECT NULL WHERE statements IS NULL
        UNION ALL
        SELECT snowflake_internal.losses(class, id) WHERE statements IS NOT NULL
        UNION ALL
        SELECT CASE relpersistence WHEN 't' THEN 'is temporary'
                    ELSE format('its owner lacks CREATE on schema %s', relnamespace::regnamespace) END
        FROM pg_class c
        WHERE (c.tableoid, c.oid) = (class, id) AND relkind IN ('v', 'm')
          AND (relpersistence = 't'
               OR snowflake_internal.may_alter(c.oid)
                  AND NOT snowflake_internal.may_create(relnamespace, relowner))
        UNION ALL
        SELECT format('you lack EXECUTE on %s', tgfoid::regprocedure) FROM pg_trigger t
        WHERE (t.tableoid, t.oid) = (class, id) AND NOT has_function_privilege(tgfoid, 'EXECUTE')
        UNION ALL
        SELECT format('belongs to %s', pubowner::regrole)
        FROM pg_publication_rel r JOIN pg_publication p ON p.oid = prpubid
        WHERE (r.tableoid, r.oid) = (class, id) AND NOT pg_has_role(pubowner, 'USAGE')
    ) found (reason)
    WHERE id NOT IN (SELECT view FROM snowflake_internal.aggregate_views())
$$;

-- Drawing a real ID also proves that the layout works on this server.  A dry
-- run in a read-only transaction makes do with a bound.
CREATE FUNCTION snowflake_internal.next_id(layout text) RETURNS bigint
SET search_path = pg_catalog, pg_temp
RETURN CASE WHEN pg_catalog.current_setting('transaction_read_only')::boolean
            THEN snowflake_max(snowflake_internal.reached(), layout::snowflake_layout)
            ELSE snowflake_nextval(layout::snowflake_layout) END;

-- Existing keys that the generator could reach, or reasons why we cannot tell.
-- An ID a little ahead under another server's number is out of its reach.  One
-- that is far ahead is probably of another layout, whatever its number.  Under
-- Citus, the generator of every node counts.
CREATE FUNCTION snowflake_internal.row_blockers(job snowflake_internal.job)
RETURNS SETOF snowflake_internal.blocker
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET enable_seqscan = off AS $$
DECLARE
    key snowflake_internal.key_column;
    next_id bigint;
    largest bigint;
    node_ids bigint[] := ARRAY(SELECT id FROM snowflake_internal.node_ids(job) WHERE id IS NOT NULL);
BEGIN
    FOR key IN SELECT * FROM unnest(job.changing) WHERE rel = root LOOP
        next_id := least(snowflake_internal.next_id(job.layout), (SELECT min(id) FROM unnest(node_ids) id));
        CONTINUE WHEN key.is_narrow AND next_id > 2147483647;

        -- A narrow table is about to be read in full anyway.
        RETURN QUERY
        SELECT format('Table %s has no index that gives its largest %I without a scan.',
                      coalesce(hypertable, rel), col),
               CASE WHEN hypertable IS NULL THEN format('Run CREATE INDEX CONCURRENTLY ON %s (%I).', rel, col)
                    ELSE format('Run CREATE INDEX ON %s (%I) WITH (timescaledb.transaction_per_chunk).',
                                hypertable, col) END
        FROM snowflake_internal.key_columns((key.rel, key.col))
        LEFT JOIN snowflake_internal.hypertables() h (hypertable) ON hypertable = root
        -- The rows of a Citus table are in its shards.
        WHERE (pg_relation_size(rel) > 0
               OR rel IN (SELECT snowflake_internal.citus_tables_of(job))
                  AND snowflake_internal.relkind_of('pg_class', rel) = 'r')
          AND NOT is_narrow
          AND NOT EXISTS (SELECT FROM pg_index
                          WHERE indrelid = rel AND indkey[0] = num
                            AND indisvalid AND indpred IS NULL
                            AND pg_index_column_has_property(indexrelid, 1, 'orderable'))
        UNION ALL
        SELECT format('Row-level security could hide the largest key of %s.', key.rel),
               format('Run ALTER TABLE %s NO FORCE ROW LEVEL SECURITY, and force it again afterwards.',
                      key.rel)
        WHERE row_security_active(key.rel);
        CONTINUE WHEN FOUND;

        EXECUTE format('SELECT %1$I FROM %2$s WHERE %1$I >= $1'
                       '   AND (snowflake_internal.has_own_number(%1$I, $2)'
                       '        OR snowflake_internal.has_numbers_of(%1$I, $3, $2)'
                       '        OR snowflake_internal.is_a_leap_away(snowflake_internal.time_of(%1$I, $2)) IS NOT FALSE)'
                       ' ORDER BY 1 DESC LIMIT 1', key.col, key.rel)
        INTO largest USING next_id, job.layout, node_ids;

        RETURN QUERY
        SELECT format('Column %s.%I holds %s, above what the layout would now generate.',
                      key.rel, key.col, largest),
               snowflake_internal.advice_for(largest, job.layout)
        WHERE largest IS NOT NULL;
    END LOOP;
END
$$;

-- Raises one error for all these blockers, if there are any.
CREATE FUNCTION snowflake_internal.refuse(
    job snowflake_internal.job, blockers snowflake_internal.blocker[])
RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF cardinality(blockers) > 0 THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = CASE cardinality(job.keys)
                WHEN 1 THEN format('cannot convert column %s.%I', (job.keys[1]).rel, (job.keys[1]).col)
                ELSE 'cannot convert these tables' END,
            DETAIL = (SELECT string_agg(problem || E'\n  ' || remedy, E'\n' ORDER BY problem COLLATE "C")
                      FROM (SELECT DISTINCT * FROM unnest(blockers)) found),
            HINT = 'Nothing was changed.  Apply each remedy above, then convert again.';
    END IF;
END
$$;

CREATE FUNCTION snowflake_internal.refuse_if_blocked(job snowflake_internal.job, online boolean)
RETURNS void
LANGUAGE sql SET search_path = pg_catalog, pg_temp AS $$
    SELECT snowflake_internal.refuse(job, ARRAY(
        SELECT snowflake_internal.key_blockers(job)
        UNION ALL
        SELECT snowflake_internal.owner_blockers(ARRAY(
            SELECT rel FROM unnest((job).changing)
            UNION SELECT rel FROM unnest((job).narrow)
            UNION SELECT snowflake_internal.relation_of(d) FROM unnest((job).dependents) d))
        UNION ALL SELECT snowflake_internal.widening_blockers(job)
        UNION ALL SELECT snowflake_internal.dependent_blockers(job)
        UNION ALL SELECT snowflake_internal.row_blockers(job)
        UNION ALL SELECT snowflake_internal.citus_blockers(job, online)
        UNION ALL SELECT snowflake_internal.hypertable_blockers(job, online)
        UNION ALL SELECT snowflake_internal.shadow_blockers(job, online)
        UNION ALL SELECT snowflake_internal.online_blockers(job) WHERE online))
$$;

-- What a conversion costs, what an application will notice, and what may hold a
-- key although the catalogs do not say so.

CREATE FUNCTION snowflake_internal.snake_case(name text) RETURNS text
LANGUAGE sql IMMUTABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT lower(regexp_replace(name, '([a-z0-9])([A-Z])', E'\\1_\\2', 'g'))
$$;

-- The narrow columns whose names end as a reference to a key would be named:
-- staff_id for staff.staff_id, and category_id for categories.id.
CREATE FUNCTION snowflake_internal.suspect_columns(job snowflake_internal.job) RETURNS SETOF text
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    WITH endings (ending) AS (
        SELECT unnest(ARRAY[CASE WHEN key ~ '_|.id$' THEN key END,
                            noun || '_' || key, noun || '_id', noun || 'id'])
        FROM unnest((job).keys) JOIN pg_class ON oid = rel,
             snowflake_internal.snake_case(col) key, snowflake_internal.snake_case(relname) plural,
             unnest(ARRAY[plural, regexp_replace(plural, 's$', ''), regexp_replace(plural, 'es$', ''),
                          regexp_replace(plural, 'ies$', 'y')]) noun
    ), candidates AS MATERIALIZED (
        SELECT attrelid, attnum, attname
        FROM pg_attribute, string_to_array(snowflake_internal.snake_case(attname), '_') words
        WHERE attrelid IN (SELECT snowflake_internal.user_tables()::oid)
          AND attnum > 0 AND attinhcount = 0
          AND atttypid::regtype IN ('smallint', 'integer', 'smallint[]', 'integer[]')
          AND (SELECT bool_or(array_to_string(words[i:], '_') IN (SELECT ending FROM endings))
               FROM generate_subscripts(words, 1) i)
        EXCEPT
        SELECT rel, num, col FROM unnest((job).narrow)
    )
    SELECT format('%s.%I', attrelid::regclass, attname) FROM candidates
    WHERE NOT snowflake_internal.has_foreign_key(attrelid, attnum)
      AND NOT snowflake_internal.is_serial(attrelid, attnum)
$$;

CREATE FUNCTION snowflake_internal.listing(items text[]) RETURNS text
LANGUAGE sql IMMUTABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT string_agg(DISTINCT item COLLATE "C", ', ' ORDER BY item COLLATE "C") FROM unnest(items) item
$$;

-- Does one of a key's largest values come from the last day, under our own number?
CREATE FUNCTION snowflake_internal.has_own_recent_ids(key snowflake_internal.key_column, layout text)
RETURNS boolean
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET enable_seqscan = off AS $$
DECLARE
    found_one boolean;
BEGIN
    EXECUTE format('SELECT EXISTS (SELECT FROM (SELECT %1$I FROM %2$s WHERE %1$I IS NOT NULL'
                   '                            ORDER BY 1 DESC LIMIT 10000) largest (id)'
                   '  WHERE snowflake_internal.time_of(id, $1) > now() - interval ''1 day'''
                   '    AND snowflake_internal.has_own_number(id, $1))', key.col, key.rel)
    INTO found_one USING layout;
    RETURN found_one;
END
$$;

CREATE FUNCTION snowflake_internal.announce_key(key snowflake_internal.key_column, layout text)
RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    label text := format('%s.%I', key.rel, key.col);
BEGIN
    IF key.identity = 'a' THEN
        RAISE WARNING 'column % loses GENERATED ALWAYS', label USING
            DETAIL = 'An INSERT or UPDATE can then supply its own value.';
    END IF;

    IF snowflake_internal.is_serial(key.rel, key.num) THEN
        RAISE WARNING 'lastval() and currval() will no longer give the value of %', label USING
            HINT = 'Use INSERT ... RETURNING.';
    ELSIF key.default_id IS NOT NULL AND key.layout IS NULL THEN
        RAISE WARNING 'column % loses its default, %', label,
            (SELECT pg_get_expr(adbin, adrelid) FROM pg_attrdef WHERE oid = key.default_id);
    END IF;

    IF EXISTS (SELECT FROM snowflake_internal.key_columns((key.rel, key.col))
               JOIN pg_partitioned_table ON partrelid = rel
               WHERE partstrat <> 'h' AND num = ANY (partattrs)) THEN
        RAISE WARNING 'new values of % may fit none of its partitions', label USING
            HINT = 'Add partitions with bounds from snowflake_min() before the next INSERT.';
    END IF;

    IF key.is_narrow OR key.layout IS NOT NULL THEN
        RETURN;
    END IF;
    IF snowflake_internal.has_own_recent_ids(key, layout) THEN
        RAISE WARNING 'column % holds recent IDs that carry this server''s own number', label USING
            DETAIL = 'If an application makes IDs under that number, the server will repeat them.',
            HINT = 'Stop the application from supplying keys, or give it or the server another worker number.';
    END IF;
END
$$;

-- What the shadows can do to an application.
CREATE FUNCTION snowflake_internal.announce_shadows(job snowflake_internal.job) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    tables regclass[] := ARRAY(SELECT snowflake_internal.narrow_tables(job));
    list text;
BEGIN
    list := snowflake_internal.listing(ARRAY(SELECT snowflake_internal.row_functions(tables)::regprocedure::text));
    IF list IS NOT NULL THEN
        RAISE WARNING 'these functions take or return rows whose columns will change places: %', list USING
            DETAIL = 'One that builds such a row from a list of columns fails until the swap, and then mixes up the values.',
            HINT = 'Make it select all of the columns with *, or convert offline.';
    END IF;

    -- With a BEFORE UPDATE row trigger (the bits 2, 16 and 1), as a filler is, the
    -- server chooses an update's row lock by the columns that it names.  Without
    -- one, it goes by the values that really change.
    list := snowflake_internal.listing(ARRAY(
        SELECT rel::text FROM unnest(tables) rel
        WHERE rel IN (SELECT confrelid FROM pg_constraint WHERE contype = 'f')
          AND NOT EXISTS (SELECT FROM pg_trigger WHERE tgrelid = rel AND tgtype & 19 = 19)));
    IF list IS NOT NULL THEN
        RAISE NOTICE 'until the swap, an UPDATE that names a unique column takes a stronger row lock in %', list USING
            DETAIL = 'Two transactions that each insert a reference to one row, and then update it so, can deadlock.',
            HINT = 'Have the application name only the columns that it changes.';
    END IF;
END
$$;

CREATE FUNCTION snowflake_internal.announce(job snowflake_internal.job, online boolean)
RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    list text;
BEGIN
    list := snowflake_internal.listing(ARRAY(SELECT rel::text FROM unnest(job.narrow) WHERE parents = 0));
    IF list IS NOT NULL AND online THEN
        RAISE NOTICE 'widening to bigint copies columns of %', list USING
            DETAIL = 'Until the swap these tables have extra columns, and afterwards each widened column comes last.  '
                     'That affects SELECT *, and INSERT without a list of columns.  '
                     'A prepared statement that returns a changed column must be prepared again.';
        PERFORM snowflake_internal.announce_shadows(job);
    ELSIF list IS NOT NULL THEN
        RAISE NOTICE 'widening to bigint rewrites %', list USING
            DETAIL = 'Reads and writes wait until the transaction ends.  '
                     'A prepared statement that returns a widened column must be prepared again.';
    END IF;

    list := snowflake_internal.listing(ARRAY(SELECT snowflake_internal.filled_views(job)::text));
    IF list IS NOT NULL THEN
        RAISE NOTICE 'these materialized views will be refreshed: %', list;
    END IF;

    PERFORM snowflake_internal.announce_key(key, job.layout)
    FROM unnest(job.changing) key WHERE rel = root;

    list := snowflake_internal.listing(ARRAY(SELECT snowflake_internal.dropped_sequences(job)::text));
    IF list IS NOT NULL THEN
        RAISE WARNING 'these sequences will be dropped: %', list USING
            DETAIL = 'Citus does not widen a column that has a sequence.';
    END IF;

    list := snowflake_internal.listing(ARRAY(SELECT snowflake_internal.suspect_columns(job)));
    IF list IS NOT NULL THEN
        RAISE NOTICE 'these narrow columns are named like a converted key: %', list USING
            HINT = 'If they hold its values, name them in "also", which widens them too.';
    END IF;

    list := snowflake_internal.listing(ARRAY(SELECT snowflake_internal.suspect_functions(job)::text));
    IF list IS NOT NULL THEN
        RAISE NOTICE 'these functions use a converted table, and take or declare an integer: %', list USING
            HINT = 'If that holds a key, make it a bigint before you convert.';
    END IF;

    list := snowflake_internal.listing(ARRAY(
        SELECT function::text
        FROM snowflake_internal.outdated_functions(job) function JOIN pg_proc ON oid = function
        WHERE NOT snowflake_internal.may_recompile(function) AND prorettype <> 'trigger'::regtype));
    IF list IS NOT NULL THEN
        RAISE WARNING 'open sessions may fail in these functions until they reconnect: %', list USING
            HINT = 'Convert as a role that may alter them, or have their owner replace them afterwards.';
    END IF;
END
$$;

-- Refuses a job that is blocked, and otherwise announces it if asked to.  Looking
-- takes weak locks, which must not be held while we try for the strong ones.
CREATE FUNCTION snowflake_internal.review(job snowflake_internal.job, online boolean, aloud boolean)
RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    PERFORM snowflake_internal.refuse_if_blocked(job, online);
    IF aloud THEN
        PERFORM snowflake_internal.announce(job, online);
    END IF;
    RAISE SQLSTATE 'SF000';
EXCEPTION WHEN SQLSTATE 'SF000' THEN
    RETURN;
END
$$;

-- Taking locks without making an application's transaction a deadlock's victim.
--
-- An insert locks the child and then the parent, and other transactions do the
-- reverse, so no order is safe.  But a session looks for a deadlock only once,
-- when it has waited for deadlock_timeout.  So we try for all our locks within a
-- time in which no session looks, and if that fails we let go and try again.
--
-- In this folder, SQLSTATE SF000 only ever serves to roll back a block, which
-- releases the locks that were taken in it.

-- How long we may wait for locks from now on, up to "wanted".  The application
-- queues behind us meanwhile, so it is never long.
CREATE FUNCTION snowflake_internal.lock_budget(wanted interval) RETURNS interval
LANGUAGE sql SET search_path = pg_catalog, pg_temp AS $$
    SELECT least(wanted, interval '400 ms', timeout * 0.4,
                 (SELECT min(waitstart) + timeout - margin - clock_timestamp() FROM pg_locks
                  WHERE NOT granted AND waitstart + timeout + margin > clock_timestamp()))
    FROM CAST(current_setting('deadlock_timeout') AS interval) timeout,
         least(interval '20 ms', timeout * 0.1) margin
$$;

CREATE FUNCTION snowflake_internal.limit_lock_waits(wait interval) RETURNS text
RETURN pg_catalog.set_config('lock_timeout',
                             greatest(1, (extract(epoch FROM wait) * 1000)::integer)::text, true);

-- LOCK refuses sequences, and would go on from a view to its tables.  An ALTER
-- that changes nothing locks just the one relation.
CREATE FUNCTION snowflake_internal.lock_statement(relation regclass, mode text) RETURNS text
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT CASE WHEN relkind IN ('r', 'p') AND has_schema_privilege(relnamespace, 'USAGE')
                     AND has_table_privilege(oid, 'UPDATE, DELETE, TRUNCATE')
                THEN format('LOCK ONLY %s IN %s MODE', relation, mode)
                WHEN snowflake_internal.may_alter(oid)
                THEN format('ALTER TABLE %s OWNER TO %s', relation, relowner::regrole) END
    FROM pg_class WHERE oid = relation
$$;

-- Autovacuum gives way only to a session that has waited for deadlock_timeout.
-- This mode conflicts with its lock but with no read or write, so we can wait.
CREATE FUNCTION snowflake_internal.wait_for_maintenance(relation regclass) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    statement text := snowflake_internal.lock_statement(relation, 'SHARE UPDATE EXCLUSIVE');
BEGIN
    IF statement LIKE 'LOCK %' THEN
        EXECUTE statement;
        RAISE SQLSTATE 'SF000';
    END IF;
EXCEPTION WHEN SQLSTATE 'SF000' THEN
    RETURN;
END
$$;

-- Locks those of the relations that the caller may lock.  It keeps trying until
-- the caller's lock_timeout has passed, if there is one.
CREATE FUNCTION snowflake_internal.lock_all(relations regclass[], mode text) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    patience text := current_setting('lock_timeout');
    give_up_at timestamptz := clock_timestamp() + nullif(patience::interval, '0');
    report_at timestamptz := clock_timestamp() + interval '10 s';
    attempt integer := 0;
    budget interval;
    deadline timestamptz;
    relation regclass;
BEGIN
    LOOP
        -- Most attempts are short, and every so often one can outlast a longer
        -- transaction: 10, 20, 10, 40, 10, 20, 10, 80 ms and so on.
        attempt := attempt % 64 + 1;
        budget := snowflake_internal.lock_budget(interval '10 ms' * (attempt & -attempt));
        deadline := clock_timestamp() + budget;
        IF budget > '0' THEN
            BEGIN
                FOREACH relation IN ARRAY relations LOOP
                    PERFORM snowflake_internal.limit_lock_waits(deadline - clock_timestamp());
                    EXECUTE coalesce(snowflake_internal.lock_statement(relation, mode), 'SELECT');
                END LOOP;
                PERFORM set_config('lock_timeout', patience, true);
                RETURN;
            EXCEPTION WHEN lock_not_available THEN
                -- The application probably locks this one first, so we will too.
                relations := relation || array_remove(relations, relation);
            END;
        END IF;

        IF clock_timestamp() > give_up_at THEN
            RAISE lock_not_available USING
                MESSAGE = format('could not lock %s within lock_timeout', relations[1]),
                HINT = 'Look in pg_stat_activity for a long transaction that uses it, then try again.';
        END IF;
        IF clock_timestamp() > report_at THEN
            RAISE NOTICE 'still trying to lock %', relations[1];
            report_at := clock_timestamp() + interval '10 s';
        END IF;
        PERFORM snowflake_internal.wait_for_maintenance(relations[1]);
        PERFORM pg_sleep_for(greatest(budget, interval '10 ms') * (1 + random()));
    END LOOP;
END
$$;

-- Every relation that the job's statements lock against writes, in the order in
-- which most transactions use them: views, tables that refer to keys, the keys'
-- tables, and their sequences.
CREATE FUNCTION snowflake_internal.relations_to_lock(job snowflake_internal.job)
RETURNS regclass[]
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT ARRAY(
        SELECT rel FROM (
            SELECT snowflake_internal.relation_of(d), -depth FROM unnest((job).dependents) d
            UNION ALL
            SELECT unnest(ARRAY[conrelid, confrelid]), 0
            FROM snowflake_internal.narrow_foreign_keys(job) id JOIN pg_constraint ON oid = id
            UNION ALL
            SELECT rel, 0 FROM unnest((job).narrow)
            UNION ALL
            SELECT rel, 1 FROM unnest((job).changing)
            UNION ALL
            SELECT sequence, 2
            FROM (SELECT rel, num FROM unnest((job).changing)
                  UNION SELECT rel, num FROM unnest((job).narrow)) columns,
                 snowflake_internal.owned_sequences(rel, num)
        ) found (rel, rank)
        WHERE rel IS NOT NULL GROUP BY rel ORDER BY max(rank), rel)
$$;

-- Printing a view, rule or policy takes a weak lock on every table that it reads,
-- until the transaction ends.  This takes those, or returns false after "wait".
CREATE FUNCTION snowflake_internal.lock_definitions(job snowflake_internal.job, wait interval)
RETURNS boolean
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET lock_timeout = 0 AS $$
BEGIN
    PERFORM snowflake_internal.limit_lock_waits(wait);
    PERFORM snowflake_internal.creation(d) FROM unnest(job.dependents) d;
    RETURN true;
EXCEPTION WHEN lock_not_available THEN
    RETURN false;
END
$$;

-- Locks all that a job changes, and returns the job as it then stands.
CREATE FUNCTION snowflake_internal.lock_job(job snowflake_internal.job)
RETURNS snowflake_internal.job
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    locked regclass[];
    give_up_at timestamptz := clock_timestamp() + nullif(current_setting('lock_timeout')::interval, '0');
BEGIN
    -- An older snapshot would miss what was committed while we waited.
    IF current_setting('transaction_isolation') IN ('repeatable read', 'serializable') THEN
        RAISE invalid_transaction_state USING
            MESSAGE = 'cannot convert a table at this isolation level',
            DETAIL = 'The transaction might not see the newest keys and foreign keys.',
            HINT = 'Start it with BEGIN ISOLATION LEVEL READ COMMITTED.';
    END IF;

    -- A table can gain foreign keys and views until it is locked.
    LOOP
        locked := snowflake_internal.relations_to_lock(job);
        BEGIN
            PERFORM snowflake_internal.lock_all(locked, 'ACCESS EXCLUSIVE');
            job := snowflake_internal.analyze_job(job.keys, job.also, job.layout);
            IF EXISTS (SELECT unnest(snowflake_internal.relations_to_lock(job))
                       EXCEPT SELECT unnest(locked))
               OR NOT snowflake_internal.lock_definitions(job, snowflake_internal.lock_budget('10 ms'))
            THEN
                RAISE SQLSTATE 'SF000';
            END IF;
            RETURN job;
        EXCEPTION WHEN SQLSTATE 'SF000' THEN
            IF clock_timestamp() > give_up_at THEN
                RAISE lock_not_available USING
                    MESSAGE = 'could not lock what the dependents read within lock_timeout',
                    HINT = 'Look in pg_stat_activity for a long transaction that uses it, then try again.';
            END IF;
        END;
        PERFORM pg_sleep(0.1 + 0.1 * random());
    END LOOP;
END
$$;

-- Runs statements under the locks.  Should one need a lock that we could not
-- take beforehand, such as that of another role's table, it is we who give up.
CREATE FUNCTION snowflake_internal.run(statements text[]) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET lock_timeout = '100 ms'
SET default_tablespace = '' SET client_min_messages = warning AS $$
DECLARE
    statement text;
BEGIN
    FOREACH statement IN ARRAY array_remove(statements, NULL) LOOP
        EXECUTE statement;
    END LOOP;
END
$$;

-- Finding out, before any long work, whether every definition suits a bigint.

-- Statements that make the server parse each definition that uses a narrow column.
CREATE FUNCTION snowflake_internal.trials(job snowflake_internal.job)
RETURNS TABLE (object text, statement text)
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT snowflake_internal.describe(d), statements[1]
    FROM snowflake_internal.in_creation_order(job) o (d, statements)
    WHERE statements[1] IS NOT NULL
    UNION ALL
    SELECT pg_describe_object(class, id, 0),
           -- Citus fails on such a constraint unless it has a name.
           format('ALTER TABLE %s ADD CONSTRAINT snowflake_trial_%s CHECK (ROW(%s) IS NULL) NOT VALID',
                  rel::regclass, id, expressions)
    FROM (SELECT 'pg_constraint'::regclass, oid, conrelid, pg_get_expr(conbin, conrelid)
          FROM snowflake_internal.on_narrow_columns(job, 'pg_constraint') id
          JOIN pg_constraint ON oid = id
          WHERE coninhcount = 0
          UNION ALL
          SELECT 'pg_class'::regclass, indexrelid, indrelid,
                 concat_ws(', ', pg_get_expr(indexprs, indrelid), pg_get_expr(indpred, indrelid))
          FROM snowflake_internal.narrow_indexes(job) id JOIN pg_index ON indexrelid = id
    ) found (class, id, rel, expressions)
    WHERE expressions <> ''
$$;

-- Puts an empty bigint column in the place of each narrow one, tries the
-- definitions, and rolls it all back.  The caller holds the locks.
CREATE FUNCTION snowflake_internal.rehearse(job snowflake_internal.job) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET client_min_messages = error AS $$
DECLARE
    blockers snowflake_internal.blocker[] := '{}';
    objects text[];
    statements text[];
BEGIN
    SELECT array_agg(object), array_agg(statement) INTO objects, statements
    FROM snowflake_internal.trials(job);
    IF statements IS NULL THEN
        RETURN;
    END IF;

    BEGIN
        PERFORM snowflake_internal.run(snowflake_internal.removal(job) || ARRAY(
            SELECT unnest(ARRAY[format('ALTER TABLE %s RENAME %I TO %I', rel, col,
                                       'snowflake_' || snowflake_internal.short_hash(col)),
                                format('ALTER TABLE %s ADD %I bigint', rel, col)])
            FROM unnest(job.narrow) WHERE parents = 0));

        FOR i IN 1 .. cardinality(statements) LOOP
            BEGIN
                PERFORM snowflake_internal.run(statements[i:i]);
            EXCEPTION
                WHEN undefined_function OR ambiguous_function OR datatype_mismatch OR cannot_coerce THEN
                    blockers := blockers || (
                        format('With bigint columns, %s cannot be created again: %s.', objects[i], SQLERRM),
                        'Make what it calls take a bigint, or drop it.')::snowflake_internal.blocker;
                WHEN syntax_error_or_access_rule_violation OR feature_not_supported THEN
                    NULL; -- It misses a view that failed above, or the primary key.
            END;
        END LOOP;
        RAISE SQLSTATE 'SF000';
    EXCEPTION WHEN SQLSTATE 'SF000' THEN
        PERFORM snowflake_internal.refuse(job, blockers);
    END;
END
$$;

-- ALTER TYPE builds a partitioned index again from its definition alone, so the
-- indexes of its partitions come back with new names and none of their settings.

-- Gives a partition's part of the index "root" its old name.
CREATE PROCEDURE snowflake_internal.name_partition_index(root regclass, partition regclass, name name)
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    part regclass := indexrelid FROM pg_index
        WHERE indrelid = partition AND pg_partition_root(indexrelid) = root;
    namesake regclass := oid FROM pg_class
        WHERE relname = name AND relispartition
          AND relnamespace = (SELECT relnamespace FROM pg_class WHERE oid = partition);
BEGIN
    IF namesake = part THEN
        RETURN;
    END IF;

    -- The server has given the name to another index, whose own turn is to come.
    IF namesake IS NOT NULL THEN
        EXECUTE format('ALTER INDEX %s RENAME TO %I', namesake, 'snowflake_' || namesake::oid);
    END IF;
    EXECUTE format('ALTER INDEX %s RENAME TO %I', part, name);
END
$$;

-- The statements that make such an index as it was.  It has inherited the options
-- and the tablespace of its root.
CREATE FUNCTION snowflake_internal.partition_index_statements(index regclass) RETURNS text[]
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT format('CALL snowflake_internal.name_partition_index(%L, %L, %L)',
                  root.oid::regclass, indrelid::regclass, c.relname)
           || ARRAY(SELECT format('ALTER INDEX %s %s', index, change)
                    FROM unnest(ARRAY[
                        (SELECT 'RESET (' || string_agg(quote_ident(option_name), ', ') || ')'
                         FROM pg_options_to_table(root.reloptions)),
                        'SET (' || snowflake_internal.option_list(c.reloptions) || ')',
                        (SELECT 'SET TABLESPACE ' || quote_ident(spcname)
                         FROM pg_tablespace t, pg_database d
                         WHERE datname = current_database() AND c.reltablespace <> root.reltablespace
                           AND t.oid = coalesce(nullif(c.reltablespace, 0), dattablespace))]) change
                    WHERE change IS NOT NULL AND c.relkind = 'i')
           || snowflake_internal.comment_statement('pg_class', index)
           || snowflake_internal.index_settings(index)
    FROM pg_class c JOIN pg_index ON indexrelid = c.oid
    JOIN pg_class root ON root.oid = pg_partition_root(index)
    WHERE c.oid = index AND c.relispartition
$$;

-- The offline way: ordinary DDL in one transaction, with the caller's rights.
-- Review, lock, rehearse, alter.  An error at any point undoes it all.

CREATE FUNCTION snowflake_internal.offline_statements(job snowflake_internal.job) RETURNS text[]
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT array_remove(
        snowflake_internal.citus_settings(job)
        || snowflake_internal.removal(job)
        || snowflake_internal.sequence_release(job)
        -- One statement a table, so that it is rewritten once.  ALTER TABLE carries
        -- the type down to partitions and children.
        || ARRAY(SELECT format('ALTER TABLE %s %s', rel,
                               string_agg(format('ALTER %I TYPE bigint', col), ', ' ORDER BY num))
                 FROM unnest((job).narrow) WHERE parents = 0 GROUP BY rel
                 ORDER BY rel NOT IN (SELECT rel FROM unnest((job).keys)), rel::text COLLATE "C")
        -- The server rebuilds indexes and statistics objects, but forgets this much.
        || ARRAY(SELECT unnest(coalesce(snowflake_internal.partition_index_statements(id),
                                        snowflake_internal.index_targets(id)))
                 FROM snowflake_internal.narrow_indexes(job) id ORDER BY id::regclass::text COLLATE "C")
        || ARRAY(SELECT unnest((snowflake_internal.statistics_statements(id))[2:])
                 FROM snowflake_internal.on_narrow_columns(job, 'pg_statistic_ext') id
                 JOIN pg_statistic_ext ON oid = id WHERE pg_has_role(stxowner, 'USAGE'))
        || snowflake_internal.new_defaults(job)
        || snowflake_internal.recreation(job)
        || snowflake_internal.recompilation(job)
        -- A new type drops a column's statistics, and autovacuum does not notice.
        || ARRAY(SELECT 'ANALYZE ' || rel FROM unnest((job).narrow) JOIN pg_class ON oid = rel
                 WHERE NOT relispartition AND rel NOT IN (SELECT snowflake_internal.chunks())
                 GROUP BY rel ORDER BY rel::text COLLATE "C")
        || ARRAY(SELECT unnest(ARRAY['REFRESH MATERIALIZED VIEW ' || view, 'ANALYZE ' || view])
                 FROM snowflake_internal.filled_views(job) view),
        NULL)
$$;

CREATE FUNCTION snowflake_internal.announce_done(job snowflake_internal.job) RETURNS void
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    key snowflake_internal.column_ref;
BEGIN
    IF cardinality(job.keys) = 0 THEN
        RAISE NOTICE 'there is no key to convert';
    END IF;
    FOREACH key IN ARRAY job.keys LOOP
        RAISE NOTICE 'column %.% is already converted', key.rel, quote_ident(key.col);
    END LOOP;
END
$$;

CREATE FUNCTION snowflake_internal.convert(keys snowflake_internal.column_ref[],
    also snowflake_internal.column_ref[], layout text, dry_run boolean)
RETURNS SETOF text
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET jit = off
SET standard_conforming_strings = on SET quote_all_identifiers = off AS $$
DECLARE
    job snowflake_internal.job;
    statements text[];
BEGIN
    IF num_nulls(layout, dry_run) > 0 THEN
        RAISE null_value_not_allowed USING MESSAGE = 'layout and dry_run must not be null';
    END IF;

    -- This comes ahead of the locks, so that a repeated migration holds nobody up.
    job := snowflake_internal.analyze_job(keys, also, layout);
    IF snowflake_internal.is_done(job) THEN
        PERFORM snowflake_internal.announce_done(job);
        RETURN;
    END IF;
    PERFORM snowflake_internal.prepare_citus(job);
    PERFORM snowflake_internal.review(job, online => false, aloud => true);

    IF dry_run THEN
        statements := snowflake_internal.offline_statements(job);
    ELSE
        job := snowflake_internal.lock_job(job);
        PERFORM snowflake_internal.refuse_if_blocked(job, online => false);
        PERFORM snowflake_internal.rehearse(job);
        statements := snowflake_internal.offline_statements(job);
        PERFORM snowflake_internal.run(statements);
    END IF;
    RETURN QUERY SELECT unnest(statements) || ';';
END
$$;

CREATE FUNCTION snowflake_convert(relation regclass, column_name name DEFAULT NULL,
    layout snowflake_layout DEFAULT 'default', dry_run boolean DEFAULT false)
RETURNS SETOF text
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN QUERY SELECT snowflake_internal.convert(
        ARRAY[snowflake_internal.named_key(relation, column_name)], '{}',
        snowflake_internal.specification(layout::text), dry_run);
END
$$;

COMMENT ON FUNCTION snowflake_convert IS
'make an integer key draw IDs, widening it and what references it; returns the statements';

-- This has no SET clause, since "also" is looked up in the caller's search_path.
-- Its own body is bound when it is created.
CREATE FUNCTION snowflake_convert_all(relations regclass[] DEFAULT NULL,
    layout snowflake_layout DEFAULT 'default', dry_run boolean DEFAULT false,
    also text[] DEFAULT '{}')
RETURNS SETOF text
BEGIN ATOMIC
    SELECT snowflake_internal.convert(
        snowflake_internal.named_keys(relations),
        snowflake_internal.named_columns(also, pg_catalog.current_setting('search_path')),
        snowflake_internal.specification(layout::text), dry_run);
END;

COMMENT ON FUNCTION snowflake_convert_all IS
'convert the keys of many tables at once, rewriting each table once; returns the statements';

-- The shadows of an online conversion.
--
-- A shadow is a bigint column beside a narrow one.  It comes with:
--
-- * a filler, the trigger that sets it in every row that is written;
-- * a CHECK constraint that the two columns are equal.  Once that is validated,
--   it proves that the copy is complete, and spares SET NOT NULL its scan;
-- * a shadow index for each index on the narrow column.
--
-- All progress is read from these, so a plan needs no state of its own.  Their
-- names derive from the user's names, so a plan can be run in another database.

CREATE FUNCTION snowflake_internal.short_hash(input text) RETURNS text STABLE
RETURN left(encode(sha256(textsend(input)), 'hex'), 8);

-- A name that ends in "suffix", however long "stem" is.
CREATE FUNCTION snowflake_internal.fitted_name(stem text, suffix text) RETURNS name STABLE
RETURN CASE WHEN octet_length(stem || suffix) <= 63 THEN stem || suffix
            ELSE left(stem, 8) || '_' || snowflake_internal.short_hash(stem) || suffix END;

-- The name of the shadow, and of its constraint.
CREATE FUNCTION snowflake_internal.shadow_name(col name) RETURNS name STABLE
RETURN snowflake_internal.fitted_name(col, '_snowflake');

CREATE FUNCTION snowflake_internal.is_filler(function_name name) RETURNS boolean
IMMUTABLE RETURN function_name ~ '^snowflake_fill_[0-9a-f]{8}$';

CREATE FUNCTION snowflake_internal.is_shadow_index(index_name name) RETURNS boolean
IMMUTABLE RETURN index_name ~ '_snowflake_[0-9a-f]{8}$';

-- This is called under the locks, and often, so it is PL/pgSQL, which keeps its plan.
CREATE FUNCTION snowflake_internal.shadows(relation regclass)
RETURNS TABLE (col name, shadow name, shadow_num smallint, constraint_id oid, copied boolean,
               trigger oid, filler regprocedure)
LANGUAGE plpgsql STABLE ROWS 1 SET search_path = pg_catalog, pg_temp
SET plan_cache_mode = force_generic_plan SET enable_seqscan = off SET jit = off AS $$
BEGIN
    RETURN QUERY
    SELECT a.attname, conname, s.attnum, c.oid, convalidated, t.oid, tgfoid::regprocedure
    FROM pg_constraint c
    JOIN pg_attribute s ON (s.attrelid, s.attname) = (relation, conname) AND s.attnum = ANY (conkey)
    JOIN pg_attribute a ON a.attrelid = relation AND a.attnum = ANY (conkey)
    LEFT JOIN pg_trigger t ON tgrelid = relation
         AND substr(tgname, 2) = 'snowflake_fill_' || snowflake_internal.short_hash(a.attname)
    WHERE conrelid = relation AND contype = 'c'
      AND conname = snowflake_internal.shadow_name(a.attname);
END
$$;

CREATE FUNCTION snowflake_internal.narrow_tables(job snowflake_internal.job) RETURNS SETOF regclass
LANGUAGE sql STABLE ROWS 10 SET search_path = pg_catalog, pg_temp AS $$
    SELECT rel FROM unnest((job).narrow) GROUP BY rel ORDER BY rel::text COLLATE "C"
$$;

-- The narrow columns that have no shadow yet.
CREATE FUNCTION snowflake_internal.unshadowed(job snowflake_internal.job)
RETURNS SETOF snowflake_internal.narrow_column
LANGUAGE sql STABLE ROWS 10 SET search_path = pg_catalog, pg_temp AS $$
    SELECT * FROM unnest((job).narrow) n
    WHERE NOT EXISTS (SELECT FROM snowflake_internal.shadows(n.rel) s WHERE s.col = n.col)
$$;

-- Triggers fire in the byte order of their names, and a filler must see what the
-- user's triggers have made of the row.  So its name starts with a later
-- character than any of theirs.
CREATE FUNCTION snowflake_internal.shadow_statements(n snowflake_internal.narrow_column)
RETURNS text[]
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT ARRAY[
        format('ALTER TABLE %1$s ADD %2$I bigint, ADD CONSTRAINT %2$I CHECK (%3$s) NOT VALID',
               (n).rel, shadow,
               format(CASE WHEN attnotnull THEN '%1$I IS NOT NULL AND %1$I = %2$I'
                           ELSE '%1$I IS NOT DISTINCT FROM %2$I' END, shadow, (n).col)),
        format('CREATE FUNCTION %s RETURNS trigger LANGUAGE plpgsql AS %L', filler,
               format('BEGIN NEW.%I := NEW.%I; RETURN NEW; END', shadow, (n).col)),
        format('ALTER FUNCTION %s OWNER TO %s', filler, relowner::regrole),
        format('CREATE TRIGGER %I BEFORE INSERT OR UPDATE ON %s FOR EACH ROW'
               ' WHEN (NEW.%I IS DISTINCT FROM NEW.%I) EXECUTE FUNCTION %s',
               trigger, (n).rel, shadow, (n).col, filler),
        snowflake_internal.firing_statement((n).rel, 'TRIGGER', trigger, 'A')]
    FROM pg_class c JOIN pg_attribute ON (attrelid, attnum) = (c.oid, (n).num),
         snowflake_internal.shadow_name((n).col) shadow,
         format('%s.snowflake_fill_%s()', relnamespace::regnamespace,
                snowflake_internal.short_hash(format('%I.%I', relname, (n).col))) filler,
         concat((SELECT chr(greatest(ascii('~'), max(ascii(tgname)) + 1))
                 FROM pg_trigger JOIN pg_proc p ON p.oid = tgfoid
                 WHERE tgrelid = (n).rel AND NOT snowflake_internal.is_filler(proname)),
                'snowflake_fill_', snowflake_internal.short_hash((n).col)) trigger
    WHERE c.oid = (n).rel
$$;

-- The statements that drop a table's fillers and the shadows' constraints.
CREATE FUNCTION snowflake_internal.filler_removal(relation regclass) RETURNS text[]
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT ARRAY(
        SELECT unnest(ARRAY['DROP ' || snowflake_internal.object_name('pg_trigger', trigger),
                            'DROP FUNCTION ' || filler,
                            format('ALTER TABLE %s DROP CONSTRAINT %I', relation, shadow)])
        FROM snowflake_internal.shadows(relation))
$$;

-- An index's definition, with shadows in the place of these columns.  The server
-- prints a column as a bare name.  A function, a type or an option of that name
-- shows by the character beside it, and a string is a token of its own.
CREATE FUNCTION snowflake_internal.with_shadows(definition text, columns name[]) RETURNS text
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT string_agg(
               coalesce((SELECT quote_ident(snowflake_internal.shadow_name(col))
                         FROM unnest(columns) col
                         WHERE token = quote_ident(col)
                           AND before NOT IN ('.', ':') AND after NOT IN ('.', '(', '=')),
                        token),
               '' ORDER BY n)
    FROM (SELECT match[1], lag(match[1], 1, '') OVER w, lead(match[1], 1, '') OVER w, n
          FROM regexp_matches(definition, '''[^'']*''|(?:"[^"]*")+|[a-zA-Z0-9_$]+|.', 'g')
               WITH ORDINALITY tokens (match, n)
          WINDOW w AS (ORDER BY n)) tokens (token, before, after, n)
$$;

-- The shadow index that each index on a narrow column needs, and the one that it
-- has, if that is valid.  The name has a hash of the definition in it, so an index
-- that was built for an earlier definition is never taken for the right one.
--
-- A unique one does not count before the copy is complete, which it can precede if
-- a client has gone on after an error.  Filling a shadow then changes a key, and
-- so makes the application's updates wait for those who reference the row.
CREATE FUNCTION snowflake_internal.shadow_indexes(job snowflake_internal.job)
RETURNS TABLE (rel regclass, old regclass, built regclass, statement text)
LANGUAGE sql STABLE ROWS 10 SET search_path = pg_catalog, pg_temp
SET DateStyle = ISO SET IntervalStyle = postgres SET extra_float_digits = 3 AS $$
    SELECT t.rel, id::regclass,
           (SELECT s.indexrelid::regclass FROM pg_index s JOIN pg_class sc ON sc.oid = s.indexrelid
            WHERE s.indrelid = t.rel AND sc.relname = name AND s.indisvalid
              AND NOT (s.indisunique
                       AND EXISTS (SELECT FROM snowflake_internal.shadows(t.rel) WHERE NOT copied))),
           format('CREATE %sINDEX CONCURRENTLY %I ON %s USING %s',
                  CASE WHEN indisunique THEN 'UNIQUE ' END, name, t.rel, definition)
    FROM snowflake_internal.narrow_indexes(job) id
    JOIN pg_index ON indexrelid = id
    JOIN pg_class c ON c.oid = id
    JOIN (SELECT rel, array_agg(col) FROM unnest((job).narrow) GROUP BY rel) t (rel, columns)
      ON t.rel = indrelid,
         regexp_replace(pg_get_indexdef(id), '^(?:[^"]|"[^"]*")*? USING ', '') whole,
         concat(' WHERE ' || pg_get_expr(indpred, indrelid)) predicate,
         snowflake_internal.with_shadows(
             concat(left(whole, length(whole) - length(predicate)),
                    snowflake_internal.tablespace_of(id), predicate), columns) definition,
         snowflake_internal.fitted_name(relname, '_snowflake_'
             || snowflake_internal.short_hash(concat(indisunique, definition))) name
    ORDER BY id::regclass::text COLLATE "C"
$$;

-- The shadow indexes that a failed build has left, or that no longer match an index.
CREATE FUNCTION snowflake_internal.useless_indexes(job snowflake_internal.job)
RETURNS SETOF regclass
LANGUAGE sql STABLE ROWS 1 SET search_path = pg_catalog, pg_temp AS $$
    WITH users AS MATERIALIZED (
        SELECT u.*
        FROM snowflake_internal.narrow_tables(job) rel, snowflake_internal.shadows(rel) s,
             snowflake_internal.users_of('pg_class', rel, s.shadow_num) u
    )
    SELECT c.oid::regclass
    FROM users u JOIN pg_class c ON (c.tableoid, c.oid) = (u.class, u.id)
    WHERE relkind = 'i' AND snowflake_internal.is_shadow_index(relname)
    EXCEPT
    SELECT built FROM snowflake_internal.shadow_indexes(job)
$$;

-- A step of the plan.  Here and in the swap, "also" has qualified names.
CREATE PROCEDURE snowflake_internal.add_shadows(relations regclass[], layout text, also text[])
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET jit = off
SET standard_conforming_strings = on SET quote_all_identifiers = off AS $$
DECLARE
    job snowflake_internal.job := snowflake_internal.analyze_job(
        snowflake_internal.named_keys(relations), snowflake_internal.named_columns(also, ''), layout);
BEGIN
    PERFORM snowflake_internal.review(job, online => true, aloud => false);
    job := snowflake_internal.lock_job(job);
    PERFORM snowflake_internal.run(ARRAY(
        SELECT unnest(snowflake_internal.shadow_statements(n)) FROM snowflake_internal.unshadowed(job) n));

    -- What would stop the swap should stop us now, before the long steps.
    PERFORM snowflake_internal.refuse_if_blocked(job, online => true);
    PERFORM snowflake_internal.rehearse(job);
END
$$;

-- The one step of undoing.  A shadow's indexes go with it.
CREATE PROCEDURE snowflake_internal.drop_shadows(relation regclass)
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    PERFORM snowflake_internal.require_own_table(relation);
    PERFORM snowflake_internal.lock_all(ARRAY[relation], 'ACCESS EXCLUSIVE');
    PERFORM snowflake_internal.run(snowflake_internal.filler_removal(relation) || ARRAY(
        SELECT format('ALTER TABLE %s DROP %I', relation, shadow)
        FROM snowflake_internal.shadows(relation)));
END
$$;

-- What stands in the way of an online conversion only.

-- A table's shadows must all belong to one job, since they share its indexes.
CREATE FUNCTION snowflake_internal.shadow_blockers(job snowflake_internal.job, online boolean)
RETURNS SETOF snowflake_internal.blocker
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT format('Column %s.%I is in the middle of an online conversion.', rel, col),
           'Finish that with snowflake_convert_plan(), or call it with undo => true.'
    FROM (SELECT rel, s.col
          FROM snowflake_internal.narrow_tables(job) rel, snowflake_internal.shadows(rel) s
          EXCEPT
          SELECT rel, col FROM unnest((job).narrow) WHERE online) others
$$;

-- Each function below gives what is the matter, and a way out other than offline.
CREATE FUNCTION snowflake_internal.table_obstacles(relation regclass)
RETURNS TABLE (obstacle text, remedy text)
LANGUAGE sql STABLE ROWS 1 SET search_path = pg_catalog, pg_temp AS $$
    SELECT found.* FROM pg_class c, LATERAL (
        SELECT 'it is partitioned, or has children', NULL
        WHERE relkind <> 'r' OR EXISTS (SELECT FROM pg_inherits WHERE inhparent = relation)
        UNION ALL
        SELECT 'it has a parent', NULL FROM pg_inherits WHERE inhrelid = relation
        UNION ALL
        SELECT format('its owner lacks CREATE on schema %s', relnamespace::regnamespace), 'Grant that'
        WHERE snowflake_internal.may_alter(relation)
          AND NOT snowflake_internal.may_create(relnamespace, relowner)
        UNION ALL
        -- The worker would compare whole rows, shadows included, and skip every change.
        SELECT 'its subscription finds rows by all of their columns', 'Give it a primary key'
        WHERE EXISTS (SELECT FROM pg_subscription_rel WHERE srrelid = relation)
          AND NOT EXISTS (SELECT FROM pg_index WHERE indrelid = relation AND (indisprimary OR indisreplident))
        UNION ALL
        SELECT 'row-level security could hide rows from the copy',
               format('Run ALTER TABLE %s NO FORCE ROW LEVEL SECURITY until the swap', relation)
        WHERE row_security_active(relation)
        UNION ALL
        SELECT format('the copy would fail on rows that break its unvalidated constraint %I', conname),
               'Validate or drop that'
        FROM pg_constraint k
        WHERE conrelid = relation AND contype IN ('c', 'n') AND NOT convalidated
          AND to_jsonb(k) ->> 'conenforced' IS DISTINCT FROM 'false'
          AND k.oid NOT IN (SELECT constraint_id FROM snowflake_internal.shadows(relation)
                            UNION ALL SELECT id FROM snowflake_internal.marked(relation))
    ) found
    WHERE c.oid = relation
$$;

CREATE FUNCTION snowflake_internal.column_obstacles(
    n snowflake_internal.narrow_column, is_key boolean, has_shadow boolean)
RETURNS TABLE (obstacle text, remedy text)
LANGUAGE sql STABLE ROWS 1 SET search_path = pg_catalog, pg_temp AS $$
    SELECT format('its column %I is generated', attname), NULL FROM pg_attribute
    WHERE (attrelid, attnum) = ((n).rel, (n).num)
      AND (attgenerated <> '' OR attidentity <> '' AND NOT is_key)
    UNION ALL
    SELECT format('its column %I %s', (n).col, loss), 'Remove that, and add it again afterwards'
    FROM snowflake_internal.losses('pg_class', (n).rel, (n).num) loss
    UNION ALL
    SELECT format('the name %I is taken', attname), 'Rename that column' FROM pg_attribute
    WHERE (attrelid, attname) = ((n).rel, snowflake_internal.shadow_name((n).col)) AND NOT has_shadow
$$;

-- A shadow index would check at once what a deferrable constraint checks later.
CREATE FUNCTION snowflake_internal.index_obstacles(job snowflake_internal.job)
RETURNS TABLE (rel regclass, obstacle text, remedy text)
LANGUAGE sql STABLE ROWS 1 SET search_path = pg_catalog, pg_temp AS $$
    SELECT indrelid, format('index %s %s', id::regclass, reason), 'Drop that, and create it again afterwards'
    FROM snowflake_internal.narrow_indexes(job) id JOIN pg_index ON indexrelid = id,
         LATERAL (SELECT CASE
             WHEN indisexclusion THEN 'serves an exclusion constraint'
             WHEN NOT indimmediate THEN 'serves a deferrable constraint'
             WHEN NOT indisvalid THEN 'is invalid'
             WHEN EXISTS (SELECT FROM unnest(indkey::smallint[], indclass::oid[]) k (num, class)
                          JOIN pg_opclass ON oid = class
                          WHERE NOT opcdefault
                            AND (indrelid, num) IN (SELECT n.rel::oid, n.num FROM unnest((job).narrow) n))
             THEN 'has an operator class for the narrow type' END) found (reason)
    WHERE reason IS NOT NULL
$$;

CREATE FUNCTION snowflake_internal.foreign_key_obstacles(job snowflake_internal.job)
RETURNS TABLE (rel regclass, obstacle text, remedy text)
LANGUAGE sql STABLE ROWS 1 SET search_path = pg_catalog, pg_temp AS $$
    SELECT conrelid, format('its foreign key %I %s', conname, reason),
           'Drop that, and create it again afterwards'
    FROM snowflake_internal.narrow_foreign_keys(job) id JOIN pg_constraint ON oid = id,
         LATERAL (SELECT CASE
             WHEN 'p' IN (snowflake_internal.relkind_of('pg_class', conrelid),
                          snowflake_internal.relkind_of('pg_class', confrelid))
             THEN 'involves a partitioned table'
             WHEN NOT (SELECT bool_and(has_column_privilege(confrelid, num, 'REFERENCES'))
                       FROM unnest(confkey) num)
             THEN format('needs REFERENCES on %s, which you lack', confrelid::regclass) END) found (reason)
    WHERE reason IS NOT NULL AND conparentid = 0
$$;

-- A subscriber stops at a column that it lacks.  Before PostgreSQL 15 there is no
-- field for a list of columns, so we look for it by name.  With such a list, a
-- table whose replica identity is the whole row refuses every update.
CREATE FUNCTION snowflake_internal.publication_obstacles(job snowflake_internal.job)
RETURNS TABLE (rel regclass, obstacle text, remedy text)
LANGUAGE sql STABLE ROWS 1 SET search_path = pg_catalog, pg_temp AS $$
    SELECT rel, format('publication %I would send its shadows to the subscribers', pubname),
           CASE WHEN relreplident <> 'f' THEN 'Publish it with a list of its columns' END
    FROM snowflake_internal.narrow_tables(job) rel
    JOIN pg_class c ON c.oid = rel
    JOIN pg_namespace n ON n.oid = relnamespace
    JOIN pg_publication_tables ON (schemaname, tablename) = (nspname, relname)
    JOIN pg_publication p USING (pubname)
    WHERE relreplident = 'f'
       OR NOT EXISTS (SELECT FROM pg_publication_rel r
                      WHERE (prrelid, prpubid) = (rel, p.oid) AND to_jsonb(r) ->> 'prattrs' IS NOT NULL)
$$;

-- A definition can come to name a shadow through SELECT *, or a list of aliases.
CREATE FUNCTION snowflake_internal.dependent_obstacles(job snowflake_internal.job)
RETURNS SETOF snowflake_internal.blocker
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT format('Materialized view %s would have to be refreshed during the swap.', view),
           'Drop it, and create it again afterwards; or use snowflake_convert_all().'
    FROM snowflake_internal.filled_views(job) view
    UNION ALL
    SELECT format('The definition of %s relies on the order or number of columns.',
                  snowflake_internal.describe(d)),
           'Drop that, and create it again afterwards; or use snowflake_convert_all().'
    FROM snowflake_internal.in_creation_order(job) o (d, statements)
    WHERE CASE WHEN strpos(statements[1], '_snowflake') > 0
               THEN EXISTS (SELECT FROM unnest((job).narrow)
                            WHERE strpos(statements[1], quote_ident(snowflake_internal.shadow_name(col))) > 0) END
$$;

CREATE FUNCTION snowflake_internal.online_blockers(job snowflake_internal.job)
RETURNS SETOF snowflake_internal.blocker
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT format('Table %s cannot be changed online, because %s.', rel, obstacle),
           coalesce(remedy || '; or use', 'Use') || ' snowflake_convert_all().'
    FROM (
        -- A partition would only repeat what is said of its root, and hypertables
        -- have a blocker of their own.
        SELECT rel, o.*
        FROM snowflake_internal.narrow_tables(job) rel, snowflake_internal.table_obstacles(rel) o
        WHERE rel = coalesce(pg_partition_root(rel), rel)
          AND rel NOT IN (SELECT snowflake_internal.chunks()
                          UNION SELECT h.rel FROM snowflake_internal.hypertables() h)
        UNION ALL
        SELECT n.rel, o.*
        FROM unnest((job).narrow) n, snowflake_internal.column_obstacles(
                 n, (n.rel, n.col) IN (SELECT rel, col FROM unnest((job).changing)),
                 n.col IN (SELECT col FROM snowflake_internal.shadows(n.rel))) o
        UNION ALL SELECT * FROM snowflake_internal.index_obstacles(job)
        UNION ALL SELECT * FROM snowflake_internal.foreign_key_obstacles(job)
        UNION ALL SELECT * FROM snowflake_internal.publication_obstacles(job)
        UNION ALL
        SELECT stxrelid, format('you could not create statistics %I again', stxname), 'Drop them'
        FROM snowflake_internal.on_narrow_columns(job, 'pg_statistic_ext') id
        JOIN pg_statistic_ext ON oid = id
        WHERE NOT snowflake_internal.may_create(stxnamespace, stxowner)
    ) found
    UNION ALL
    SELECT * FROM snowflake_internal.owner_blockers(ARRAY(
        SELECT rel FROM snowflake_internal.remade_constraints(job)))
    UNION ALL
    SELECT * FROM snowflake_internal.dependent_obstacles(job)
$$;

-- Filling the shadows of the rows that were there before the fillers.
--
-- The copy goes through the table page by page, and commits each batch.  A row
-- that the application moves meanwhile is filled by that very write.

CREATE TYPE snowflake_internal.copy_progress AS (
    next_page bigint, pages bigint, batch_pages integer, rows_copied bigint,
    report_at timestamptz, pause interval, done boolean);

-- The triggers and rules that the copy's UPDATE would fire.  One with a list of
-- columns cannot name a shadow, but any update counts as one of a generated column.
CREATE FUNCTION snowflake_internal.update_actions(relation regclass)
RETURNS TABLE (kind text, name name, state "char")
LANGUAGE sql STABLE ROWS 1 SET search_path = pg_catalog, pg_temp AS $$
    SELECT 'TRIGGER', tgname, tgenabled FROM pg_trigger JOIN pg_proc p ON p.oid = tgfoid
    WHERE tgrelid = relation AND NOT tgisinternal AND tgenabled <> 'D'
      AND tgtype & 16 <> 0 -- the bit for UPDATE
      AND (cardinality(tgattr) = 0
           OR EXISTS (SELECT FROM pg_attribute
                      WHERE attrelid = relation AND attnum = ANY (tgattr) AND attgenerated <> ''))
      AND NOT snowflake_internal.is_filler(proname)
    UNION ALL
    SELECT 'RULE', rulename, ev_enabled FROM pg_rewrite
    WHERE ev_class = relation AND ev_type = '2' AND ev_enabled <> 'D' -- '2' is UPDATE
$$;

-- Without the library loaded, the setting is text as the user wrote it.
CREATE FUNCTION snowflake_internal.copy_pause() RETURNS interval
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT regexp_replace(concat(current_setting('snowflake.convert_pause', true)),
                          '^([0-9. ]*)$', E'0\\1 ms')::interval
$$;

-- Fills the shadows in some pages, and returns how many rows it changed.
--
-- Only a superuser can keep triggers from firing in one session.  So we disable
-- them and enable them again within our transaction.  Nobody else sees that, as
-- the lock that it needs keeps out their writes until we commit.
CREATE FUNCTION snowflake_internal.copy_pages(relation regclass, first bigint, count integer, path text)
RETURNS bigint
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET enable_seqscan = off SET jit = off AS $$
DECLARE
    disable text[];
    enable text[];
    update text;
    start tid := format('(%s,0)', first);
    stop tid := format('(%s,0)', first + count);
    copied bigint;
BEGIN
    SELECT array_agg(snowflake_internal.firing_statement(relation, kind, name, 'D')),
           array_agg(snowflake_internal.firing_statement(relation, kind, name, state))
    INTO disable, enable FROM snowflake_internal.update_actions(relation);

    -- The shadow's constraint leaves it no other value than its column's, or NULL.
    SELECT format('UPDATE ONLY %s SET %s WHERE ctid OPERATOR(pg_catalog.>=) $1'
                  ' AND ctid OPERATOR(pg_catalog.<) $2 AND (%s)', relation,
                  string_agg(format('%I = %I', shadow, col), ', '),
                  string_agg(format('%I IS NULL AND %I IS NOT NULL', shadow, col), ' OR '))
    INTO update FROM snowflake_internal.shadows(relation) HAVING count(*) > 0;
    IF update IS NULL THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = format('table %s has no shadow to fill', relation),
            HINT = 'Call snowflake_convert_plan() again, and run what it returns.';
    END IF;

    PERFORM snowflake_internal.run(coalesce(disable, '{}'));

    -- The functions in the table's checks and indexes may need the caller's path.
    PERFORM set_config('search_path', path, true);
    EXECUTE update USING start, stop;
    GET DIAGNOSTICS copied = ROW_COUNT;
    PERFORM pg_catalog.set_config('search_path', 'pg_catalog, pg_temp', true);

    -- ALTER TABLE refuses a table that has checks pending.
    PERFORM snowflake_internal.run('SET CONSTRAINTS ALL IMMEDIATE'::text || enable);
    RETURN copied;
END
$$;

-- Copies one batch, and sizes the next so that it takes about 25 ms.
CREATE FUNCTION snowflake_internal.copy_batch(
    relation regclass, progress snowflake_internal.copy_progress, path text)
RETURNS snowflake_internal.copy_progress
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    mode text := CASE (SELECT min(kind) FROM snowflake_internal.update_actions(relation))
                     WHEN 'RULE' THEN 'ACCESS EXCLUSIVE'
                     WHEN 'TRIGGER' THEN 'SHARE ROW EXCLUSIVE' ELSE 'ROW EXCLUSIVE' END;
    started timestamptz;
    took interval;
BEGIN
    IF progress.pages IS NULL THEN
        PERFORM snowflake_internal.require_own_table(relation);
        progress := (0, pg_relation_size(relation) / current_setting('block_size')::integer,
                     8, 0, clock_timestamp() + interval '5 s');
    END IF;

    PERFORM snowflake_internal.lock_all(ARRAY[relation], mode);
    started := clock_timestamp();
    BEGIN
        -- The application may hold a row that we need, and be about to need ours.
        PERFORM snowflake_internal.limit_lock_waits(snowflake_internal.lock_budget('20 ms'));
        progress.rows_copied := progress.rows_copied
            + snowflake_internal.copy_pages(relation, progress.next_page, progress.batch_pages, path);
        progress.next_page := progress.next_page + progress.batch_pages;

        -- Pages that an earlier run has filled go quickly, so the size has a bound.
        took := clock_timestamp() - started;
        progress.batch_pages := CASE WHEN took < '25 ms' THEN least(progress.batch_pages * 5 / 4 + 1, 128)
                                     ELSE progress.batch_pages * 3 / 4 + 1 END;

        -- If we have kept writers out, they get at least as long as we had.
        progress.pause := CASE mode WHEN 'ROW EXCLUSIVE' THEN interval '0' ELSE took END;
    EXCEPTION WHEN lock_not_available THEN
        progress.batch_pages := (progress.batch_pages + 1) / 2;
        progress.pause := interval '20 ms';
    END;

    progress.pause := progress.pause + snowflake_internal.copy_pause();
    progress.done := progress.next_page >= progress.pages;
    IF progress.done OR clock_timestamp() > progress.report_at THEN
        RAISE NOTICE 'copying %: % done, % rows filled', relation,
            least(100, 100 * progress.next_page / greatest(progress.pages, 1)) || '%',
            progress.rows_copied;
        progress.report_at := clock_timestamp() + interval '5 s';
    END IF;
    RETURN progress;
END
$$;

-- A step of the plan.  A procedure that commits can have no SET clause, so this
-- one uses no operator, and no name that is not qualified.
CREATE PROCEDURE snowflake_internal.copy_rows(relation regclass)
LANGUAGE plpgsql AS $$
DECLARE
    progress snowflake_internal.copy_progress;
BEGIN
    COMMIT;
    LOOP
        SET TRANSACTION ISOLATION LEVEL READ COMMITTED;
        progress := snowflake_internal.copy_batch(relation, progress,
                                                  pg_catalog.current_setting('search_path'));
        COMMIT;
        EXIT WHEN progress.done;
        PERFORM pg_catalog.pg_sleep_for(progress.pause);
        COMMIT;
    END LOOP;
END
$$;

-- Putting the shadows in the place of the narrow columns, in one short transaction.
--
-- The constraints come back as NOT VALID, which needs no scan, and are validated
-- afterwards.  Until then a mark at the start of its comment tells such a
-- constraint from one that the user has left unvalidated.  New statistics objects
-- carry the same mark until they have been analyzed.

CREATE FUNCTION snowflake_internal.pending_mark() RETURNS text
IMMUTABLE RETURN '(snowflake_convert_plan() has yet to finish with this) ';

CREATE FUNCTION snowflake_internal.marking(class regclass, id oid) RETURNS text
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT format('COMMENT ON %s IS %L', snowflake_internal.object_name(class, id),
                  concat(snowflake_internal.pending_mark(),
                         replace(snowflake_internal.comment_of(class, id),
                                 snowflake_internal.pending_mark(), '')))
$$;

-- The marked objects of a table, each with the comment that it had before.
CREATE FUNCTION snowflake_internal.marked(relation regclass)
RETURNS TABLE (class regclass, id oid, name name, comment text)
LANGUAGE sql STABLE ROWS 1 SET search_path = pg_catalog, pg_temp AS $$
    SELECT class, id, name, substr(comment, length(mark) + 1)
    FROM (SELECT tableoid, oid, conname FROM pg_constraint WHERE conrelid = relation
          UNION ALL
          SELECT tableoid, oid, stxname FROM pg_statistic_ext WHERE stxrelid = relation
         ) objects (class, id, name),
         snowflake_internal.comment_of(class, id) comment, snowflake_internal.pending_mark() mark
    WHERE starts_with(comment, mark)
$$;

-- The foreign keys and CHECK constraints that the swap makes anew.
CREATE FUNCTION snowflake_internal.remade_constraints(job snowflake_internal.job)
RETURNS TABLE (id oid, rel regclass, name name, is_valid boolean)
LANGUAGE sql STABLE ROWS 10 SET search_path = pg_catalog, pg_temp AS $$
    SELECT oid, conrelid, conname, convalidated
    FROM (SELECT snowflake_internal.narrow_foreign_keys(job)
          UNION SELECT snowflake_internal.on_narrow_columns(job, 'pg_constraint')) found (id)
    JOIN pg_constraint ON oid = id
    WHERE contype IN ('f', 'c')
      AND oid NOT IN (SELECT constraint_id FROM snowflake_internal.shadows(conrelid))
    ORDER BY oid
$$;

-- From PostgreSQL 18 on, NOT NULL is a constraint with a name and a comment.
CREATE FUNCTION snowflake_internal.not_null_statements(n snowflake_internal.narrow_column)
RETURNS TABLE (before text, after text[])
LANGUAGE sql STABLE ROWS 1 SET search_path = pg_catalog, pg_temp AS $$
    SELECT CASE WHEN c.oid IS NULL
                THEN format('ALTER TABLE %s ALTER %I SET NOT NULL', (n).rel, shadow)
                ELSE format('ALTER TABLE %s ADD CONSTRAINT %I NOT NULL %I%s', (n).rel, interim, shadow,
                            CASE WHEN connoinherit THEN ' NO INHERIT' END) END,
           CASE WHEN c.oid IS NOT NULL
                THEN ARRAY[format('ALTER TABLE %s RENAME CONSTRAINT %I TO %I', (n).rel, interim, conname),
                           snowflake_internal.comment_statement('pg_constraint', c.oid)] END
    FROM pg_attribute
    LEFT JOIN pg_constraint c ON (conrelid, contype, conkey) = (attrelid, 'n', ARRAY[attnum]),
         snowflake_internal.shadow_name(attname) shadow,
         snowflake_internal.fitted_name(attname, '_snowflake_not_null') interim
    WHERE (attrelid, attnum) = ((n).rel, (n).num) AND attnotnull
$$;

-- Dropping the narrow column drops its indexes, constraints and statistics too.
CREATE FUNCTION snowflake_internal.exchange(n snowflake_internal.narrow_column, keep_default boolean)
RETURNS text[]
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT ARRAY(SELECT format('ALTER SEQUENCE %s OWNED BY %s.%I', sequence, (n).rel, shadow)
                 FROM snowflake_internal.owned_sequences((n).rel, (n).num) WHERE keep_default)
           || ARRAY[format('ALTER TABLE %s DROP %I', (n).rel, (n).col),
                    format('ALTER TABLE %s RENAME %I TO %I', (n).rel, shadow, (n).col),
                    CASE WHEN keep_default THEN snowflake_internal.default_statement((n).rel, (n).num) END]
           || (SELECT after FROM snowflake_internal.not_null_statements(n))
           || snowflake_internal.column_settings((n).rel, (n).num)
    FROM snowflake_internal.shadow_name((n).col) shadow
$$;

CREATE FUNCTION snowflake_internal.index_adoption(old regclass, built regclass) RETURNS text[]
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT ARRAY[format('ALTER INDEX %s RENAME TO %I', built, relname),
                 'ALTER TABLE ' || conrelid::regclass || ' ADD CONSTRAINT ' || quote_ident(conname)
                 || CASE contype WHEN 'p' THEN ' PRIMARY KEY' ELSE ' UNIQUE' END
                 || ' USING INDEX ' || quote_ident(relname),
                 snowflake_internal.comment_statement('pg_constraint', c.oid),
                 snowflake_internal.comment_statement('pg_class', old)]
           || snowflake_internal.index_settings(old)
    FROM pg_class i JOIN pg_index ON indexrelid = i.oid
    LEFT JOIN pg_constraint c ON (conrelid, conindid) = (indrelid, old) AND contype IN ('p', 'u')
    WHERE i.oid = old
$$;

CREATE FUNCTION snowflake_internal.swap_statements(job snowflake_internal.job) RETURNS text[]
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp
SET DateStyle = ISO SET IntervalStyle = postgres SET extra_float_digits = 3 AS $$
    SELECT snowflake_internal.removal(job)
        || ARRAY(SELECT format('ALTER TABLE %s DROP CONSTRAINT %I', rel, name)
                 FROM snowflake_internal.remade_constraints(job))
        || snowflake_internal.sequence_release(job)
        || ARRAY(SELECT before FROM unnest((job).narrow) n, snowflake_internal.not_null_statements(n))
        || ARRAY(SELECT unnest(snowflake_internal.filler_removal(rel))
                 FROM snowflake_internal.narrow_tables(job) rel)
        || ARRAY(SELECT unnest(snowflake_internal.exchange(
                     n, (rel, col) NOT IN (SELECT rel, col FROM unnest((job).changing))))
                 FROM unnest((job).narrow) n)
        || ARRAY(SELECT unnest(snowflake_internal.index_adoption(old, built))
                 FROM snowflake_internal.shadow_indexes(job))
        || ARRAY(SELECT unnest(ARRAY[
                     format('ALTER TABLE %s ADD CONSTRAINT %I %s%s', rel, name, pg_get_constraintdef(id),
                            CASE WHEN is_valid THEN ' NOT VALID' END),
                     CASE WHEN is_valid THEN snowflake_internal.marking('pg_constraint', id)
                          ELSE snowflake_internal.comment_statement('pg_constraint', id) END])
                 FROM snowflake_internal.remade_constraints(job))
        || ARRAY(SELECT unnest(snowflake_internal.statistics_statements(id)
                               || snowflake_internal.marking('pg_statistic_ext', id))
                 FROM snowflake_internal.on_narrow_columns(job, 'pg_statistic_ext') id)
        || snowflake_internal.new_defaults(job)
        || snowflake_internal.recreation(job)
$$;

-- A plan goes on after a failed step unless its client stops it, and the schema
-- may have changed since it was made.  So the swap trusts only the catalogs.
CREATE FUNCTION snowflake_internal.require_ready(job snowflake_internal.job) RETURNS void
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    missing text := string_agg(sentence, E'\n') FROM (
        SELECT format('The shadow of column %s.%I is missing or not yet validated.', rel, col)
        FROM unnest(job.narrow) n
        WHERE NOT EXISTS (SELECT FROM snowflake_internal.shadows(n.rel) s
                          WHERE s.col = n.col AND s.copied)
        UNION ALL
        SELECT format('Index %s has no valid shadow index.', old)
        FROM snowflake_internal.shadow_indexes(job) WHERE built IS NULL
        UNION ALL
        SELECT format('Index %s has no use.', snowflake_internal.useless_indexes(job))
    ) found (sentence);
BEGIN
    IF missing IS NOT NULL THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = 'the conversion is not ready for the swap', DETAIL = missing,
            HINT = 'Nothing was changed.  Call snowflake_convert_plan() again, and run what it returns.';
    END IF;
END
$$;

-- A snapshot from before the copy would see empty shadows after the swap.  The
-- transaction that validated a shadow's constraint came after its copy.
--
-- Two swaps must not wait for each other, so each shows what it is by an advisory
-- lock, whose key spells "snow".  Nobody ever waits for that lock.
CREATE FUNCTION snowflake_internal.wait_for_old_snapshots(job snowflake_internal.job) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    swap_key CONSTANT integer := x'736e6f77'::integer;
    old text[];
    pids text;
BEGIN
    PERFORM pg_try_advisory_xact_lock_shared(swap_key, swap_key);

    SELECT array_agg(virtualxid), string_agg(pid::text, ', ') INTO old, pids
    FROM pg_stat_activity JOIN pg_locks USING (pid)
    WHERE datname = current_database() AND usesysid IS NOT NULL AND pid <> pg_backend_pid()
      AND virtualxid = virtualtransaction
      AND age(backend_xmin) >= (SELECT min(age(c.xmin))
                                FROM snowflake_internal.narrow_tables(job) rel,
                                     snowflake_internal.shadows(rel) s
                                JOIN pg_constraint c ON c.oid = s.constraint_id);

    FOR round IN 1 .. 2147483647 LOOP
        EXIT WHEN NOT EXISTS (
            SELECT virtualxid FROM pg_locks WHERE virtualxid = ANY (old) AND granted
            EXCEPT
            SELECT virtualtransaction FROM pg_locks
            WHERE (locktype, classid, objid) = ('advisory', swap_key, swap_key));
        IF round % 200 = 0 THEN
            RAISE NOTICE 'still waiting for transactions that began before the copy ended, in processes %', pids;
        END IF;
        PERFORM pg_sleep(0.05);
    END LOOP;
END
$$;

-- A step of the plan.
CREATE PROCEDURE snowflake_internal.swap(relations regclass[], layout text, also text[])
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET jit = off
SET standard_conforming_strings = on SET quote_all_identifiers = off AS $$
DECLARE
    job snowflake_internal.job := snowflake_internal.analyze_job(
        snowflake_internal.named_keys(relations), snowflake_internal.named_columns(also, ''), layout);
    recompilation text[];
BEGIN
    PERFORM snowflake_internal.require_ready(job);
    PERFORM snowflake_internal.review(job, online => true, aloud => false);
    PERFORM snowflake_internal.wait_for_old_snapshots(job);

    -- This reads the body of every function, which is too slow to do under the locks.
    recompilation := snowflake_internal.recompilation(job);

    job := snowflake_internal.lock_job(job);
    PERFORM snowflake_internal.require_ready(job);
    PERFORM snowflake_internal.refuse_if_blocked(job, online => true);
    PERFORM snowflake_internal.run(snowflake_internal.swap_statements(job) || recompilation);
END
$$;

-- The last step of the plan.  Its locks keep out no read or write.
CREATE PROCEDURE snowflake_internal.validate(relation regclass)
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    object record;
BEGIN
    IF EXISTS (SELECT FROM snowflake_internal.marked(relation)
               WHERE class = 'pg_statistic_ext'::regclass) THEN
        EXECUTE format('ANALYZE %s', relation);
    END IF;
    FOR object IN SELECT * FROM snowflake_internal.marked(relation) LOOP
        IF object.class = 'pg_constraint'::regclass THEN
            EXECUTE format('ALTER TABLE %s VALIDATE CONSTRAINT %I', relation, object.name);
        END IF;
        EXECUTE format('COMMENT ON %s IS %L',
                       snowflake_internal.object_name(object.class, object.id), object.comment);
    END LOOP;
END
$$;

-- The online way.  CREATE INDEX CONCURRENTLY cannot run inside a function or a
-- procedure, so the statements are returned for the caller to run.

-- The steps that the catalogs show to be still missing, up to the swap.
CREATE FUNCTION snowflake_internal.steps_to_swap(job snowflake_internal.job) RETURNS text[]
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT ARRAY(SELECT format('CALL snowflake_internal.add_shadows(%s)', arguments)
                 FROM snowflake_internal.unshadowed(job) LIMIT 1)
        || ARRAY(SELECT format('DROP INDEX CONCURRENTLY %s', snowflake_internal.useless_indexes(job)))
        || ARRAY(SELECT unnest(ARRAY[
                     format('CALL snowflake_internal.copy_rows(%L)', rel),
                     format('ALTER TABLE %s %s', rel,
                            string_agg(format('VALIDATE CONSTRAINT %I', snowflake_internal.shadow_name(col)),
                                       ', ' ORDER BY num))])
                 FROM unnest((job).narrow) n
                 WHERE NOT EXISTS (SELECT FROM snowflake_internal.shadows(n.rel) s
                                   WHERE s.col = n.col AND s.copied)
                 GROUP BY rel ORDER BY rel::text COLLATE "C")
        || ARRAY(SELECT statement FROM snowflake_internal.shadow_indexes(job) WHERE built IS NULL)
        -- A shadow keeps its statistics through the swap.
        || ARRAY(SELECT format('ANALYZE %s', snowflake_internal.narrow_tables(job)))
        || format('CALL snowflake_internal.swap(%s)', arguments)
    FROM format('%L, %L, %L', ARRAY(SELECT rel FROM unnest((job).keys)),
                CASE WHEN snowflake_internal.same_layout((job).layout, 'default') THEN 'default'
                     ELSE (job).layout END,
                ARRAY(SELECT format('%s.%I', rel, col) FROM unnest((job).also))) arguments
$$;

-- "tables" is where to look for what an earlier run of the plan has left.
CREATE FUNCTION snowflake_internal.steps_after_swap(job snowflake_internal.job, tables regclass[])
RETURNS text[]
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT ARRAY(
        SELECT format('CALL snowflake_internal.validate(%L)', rel)
        FROM (SELECT rel FROM unnest(tables) rel, snowflake_internal.marked(rel)
              UNION
              SELECT rel FROM snowflake_internal.remade_constraints(job) WHERE is_valid
              UNION
              SELECT stxrelid FROM snowflake_internal.on_narrow_columns(job, 'pg_statistic_ext') id
              JOIN pg_statistic_ext ON oid = id) found
        ORDER BY rel::text COLLATE "C")
$$;

CREATE FUNCTION snowflake_internal.plan(relations regclass[],
    also snowflake_internal.column_ref[], layout text, undo boolean)
RETURNS SETOF text
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET jit = off
SET standard_conforming_strings = on SET quote_all_identifiers = off AS $$
DECLARE
    job snowflake_internal.job;
    tables regclass[];
    steps text[];
BEGIN
    IF num_nulls(layout, undo) > 0 THEN
        RAISE null_value_not_allowed USING MESSAGE = 'layout and undo must not be null';
    END IF;
    job := snowflake_internal.analyze_job(snowflake_internal.named_keys(relations), also, layout);

    -- After the swap, NULL no longer finds the keys.  A foreign key that the swap
    -- made anew may refer to another column of a widened table.
    tables := ARRAY(
        SELECT rel FROM (
            SELECT unnest(job.tables)
            UNION SELECT conrelid FROM pg_constraint WHERE confrelid IN (SELECT unnest(job.tables))
            UNION SELECT snowflake_internal.user_tables() WHERE relations IS NULL) found (rel)
        WHERE snowflake_internal.may_alter(rel));

    IF undo THEN
        steps := ARRAY(
            SELECT format('CALL snowflake_internal.drop_shadows(%L)', rel)
            FROM unnest(CASE WHEN relations IS NULL THEN tables ELSE job.tables END) rel
            WHERE EXISTS (SELECT FROM snowflake_internal.shadows(rel)) ORDER BY rel::text COLLATE "C");
        IF steps = '{}' THEN
            RAISE NOTICE 'there is nothing to undo' USING
                DETAIL = 'The conversion has not begun, or is past the swap.';
        END IF;
    ELSIF snowflake_internal.is_done(job) THEN
        steps := snowflake_internal.steps_after_swap(job, tables);
        IF steps = '{}' THEN
            PERFORM snowflake_internal.announce_done(job);
        END IF;
    ELSE
        PERFORM snowflake_internal.review(job, online => true, aloud => true);
        steps := snowflake_internal.steps_to_swap(job) || snowflake_internal.steps_after_swap(job, tables);
    END IF;
    RETURN QUERY SELECT unnest(steps) || ';';
END
$$;

-- Like snowflake_convert_all(), this needs the caller's search_path for "also".
CREATE FUNCTION snowflake_convert_plan(relations regclass[] DEFAULT NULL,
    layout snowflake_layout DEFAULT 'default', also text[] DEFAULT '{}',
    undo boolean DEFAULT false)
RETURNS SETOF text
BEGIN ATOMIC
    SELECT snowflake_internal.plan(
        relations,
        snowflake_internal.named_columns(also, pg_catalog.current_setting('search_path')),
        snowflake_internal.specification(layout::text), undo);
END;

COMMENT ON FUNCTION snowflake_convert_plan IS
'the statements that remain to convert tables online; changes nothing';

-- Converting the tables that Citus manages: distributed and reference tables, and
-- local ones in its metadata.  Citus carries our statements to every node, within
-- our transaction, but it refuses some that PostgreSQL allows.

-- Those of a job's tables that Citus manages.
CREATE FUNCTION snowflake_internal.citus_tables_of(job snowflake_internal.job)
RETURNS SETOF regclass
LANGUAGE plpgsql STABLE ROWS 1 SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF snowflake_internal.has_extension('citus') THEN
        RETURN QUERY SELECT logicalrelid FROM pg_dist_partition WHERE logicalrelid = ANY (job.tables);
    END IF;
END
$$;

-- NULL for a table that has none.
CREATE FUNCTION snowflake_internal.distribution_column(relation regclass) RETURNS name
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN column_to_column_name(relation, partkey) FROM pg_dist_partition WHERE logicalrelid = relation;
END
$$;

-- The statements that must precede any use of the job's tables in a transaction.
-- Citus alters a reference table or a view only if the transaction has kept to one
-- connection for each node, and analyzes a shard on the coordinator only if that
-- has been reached through a connection too.
CREATE FUNCTION snowflake_internal.citus_settings(job snowflake_internal.job) RETURNS text[]
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT CASE WHEN EXISTS (SELECT FROM snowflake_internal.citus_tables_of(job))
                THEN ARRAY['SET LOCAL citus.multi_shard_modify_mode = sequential',
                           'SET LOCAL citus.enable_local_execution = off']
                ELSE '{}' END
$$;

-- A lock that times out on another node comes back as an internal error, after
-- which we cannot try again.  So there we wait once, for the caller's lock_timeout.
-- Citus passes on SET LOCAL, but not the short waits that lock_all() sets.
CREATE FUNCTION snowflake_internal.prepare_citus(job snowflake_internal.job) RETURNS void
LANGUAGE sql SET search_path = pg_catalog, pg_temp AS $$
    SELECT snowflake_internal.run(snowflake_internal.citus_settings(job) || ARRAY[
               'SET LOCAL citus.propagate_set_commands = local',
               format('SET LOCAL lock_timeout = %L', current_setting('lock_timeout'))])
    WHERE EXISTS (SELECT FROM snowflake_internal.citus_tables_of(job))
$$;

-- Citus does not alter a sequence that it has copied to the other nodes, even once
-- its table is no longer distributed.  So a key goes on owning such a sequence.
CREATE FUNCTION snowflake_internal.citus_sequences() RETURNS SETOF regclass
LANGUAGE plpgsql STABLE ROWS 10 SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF snowflake_internal.has_extension('citus') THEN
        RETURN QUERY
        SELECT objid::regclass FROM pg_dist_object JOIN pg_sequence ON seqrelid = objid
        WHERE classid = 'pg_class'::regclass;
    END IF;
END
$$;

-- Nor does it widen a column of its own tables that has a sequence, so that must go.
CREATE FUNCTION snowflake_internal.dropped_sequences(job snowflake_internal.job)
RETURNS SETOF regclass
LANGUAGE sql STABLE ROWS 1 SET search_path = pg_catalog, pg_temp AS $$
    SELECT sequence
    FROM unnest((job).changing), snowflake_internal.owned_sequences(rel, num)
    WHERE is_narrow AND NOT is_identity AND rel IN (SELECT snowflake_internal.citus_tables_of(job))
$$;

CREATE FUNCTION snowflake_internal.citus_sequence_removal(job snowflake_internal.job) RETURNS text[]
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT ARRAY(SELECT format('ALTER TABLE %s ALTER %I DROP DEFAULT', rel, col)
                 FROM unnest((job).changing)
                 WHERE is_narrow AND rel = root AND rel IN (SELECT snowflake_internal.citus_tables_of(job)))
        || ARRAY(SELECT format('DROP SEQUENCE %s', snowflake_internal.dropped_sequences(job)))
$$;

-- The datacenter and worker numbers in an ID.
CREATE FUNCTION snowflake_internal.numbers_in(id bigint, layout text) RETURNS integer[]
IMMUTABLE STRICT SET search_path = pg_catalog, pg_temp
RETURN (SELECT ARRAY[datacenter_id, worker_id] FROM snowflake_parse(id, layout::snowflake_layout));

-- Does a value carry the same numbers as one of these IDs?
CREATE FUNCTION snowflake_internal.has_numbers_of(id bigint, ids bigint[], layout text) RETURNS boolean
LANGUAGE sql IMMUTABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
    SELECT CASE WHEN snowflake_internal.time_of(id, layout) IS NOT NULL
                THEN snowflake_internal.numbers_in(id, layout)
                     IN (SELECT snowflake_internal.numbers_in(unnest(ids), layout)) END
$$;

-- A new ID from each node, which shows its numbers to any role, and proves that
-- the layout works there.  There are no rows unless Citus manages one of the keys.
CREATE FUNCTION snowflake_internal.node_ids(job snowflake_internal.job)
RETURNS TABLE (node text, id bigint, failure text)
LANGUAGE sql SET search_path = pg_catalog, pg_temp AS $$
    SELECT node, answer::bigint, failure
    FROM snowflake_internal.ask_nodes(format('SELECT snowflake_internal.next_id(%L)::text', (job).layout))
    WHERE EXISTS (SELECT FROM unnest((job).changing) JOIN snowflake_internal.citus_tables_of(job) rel USING (rel))
      AND (SELECT snowflake_internal.is_coordinator())
$$;

-- Every node will evaluate the new default, so each must be fit to.
CREATE FUNCTION snowflake_internal.node_blockers(job snowflake_internal.job)
RETURNS SETOF snowflake_internal.blocker
LANGUAGE sql SET search_path = pg_catalog, pg_temp AS $$
    WITH nodes AS MATERIALIZED (
        SELECT * FROM snowflake_internal.node_ids(job) WITH ORDINALITY
        -- In a read-only transaction, the coordinator's answer is not a real ID.
        WHERE ordinality > 1 OR NOT current_setting('transaction_read_only')::boolean
    )
    SELECT format('No ID could be drawn on %s: %s.', node, failure),
           'See that the node is running, and that its numbers fit the layout.'
    FROM nodes WHERE failure IS NOT NULL
    UNION ALL
    SELECT shared.*
    FROM (SELECT array_agg(node ORDER BY ordinality), snowflake_internal.numbers_in(id, (job).layout)
          FROM nodes WHERE failure IS NULL GROUP BY 2 HAVING count(*) > 1) found (names, numbers),
         snowflake_internal.shared_number(names, numbers[1], numbers[2]) shared
$$;

-- A query that runs statements on each node by itself, without Citus's checks.
-- That is not one transaction, so we leave it to the user.
CREATE FUNCTION snowflake_internal.on_each_node(statements text) RETURNS text
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT format('SELECT * FROM run_command_on_all_nodes(%L)', 'DO ' || quote_literal(block))
    FROM format('BEGIN SET LOCAL citus.enable_ddl_propagation = off; %s; END', statements) block
$$;

CREATE FUNCTION snowflake_internal.citus_column_blockers(job snowflake_internal.job)
RETURNS SETOF snowflake_internal.blocker
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT format('Column %s.%I %s, and Citus does not change the default of one.', rel, col,
                  CASE WHEN col = distributed_by THEN 'is a distribution column' ELSE 'is an identity' END),
           format('When no other blocker is left, run %s.', snowflake_internal.on_each_node(concat(
               CASE WHEN identity <> ''
                    THEN format('ALTER TABLE %s ALTER %I DROP IDENTITY IF EXISTS; ', rel, col) END,
               snowflake_internal.new_default(k, (job).layout))))
    FROM unnest((job).changing) k JOIN snowflake_internal.citus_tables_of(job) rel USING (rel),
         snowflake_internal.distribution_column(rel) distributed_by
    WHERE rel = root AND NOT is_narrow AND (col = distributed_by OR identity <> '')
    UNION ALL
    SELECT format('Column %s.%I must be widened, but %s.', rel, col, obstacle), remedy
    FROM unnest((job).narrow) n JOIN snowflake_internal.citus_tables_of(job) rel USING (rel)
    JOIN pg_attribute ON (attrelid, attnum) = (rel, num),
         snowflake_internal.distribution_column(rel) distributed_by, LATERAL (
        SELECT 'Citus distributes its table by it',
               format('Run SELECT undistribute_table(%L, cascade_via_foreign_keys => true),'
                      ' and distribute the tables again afterwards.', rel)
        WHERE col = distributed_by
        UNION ALL
        SELECT 'Citus does not alter a column that has a sequence',
               'Drop its default, and the sequence if the column owns it.'
        WHERE attidentity = '' AND (rel, col) NOT IN (SELECT rel, col FROM unnest((job).changing))
          AND (snowflake_internal.is_serial(rel, num)
               OR EXISTS (SELECT FROM snowflake_internal.owned_sequences(rel, num)))
        UNION ALL
        SELECT 'Citus does not alter an identity',
               format('Run %s.', snowflake_internal.on_each_node(
                   format('ALTER TABLE %s ALTER %I DROP IDENTITY IF EXISTS', rel, col)))
        WHERE attidentity <> ''
    ) found (obstacle, remedy)
    WHERE parents = 0
    UNION ALL
    SELECT format('Sequence %s must be dropped for Citus to widen its column, but %s uses it.',
                  sequence, pg_describe_object(u.class, u.id, u.part)),
           'Move that to another sequence, which starts above this one.'
    FROM snowflake_internal.dropped_sequences(job) sequence,
         snowflake_internal.users_of('pg_class', sequence, NULL) u
    WHERE NOT EXISTS (SELECT FROM unnest((job).changing)
                      WHERE is_narrow AND (u.class, u.id) = ('pg_attrdef'::regclass, default_id))
$$;

-- Citus creates a trigger on a distributed or reference table only if told to.
CREATE FUNCTION snowflake_internal.citus_trigger_blockers(job snowflake_internal.job)
RETURNS SETOF snowflake_internal.blocker
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN QUERY
    SELECT format('Column %s must be widened, but Citus would not create %s again.',
                  cause, snowflake_internal.describe(d)),
           'Run SET citus.enable_unsafe_triggers = on.'
    FROM unnest(job.dependents) d JOIN pg_dist_partition ON logicalrelid = snowflake_internal.relation_of(d)
    WHERE class = 'pg_trigger'::regclass AND NOT current_setting('citus.enable_unsafe_triggers')::boolean
      AND (partmethod <> 'n' OR repmodel = 't');
END
$$;

CREATE FUNCTION snowflake_internal.citus_blockers(job snowflake_internal.job, online boolean)
RETURNS SETOF snowflake_internal.blocker
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF NOT EXISTS (SELECT FROM snowflake_internal.citus_tables_of(job)) THEN
        RETURN;
    ELSIF NOT snowflake_internal.is_coordinator() THEN
        RETURN QUERY SELECT 'Citus alters its tables only from the coordinator.', 'Convert there.';
    ELSIF online THEN
        RETURN QUERY
        SELECT format('Table %s cannot be changed online, because Citus manages it.', rel),
               'Use snowflake_convert_all().'
        FROM snowflake_internal.citus_tables_of(job) rel
        WHERE rel = coalesce(pg_partition_root(rel), rel);
    ELSE
        RETURN QUERY SELECT * FROM snowflake_internal.node_blockers(job);
        RETURN QUERY SELECT * FROM snowflake_internal.citus_column_blockers(job);
        RETURN QUERY SELECT * FROM snowflake_internal.citus_trigger_blockers(job);
    END IF;
END
$$;

-- Converting TimescaleDB's hypertables.  A chunk is an inheritance child, so most
-- of the work is that for any parent.  As with Citus, the extension's own objects
-- are named only in PL/pgSQL statements that do not run without it.

CREATE FUNCTION snowflake_internal.hypertables()
RETURNS TABLE (rel regclass, has_columnstore boolean)
LANGUAGE plpgsql STABLE ROWS 10 SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF snowflake_internal.has_extension('timescaledb') THEN
        RETURN QUERY
        SELECT c.oid::regclass, compression_enabled
        FROM timescaledb_information.hypertables
        JOIN pg_namespace n ON nspname = hypertable_schema
        JOIN pg_class c ON (relname, relnamespace) = (hypertable_name, n.oid);
    END IF;
END
$$;

CREATE FUNCTION snowflake_internal.chunks() RETURNS SETOF regclass
LANGUAGE sql STABLE ROWS 10 SET search_path = pg_catalog, pg_temp AS $$
    SELECT inhrelid FROM snowflake_internal.hypertables() JOIN pg_inherits ON inhparent = rel
$$;

-- The views of TimescaleDB's own in which continuous aggregates keep their queries.
CREATE FUNCTION snowflake_internal.aggregate_views() RETURNS TABLE (view oid, aggregate text)
LANGUAGE plpgsql STABLE ROWS 10 SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF snowflake_internal.has_extension('timescaledb') THEN
        RETURN QUERY
        SELECT c.oid, format('%I.%I', user_view_schema, user_view_name)
        FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
        JOIN _timescaledb_catalog.continuous_agg
          ON (nspname, relname) IN ((direct_view_schema, direct_view_name),
                                    (partial_view_schema, partial_view_name));
    END IF;
END
$$;

-- The columns by which rows are put in chunks.  "width" is how many values one
-- chunk takes, or NULL if they are first hashed or passed to another function.
CREATE FUNCTION snowflake_internal.dimensions() RETURNS TABLE (rel regclass, col name, width bigint)
LANGUAGE plpgsql STABLE ROWS 10 SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    -- The public view of the dimensions does not show their functions.
    RETURN QUERY
    SELECT c.oid::regclass, column_name, CASE WHEN partitioning_func IS NULL THEN interval_length END
    FROM _timescaledb_catalog.dimension d
    JOIN _timescaledb_catalog.hypertable h ON h.id = d.hypertable_id
    JOIN pg_namespace n ON nspname = h.schema_name
    JOIN pg_class c ON (relname, relnamespace) = (h.table_name, n.oid);
END
$$;

CREATE FUNCTION snowflake_internal.dimension_blockers(job snowflake_internal.job)
RETURNS SETOF snowflake_internal.blocker
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT format('Column %s.%I must be widened, but a function of it chooses the chunk.', rel, col),
           'Move the rows to a new hypertable in which it is bigint.'
    FROM snowflake_internal.dimensions() JOIN unnest((job).narrow) USING (rel, col)
    WHERE width IS NULL
    UNION ALL
    -- A width that suits a serial would give nearly every row a chunk of its own,
    -- and a retention policy in the same units would drop them all.
    SELECT format('Each chunk of %s takes %s values of %I, which is less than a minute of IDs.', rel, width, col),
           format('Remove its policies, and run %sSELECT set_chunk_time_interval(%L, %s - %s, %L).',
                  CASE WHEN (rel, col) IN (SELECT n.rel, n.col FROM unnest((job).narrow) n)
                       THEN format('ALTER TABLE %s ALTER %I TYPE bigint; ', rel, col) END,
                  rel, format(bound, ' + interval ''24 hours'''), format(bound, ''), col)
    FROM snowflake_internal.dimensions()
    JOIN snowflake_internal.tied_columns((job).keys || (job).also) USING (rel, col),
         concat('snowflake_min(now()%s', CASE WHEN NOT snowflake_internal.same_layout((job).layout, 'default')
                                              THEN ', ' || quote_literal((job).layout) END, ')') bound
    WHERE snowflake_internal.time_of(width, (job).layout)
          < snowflake_internal.time_of(0, (job).layout) + interval '1 minute'
$$;

-- What ALTER TYPE rebuilds on a plain table, but not on a hypertable.  It fails on
-- most of these, but a foreign key silently stops guarding the existing chunks.
CREATE FUNCTION snowflake_internal.rebuild_blockers(job snowflake_internal.job)
RETURNS SETOF snowflake_internal.blocker
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT format('TimescaleDB cannot widen a column of %s and keep %s.', rel, object),
           'Remove that, and add it again afterwards.'
    FROM (SELECT confrelid, format('foreign key %I of %s', conname, conrelid::regclass)
          FROM snowflake_internal.narrow_foreign_keys(job) id JOIN pg_constraint ON oid = id
          UNION ALL
          SELECT conrelid, format('the comment on constraint %I', conname)
          FROM (SELECT snowflake_internal.on_narrow_columns(job, 'pg_constraint')
                UNION SELECT snowflake_internal.narrow_foreign_keys(job)) constraints (id)
          JOIN pg_constraint ON oid = id
          WHERE snowflake_internal.comment_of('pg_constraint', id) IS NOT NULL
          UNION ALL
          SELECT indrelid, format('index %s as its replica identity', id::regclass)
          FROM snowflake_internal.narrow_indexes(job) id JOIN pg_index ON indexrelid = id
          WHERE indisreplident
          UNION ALL
          SELECT stxrelid, format('statistics %I', stxname)
          FROM snowflake_internal.on_narrow_columns(job, 'pg_statistic_ext') id
          JOIN pg_statistic_ext ON oid = id) found (owner, object)
    JOIN snowflake_internal.hypertables() ON rel = owner
$$;

CREATE FUNCTION snowflake_internal.hypertable_blockers(job snowflake_internal.job, online boolean)
RETURNS SETOF snowflake_internal.blocker
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF NOT snowflake_internal.has_extension('timescaledb') THEN
        RETURN;
    END IF;

    RETURN QUERY
    SELECT * FROM snowflake_internal.dimension_blockers(job)
    UNION ALL
    SELECT * FROM snowflake_internal.rebuild_blockers(job)
    UNION ALL
    SELECT format('Column %s.%I must %s, but its table has the columnstore enabled.', rel, col, change),
           format('Decompress its chunks and run ALTER TABLE %s SET (timescaledb.compress = false);'
                  ' enable it again afterwards.', rel)
    FROM (SELECT rel, col, 'be widened' FROM unnest(job.narrow)
          UNION ALL
          SELECT rel, col, 'lose its identity' FROM unnest(job.changing) WHERE identity <> ''
         ) found (rel, col, change)
    JOIN snowflake_internal.hypertables() USING (rel)
    WHERE has_columnstore
    UNION ALL
    SELECT format('Column %s must be widened, but continuous aggregate %s uses it.', cause, aggregate),
           'Drop that, and create it again afterwards.'
    FROM unnest(job.dependents)
    JOIN snowflake_internal.aggregate_views() ON (class, id) = ('pg_class'::regclass, view)
    UNION ALL
    SELECT format('Table %s cannot be changed online, because it is a hypertable.', rel),
           'Use snowflake_convert_all().'
    FROM snowflake_internal.hypertables()
    WHERE online AND rel IN (SELECT snowflake_internal.narrow_tables(job)
                             UNION SELECT unnest(ARRAY[conrelid, confrelid])
                                   FROM snowflake_internal.narrow_foreign_keys(job) id
                                   JOIN pg_constraint ON oid = id);
END
$$;

COMMIT;
