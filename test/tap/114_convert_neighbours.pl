# A conversion beside what it does not change: another table that a view reads,
# a second conversion, logical replication, and the indexes of partitions.

use strict;
use warnings FATAL => 'all';

use PostgreSQL::Test::Utils qw(run_command);
use Snowflake::Node;
use Test::More;

my $node = Snowflake::Node->create(
	'main',
	real_clock => 1,
	conf => "wal_level = logical\nmax_wal_senders = 2");

# Starts $sql in a new session. Returns that and its process ID.
sub begin
{
	my ($sql) = @_;
	my $session = $node->session;
	my $pid = $session->query_safe('SELECT pg_backend_pid()');

	$session->query_until(qr/started/,
		"SET statement_timeout = '60s';\n\\echo started\n$sql;\n\\echo ended\n");
	return ($session, $pid);
}

sub await
{
	my ($pid, $condition) = @_;

	return $node->poll_query_until('postgres',
		"SELECT $condition FROM pg_stat_activity WHERE pid = $pid")
	  || die "never: $condition\n";
}

sub error_of
{
	my ($sql) = @_;

	return ($node->psql('postgres', $sql))[2];
}

# While the conversion retries its locks, a transaction locks the view's other
# table. It must still be able to read the table that is being converted.
$node->sql(<<~'SQL');
	CREATE TABLE orders (id serial PRIMARY KEY, currency int);
	CREATE TABLE rates (currency int);
	CREATE VIEW priced AS SELECT id FROM orders JOIN rates USING (currency);
	SQL
my ($reader, $loader) = ($node->session, $node->session);
$reader->query_safe('BEGIN; SELECT FROM orders');
my ($converter, $pid) = begin("SELECT snowflake_convert('orders')");
await($pid, "wait_event = 'PgSleep'");
$loader->query_safe('BEGIN; TRUNCATE rates');
$reader->quit;
await($pid,
	"pid IN (SELECT pid FROM pg_locks WHERE relation = 'rates'::regclass)");
ok(!($loader->query('SELECT FROM orders; COMMIT'))[1],
	'a transaction goes on from the other table of a view');
$converter->query_until(qr/ended/, '');
is($node->count_in_log(qr/deadlock/), 0, 'with no deadlock');
is($node->sql('SELECT pg_typeof(max(id)) FROM priced'),
	'bigint', 'and the conversion ends after it');
$converter->quit;

# A transaction that has written holds back the snapshot of every later one, so
# each of two swaps looks old to the other.
$node->sql('CREATE TABLE twice (id bigserial PRIMARY KEY, code int)');
$loader->query_safe('BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT pg_current_xact_id()');
my @plan = split /\n/,
  $node->sql("SELECT snowflake_convert_plan('{twice}', also => '{twice.code}')");
my $swap = pop @plan;
$node->sql($_) for @plan;

# A lock holds both up, so that they come to look at the same moment.
my $gate = $node->session;
$gate->query_safe('BEGIN; LOCK twice');
my @swaps = map { [ begin($swap) ] } 1, 2;
await($_->[1], "wait_event_type = 'Lock'") for @swaps;
$gate->quit;
await($_->[1], "wait_event = 'PgSleep'") for @swaps;
$loader->quit;
$_->[0]->query_until(qr/ended/, '') for @swaps;
is($node->sql('SELECT pg_typeof(max(code)) FROM twice'),
	'bigint', 'two swaps do not wait for each other');
$_->[0]->quit for @swaps;

my $TAGS = <<~'SQL';
	CREATE TABLE users (id serial PRIMARY KEY);
	CREATE TABLE tags (user_id int REFERENCES users);
	ALTER TABLE tags REPLICA IDENTITY FULL;
	SQL
$node->add_database('source');
$node->safe_psql('source', "$TAGS CREATE PUBLICATION feed FOR TABLE tags");
like(
	($node->psql('source', "SELECT snowflake_convert_plan('{users}')"))[2],
	qr/finds its rows by all of their columns/,
	'a publication whose identity is the whole row is a blocker');

my $source = $node->connstr('source') =~ s/'/''/gr;
$node->sql(<<~"SQL");
	$TAGS
	CREATE SUBSCRIPTION feed CONNECTION '$source' PUBLICATION feed
		WITH (enabled = false, create_slot = false);
	SQL
like(
	error_of("SELECT snowflake_convert_plan('{users}')"),
	qr/tags cannot be changed online, because its subscription finds rows/,
	'and such a subscriber, which would skip changes, is a blocker');

# The second partition's indexes have each other's usual names.
$node->sql(<<~'SQL');
	CREATE TABLE carts (id serial PRIMARY KEY);
	CREATE TABLE items (cart int NOT NULL REFERENCES carts, day int NOT NULL)
		PARTITION BY RANGE (day);
	CREATE TABLE items_1 PARTITION OF items FOR VALUES FROM (0) TO (10);
	CREATE UNIQUE INDEX "it's mine" ON items_1 (cart, day) WITH (deduplicate_items = off);
	COMMENT ON INDEX "it's mine" IS 'hello';
	CREATE TABLE items_2 PARTITION OF items FOR VALUES FROM (10) TO (20);
	CREATE UNIQUE INDEX items_2_cart_idx ON items_2 (cart, day);
	CREATE INDEX items_2_cart_day_idx ON items_2 (cart);
	CREATE UNIQUE INDEX ON items (cart, day) WITH (fillfactor = 70);
	CREATE INDEX ON items (cart);
	ALTER TABLE items_1 CLUSTER ON "it's mine";
	ALTER TABLE items_2 REPLICA IDENTITY USING INDEX items_2_cart_idx;
	SQL

sub index_lines
{
	my ($dump) = run_command([ qw(pg_dump -s -t items*), $node->connstr('postgres') ]);

	return [ grep { /INDEX|CLUSTER/ } split /\n/, $dump ];
}
my $before = index_lines();
$node->sql("SELECT snowflake_convert('carts')");
cmp_ok(scalar @$before, '>', 10, 'a dump shows the indexes of the partitions');
is_deeply(index_lines(), $before, 'and a conversion keeps them as they were');

done_testing();
