# snowflake_status and snowflake_check() show the lease, and warn in time.

use strict;
use warnings FATAL => 'all';

use Snowflake::Node;
use Snowflake::Test qw(:all);
use Test::More;

my $registry = Snowflake::Node->create('registry');
$registry->sql('CREATE EXTENSION snowflake_registry');
my $address = 'host=' . $registry->host . ' port=' . $registry->port;

# Within the test's time, only a reload or a failure brings on a renewal.
my $node = Snowflake::Node->create('main', preload => 1, conf => <<~"CONF");
	snowflake.worker_source = lease
	snowflake.lease_duration = 1h
	snowflake.registry = '$address dbname=postgres'
	CONF

sub finding_ok
{
	my ($pattern, $name) = @_;
	my $findings;

	poll_until($name, sub { ($findings = $node->findings) =~ $pattern });
	return like($findings, $pattern, $name);
}

finding_ok(qr/\A\z/, 'no finding with a fresh lease');
is( $node->status(
		"worker_id, worker_source, lease_problem IS NULL,
		 lease_remaining BETWEEN '45 min' AND '1 h'"),
	'0|lease|t|t',
	'the status shows the lease');
is( $node->status('lease_end'),
	$registry->sql('SELECT range_end FROM snowflake_registry.holders'),
	'with the same end as the registry');

$node->set_clock(40 * MINUTE);
like(
	$node->findings,
	qr/\Awarning: The lease .* runs out in 00:[01]\d:\d\d: .*ahead of the registry/,
	'a warning once half of it is gone');
$node->set_clock(0);
is($node->findings, '', 'cleared with the clock');

$registry->stop;
$node->reload;
finding_ok(qr/\Awarning: The lease .* runs out in .*: connection to server/,
	'a warning at the first failed renewal');
like($node->status('lease_problem'), qr/connection to server/, 'and its cause');
is(id_worker($node->id), 0, 'IDs still come');

$node->set_clock(2 * HOUR);
like(
	$node->findings,
	qr/\Aerror: IDs cannot be generated: The lease ends at .*connection to server.*\z/,
	'an error once it has run out');
is($node->status("lease_remaining < '0'"), 't', 'nothing remains');

$registry->set_clock(2 * HOUR);
$registry->start;
finding_ok(qr/\A\z/, 'cleared when the registry is back');
is($node->status('lease_problem'), '', 'as is the cause');

# The next lease starts a year ahead of this server's clock.
$registry->sql('SELECT snowflake_registry.force_release(0, 0)');
$registry->set_clock(YEAR);
$node->reload;
finding_ok(qr/\Aerror: .*The lease starts at .*max_clock_leap/,
	'an error for a registry with a wild clock');
refused_ok(
	$node,
	'SELECT snowflake_nextval()',
	{ sqlstate => '55000', cause => qr/The lease starts at/ },
	'which the server does not follow');

done_testing();
