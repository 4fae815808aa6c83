# Every promise holds while the keeper is killed or frozen.

use strict;
use warnings FATAL => 'all';

use Snowflake::Disk;
use Snowflake::Load;
use Snowflake::Node;
use Snowflake::Test qw(:all);
use Test::More;

my $disk = Snowflake::Disk->new;
my $node = Snowflake::Node->create(
	'main',
	disk => $disk,
	conf => "fsync = on\nrestart_after_crash = on");
my @frozen;

# A frozen process could not be shut down after a failure.
END { kill 'CONT', @frozen; }

# Returns once the clients have passed the present horizon.
sub outrun_horizon
{
	my ($load) = @_;

	$node->step_clock(10);
	return $load->wait_for_progress;
}

subtest 'under load' => sub {
	my $load = Snowflake::Load->start($node, clients => 4);
	my $keeper = $node->keeper;

	kill 'TERM', $keeper;
	poll_until('a new keeper', sub { $node->keeper != $keeper });
	outrun_horizon($load);

	@frozen = $node->keeper;
	kill 'STOP', @frozen;
	outrun_horizon($load);
	$node->step_clock(-1 * MINUTE);
	$node->configure('snowflake.worker_id' => 3);
	$node->reload;
	is(id_worker($node->id), 3, 'a reload works beside a frozen keeper');

	$node->add_database('dropped');
	$node->id('dropped');
	is($node->psql('postgres', 'DROP DATABASE dropped'),
		0, 'and so does DROP DATABASE');

	kill 'CONT', splice @frozen;
	$load->wait_for_progress;
	is(id_worker($node->id), 3, 'the thawed keeper does not undo the reload');
	$load->finish_ok('terminated, then frozen');
	$node->step_clock(HOUR);
};

# The keeper stops with an old horizon in its hands. A session takes its turn
# away, and issues an ID an hour later, of which only the file will know.
for my $call (qw(open pwrite fsync))
{
	$node->add_database('scratch');
	$node->id('scratch');
	my $keeper = $node->keeper;
	$disk->hold($call => $keeper);

	$node->step_clock(HOUR);
	my $before = follows_clock_ok(
		$node,
		"frozen before $call: a session does without the keeper",
		database => 'scratch');
	my $horizon = $node->status('horizon');
	$node->sql('DROP DATABASE scratch');

	# With the clock back, the keeper has no cause for a further write.
	$node->step_clock(-1 * HOUR);
	kill 'TERM', $keeper;
	$disk->release;
	poll_until('the keeper to end', sub { !kill 0, $keeper });
	is($node->status('horizon'), $horizon, 'the old horizon is not published');

	$node->crash;
	$node->start;
	increasing_ok([ $before, $node->id ], 'nor does it reach the file');
	$node->step_clock(2 * HOUR);
}

subtest 'kill -9 in the middle of a write' => sub {
	my $before = $node->id;
	my $keeper = $node->keeper;

	$disk->hold(fsync => $keeper);
	$node->step_clock(-1 * HOUR);
	kill 'KILL', $keeper;
	$disk->release;
	poll_until('the crash', sub { $node->count_in_log(qr/reinitializing/) });
	$node->poll_query_until('postgres', 'SELECT true');
	increasing_ok([ $before, $node->id ], 'the server continues above its IDs');
	isnt($node->keeper, $keeper, 'with a new keeper');
};

ok($node->stop('smart'), 'the keeper does not hold up a smart shutdown');

done_testing();
