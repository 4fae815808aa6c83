# A host of etcd that is dead, silent or without a leader does not stop a server,
# and no host holds up its shutdown.

use strict;
use warnings FATAL => 'all';

use IO::Select ();
use IO::Socket::INET ();
use Snowflake::Store::Etcd;
use Snowflake::Store::EtcdTest qw(:all);
use Snowflake::Store::Impostor;
use Snowflake::Test qw(:all);
use Test::More;

# The kernel accepts its connections, and nobody reads them.
sub silent_host
{
	return IO::Socket::INET->new(LocalAddr => '127.0.0.1', Listen => 128)
	  // die "could not listen: $!\n";
}

my $etcd = Snowflake::Store::Etcd->start(nodes => 3);
my @ports = $etcd->ports;
my $dead = PostgreSQL::Test::Cluster::get_free_port();
my $silent = silent_host();
my $stranger = Snowflake::Store::Impostor->start(sub { (200, '{}') });

my $node = do
{
	local @ENV{qw(http_proxy all_proxy)} =
	  ('http://127.0.0.1:' . $stranger->port) x 2;
	local $ENV{LD_PRELOAD} = shim('hung_resolver');
	holder('main', $etcd->address(ports => [ $dead, $ports[0] ]));
};
is(id_worker($node->id), 0, 'a dead first host is passed over');
is(scalar $stranger->requests, 0, "and the environment's proxy is not used");

# Each address has a new second host, as a server starts with the last good one.
renewed_ok(
	$node,
	$etcd->address(ports => [ $silent->sockport, $ports[1] ], timeout => 1),
	'a silent first host is passed over');

my $address = $etcd->address(ports => [ $stranger->port, $ports[2] ], timeout => 3600);
renewed_ok($node, $address, 'so is one that is not etcd');
renewed_ok($node, $address, 'a second renewal');
is(scalar $stranger->requests, 1, 'starts with the host that answered');

problem_ok(
	$node,
	$etcd->address(ports => [ $dead, $silent->sockport ], timeout => 1),
	qr/:$dead: could not connect: .*; at 127.0.0.1:\d+: no answer in time\z/,
	'if all hosts fail, each is named with its cause');

renewed_ok(
	$node,
	"etcd://hung.invalid,loopback.invalid:$ports[0]/snowflake?timeout=1",
	'a name whose lookup hangs is passed over');

$etcd->crash(1, 2);
problem_ok($node, $etcd->address(ports => [ $ports[0] ], timeout => 1),
	qr/etcdserver: no leader/, 'a host without a leader says so');
is(id_worker($node->id), 0, 'while IDs still come');

# A second cluster stands for the majority from which that host is cut off.
my $majority = Snowflake::Store::Etcd->start;
renewed_ok(
	$node,
	$etcd->address(ports => [ $ports[0], $majority->ports ], timeout => 3600),
	'and is passed over without waiting for the timeout');

$etcd->resume;
renewed_ok($node, $etcd->address(ports => [ $ports[0] ]), 'it serves again with a leader');

# Returns once the lease worker has begun to wait for an hour.
sub stall
{
	my ($host) = @_;

	$node->configure('snowflake.registry' =>
		  $etcd->address(ports => [ $host->sockport ], timeout => 3600));
	$node->reload;
	poll_until('a request', sub { IO::Select->new($host)->can_read(0) });
	return;
}

my @hosts = (silent_host(), silent_host());
stall($hosts[0]);
$node->stop;
ok(-e $node->data_dir . '/snowflake.handback',
	'a shutdown gives up on a silent host, and keeps the hand-back');

$node->configure('snowflake.registry' => $etcd->address);
$node->start;
poll_until('a lease', sub { $node->status('lease_end') });
stall($hosts[1]);
my $worker = $node->lease_worker;
$node->kill9;
ok(comes_true(sub { !-e "/proc/$worker/cwd" }),
	'a waiting lease worker does not outlive the postmaster')
  or kill 'KILL', $worker;

done_testing();
