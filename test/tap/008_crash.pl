# The horizon file carries uniqueness and order across restarts and crashes.

use strict;
use warnings FATAL => 'all';

use Snowflake::Node;
use Snowflake::Test qw(:all);
use Test::More;

my $node = Snowflake::Node->create('main', databases => [qw(second third)]);

subtest 'six quick crashes' => sub {
	my @ids = $node->id;

	for my $crash (1 .. 6)
	{
		$node->crash;
		$node->start;
		push @ids,
		  follows_clock_ok($node, "crash $crash: at most max_drift ahead",
			lead => 1);
	}
	increasing_ok(\@ids, 'IDs increase');
	is($node->count_in_log(qr/snowflake clock fault/),
		0, 'the lead that a crash leaves is no clock fault');
};

# Each remaining case moves the clock forward first, beyond every horizon so
# far. Only what the case itself made durable can then keep the order.

subtest 'a restart with the clock back' => sub {
	$node->set_clock(HOUR);
	my @ids = $node->ids(100);

	$node->stop;
	$node->set_clock(0);
	$node->start;
	increasing_ok([ @ids, $node->ids(100) ], 'IDs increase');
	is($node->status('clock_state'), 'behind', 'the clock is seen as behind');

	$node->restart;
	refused_ok(
		$node,
		'SET snowflake.on_clock_rollback = error; SELECT snowflake_nextval()',
		{ sqlstate => '55000', cause => qr/clock/, hint => qr/\w/ },
		'on_clock_rollback applies across a restart');
};

subtest 'kill -9 before commit, then another database' => sub {
	$node->set_clock(2 * HOUR);
	my $session = $node->session;
	my @ids = split /\n/,
	  $session->query_safe(
		'BEGIN; SELECT snowflake_nextval() FROM generate_series(1, 100)');

	$node->crash;
	$session->quit;
	$node->set_clock(0);
	$node->start;
	increasing_ok([ @ids, $node->ids(100, 'second'), $node->ids(100) ],
		'IDs increase');
};

subtest 'a killed backend, and the restart that the postmaster makes' => sub {
	$node->configure(restart_after_crash => 'on');
	$node->reload;
	$node->set_clock(3 * HOUR);
	my $session = $node->session;
	my ($pid, $id) = split /\|/,
	  $session->query_safe(
		'BEGIN; SELECT pg_backend_pid(), snowflake_nextval()');
	my $log_offset = -s $node->logfile;

	$node->set_clock(0);
	kill 'KILL', $pid;
	$session->quit;
	$node->wait_for_log(qr/ready to accept connections/, $log_offset);
	increasing_ok([ $id, $node->ids(100, 'third') ], 'IDs increase');
};

done_testing();
