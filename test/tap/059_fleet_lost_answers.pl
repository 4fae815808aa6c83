# The store makes a write, but its answer never arrives. That grants nothing,
# and costs no number.

use strict;
use warnings FATAL => 'all';

use Snowflake::Fleet;
use Snowflake::Proxy;
use Snowflake::Test qw(:all);
use Test::More;

my $fleet = Snowflake::Fleet->create;
my $proxy = Snowflake::Proxy->start($fleet->store);
my $bystander = $fleet->add('bystander');

sub lose_three_answers
{
	my $goal = $proxy->lost + 3;

	$proxy->lose_answers;
	return poll_until('lost answers', sub { $proxy->lost >= $goal });
}

sub recorded_end_us
{
	my ($worker) = @_;

	return (grep { $_->{worker} == $worker } $fleet->store->ranges)[-1]{end_us};
}

$fleet->load($bystander);
$proxy->cut;
my $node = $fleet->add('deaf', proxy => $proxy);

lose_three_answers();
is( $fleet->holders,
	"0 bystander held\n1 deaf held",
	'a claim that is made again and again takes one number');
refused_ok(
	$node,
	'SELECT snowflake_nextval()',
	{ sqlstate => '55000', cause => qr/The server has no lease/ },
	'which the server does not use');

$node->stop;
is( $fleet->holders,
	"0 bystander held\n1 deaf released",
	'but hands back when it stops');

$node->configure('snowflake.lease_duration' => '2s');
$node->start;
$proxy->mend;
$fleet->load($node);
is($node->status('worker_id'), 1, 'with an answer, it has that number');

lose_three_answers();
my $end_us = $node->status('(extract(epoch FROM lease_end) * 1e6)::bigint');
poll_until('the end of the lease',
	sub { $node->status(q{lease_remaining < '0'}) eq 't' });
$fleet->wait_for_refusals($node);
cmp_ok(recorded_end_us(1), '>', $end_us, 'the store has made the renewals');
cmp_ok(id_time($node->sql('SELECT max(id) FROM attempts')),
	'<=', $end_us / 1e6, 'but the server stops at the last end that it heard of');

$proxy->mend;
$fleet->wait_for_progress($node, $bystander);
is($node->status('worker_id'), 1, 'it recovers, with its number');
is($node->count_in_log(qr/snowflake leased/), 1, 'and under the same lease');

$fleet->finish_ok;

done_testing();
