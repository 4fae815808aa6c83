# A table sharded with postgres_fdw takes rows both through its coordinator and
# directly on each shard.

use strict;
use warnings FATAL => 'all';

use Snowflake::Fleet;
use Snowflake::Test qw(:all);
use Test::More;

my $ROWS = 1000;
my $COLUMNS = 'id bigint NOT NULL DEFAULT snowflake_nextval(), region text';
my $fleet = Snowflake::Fleet->create;

# The clocks stand at one instant, so only their numbers keep the keys apart.
my $hub = $fleet->add('hub', clock => 10 * MINUTE, stop_clock => 1);
my @shards = map { $fleet->add($_, clock_of => $hub) } qw(east west);

$hub->sql(<<~"SQL");
	CREATE EXTENSION postgres_fdw;
	CREATE TABLE orders ($COLUMNS) PARTITION BY LIST (region);
	SQL
for my $shard (@shards)
{
	my ($name, $port) = ($shard->name, $shard->port);

	$shard->sql("CREATE TABLE orders ($COLUMNS, PRIMARY KEY (id))");
	$hub->sql(<<~"SQL");
		CREATE SERVER $name FOREIGN DATA WRAPPER postgres_fdw
			OPTIONS (host '127.0.0.1', port '$port', dbname 'postgres');
		CREATE USER MAPPING FOR CURRENT_USER SERVER $name;
		CREATE FOREIGN TABLE orders_$name PARTITION OF orders
			FOR VALUES IN ('$name') SERVER $name OPTIONS (table_name 'orders');
		SQL
}

sub insert
{
	my ($node, $region) = @_;

	poll_until('the lease', sub { $node->status('lease_end') });
	return $fleet->pool($node, split /\n/, $node->sql(<<~"SQL"));
		INSERT INTO orders (region)
		SELECT '$region' FROM generate_series(1, $ROWS) RETURNING id
		SQL
}

my @ids = map { (insert($hub, $_->name), insert($_, $_->name)) } @shards;

is($hub->sql('SELECT count(*), count(DISTINCT id) FROM orders'),
	join('|', (4 * $ROWS) x 2), 'keys are unique across the shards');
ok( $hub->sql('SELECT id FROM orders ORDER BY id') eq
	  join("\n", sort { $a <=> $b } @ids),
	'the coordinator finds every key that was returned');

$fleet->finish_ok;

done_testing();
