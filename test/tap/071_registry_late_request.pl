# A request that the server gave up on reaches the registry much later, when the
# server's number has passed to another holder, and wins its token a new lease.
# The server must not take that lease's end for its own.

use strict;
use warnings FATAL => 'all';

use PostgreSQL::Test::Utils qw(slurp_file);
use Snowflake::Node;
use Snowflake::Test qw(:all);
use Test::More;

my $registry = Snowflake::Node->create('registry', real_clock => 1,
	conf => 'log_parameter_max_length_on_error = -1');

# Within the test's time, only a reload brings on a renewal.
my $node =
  Snowflake::Node->create('main', real_clock => 1, preload => 1, conf => <<~"CONF");
	snowflake.worker_source = lease
	snowflake.lease_duration = 1h
	CONF

for my $version ('0.1.0', '')
{
	my $name = 'registry' . $version =~ tr/./_/r;
	my $offset = -s $registry->logfile;
	my $token;

	# The server cannot know whether a request that has failed is still on its way.
	$registry->sql("CREATE DATABASE $name");
	$registry->sql(<<~"SQL", $name);
		CREATE EXTENSION snowflake_registry ${\($version && "VERSION '$version'")};
		INSERT INTO snowflake_registry.datacenters VALUES (0, 0);
		SQL
	$node->stop;
	$node->configure('snowflake.registry' => $registry->connstr . " dbname=$name");
	$node->start;
	poll_until(
		'a failed request',
		sub {
			($token) = slurp_file($registry->logfile, $offset) =~ /parameters: \$1 = '(\w{32})'/;
		});

	$registry->sql('DELETE FROM snowflake_registry.datacenters', $name);
	poll_until('a lease', sub { $node->status('problem') eq '' });
	is( $registry->sql('SELECT worker_id, state FROM snowflake_registry.holders', $name),
		'0|held', "$name: the failed request has cost no number");

	$registry->sql(<<~"SQL", $name);
		SELECT snowflake_registry.force_release(0, 0);
		SELECT snowflake_registry.acquire(gen_random_uuid(), 'heir', 0, 0, '2 h');
		SELECT snowflake_registry.acquire('$token', 'late', 0, NULL, '3 h');
		SQL

	my $end = $node->status('lease_end');
	$node->reload;
	poll_until('a renewal', sub { $node->status('lease_end') ne $end });
	poll_until('a lease', sub { $node->status('problem') eq '' });
	is(id_worker($node->id), 2, 'the server leaves its old number');
}

done_testing();
