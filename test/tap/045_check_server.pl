# Each finding of snowflake_check() about the server, raised and then cleared.

use strict;
use warnings FATAL => 'all';

use Snowflake::Node;
use Snowflake::Test qw(:all);
use Test::More;

my $node = Snowflake::Node->create('main');
$node->sql('CREATE ROLE ordinary; CREATE ROLE watcher IN ROLE pg_monitor');

# Asserts that there is one finding, which only a monitoring role sees, and
# none after the remedy.
sub finding_ok
{
	my ($name, $expected, $remedy) = @_;
	local $Test::Builder::Level = $Test::Builder::Level + 1;
	my $count = 'SELECT count(*) FROM snowflake_check()';

	like($node->findings, qr/\A$expected\N*\z/, "$name: raised");
	is($node->sql("SET ROLE watcher; $count; SET ROLE ordinary; $count"),
		"1\n0", "$name: shown to pg_monitor, not to an ordinary role");
	$remedy->();
	is($node->findings, '', "$name: cleared");
	return;
}

sub set_worker
{
	my ($worker) = @_;

	$node->configure('snowflake.worker_id' => $worker);
	return $node->reload;
}

finding_ok(
	'an unset worker',
	qr/warning: snowflake\.worker_id is not set/,
	sub { set_worker(1) });

$node->sql('CREATE TABLE orders (id bigint DEFAULT snowflake_nextval())');
set_worker('seven');
finding_ok(
	'an unusable worker',
	qr/error: IDs cannot be generated: .*"seven"/,
	sub { set_worker(1) });

set_worker(32);
like(
	$node->findings,
	qr/\Aerror: The layout of column public\.orders\.id has no room\N*\z/,
	'a worker too wide for a column: raised');
set_worker(31);
is($node->findings, '', 'a worker too wide for a column: cleared');

for my $change ([ worker_id => 2 ], [ random_start => 'off' ])
{
	my ($setting, $value) = @$change;

	$node->configure("snowflake.$setting" => $value);
	finding_ok(
		"a pending $setting",
		qr/warning: The value of snowflake\.$setting .* is not in force/,
		sub { $node->reload });
}

$node->id;
$node->stop;
truncate $node->horizon_file, 0 or die "could not empty the horizon file: $!";
$node->start;
finding_ok(
	'a damaged file',
	qr/error: IDs cannot be generated: The horizon file is damaged/,
	sub { $node->sql('SELECT snowflake_reset_horizon()') });

$node->id;
$node->set_clock(-1 * HOUR);
finding_ok(
	'a clock that is behind',
	qr/warning: The clock is behind/,
	sub { $node->set_clock(0) });

$node->set_clock(30 * DAY);
finding_ok(
	'a clock that is ahead',
	qr/warning: The clock has leapt forward/,
	sub { $node->sql('SELECT snowflake_accept_clock()') });

# At 16 IDs a second, this borrows more than half an hour.
$node->sql(<<~'SQL');
	SET snowflake.max_drift = '1h';
	SELECT count(snowflake_nextval(
		'time:32 worker:5 sequence:4 epoch=2020-01-01 unit=1s'))
	FROM generate_series(1, 32000);
	SQL
finding_ok(
	'a large lead',
	qr/warning: IDs are 00:\d\d:\d\d ahead of the clock/,
	sub { $node->step_clock(HOUR) });

done_testing();
