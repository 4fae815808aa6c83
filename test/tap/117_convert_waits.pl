# What the online way locks, whom it waits for, and partitions that come and go under load.

use strict;
use warnings FATAL => 'all';

use Snowflake::Clients;
use Snowflake::Node;
use Snowflake::Test qw(:all);
use Test::More;

my $node = Snowflake::Node->create('main', real_clock => 1, conf => 'deadlock_timeout = 1s');

sub plan_of
{
	my ($targets) = @_;

	return split /\n/, $node->sql("SELECT snowflake_widen_plan('$targets')");
}

# An event trigger notes the most tables that are locked exclusively at any one time.
$node->sql(<<~'SQL');
	CREATE TABLE hub (id serial PRIMARY KEY);
	SELECT format('CREATE TABLE spoke_%s (hub_id %s REFERENCES hub)', n, CASE WHEN n < 6 THEN 'int' ELSE 'bigint' END)
	FROM generate_series(1, 8) n \gexec
	CREATE TABLE locked (tables bigint);
	CREATE FUNCTION note_locks() RETURNS event_trigger LANGUAGE plpgsql AS $$
	BEGIN
		INSERT INTO locked SELECT count(*) FROM pg_locks JOIN pg_class ON oid = relation
		WHERE pid = pg_backend_pid() AND mode = 'AccessExclusiveLock' AND relkind = 'r';
	END $$;
	CREATE EVENT TRIGGER note_locks ON ddl_command_end EXECUTE FUNCTION note_locks();
	SELECT snowflake_convert_plan('{hub}') \gexec
	DROP EVENT TRIGGER note_locks;
	SQL
is($node->sql('SELECT max(tables) FROM locked'), 2, 'no step locks more than one table and its parent');

# A view that comes while the swap waits for its lock is carried over.
$node->sql('CREATE TABLE late (id serial PRIMARY KEY); INSERT INTO late DEFAULT VALUES');
my ($add, $copy, @rest) = plan_of('{late}');
my $swap = pop @rest;
my ($holder, $worker) = ($node->session, $node->session);

$node->sql($add);
$holder->query_safe('BEGIN; SELECT FROM late FOR UPDATE');
refused_ok($node, "SET lock_timeout = '200ms'; SET statement_timeout = '30s'; $copy",
	{ sqlstate => '55P03', cause => qr/could not lock a row/ }, 'the copy gives up on a row at lock_timeout');
$holder->query_safe('COMMIT');
$node->sql($_) for $copy, @rest;

$holder->query_safe('BEGIN; SELECT FROM late');
$worker->query_until(qr/started/, "\\echo started\n$swap\n\\echo ended\n");
poll_until('the swap to wait',
	sub { $node->sql(q{SELECT count(*) FROM pg_locks WHERE relation = 'late'::regclass AND NOT granted}) });
$holder->query_safe('CREATE VIEW latest AS SELECT max(id) FROM late; COMMIT');
$worker->query_until(qr/ended/, '');
is($node->sql('SELECT pg_typeof(max) FROM latest'), 'bigint', 'the swap notices a view that came while it waited');

# So is a change that only touches an index, or a table that a view reads.
$node->sql('CREATE TABLE early (id serial PRIMARY KEY); CREATE TABLE rates (); CREATE VIEW rated AS SELECT id FROM early, rates');
for my $change (q{COMMENT ON INDEX early_pkey IS 'new'}, 'ALTER TABLE rates RENAME TO old_rates')
{
	my $fingerprint = q{SELECT (snowflake_internal.analyze_job('{}', '{"(early,id)"}', NULL)).fingerprint};
	my $before = $node->sql($fingerprint);

	isnt($node->sql("$change; $fingerprint"), $before, "it would notice $change");
}

# Before PostgreSQL 18, a foreign key goes with the partitions that hold it after the swap.
$node->sql(<<~'SQL');
	CREATE TABLE days (id serial PRIMARY KEY);
	CREATE TABLE visits (day_id int CONSTRAINT visited REFERENCES days, n int) PARTITION BY LIST (n);
	CREATE TABLE visits_1 PARTITION OF visits FOR VALUES IN (1);
	SQL
my @steps = plan_of('{days}');
my $validate = pop @steps;
$node->sql(join "\n", @steps, 'DROP TABLE visits_1;');
$node->sql(($node->psql('postgres', $validate))[2] =~ /Unless you have dropped it, run (.*)\.$/m ? $1 : 'SELECT');
is($node->sql(q{SELECT count(*) FROM pg_constraint WHERE conname = 'visited'}), 1, 'if it does, a warning brings it back');

# A session that is about to look for a deadlock shortens our waits, unless it is in another database.
$node->sql('CREATE DATABASE other');
for my $database (qw(postgres other))
{
	my ($first, $second) = map { $node->session($database) } 1, 2;

	$first->query_safe('SELECT pg_advisory_lock(1)');
	$second->query_until(qr/started/, "\\echo started\nSELECT pg_advisory_lock(1);\n");
	poll_until('the wait', sub { $node->sql(q{SELECT count(*) FROM pg_locks WHERE waitstart < now() - interval '1 s'}) });

	# The waiter is made to seem 300 ms away from looking.
	my $is_shortened = sub { $node->sql(<<~'SQL') eq 't' };
		SELECT snowflake_internal.lock_budget('400 ms') < '400 ms'
		FROM pg_locks,
		     set_config('deadlock_timeout', (extract(epoch FROM clock_timestamp() - waitstart) * 1000 + 300)::int::text, false) setting
		WHERE NOT granted AND setting IS NOT NULL
		SQL
	poll_until('a shorter wait', $is_shortened) if $database eq 'postgres';
	ok(!$is_shortened->(), 'a waiter in another database does not shorten our waits') if $database eq 'other';
	$_->quit for $first, $second;
}

$node->sql(<<~'SQL');
	CREATE ROLE app LOGIN;
	CREATE TABLE today AS SELECT 2 AS day;
	CREATE TABLE orders (id serial, day int, PRIMARY KEY (id, day)) PARTITION BY LIST (day);
	CREATE TABLE lines (order_id int NOT NULL, day int, n int DEFAULT 0, FOREIGN KEY (order_id, day) REFERENCES orders)
	PARTITION BY LIST (day);
	CREATE INDEX ON lines (order_id);
	CREATE TABLE ledger (order_id bigint, day int);
	SELECT format('CREATE TABLE %s_%s PARTITION OF %1$s FOR VALUES IN (%2$s)', t, day)
	FROM unnest('{orders, lines}'::text[]) t, generate_series(0, 2) day \gexec
	INSERT INTO orders (day) SELECT n % 3 FROM generate_series(1, 3000) n;
	INSERT INTO lines TABLE orders;
	INSERT INTO ledger TABLE orders;
	GRANT ALL ON today, orders, lines, ledger, orders_id_seq TO app;
	SQL
my $clients = Snowflake::Clients->start($node, 'app', <<~'SQL');
	\set old random(1, 3000)
	WITH o AS (INSERT INTO orders (day) SELECT day FROM today RETURNING id, day),
	     l AS (INSERT INTO lines (order_id, day) TABLE o)
	INSERT INTO ledger TABLE o;
	UPDATE lines SET n = n + 1 WHERE order_id = :old;
	\sleep 20 ms
	SQL

# The partitions are changed as a careful user would, who must not deadlock with the clients.
sub change_partitions
{
	my ($statements) = @_;

	return $node->sql(<<~"SQL");
		BEGIN;
		SELECT snowflake_internal.lock_all('{orders, lines}', 'ACCESS EXCLUSIVE');
		$statements;
		COMMIT;
		SQL
}

my $day = 2;
for my $step (plan_of('{orders}'))
{
	$node->sql($step);
	next if $step !~ /^CALL/;

	change_partitions(q{DROP TABLE lines_1; DELETE FROM ledger WHERE day = 1}) if $step =~ /swap/;
	$day++;
	change_partitions(join ';', (map { "CREATE TABLE ${_}_$day PARTITION OF $_ FOR VALUES IN ($day)" } qw(orders lines)),
		"UPDATE today SET day = $day");
	$clients->wait_for_progress;
}
is_deeply([ plan_of('{orders}') ], [], 'one plan was enough');
$node->sql(q{SELECT snowflake_convert('orders', 'id')});
$clients->finish_ok('partitions');
is( $node->sql(<<~'SQL'), '0|t|t', 'every row is there, and every partition has its foreign key');
	SELECT count(*), (SELECT max(order_id) > 2^32 FROM lines),
	       (SELECT bool_and(EXISTS (SELECT FROM pg_constraint WHERE conrelid = inhrelid AND conparentid <> 0 AND convalidated))
	        FROM pg_inherits WHERE inhparent = 'lines'::regclass)
	FROM lines FULL JOIN ledger USING (order_id, day) WHERE lines.order_id IS NULL OR ledger.order_id IS NULL
	SQL

done_testing();
