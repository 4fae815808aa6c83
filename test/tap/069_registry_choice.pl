# A new server is given a number that it can use now, though a lower one is free.

use strict;
use warnings FATAL => 'all';

use Snowflake::Node;
use Snowflake::Test qw(:all);
use Test::More;

my $registry = Snowflake::Node->create('registry');
$registry->sql('CREATE EXTENSION snowflake_registry');

my $node =
  Snowflake::Node->create('main', real_clock => 1, preload => 1, conf => <<~"CONF");
	snowflake.worker_source = lease
	snowflake.lease_duration = 10min
	snowflake.registry = '${\$registry->connstr} dbname=postgres'
	CONF

sub wait_for_lease
{
	return poll_until('a lease', sub { $node->status('lease_end') });
}

sub crash_and_release
{
	wait_for_lease();
	my $worker = $node->status('worker_id');

	$node->crash;
	return $registry->sql("SELECT snowflake_registry.force_release(0, $worker)");
}

sub next_start_ok
{
	my ($worker, $name) = @_;

	$node->start;
	wait_for_lease();
	is($node->status('worker_id'), $worker, $name);
	return follows_clock_ok($node, "$name: IDs follow the clock", lead => 2);
}

crash_and_release();
$node->configure('snowflake.lease_duration' => '1min');
next_start_ok(1, 'after a holder with a longer lease');

# That number's last range now ends before the new one would.
$node->stop;
$node->configure('snowflake.lease_duration' => '1h');
next_start_ok(1, 'after a holder with a shorter lease');

$registry->set_clock(YEAR);
$node->reload;
poll_until('a renewal',
	sub { $node->status("lease_remaining > '300 days'") eq 't' });
crash_and_release();
$registry->set_clock(0);
next_start_ok(2, "after the registry's clock was ahead");

done_testing();
