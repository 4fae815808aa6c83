-- Keeping the horizon's copy out of subscriptions.
--
-- From PostgreSQL 19 on, a publication FOR ALL SEQUENCES includes our sequence.
-- Its value is this server's own, and another server's must not replace it.  The
-- worker that would do so starts after the commit, and by then the sequence has
-- left its list.  The trigger is there on earlier versions too, since pg_upgrade
-- would not add it.

CREATE OR REPLACE FUNCTION snowflake_internal.unsubscribe_horizon() RETURNS event_trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    DELETE FROM pg_subscription_rel WHERE srrelid = 'snowflake_internal.horizon'::regclass;
END
$$;

DO $$
BEGIN
    IF NOT EXISTS (SELECT FROM pg_event_trigger
                   WHERE evtfoid = 'snowflake_internal.unsubscribe_horizon()'::regprocedure) THEN
        CREATE EVENT TRIGGER snowflake_unsubscribe_horizon ON ddl_command_end
        WHEN TAG IN ('CREATE SUBSCRIPTION', 'ALTER SUBSCRIPTION')
        EXECUTE FUNCTION snowflake_internal.unsubscribe_horizon();
        ALTER EVENT TRIGGER snowflake_unsubscribe_horizon ENABLE ALWAYS;
    END IF;
END
$$;
