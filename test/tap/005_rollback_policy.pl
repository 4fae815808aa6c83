# rollback_wait and on_clock_rollback give the four classic answers to a clock
# that steps back.

use strict;
use warnings FATAL => 'all';

use Snowflake::Node;
use Snowflake::Test qw(:all);
use Test::More;

my $REFUSED = { sqlstate => '55000', cause => qr/clock/, hint => qr/\w/ };

my $node = Snowflake::Node->create('main');
my @ids = $node->id;

sub policy
{
	my ($wait, $action) = @_;

	return "SET snowflake.rollback_wait = '$wait';"
	  . "SET snowflake.on_clock_rollback = '$action';";
}

# Steps the clock 200 ms back between two calls of one session, again and again
# until the counter shows that the second call came soon enough to notice.
# Returns the errors of those calls, and leaves the clock sound.
sub small_step
{
	my ($policy, $counter) = @_;
	my $session = $node->session;
	my $before = $node->status($counter);

	$session->query_safe($policy);
	poll_until(
		'a step of 200 ms to be noticed',
		sub {
			push @ids, scalar $session->query('SELECT snowflake_nextval()');
			$node->step_clock(-0.2);
			push @ids,
			  grep { length }
			  scalar $session->query('SELECT snowflake_nextval()');
			$node->status($counter) > $before;
		});
	$session->quit;
	$node->step_clock(1);
	push @ids, $node->id;
	return $session->{stderr};
}

# Runs the checks with the clock an hour back.
sub large_step
{
	my ($checks) = @_;

	push @ids, $node->id;
	$node->step_clock(-1 * HOUR);
	$checks->();
	$node->step_clock(HOUR);
	push @ids, $node->id;
	return;
}

sub refuses_large_step
{
	my ($policy) = @_;

	return large_step(
		sub {
			refused_ok(
				$node, "$policy SELECT snowflake_nextval()",
				$REFUSED, 'a large step is refused');

			push @ids, $node->id;
			refused_ok(
				$node, "$policy SELECT snowflake_nextval()",
				$REFUSED, 'also after another session has carried on');
		});
}

sub survives_large_step
{
	my ($policy) = @_;

	return large_step(
		sub {
			push @ids, $node->sql("$policy SELECT snowflake_nextval()");
			cmp_ok(id_time($ids[-1]) - id_time($ids[-2]),
				'<', 0.0015, 'after a large step, IDs stay at the last tick');
		});
}

sub waits_out_small_step
{
	my ($policy) = @_;
	my $faults = $node->status('clock_rollbacks');

	is(small_step($policy, 'rollback_waits'), '', 'a small step is waited out');
	is($node->status('clock_rollbacks'), $faults, 'and is no fault');
	return;
}

subtest 'refuse' => sub {
	like(
		small_step(policy(0, 'error'), 'clock_rollbacks'),
		qr/ERROR:  .*clock/,
		'a small step is refused');
	refuses_large_step(policy(0, 'error'));
	is($node->status('rollback_waits'), 0, 'nothing waited');
};

subtest 'carry on' => sub {
	is(small_step(policy(0, 'continue'), 'clock_rollbacks'),
		'', 'a small step fails no call');
	survives_large_step(policy(0, 'continue'));
	is($node->status('rollback_waits'), 0, 'nothing waited');
};

subtest 'wait, then refuse' => sub {
	waits_out_small_step(policy('1s', 'error'));
	refuses_large_step(policy('1s', 'error'));
};

subtest 'wait, then carry on' => sub {
	waits_out_small_step(policy('1s', 'continue'));
	survives_large_step(policy('1s', 'continue'));
};

increasing_ok(\@ids, 'IDs increase under every policy');

done_testing();
