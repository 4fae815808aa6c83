# A server has one identity at a time, and a reload changes it for everyone.

use strict;
use warnings FATAL => 'all';

use Snowflake::Load;
use Snowflake::Node;
use Snowflake::Test qw(:all);
use Test::More;

my $node = Snowflake::Node->create(
	'main',
	real_clock => 1,
	databases => ['other']);

sub identity {
	my ($id) = @_;
	return id_datacenter($id) . '/' . id_worker($id);
}

# The identities of a list of IDs, each run of equal ones given once.
sub identities
{
	my (@ids) = @_;
	my @all = map { identity($_) } @ids;

	return join ' ',
	  @all[ grep { $_ == 0 || $all[$_] ne $all[ $_ - 1 ] } 0 .. $#all ];
}

sub become
{
	my ($datacenter, $worker) = @_;

	$node->configure(
		'snowflake.datacenter_id' => $datacenter,
		'snowflake.worker_id' => $worker);
	$node->reload;
	return;
}

is(identities($node->id, $node->id('other')), '0/0', 'an unset worker is 0');
is($node->status('worker_source'), 'unset', 'the status says it is unset');

subtest 'a change under load' => sub {
	become(3, 31);
	my $load = Snowflake::Load->start(
		$node,
		clients => 4,
		databases => [qw(postgres other)]);

	# Downwards, where a change inside a tick would give a smaller ID.
	for my $worker (reverse 28 .. 30)
	{
		become(3, $worker);
		$load->wait_for_progress;
	}
	become(2, 27);
	$load->wait_for_progress;

	is( identities($load->finish_ok('four reloads')),
		join(' ', (map { "3/$_" } reverse 28 .. 31), '2/27'),
		'no session goes back to an earlier identity');
	is($node->status('datacenter_id, worker_id, worker_source'),
		'2|27|setting', 'the status shows the new identity');
};

subtest 'a lone running statement' => sub {
	my $session = $node->session;

	# The loop ends only if this very statement comes to use worker 5. Nobody
	# else generates meanwhile, so it has to notice the reload by itself.
	$session->query_until(qr/sent/, <<~'SQL');
		\echo sent
		DO $$
		BEGIN
			PERFORM snowflake_nextval(), pg_advisory_lock(1);
			WHILE (snowflake_nextval() >> 12) & 31 <> 5 LOOP
				PERFORM pg_sleep(0.001);
			END LOOP;
		END $$;
		SQL
	poll_until(
		'the statement to run',
		sub {
			$node->sql(
				q{SELECT count(*) FROM pg_locks WHERE locktype = 'advisory'});
		});

	become(2, 5);
	is(identity($session->query_safe('SELECT snowflake_lastval()')),
		'2/5', 'switches to the new worker');
	$session->quit;
};

subtest 'a change inside one tick' => sub {
	$node->sql('SELECT snowflake_advance(' . id_at(time + HOUR) . ')');
	my $before = $node->id;

	become(2, 4);
	my $after = $node->id;
	is(identity($after), '2/4', 'takes effect while the clock is behind');
	increasing_ok([ $before, $after ], 'and moves on to another tick');
};

become(undef, undef);
is(identity($node->id), '0/0', 'removing the settings returns to 0');

done_testing();
