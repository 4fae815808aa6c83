# Holders whose clocks are an hour fast and an hour slow. What they get depends
# on whose clock bounds a range: the store's, or for want of one, their own.

use strict;
use warnings FATAL => 'all';

use Snowflake::Fleet;
use Snowflake::Test qw(:all);
use Test::More;

my $AHEAD = { sqlstate => '55000', cause => qr/ahead of the registry's clock/ };
my $fleet = Snowflake::Fleet->create;

# One number passes from a fast holder to a slow one, and then to a sound one.
sub by_the_stores_clock
{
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
	is($fleet->holders, '0 fast released', 'a fast holder hands back');
	cmp_ok(
		($fleet->store->ranges)[0]{end_us} / 1e6,
		'<',
		time + 10 * MINUTE,
		'and does not strand its number');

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
	return;
}

# To a fast server, a live holder seems to have expired.
sub by_the_holders_clocks
{
	my $sound = $fleet->add('sound', duration => '30min', clock => 0);
	$fleet->load($sound);
	my $fast = $fleet->add('fast', duration => '30min', clock => HOUR);
	$fleet->load($fast);
	is($fleet->holders, '0 fast held',
		'a server an hour fast takes the number of a live holder');
	$fleet->wait_for_progress($sound, $fast);
	is($sound->status('worker_id'), 0, 'which goes on within its own range');

	# Now both clocks are in the fast server's range.
	$sound->set_clock(HOUR);
	poll_until('the loss', sub { $sound->count_in_log(qr/lost its lease/) });
	$fleet->wait_for_progress($sound, $fast);
	is($sound->status('worker_id'), 1, 'and beyond it, under another number');

	$fast->set_clock(0);
	$fleet->wait_for_progress($fast);
	is($fast->status('worker_id, clock_state'),
		'0|behind', 'a holder whose clock is put right keeps its number');
	my @ids = $fleet->unload($fast);
	$fast->stop;

	my $slow = $fleet->add('slow', duration => '30min', clock => -1 * HOUR);
	$fleet->load($slow);
	is($slow->status('worker_id'),
		2, 'a server an hour slow passes over a number used far ahead of it');

	my $heir = $fleet->add('heir', duration => '30min', worker => 0);
	push @ids, $fleet->ids($heir, 5000);
	increasing_ok(\@ids, 'a server that claims that number continues above');
	return;
}

$fleet->store->has_clock ? by_the_stores_clock() : by_the_holders_clocks();
$fleet->finish_ok;

done_testing();
