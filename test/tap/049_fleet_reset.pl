# With a registry, snowflake_reset_horizon repeats no ID. The clocks stand still,
# so a server that forgot its ticks would make the very same IDs again.

use strict;
use warnings FATAL => 'all';

use Snowflake::Fleet;
use Snowflake::Test qw(:all);
use Test::More;

my $RESET = 'SELECT snowflake_reset_horizon()';
my $fleet = Snowflake::Fleet->create;

# This leaves the number used up to the present, far ahead of a slow clock.
my $sound = $fleet->add('sound');
$fleet->ids($sound, 1);
my $registry = $sound->sql('SHOW snowflake.registry');
$sound->stop;

for my $case ([ leased => undef ], [ claimed => 0 ])
{
	my ($name, $worker) = @$case;
	my $node = $fleet->add(
		$name,
		worker => $worker,
		clock => -5 * MINUTE,
		stop_clock => 1);
	my @ids = $fleet->ids($node, 5000);

	for (1 .. 2)
	{
		$node->sql($RESET);
		push @ids, $fleet->pool($node, $node->ids(5000));
	}
	is(scalar keys %{ { map { $_ => 1 } @ids } },
		15_000, "a $name number on a slow clock repeats nothing");
	$node->stop;
}

# The registry knows nothing of IDs from before the server joined it.
my $joiner = $fleet->add('joiner', worker => 5, clock => 0, conf => "snowflake.registry = ''");
my @ids = $joiner->ids(100);
$joiner->stop;
$joiner->configure('snowflake.registry' => $registry);
$joiner->set_clock(-5 * MINUTE);
$joiner->start;
poll_until('the lease', sub { $joiner->status('lease_end') });
$joiner->sql($RESET);
increasing_ok([ @ids, $joiner->id ], 'nor do those come round again');
$joiner->stop;

# A leased server cannot change its number by hand, so the reset does that.
my $wild = $fleet->add('wild', clock => 0, duration => '3h');
$fleet->ids($wild, 1);
$wild->set_clock(2 * HOUR);
my ($ahead) = $fleet->ids($wild, 1);
$wild->set_clock(0);
$wild->sql($RESET);
my ($after) = $fleet->pool($wild,
	follows_clock_ok($wild, 'a reset returns a leased server to the clock', lead => 1));
isnt(id_worker($after), id_worker($ahead), 'under another number');

$fleet->finish_ok;

done_testing();
