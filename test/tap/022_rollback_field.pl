# A rollback field lets IDs follow a clock that steps back, while values last.

use strict;
use warnings FATAL => 'all';

use Snowflake::Load;
use Snowflake::Node;
use Snowflake::Test qw(:all);
use Test::More;
use Time::HiRes qw(time);

my $CALL = q{snowflake_nextval('rollback')};
my $STRICT = 'SET snowflake.on_clock_rollback = error';
my $BEHIND = { sqlstate => '55000', cause => qr/the clock is behind/ };

my $node = Snowflake::Node->create('main');

sub rollback_value { my ($id) = @_; return ($id >> 10) & 3; }

sub on_time_ok
{
	my ($name) = @_;

	return follows_clock_ok(
		$node, $name,
		layout => 'rollback',
		setup => $STRICT);
}

subtest 'one value a step, then the policy' => sub {
	my $first = on_time_ok('a sound clock');
	is(rollback_value($first), 0, 'the field starts at 0');

	for my $step (1 .. 3)
	{
		$node->step_clock(-1 * HOUR);
		my @ids = map { on_time_ok("step $step keeps the clock's time") } 1, 2;
		is_deeply(
			[ map { rollback_value($_) } @ids ],
			[ $step, $step ],
			"step $step takes one value");
	}
	refused_ok($node, "$STRICT; SELECT snowflake_nextval()",
		$BEHIND, 'a layout without the field is refused meanwhile');

	$node->step_clock(-1 * HOUR);
	refused_ok($node, "$STRICT; SELECT $CALL",
		$BEHIND, 'with no value left, "error" refuses');
	cmp_ok($node->sql("SELECT $CALL"),
		'>', $first, 'and "continue" goes on from the latest time');

	$node->set_clock(HOUR);
	on_time_ok('the clock is followed once it is past that time');
	$node->step_clock(-30 * MINUTE);
	is(rollback_value(on_time_ok('a later step is followed too')),
		0, 'with a value that is free again');
};

subtest 'an inherited horizon' => sub {
	$node->set_clock(3 * HOUR);
	my $last = on_time_ok('before the crash');

	$node->crash;
	$node->set_clock(2 * HOUR);
	$node->start;
	refused_ok($node, "$STRICT; SELECT $CALL",
		$BEHIND, 'every value counts as used below the horizon');
	cmp_ok($node->sql("SELECT $CALL"),
		'>', $last, '"continue" goes on above it');

	$node->set_clock(5 * HOUR);
	on_time_ok('beyond the horizon');
	$node->step_clock(-1 * HOUR);
	on_time_ok('a step that stays beyond it finds a value');
};

subtest 'the same time again and again, under load' => sub {
	$node->configure('snowflake.random_start' => 'off');
	$node->reload;
	$node->set_clock(DAY);

	my $load = Snowflake::Load->start(
		$node,
		clients => 3,
		flat_out => 1,
		calls => { rollback => [$CALL] });
	$load->wait_for_progress;
	my $start = id_time($node->sql('SELECT min(id) FROM issued'));

	for (1 .. 5)
	{
		$node->set_clock($start - time);
		$load->wait_for_progress;
	}
	my %values = map { rollback_value($_) => 1 }
	  $load->finish_ok('five steps back', unordered => 1);
	cmp_ok(scalar keys %values, '>', 1, 'several values were used');
};

done_testing();
