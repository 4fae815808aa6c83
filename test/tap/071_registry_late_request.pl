# A request that the server gave up on reaches the registry much later, when the
# server's number has passed to another holder, and wins its token a new lease.
# The server must not take that lease's end for its own.

use strict;
use warnings FATAL => 'all';

use Snowflake::Node;
use Snowflake::Test qw(:all);
use Test::More;

my $registry = Snowflake::Node->create('registry', real_clock => 1);

# Within the test's time, only a reload brings on a renewal.
my $node =
  Snowflake::Node->create('main', real_clock => 1, preload => 1, conf => <<~"CONF");
	snowflake.worker_source = lease
	snowflake.lease_duration = 1h
	CONF

for my $version ('0.1.0', '')
{
	# The second case gives the token its old number again, in a later range.
	for my $late_worker (1, 0)
	{
		my $name = "registry_${late_worker}_" . $version =~ tr/./_/r;

		$registry->sql("CREATE DATABASE $name");
		$registry->sql(
			'CREATE EXTENSION snowflake_registry'
			  . ($version && " VERSION '$version'"),
			$name);
		$node->stop;
		$node->configure('snowflake.registry' => $registry->connstr . " dbname=$name");
		$node->start;
		poll_until('a lease', sub { $node->status('problem') eq '' });

		my $losses = $node->count_in_log(qr/lost its lease/);
		$registry->sql(<<~"SQL", $name);
			SELECT token FROM snowflake_registry.leases \\gset
			SELECT snowflake_registry.force_release(0, 0);
			SELECT snowflake_registry.acquire(gen_random_uuid(), 'heir', 0, 0, '2 h');
			SELECT snowflake_registry.force_release(0, 0) WHERE $late_worker = 0;
			SELECT snowflake_registry.acquire(:'token', 'late', 0, $late_worker, '3 h');
			SQL

		my $end = $node->status('lease_end');
		$node->reload;
		poll_until('a renewal', sub { $node->status('lease_end') ne $end });
		poll_until('a lease', sub { $node->status('problem') eq '' });
		isnt(id_worker($node->id), 0, "$name: the server leaves its old number");
		is($node->count_in_log(qr/lost its lease/), $losses + 1, 'and says so');
	}
}

done_testing();
