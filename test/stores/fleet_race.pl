# Two servers find the same number vacant. The one whose write comes second must
# be refused by the store, and look again.

use strict;
use warnings FATAL => 'all';

use Snowflake::Fleet;
use Snowflake::Proxy;
use Snowflake::Test qw(:all);
use Test::More;

my $fleet = Snowflake::Fleet->create;
my $proxy = Snowflake::Proxy->start($fleet->store);

# Their clocks stand at one instant, so only their numbers keep the IDs apart.
# The late one must wait for its answer, and not give up and read again.
$proxy->hold_write;
my $late = $fleet->add(
	'late',
	clock => 0,
	stop_clock => 1,
	conf => sprintf(q{snowflake.registry = '%s'},
		$fleet->store->address(ports => [ $proxy->port ], timeout => 3600)));
my $early;

sub race_ok
{
	my ($name, $start_early) = @_;
	local $Test::Builder::Level = $Test::Builder::Level + 1;

	poll_until('the late claim', sub { $proxy->is_holding });
	$start_early->();
	$fleet->ids($early, 1000);
	$proxy->deliver;
	$fleet->ids($late, 1000);
	return is($fleet->holders, "0 early held\n1 late held", $name);
}

race_ok('for a number that was never used, the first write wins',
	sub { $early = $fleet->add('early', clock_of => $late) });

$_->stop for $early, $late;
$proxy->hold_write;
$late->start;
race_ok('and for one that was handed back', sub { $early->start });

$fleet->finish_ok;

done_testing();
