# The keeper flushes the horizon ahead of use, so that no session has to.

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
	real_clock => 1,
	disk => $disk,
	conf => 'fsync = on');

sub wait_for_flushes
{
	my ($count) = @_;
	my $goal = $disk->flushes + $count;

	return poll_until("$count flushes", sub { $disk->flushes >= $goal });
}

my $keeper = $node->keeper;
$node->sql('SELECT * FROM snowflake_status, snowflake_check()');
ok(!-e $node->horizon_file, 'a server that makes no IDs writes nothing');

my @ids = $node->id;
wait_for_flushes(1);
$disk->forget;

# These span two seconds, by when the first ID's horizon has long passed.
wait_for_flushes(4);
push @ids, follows_clock_ok($node, 'an ID after a pause carries its time');
is(join(' ', $disk->flushers), $keeper, 'and its session flushed nothing');

my $load = Snowflake::Load->start($node, clients => 4);
wait_for_flushes(4);
push @ids, ($load->finish_ok('busy sessions'))[-1];
is(join(' ', $disk->flushers), $keeper, 'nor did busy sessions');
is($node->status("horizon <= clock_timestamp() + '1 s'"),
	't', 'the horizon stays within a second of the clock');

$node->reload;
poll_until('a new keeper', sub { $node->keeper != $keeper });
$disk->forget;
wait_for_flushes(2);
is(join(' ', $disk->flushers), $node->keeper, 'a reload does not interrupt it');

subtest 'a session that has to flush' => sub {
	$node->restart;
	$node->status('horizon');
	my ($first, $second) = map { $node->session } 1 .. 2;
	my @pids = map { $_->query_safe('SELECT pg_backend_pid()') } $first, $second;
	my $call = "\\echo sent\nSELECT snowflake_nextval() AS id \\gset\n";
	my @expected = map { $node->pg_version >= 17 ? $_ : 'Extension' }
	  qw(SnowflakeHorizonFile SnowflakeHorizonTurn);

	$disk->hold(fsync => $pids[0], sub { $first->query_until(qr/sent/, $call) });
	$second->query_safe("SET lock_timeout = '1ms'");
	$second->query_until(qr/sent/, $call);
	for my $i (0, 1)
	{
		ok( $node->poll_query_until(
				'postgres',
				"SELECT wait_event FROM pg_stat_activity WHERE pid = $pids[$i]",
				$expected[$i]),
			"session $i shows its wait");
	}

	refused_ok(
		$node,
		"SET statement_timeout = '100ms'; SELECT snowflake_nextval()",
		{ sqlstate => '57014', cause => qr/statement timeout/ },
		'a wait for the turn can be cancelled');
	$disk->release;
	my @both = sort { $a <=> $b }
	  map { $_->query_safe('SELECT :id') } $first, $second;
	increasing_ok([ $ids[-1], @both ], 'lock_timeout does not end it');
	$_->quit for $first, $second;
};

increasing_ok(\@ids, 'IDs increase throughout');

done_testing();
