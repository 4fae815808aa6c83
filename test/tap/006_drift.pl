# max_drift bounds how far IDs run ahead of the clock, and random_start chooses
# where a tick begins.

use strict;
use warnings FATAL => 'all';

use Snowflake::Node;
use Snowflake::Test qw(:all);
use Test::More;

my $node = Snowflake::Node->create('main', real_clock => 1);

# The sequence numbers of IDs that each open a tick of their own.
sub first_sequences
{
	my ($random_start) = @_;

	return map { id_sequence($_) } split /\n/, $node->sql(<<~"SQL");
		SET snowflake.random_start = $random_start;
		SELECT id FROM (
			SELECT pg_sleep(0.003), snowflake_nextval() AS id
			FROM generate_series(1, 40)) s;
		SQL
}

is(join('', first_sequences('off')),
	'0' x 40, 'random_start = off starts each tick at 0');

my %starts = map { $_ => 1 } first_sequences('on');
cmp_ok(scalar keys %starts, '>', 20, 'random_start = on varies the start');
is(scalar(grep { $_ >= 2048 } keys %starts), 0, 'within the lower half');

for my $drift_ms (0, 10)
{
	follows_clock_ok(
		$node,
		"max_drift = $drift_ms ms holds under full load",
		lead => $drift_ms / 1000,
		setup => "SET snowflake.max_drift = $drift_ms;"
		  . 'SELECT count(snowflake_nextval()) AS n '
		  . "FROM (SELECT generate_series(1, 500000)) g \\gset\n");
}

# A start begins beyond the horizon, which puts it up to a second ahead however
# slow the machine is.
for my $drift_ms (0, 200)
{
	$node->id;
	$node->crash;
	$node->start;
	follows_clock_ok(
		$node,
		"max_drift = $drift_ms ms holds after a crash",
		lead => $drift_ms / 1000,
		setup => "SET snowflake.max_drift = $drift_ms");
}

# Once IDs are ahead of the clock, only a full tick leads to the next.
$node->sql('SELECT snowflake_advance(' . id_at(time + HOUR) . ')');
my $borrowed = $node->status('ticks_borrowed');
my @ids = $node->ids(3 * 4096);
increasing_ok(\@ids, 'IDs increase across full ticks');
is(scalar(grep { id_sequence($_) == 0 } @ids),
	3, 'the tick after a full one starts at 0');
cmp_ok($node->status('ticks_borrowed') - $borrowed,
	'>=', 2, 'and is counted as borrowed');

done_testing();
