# One number passes between holders whose clocks are an hour fast and slow.

use strict;
use warnings FATAL => 'all';

use Snowflake::Fleet;
use Snowflake::Test qw(:all);
use Test::More;

my $AHEAD = { sqlstate => '55000', cause => qr/ahead of the registry's clock/ };
my $fleet = Snowflake::Fleet->create;

my $fast = $fleet->add('fast', clock => HOUR, duration => '30min');
poll_until('the lease', sub { $fast->status('lease_end') });
refused_ok($fast, 'SELECT snowflake_nextval()',
	$AHEAD, 'a holder an hour fast refuses');

$fast->set_clock(0);
$fleet->load($fast);
$fast->set_clock(HOUR);
refused_ok($fast, 'SELECT snowflake_nextval()',
	$AHEAD, 'so does one that becomes fast under load');
$fast->set_clock(0);
$fleet->wait_for_progress($fast);
my @ids = $fleet->unload($fast);

$fast->set_clock(HOUR);
$fast->stop;
is( $fleet->registry->sql(
		'SELECT state, range_end < now() + interval $$10 min$$'
		  . ' FROM snowflake_registry.holders'),
	'released|t',
	'a fast holder does not strand its number');

my $slow = $fleet->add('slow', clock => -1 * HOUR);
$fleet->load($slow);
is($slow->status('worker_id, clock_state'),
	'0|behind', 'a holder an hour slow takes the number, and reports its clock');
push @ids, $fleet->unload($slow);
$slow->stop;

my $sound = $fleet->add('sound');
push @ids, $fleet->ids($sound, 5000);
is($fleet->holders, '0 sound held', 'a sound holder takes it in turn');
increasing_ok(\@ids, 'each holder continues above the last');

$fleet->finish_ok;

done_testing();
