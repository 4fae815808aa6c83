-- The rows of an extension's tables are otherwise left out of a dump.
SELECT pg_catalog.pg_extension_config_dump('leases', '');
SELECT pg_catalog.pg_extension_config_dump('datacenters', '');
