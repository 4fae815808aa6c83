-- A lease is a worker number for the ID times after range_start, up to and
-- including range_end.  The invariant: the ranges of one number never overlap.
-- A new range starts no earlier than the last one ends, and an end moves back
-- only when its own holder says how much it has used.  Whether a holder is
-- alive, and whose clock is right, affects only who has to wait.  The functions
-- that keep the invariant are in functions.sql.

CREATE TABLE snowflake_registry.leases (
    datacenter_id integer CHECK (datacenter_id >= 0),
    worker_id integer CHECK (worker_id >= 0),
    token uuid UNIQUE, -- NULL once released
    holder text NOT NULL,
    range_start timestamptz NOT NULL,
    range_end timestamptz NOT NULL,
    renewed_at timestamptz NOT NULL,
    PRIMARY KEY (datacenter_id, worker_id),
    CHECK (range_start <= range_end)
) WITH (fillfactor = 50);

COMMENT ON TABLE snowflake_registry.leases IS 'the latest range of each worker number; delete no row';

CREATE TABLE snowflake_registry.datacenters (
    datacenter_id integer PRIMARY KEY,
    workers integer NOT NULL CHECK (workers BETWEEN 0 AND 65536)
);

COMMENT ON TABLE snowflake_registry.datacenters IS
'how many worker numbers a datacenter hands out; 32 if it has no row';
