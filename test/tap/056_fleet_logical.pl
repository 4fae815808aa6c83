# Two writers merge their rows into one table by logical replication.

use strict;
use warnings FATAL => 'all';

use Snowflake::Fleet;
use Snowflake::Test qw(:all);
use Test::More;

my $ROWS = 20_000;
my $fleet = Snowflake::Fleet->create;

# Their clocks stand at one instant, so only their numbers keep the keys apart.
my %options = (conf => 'wal_level = logical');
my $east = $fleet->add('east', %options, clock => 10 * MINUTE, stop_clock => 1);
my $west = $fleet->add('west', %options, clock_of => $east);
my $hub = $fleet->add('hub');

$_->sql('CREATE TABLE orders (id bigint PRIMARY KEY DEFAULT snowflake_nextval())')
  for $east, $west, $hub;

sub insert
{
	my ($node) = @_;

	poll_until('the lease', sub { $node->status('lease_end') });
	return $fleet->pool(
		$node,
		split /\n/,
		$node->sql(
			"INSERT INTO orders SELECT FROM generate_series(1, $ROWS) RETURNING id"
		));
}

my @ids = map { insert($_) } $east, $west;

for my $writer ($east, $west)
{
	my ($name, $conninfo) = ($writer->name, $fleet->conninfo($writer));

	$writer->sql('CREATE PUBLICATION orders FOR TABLE orders');
	$hub->sql(
		"CREATE SUBSCRIPTION $name CONNECTION '$conninfo' PUBLICATION orders");
}
$hub->wait_for_subscription_sync;

push @ids, map { insert($_) } $east, $west, $hub;
poll_until('every row to arrive',
	sub { $hub->sql('SELECT count(*) FROM orders') == @ids });

ok( $hub->sql('SELECT id FROM orders ORDER BY id') eq
	  join("\n", sort { $a <=> $b } @ids),
	'copied, streamed and local rows all keep their keys');
is( $hub->sql(
		'SELECT count(DISTINCT (snowflake_parse(id)).worker_id) FROM orders'),
	3,
	'the keys tell the writers apart');

$fleet->finish_ok;

done_testing();
