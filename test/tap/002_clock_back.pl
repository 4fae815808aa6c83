# With the default settings, a clock that steps back fails no call, repeats no
# ID, and is logged once.

use strict;
use warnings FATAL => 'all';

use Snowflake::Load;
use Snowflake::Node;
use Snowflake::Test qw(:all);
use Test::More;

my $BEGAN = qr/WARNING:  snowflake clock fault began: /;
my $ENDED = qr/LOG:  snowflake clock fault ended/;

my $node = Snowflake::Node->create('main', databases => ['other']);
my $load = Snowflake::Load->start(
	$node,
	clients => 2,
	databases => [qw(postgres other)]);

# A step goes unnoticed if the generator is idle for as long as the step is
# large, so repeat it until the given counter shows it.
sub step_until_counted
{
	my ($seconds, $counter) = @_;

	poll_until(
		"a step of $seconds s to be noticed",
		sub {
			$node->step_clock($seconds);
			$load->wait_for_progress;
			$node->status($counter) > 0;
		});
	return;
}

sub wait_for_sound_clock
{
	poll_until('the fault to end',
		sub { $node->status('clock_state') eq 'ok' });
	$load->wait_for_progress;
	return;
}

step_until_counted(-0.003, 'rollback_waits');
is($node->status('clock_rollbacks'), 0, '3 ms back is waited out');
is($node->count_in_log($BEGAN), 0, '3 ms back is not logged');

step_until_counted(-0.2, 'clock_rollbacks');
wait_for_sound_clock();
is($node->count_in_log($BEGAN), 1, '200 ms back: one line at the beginning');
is($node->count_in_log($ENDED), 1, '200 ms back: ends by itself, in one line');

$node->step_clock(-1 * HOUR);
$load->wait_for_progress for 1 .. 3;
is($node->status(q{clock_state, clock_rollbacks, lead > '50 min'}),
	'behind|2|t', '1 h back: the status shows the fault');
is($node->count_in_log($BEGAN), 2, '1 h back: one line for all the calls');
is($node->count_in_log($ENDED), 1, '1 h back: no end while it lasts');

$node->step_clock(HOUR);
wait_for_sound_clock();
is($node->count_in_log($ENDED), 2, '1 h back: one line once corrected');

$load->finish_ok('3 ms, 200 ms and 1 h back');
follows_clock_ok($node, 'IDs follow the corrected clock');

$node->step_clock(-1 * HOUR);
my (undef, undef, $stderr) =
  $node->psql('postgres', 'SELECT snowflake_nextval()');
like($stderr, $BEGAN, 'the client that meets a fault is warned');

done_testing();
