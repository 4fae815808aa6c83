\echo Use "ALTER EXTENSION snowflake UPDATE" to load this file. \quit
