-- What the parts of a conversion hand to each other.

-- Columns go by name, because their numbers differ from parent to child.
CREATE TYPE snowflake_internal.column_ref AS (rel regclass, col name);

-- A key, in its own table (the root) or in a partition or child.  "layout" is
-- NULL unless the default is a bare call of the generator.
CREATE TYPE snowflake_internal.key_column AS (
    root regclass, rel regclass, col name, num smallint, is_narrow boolean,
    identity "char", default_id oid, layout text);

-- A column that a sequence, an identity or our generator fills.  "sequence" is NULL
-- unless the column takes that sequence's own values.
CREATE TYPE snowflake_internal.filled_column AS (
    rel regclass, col name, num smallint, type regtype, source text, default_id oid, sequence regclass);

-- A column that has to be widened.
CREATE TYPE snowflake_internal.narrow_column AS (
    rel regclass, col name, num smallint, type regtype, wide_type regtype, parents integer);

-- An object that has to be dropped and created again, or else is a blocker.  It
-- uses the narrow column "cause" through a chain of up to "depth" objects.
CREATE TYPE snowflake_internal.dependent AS (
    class regclass, id oid, part integer, depth integer, cause text);

CREATE TYPE snowflake_internal.job AS (
    keys snowflake_internal.column_ref[],     -- the columns to widen and then to switch
    also snowflake_internal.column_ref[],     -- the columns only to widen
    layout text,                              -- NULL if the job is a widening alone
    columns snowflake_internal.column_ref[],  -- those, and all that are tied to them
    tables regclass[],                        -- the tables of these columns
    changing snowflake_internal.key_column[], -- the keys that need a new default
    narrow snowflake_internal.narrow_column[],
    sequences regclass[],                     -- the narrow ones that fill any of the columns
    foreign_keys oid[],                       -- those that are made anew
    dependents snowflake_internal.dependent[],
    fingerprint text,                         -- of the catalogs that all this was read from
    others snowflake_internal.column_ref[]);  -- in a part of a job, the other parts' narrow columns

-- What may hold or narrow a key although no foreign key says so.  A strong suspect
-- probably does.  The last three fields are the object whose comment can dismiss it.
CREATE TYPE snowflake_internal.suspect AS (
    kind text, target text, reason text, is_strong boolean, class regclass, id oid, part integer);

-- What stands in the way of a job, and what the user can do about it.
CREATE TYPE snowflake_internal.blocker AS (problem text, remedy text);

-- A statement that makes the server parse a definition that uses a narrow column.
-- "narrowings" is how many casts from bigint to integer the definition has now.
CREATE TYPE snowflake_internal.trial AS (object text, relation text, narrowings bigint, statement text);

-- What an online job remembers.  "columns" are all that were narrow at the start, since
-- foreign keys can come and go.
CREATE TYPE snowflake_internal.job_record AS (
    id regclass, keys snowflake_internal.column_ref[], also snowflake_internal.column_ref[],
    layout text, columns snowflake_internal.column_ref[], started timestamptz);
