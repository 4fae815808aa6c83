# With the registry away, a server carries on to the end of its range, refuses,
# and recovers by itself.

use strict;
use warnings FATAL => 'all';

use Snowflake::Fleet;
use Snowflake::Test qw(:all);
use Test::More;

my $fleet = Snowflake::Fleet->create;
my $store = $fleet->store;
my $away = $store->away_pattern;
my $ENDED = { sqlstate => '55000', cause => qr/The lease ends at .*(?:$away)/ };

# Only the brief lease can run out during the test.
my $lasting = $fleet->add('lasting', clock => 0);
$fleet->ids($lasting, 1);
my $brief = $fleet->add('brief', duration => '1s');
$fleet->load($lasting, $brief);

for my $outage ($store->outages)
{
	$store->$outage;
	poll_until('a failed renewal and the end of the lease',
		sub {
			$brief->status("lease_remaining < '0' AND lease_problem ~ '$away'")
			  eq 't';
		});
	refused_ok($brief, 'SELECT snowflake_nextval()',
		$ENDED, "$outage: a server past its range refuses, with the cause");
	$fleet->wait_for_progress($lasting);

	# Renewal stretches the range over the gap, so look before that.
	is( $brief->status(
			'(SELECT snowflake_time(max(id)) FROM attempts) <= lease_end'),
		't',
		"$outage: its clients got no ID beyond the range");

	$store->resume;
	$fleet->wait_for_progress($brief);
	is($brief->status('worker_id'), 1, "$outage: it recovers, with its number");
}

is($fleet->refusals($lasting), 0, 'a server within its range never refused');
$fleet->unload($_) for $lasting, $brief;

$store->crash;
my $end = $lasting->status('floor(extract(epoch FROM lease_end))');

$lasting->set_clock($end - time - 10 * MINUTE);
my ($late) = $fleet->pool($lasting, $lasting->id);
cmp_ok(id_time($late), '>', $end - 11 * MINUTE, 'late in the range, IDs come');
like($lasting->findings, qr/^warning: The lease .* runs out in/m,
	'with a warning from snowflake_check()');

$store->resume;
$fleet->finish_ok;

done_testing();
