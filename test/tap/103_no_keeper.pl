# Without a keeper, sessions do its work and every promise holds.

use strict;
use warnings FATAL => 'all';

use IPC::Run ();
use Snowflake::Load;
use Snowflake::Node;
use Snowflake::Test qw(:all);
use Test::More;

my $node = Snowflake::Node->create('main',
	conf => "max_worker_processes = 0\nsnowflake.worker_id = 9");

sub become
{
	my ($worker) = @_;

	$node->configure('snowflake.worker_id' => $worker);
	return $node->reload;
}

like($node->findings, qr/^notice: No worker slot is free for the keeper.*\z/,
	'the check says that there is no keeper');

my $load = Snowflake::Load->start($node, clients => 4);
for my $step (10, -1 * HOUR)
{
	$node->step_clock($step);
	$load->wait_for_progress;
}
become(8);
$load->wait_for_progress;
$load->crash_and_resume;
my @ids = ($load->finish_ok('clock steps, a reload and a crash'))[-1];
is(id_worker($ids[-1]), 8, 'the reload took effect');

subtest 'a session whose reload fails' => sub {
	my $idle = $node->session;

	become(7);
	$node->configure(no_such_setting => 1);
	is(id_worker($node->id), 7, 'a new session publishes what was applied');
	is(id_worker($idle->query_safe('SELECT snowflake_nextval()')),
		7, 'and an outdated one does not undo that');
	$node->configure(no_such_setting => undef);
	$idle->quit;
};

subtest 'a statement that runs across a reload' => sub {
	my $busy = $node->session;
	my $gate = $node->session;

	$gate->query_safe('SELECT pg_advisory_lock(1)');
	$busy->query_until(qr/sent/, <<~'SQL');
		\echo sent
		SELECT pg_advisory_lock(1), snowflake_nextval() AS id \gset
		SQL
	$node->poll_query_until('postgres',
		'SELECT count(*) > 0 FROM pg_locks WHERE NOT granted');
	$node->step_clock(-1 * MINUTE);
	become(6);
	is(id_worker($node->id), 6, 'a new session publishes the reload');
	$gate->quit;
	is(id_worker($busy->query_safe('SELECT :id')), 6, 'and it stays in force');
	$busy->quit;
};

subtest 'single-user mode' => sub {
	local %ENV = (%ENV, $node->clock_environment);
	my $input = "SELECT snowflake_nextval() FROM generate_series(1, 3)\n";

	push @ids, $node->id;
	$node->stop;
	for my $step (-1 * HOUR, DAY, -1 * DAY)
	{
		$node->step_clock($step);
		IPC::Run::run(
			[ 'postgres', '--single', '-D', $node->data_dir, 'postgres' ],
			\$input, \my $output, \my $errors);
		my @single = $output =~ /snowflake_nextval = "(\d+)"/g;
		is(join(' ', map { id_worker($_) } @single), '6 6 6', 'gives IDs')
		  or diag $errors;
		push @ids, @single;
	}
};

# Leave one slot. The lease worker and the logical replication launcher would each
# take it.
$node->configure(
	max_worker_processes => 1,
	max_logical_replication_workers => 0,
	shared_preload_libraries => '');
$node->start;
push @ids, $node->id;
increasing_ok(\@ids, 'IDs increase throughout');

my $keeper = $node->keeper;
become(5);
is(id_worker($node->id), 5, 'with one slot, a reload takes effect');
isnt($node->keeper, $keeper, 'and a new keeper gets the slot');

done_testing();
