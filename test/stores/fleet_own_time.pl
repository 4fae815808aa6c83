# These stores have no clock, so a range goes by its holder's time. A server
# recovers when that was wrong.

use strict;
use warnings FATAL => 'all';

use Snowflake::Fleet;
use Snowflake::Test qw(:all);
use Test::More;

my $fleet = Snowflake::Fleet->create;

sub start_fast
{
	my ($name, $offset, $worker) = @_;
	my $node = $fleet->add($name, clock => $offset, worker => $worker);

	poll_until('the lease', sub { $node->status('lease_end') });
	return $node;
}

sub latest_range
{
	my ($worker) = @_;

	return (grep { $_->{worker} == $worker } $fleet->store->ranges)[-1];
}

for my $case ([ leased => 30 * DAY ], [ claimed => 30 * DAY, 9 ], [ hours => 8 * HOUR, 9 ])
{
	my ($name, $offset, $worker) = @$case;
	my $node = start_fast($name, $offset, $worker);

	$node->set_clock(0);
	$fleet->pool($node, follows_clock_ok($node, "$name: IDs follow the corrected clock"));
	poll_until('the range to come back',
		sub { latest_range($worker // 0)->{end_us} < 1e6 * (time + 2 * HOUR) });
	$node->stop;
}

subtest 'a crash while the clock is fast' => sub {
	my $node = start_fast('crashed', 30 * DAY, 9);
	my $key = 'unused-0-9-' . latest_range(9)->{end_us};

	$node->crash;
	$node->set_clock(0);
	$node->start;
	refused_ok(
		$node,
		'SELECT snowflake_nextval()',
		{ sqlstate => '55000', cause => qr/is held by/ },
		'the server cannot know that the range is unused');

	$fleet->store->put($key, time);
	poll_until('the lease', sub { $node->status('lease_end') });
	follows_clock_ok($node, 'an operator can', lead => 1);
	$node->stop;
};

subtest 'a range that release 0.2.0 handed back from a fast clock' => sub {
	my $ahead_us = (time + 30 * DAY) . '000000';

	$fleet->store->put('lease-0-10',
		"snowflake/1 token=none start_us=$ahead_us end_us=$ahead_us holder=old");
	my $node = $fleet->add('heir', clock => 0, worker => 10, duration => '2s');
	refused_ok(
		$node,
		'SELECT snowflake_nextval()',
		{ sqlstate => '55000', cause => qr/The lease starts at/ },
		'its heir refuses');

	$fleet->store->put("unused-0-10-$ahead_us", time);
	poll_until('a new lease', sub { $node->status('problem') eq '' });
	follows_clock_ok($node, 'until the same command frees it', lead => 1);
	$node->stop;
};

# The leases are shorter than the clock is slow. No call here is tried twice.
subtest 'a slow clock' => sub {
	$fleet->store->put('workers-0', 1);
	my $primary = $fleet->add('primary', clock => 0, duration => '1min');
	my @ids = $fleet->ids($primary, 100);

	$primary->stop;
	$primary->set_clock(-10 * MINUTE);
	$primary->start;
	push @ids, $fleet->pool($primary, $primary->ids(100));
	increasing_ok(\@ids, 'a restarted server gets the one number back, and goes on');

	$fleet->store->put('workers-0', 2);
	$primary->backup('base');
	my $standby = $fleet->add(
		'standby',
		from => $primary,
		standby => 1,
		clock => 0,
		duration => '1min');
	$primary->set_clock(10 * MINUTE);
	push @ids, $fleet->pool($primary, $primary->ids(100));
	$primary->sql('CREATE TABLE flushed ()');
	$primary->wait_for_catchup($standby);
	$standby->promote;
	push @ids, $fleet->pool($standby, $standby->ids(100));
	increasing_ok(\@ids, 'a promoted one waits for its range to grow');
};

# The ranges that an operator has cut short would count as overlapping.
$fleet->finish_ok(except => [qw(crashed heir)]);

done_testing();
