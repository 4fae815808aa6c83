# Layouts of every shape keep the promises through a step back and a crash.

use strict;
use warnings FATAL => 'all';

use Snowflake::Load;
use Snowflake::Node;
use Snowflake::Test qw(:all);
use Test::More;

my $WORKER = 5;

# The epoch and unit in milliseconds, then shift and width of time and worker.
my %SHAPES = (
	js53 => [ 1_577_836_800_000, 1, 12, 41, 8, 4 ],
	sonyflake => [ 1_409_529_600_000, 10, 24, 39, 0, 16 ],
	butterfly => [ 1_582_300_800_000, 1, 22, 41, 0, 13 ],
	seata => [ 1_588_435_200_000, 1, 12, 41, 53, 10 ],
	'time:32 worker:8 sequence:16 epoch=2020-01-01 unit=1s' =>
	  [ 1_577_836_800_000, 1000, 24, 32, 16, 8 ]);

my $node =
  Snowflake::Node->create('main', conf => "snowflake.worker_id = $WORKER");

sub field
{
	my ($id, $shift, $width) = @_;

	return ($id >> $shift) & ((1 << $width) - 1);
}

sub truthful_ok
{
	my ($when) = @_;
	my $clock = 'floor(extract(epoch FROM clock_timestamp()) * 1000)';

	for my $layout (sort keys %SHAPES)
	{
		my ($epoch_ms, $unit_ms, @fields) = @{ $SHAPES{$layout} };
		my ($before_ms, $id, $after_ms) = split /\|/,
		  $node->sql("SELECT $clock, snowflake_nextval('$layout'), $clock");
		my $tick_ms = $epoch_ms + $unit_ms * field($id, @fields[ 0, 1 ]);

		ok( $before_ms < $tick_ms + $unit_ms && $tick_ms <= $after_ms,
			"$when, $layout: the ID has the clock's tick")
		  or diag("tick of $tick_ms ms, made from $before_ms to $after_ms ms");
		is(field($id, @fields[ 2, 3 ]), $WORKER, "$when, $layout: the worker");
	}
	return;
}

truthful_ok('at first');

my $load = Snowflake::Load->start(
	$node,
	clients => 3,
	calls => { map { $_ => ["snowflake_nextval('$_')"] } keys %SHAPES });

$node->step_clock(-1 * HOUR);
$load->wait_for_progress;
is($node->status('clock_state'), 'behind', 'the step back is noticed');

# With the clock still behind, only the horizon tells where to go on.
$load->crash_and_resume;
$node->set_clock(HOUR);
$load->wait_for_progress;
$load->finish_ok('a step back and a crash');

is( $node->sql(
		q{SELECT max(id) < 2::numeric ^ 53 FROM issued WHERE series = 'js53'}),
	't',
	'js53 fits a JavaScript number');

$node->step_clock(HOUR);
truthful_ok('afterwards');

done_testing();
