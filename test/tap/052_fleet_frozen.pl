# A holder that is frozen past its lease wakes to find its number given away.

use strict;
use warnings FATAL => 'all';

use Snowflake::Fleet;
use Snowflake::Proxy;
use Snowflake::Test qw(:all);
use Test::More;

my $fleet = Snowflake::Fleet->create;
my $proxy = Snowflake::Proxy->start($fleet->store);
my $sleeper = $fleet->add('sleeper', duration => '2s', proxy => $proxy);
my @frozen;

# A frozen server could not be shut down after a failure.
END { kill 'CONT', @frozen; }

$fleet->load($sleeper);

@frozen = $sleeper->postmaster;
kill 'STOP', @frozen;
my %children = $sleeper->processes;
push @frozen, keys %children;
kill 'STOP', @frozen;

# Its sessions must find out by themselves, with no news from the registry.
$proxy->cut;
poll_until('the lease to expire', sub { $fleet->holders eq '0 sleeper expired' });

my $heir = $fleet->add('heir');
$fleet->load($heir);
is($fleet->holders, '0 heir held', 'the number is given to another');

kill 'CONT', splice @frozen;
$fleet->wait_for_progress($heir);
refused_ok(
	$sleeper,
	'SELECT snowflake_nextval()',
	{ sqlstate => '55000', cause => qr/The lease ends at/ },
	'the woken server refuses');

$proxy->mend;
$fleet->wait_for_progress($sleeper, $heir);
is($sleeper->count_in_log(qr/lost its lease on datacenter 0, worker 0/),
	1, 'it logs the loss');
is($sleeper->status('worker_id'), 1, 'and goes on under another number');
is($heir->status('worker_id'), 0, 'leaving the old one to its new holder');

$fleet->finish_ok;

done_testing();
