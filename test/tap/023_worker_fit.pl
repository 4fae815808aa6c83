# A layout too narrow for the worker or datacenter is refused, and only that one.

use strict;
use warnings FATAL => 'all';

use Snowflake::Node;
use Snowflake::Test qw(:all);
use Test::More;

my $node = Snowflake::Node->create(
	'main',
	real_clock => 1,
	conf => 'snowflake.worker_id = 15');

sub become
{
	my ($datacenter, $worker) = @_;

	$node->configure(
		'snowflake.datacenter_id' => $datacenter,
		'snowflake.worker_id' => $worker);
	return $node->reload;
}

sub misfit_ok
{
	my ($call, $field, $cause) = @_;

	return refused_ok(
		$node,
		"SELECT $call",
		{
			sqlstate => '55000',
			cause => qr/$field number \d+ does not fit.*$cause/s,
			hint => qr/snowflake\.${field}_id/
		},
		"$call is refused for its $field");
}

my $session = $node->session;
my $js53 = q{SELECT snowflake_nextval('js53')};
my @ids = $session->query_safe($js53);
is(($ids[0] >> 8) & 15, 15, 'the largest worker that fits');

become(0, 16);
misfit_ok($_, 'worker', qr/from 0 to 15/)
  for q{snowflake_nextval('js53')}, q{snowflake_nextvals(2, 'js53')},
  q{snowflake_reserve(2, 'js53')};
misfit_ok(q{snowflake_nextval('mastodon')}, 'worker', qr/no worker field/);
is(id_worker($node->id), 16, 'a wider layout still works');

$session->query($js53);
like($session->{stderr}, qr/does not fit/, 'an older session is refused too');
$session->{stderr} = '';

become(0, 1023);
is(($node->sql(q{SELECT snowflake_nextval('leaf')}) >> 12) & 1023,
	1023, 'leaf has room for worker 1023');
misfit_ok(q{snowflake_nextval('twitter')}, 'worker', qr/from 0 to 31/);

become(1, 2);
misfit_ok(q{snowflake_nextval('js53')}, 'datacenter', qr/no datacenter field/);

become(0, 2);
push @ids, $session->query_safe($js53);
is(($ids[1] >> 8) & 15, 2, 'the session recovers with a worker that fits');
increasing_ok(\@ids, 'and goes on above its last ID');
$session->quit;

done_testing();
