\echo Use "ALTER EXTENSION snowflake_registry UPDATE" to load this file. \quit
