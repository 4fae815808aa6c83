-- Reading a layout.  This follows src/core/layout_text.c, and a seeded test holds
-- the two to the same results and the same errors.

CREATE OR REPLACE FUNCTION snowflake_internal.presets() RETURNS text[]
IMMUTABLE PARALLEL SAFE RETURN ARRAY(SELECT name FROM snowflake_internal.preset_table());

CREATE OR REPLACE FUNCTION snowflake_internal.preset_named(given text) RETURNS text
IMMUTABLE PARALLEL SAFE
RETURN (SELECT specification FROM snowflake_internal.preset_table()
        WHERE snowflake_internal.spelling(name) = snowflake_internal.spelling(given));

-- With no "part", the text as a whole is incomplete.
CREATE OR REPLACE FUNCTION snowflake_internal.refuse_layout(whole text, part text, reason text) RETURNS void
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
CREATE OR REPLACE FUNCTION snowflake_internal.read_epoch(value text, OUT epoch_ms numeric, OUT reason text)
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

CREATE OR REPLACE FUNCTION snowflake_internal.read_item(name text, value text, OUT number numeric, OUT reason text)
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
CREATE OR REPLACE FUNCTION snowflake_internal.read_items(items text, INOUT names text[], INOUT numbers jsonb)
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
CREATE OR REPLACE FUNCTION snowflake_internal.split_items(items text) RETURNS text[]
IMMUTABLE PARALLEL SAFE
RETURN regexp_split_to_array(items, '[[:space:],]+(?=[a-zA-Z][a-zA-Z_]*[[:space:]]*[:=])');

CREATE OR REPLACE FUNCTION snowflake_internal.assemble(names text[], numbers jsonb)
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

CREATE OR REPLACE FUNCTION snowflake_internal.parse_layout(given text) RETURNS snowflake_internal.layout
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
