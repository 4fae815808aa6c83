-- The rows of an extension's tables are otherwise left out of a dump.
SELECT pg_extension_config_dump('snowflake_registry.leases', '');
SELECT pg_extension_config_dump('snowflake_registry.datacenters', '');
