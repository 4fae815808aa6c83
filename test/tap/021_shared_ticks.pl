# Layouts that would make the same IDs draw them from one generator.

use strict;
use warnings FATAL => 'all';

use Snowflake::Load;
use Snowflake::Node;
use Snowflake::Test qw(:all);
use Test::More;

# From a fixed start, separate generators would collide in every tick.
my $node = Snowflake::Node->create(
	'main',
	real_clock => 1,
	conf => "snowflake.worker_id = 3\nsnowflake.random_start = off");

for my $pair ([qw(twitter leaf)], [qw(default tsid)])
{
	my @ids = split /[|\n]/, $node->sql(<<~"SQL");
		SELECT snowflake_nextval('$pair->[0]'), snowflake_nextval('$pair->[1]')
		FROM generate_series(1, 10000)
		SQL
	increasing_ok(\@ids, "$pair->[0] and $pair->[1] in turn");
}

my $load = Snowflake::Load->start(
	$node,
	clients => 4,
	flat_out => 1,
	calls => {
		twitter => [ map { "snowflake_nextval('$_')" } qw(twitter leaf) ]
	});
$load->wait_for_progress;
$load->finish_ok('twitter and leaf in several sessions');

done_testing();
