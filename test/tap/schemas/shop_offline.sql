-- What only the offline way can add to shop.sql, and a record of the rewrites.
CREATE TABLE public.rewrites (rel name);
GRANT INSERT ON public.rewrites TO PUBLIC;
CREATE FUNCTION public.note_rewrite() RETURNS event_trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO public.rewrites
    SELECT relname FROM pg_class WHERE oid = pg_event_trigger_table_rewrite_oid() AND relkind = 'r';
END $$;
CREATE EVENT TRIGGER note_rewrite ON table_rewrite EXECUTE FUNCTION public.note_rewrite();

SET ROLE shopkeeper;
SET search_path = "我的 Shop", public;
CREATE MATERIALIZED VIEW totals AS
SELECT customer_id, count(*) FROM open_orders WHERE customer_id IS NOT NULL GROUP BY 1;
CREATE MATERIALIZED VIEW best AS SELECT max(customer_id) FROM totals;

CREATE TABLE events (order_id integer REFERENCES orders, region integer) PARTITION BY LIST (region);
CREATE TABLE events_1 PARTITION OF events FOR VALUES IN (1);
CREATE TRIGGER fixed BEFORE UPDATE OF order_id ON events FOR EACH ROW EXECUTE FUNCTION refuse();
ALTER TABLE events_1 DISABLE TRIGGER fixed;
COMMENT ON TRIGGER fixed ON events_1 IS 'trigger of a partition';
