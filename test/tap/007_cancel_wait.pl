# statement_timeout ends each kind of wait, and a wait holds up nobody else.

use strict;
use warnings FATAL => 'all';

use PostgreSQL::Test::Utils ();
use Snowflake::Node;
use Snowflake::Test qw(:all);
use Test::More;
use Time::HiRes qw(time);

my $CANCELED = qr/canceling statement due to statement timeout/;

# Timeouts need a clock behind real time: see set_clock.
my $node = Snowflake::Node->create('main', clock => -1 * DAY);
my @ids = $node->id;

subtest 'waiting out a step back' => sub {
	my $patient = q{SET snowflake.rollback_wait = '1h';};

	$node->step_clock(-30 * MINUTE);

	# On a busy machine the timeout can come before the wait has begun.
	my $stderr;
	poll_until(
		'a call to wait',
		sub {
			(undef, undef, $stderr) = $node->psql(
				'postgres',
				"$patient SET statement_timeout = 100; SELECT snowflake_nextval()",
				timeout => $PostgreSQL::Test::Utils::timeout_default);
			$node->status('rollback_waits') > 0;
		});
	like($stderr, $CANCELED, 'statement_timeout ends the wait');

	my $waits = $node->status('rollback_waits');
	my $waiter = $node->session;
	my $pid = $waiter->query_safe("$patient SELECT pg_backend_pid()");
	$waiter->query_until(qr/sent/,
		"\\echo sent\nSELECT snowflake_nextval();\n");
	poll_until('the session to wait',
		sub { $node->status('rollback_waits') > $waits });

	push @ids, $node->id;
	is($node->sql("SELECT state FROM pg_stat_activity WHERE pid = $pid"),
		'active', 'another session generates while one waits');

	$node->sql("SELECT pg_cancel_backend($pid)");
	$node->step_clock(30 * MINUTE);
	push @ids, scalar $waiter->query('SELECT snowflake_nextval()');
	like($waiter->{stderr}, qr/due to user request/, 'a cancel ends it too');
	$waiter->quit;
};

subtest 'waiting off a lead' => sub {
	my $stderr;

	# A start begins a second beyond the last ID. With the clock put back to just
	# after that ID, a call has most of that second to wait, unless the machine
	# stalls for as long; then try again.
	poll_until(
		'a call to be stopped while it waits',
		sub {
			$node->step_clock(MINUTE);
			push @ids, $node->id;
			$node->restart;
			$node->set_clock(id_time($ids[-1]) + 0.01 - time);
			(undef, undef, $stderr) = $node->psql('postgres', <<~'SQL');
				SET snowflake.max_drift = 0;
				SET statement_timeout = 100;
				SELECT snowflake_nextval();
				SQL
			$node->status('drift_waits, ticks_opened') eq '1|0';
		});
	like($stderr, $CANCELED, 'statement_timeout ends the wait');
	push @ids, $node->id;
};

increasing_ok(\@ids, 'the calls after a canceled one work');

done_testing();
