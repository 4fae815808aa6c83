# What the server makes of configuration files that it has not applied.

use strict;
use warnings FATAL => 'all';

use Snowflake::Node;
use Snowflake::Test qw(:all);
use Test::More;

my $node = Snowflake::Node->create(
	'main',
	real_clock => 1,
	preload => 1,
	conf => <<~'CONF');
		snowflake.worker_id = '4 '
		snowflake.max_drift = 2s
		snowflake.random_start = off
		CONF

sub pending
{
	return join ' ', sort $node->findings =~ /snowflake\.(\w+) .* not in force/g;
}

is(id_worker($node->id), 4, 'a number may end in a space');

$node->configure('snowflake.max_drift' => 2000, 'snowflake.random_start' => 'no');
is(pending(), '', 'another spelling of a value is no change');

$node->configure('snowflake.max_drift' => '3s', 'snowflake.random_start' => 'on');
is(pending(), 'max_drift random_start', 'another value is');

$node->configure('snowflake.max_drift' => 'x', 'snowflake.random_start' => 'x');
is(pending(), 'max_drift random_start', 'so is one that cannot be read');

$node->configure('snowflake.max_drift' => undef, 'snowflake.random_start' => 'off');
is(pending(), 'max_drift', 'and a line that was removed');

{
	local $ENV{PGOPTIONS} = '-c snowflake.max_drift=5s';
	is(pending(), '', 'unless the connection overrides the files');
}

$node->sql("ALTER SYSTEM SET snowflake.worker_source = 'Setting'");
is(pending(), 'max_drift worker_source', 'ALTER SYSTEM counts as the files do');
refused_ok(
	$node,
	"ALTER SYSTEM SET snowflake.worker_source = 'dice'",
	{ sqlstate => '22023', cause => qr/"dice"/, hint => qr/hostname, lease/ },
	'it refuses an unknown source');

# Without preloading, a bad value is found only when a session loads the library.
$node->configure(
	shared_preload_libraries => undef,
	'snowflake.max_drift' => 'x');
$node->restart;
is( $node->status('problem'),
	'The value of snowflake.max_drift was rejected.',
	'the status names a rejected setting');

done_testing();
