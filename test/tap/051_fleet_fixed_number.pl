# Of two servers with one fixed number, the second is refused until the first
# has gone, and then continues above it.

use strict;
use warnings FATAL => 'all';

use Snowflake::Fleet;
use Snowflake::Test qw(:all);
use Test::More;

my $fleet = Snowflake::Fleet->create;

# The clocks stand at one instant, so only the lease keeps their IDs apart. It
# is ahead of the registry's clock, which therefore is no safe place to start.
my $east = $fleet->add('east', worker => 7, clock => 10 * MINUTE,
	stop_clock => 1);
my @ids = $fleet->ids($east, 5000);
my $west = $fleet->add('west', worker => 7, clock_of => $east);

sub kept_out_ok
{
	my ($node, $holder, $name) = @_;
	local $Test::Builder::Level = $Test::Builder::Level + 1;

	poll_until('an answer to the claim', sub { $node->status('lease_problem') });
	return refused_ok(
		$node,
		'SELECT snowflake_nextval()',
		{
			sqlstate => '55000',
			cause => qr/worker 7 of datacenter 0 is held by "$holder on /
		},
		$name);
}

kept_out_ok($west, 'east', "the second is refused, with the holder's name");
push @ids, $fleet->ids($east, 5000);

$east->stop;
push @ids, $fleet->ids($west, 5000);
increasing_ok(\@ids, 'after a clean stop, the second continues above');
cmp_ok(id_time($ids[-1]) - id_time($ids[0]),
	'<', 30 * MINUTE, 'in the part of the range that was handed back');

$west->crash;
$east->start;
kept_out_ok($east, 'west', 'a crashed holder keeps its number');

$fleet->store->force_release(7);
push @ids, $fleet->ids($east, 5000);
increasing_ok(\@ids, 'after a forced release, the next continues above');
is($fleet->holders, '7 east held', 'and is the holder');
$east->stop;

my $brief = $fleet->add('brief', worker => 8, duration => '2s', clock => 0,
	stop_clock => 1);
@ids = $fleet->ids($brief, 5000);
$brief->crash;

my $heir = $fleet->add('heir', worker => 8, clock_of => $brief);

# Where the store has no clock, it is the heir's that must pass the end.
$heir->set_clock(0) unless $fleet->store->has_clock;
push @ids, $fleet->ids($heir, 5000);
increasing_ok(\@ids, "once a crashed holder's range ends, the next is above");

$fleet->finish_ok;

done_testing();
