# A store of three nodes loses its leader under load, and then its quorum.

use strict;
use warnings FATAL => 'all';

use Snowflake::Fleet;
use Snowflake::Test qw(:all);
use Test::More;

my $fleet = Snowflake::Fleet->create(nodes => 3);
my $store = $fleet->store;

# The brief leases are renewed four times a second, so a fault is apt to meet a
# write. Only they can run out during the test.
my $lasting = $fleet->add('lasting');
$fleet->ids($lasting, 1);
my @brief = map { $fleet->add("brief$_", worker => $_, duration => '1s') } 1, 2;
my @nodes = ($lasting, @brief);

sub wait_for_renewals
{
	for my $node (@brief)
	{
		my $now = $node->sql('SELECT now()');

		poll_until('a renewal',
			sub { $node->status("lease_end - interval '1s' > '$now'") eq 't' });
	}
	return $fleet->wait_for_progress(@nodes);
}

$fleet->load(@nodes);
my $first = $store->leader;
$store->crash($first);
wait_for_renewals();
isnt($store->leader, $first, 'renewals go on under a new leader');

push @nodes, $fleet->add('newcomer', worker => 3);
$fleet->load($nodes[-1]);
is($nodes[-1]->status('lease_problem'), '', 'and two nodes grant a new lease');

# The survivor is the leader, which for a while believes that it still is.
my ($follower) = grep { $_ != $first } grep { $_ != $store->leader } 0 .. 2;
$store->crash($follower);
for my $node (@brief)
{
	poll_until(
		'a failed renewal and the end of the lease',
		sub {
			$node->status(q{lease_remaining < '0' AND lease_problem <> ''}) eq 't';
		});
	refused_ok(
		$node,
		'SELECT snowflake_nextval()',
		{ sqlstate => '55000', cause => qr/The lease ends at/ },
		'without a quorum, a server past its range refuses');
	is( $node->status(
			'(SELECT snowflake_time(max(id)) FROM attempts) <= lease_end'),
		't',
		'its clients got no ID beyond the range');
}

my $late = $fleet->add('late', worker => 9);
poll_until('an answer to the claim', sub { $late->status('lease_problem') });
is($late->status('lease_end'), '', 'and a new server gets no lease');
$fleet->wait_for_progress($lasting);

$store->resume($first, $follower);
wait_for_renewals();
$fleet->load($late);
is($_->count_in_log(qr/snowflake leased/), 1, $_->name . ' has had one lease')
  for @nodes, $late;
is($fleet->refusals($lasting), 0, 'a server within its range never refused');

$fleet->finish_ok;

done_testing();
