# The lease worker is terminated, and then killed, under load.

use strict;
use warnings FATAL => 'all';

use Snowflake::Fleet;
use Snowflake::Test qw(:all);
use Test::More;

my $fleet = Snowflake::Fleet->create;
my $bystander = $fleet->add('bystander');
$fleet->ids($bystander, 1);
my $victim = $fleet->add('victim', conf => 'restart_after_crash = on');
$fleet->ids($victim, 1);
$fleet->load($bystander, $victim);

my $worker = $victim->lease_worker;
my $end = $victim->status('lease_end');

kill 'TERM', $worker;
poll_until('a renewal', sub { $victim->status('lease_end') ne $end });
$fleet->wait_for_progress($victim);
isnt($victim->lease_worker, $worker, 'a terminated worker is replaced');
is($victim->count_in_log(qr/snowflake leased/), 1, 'and the lease is kept');
is($fleet->refusals($victim), 0, 'with no call refused meanwhile');

# The postmaster answers this by starting afresh, with new shared memory.
kill 'KILL', $victim->lease_worker;
poll_until('a new lease',
	sub { $victim->count_in_log(qr/snowflake leased/) == 2 });
$fleet->load($victim);
is( $fleet->holders,
	"0 bystander held\n1 victim held\n2 victim held",
	'after a kill the server is a new holder, and the old lease must run out');
is($victim->status('worker_id'), 2, 'it uses the new number');

# The postmaster would time a restart by the wall clock. This one stands still,
# which to the postmaster is the same as a step back.
for my $case ([ successor => 8 ], [ crowded => 1 ])
{
	my ($name, $slots) = @$case;
	my $node = $fleet->add(
		$name,
		clock => 0,
		stop_clock => 1,
		duration => '2s',
		conf => "max_worker_processes = $slots\nmax_logical_replication_workers = 0");

	$fleet->ids($node, 1);
	$worker = $node->lease_worker;
	kill 'TERM', $worker;
	poll_until('the signal to be answered',
		sub { !kill(0, $worker) || $node->count_in_log(qr/carries on/) });
	is($node->lease_worker == $worker ? 'crowded' : 'successor',
		$name, "$name: there is a lease worker, whatever the clock does");

	$node->set_clock(0);
	$end = $node->status('lease_end');
	poll_until('a renewal', sub { $node->status('lease_end') ne $end });
	$node->stop;
	like($fleet->holders, qr/$name released/, "$name: it hands back at a shutdown");
}

$fleet->finish_ok;

done_testing();
