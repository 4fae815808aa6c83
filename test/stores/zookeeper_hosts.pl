# Several hosts of ZooKeeper, of which some are dead, silent or something else.
# The test itself plays a host that misbehaves at a chosen request.

use strict;
use warnings FATAL => 'all';

use IO::Select ();
use IO::Socket::INET ();
use PostgreSQL::Test::Cluster ();
use PostgreSQL::Test::Utils ();
use Snowflake::Store::Lessee;
use Snowflake::Store::ZooKeeper;
use Snowflake::Test qw(shim);
use Test::More;

# From ZooKeeper's protocol
my %OPERATION =
  (1 => 'create', 4 => 'get', 5 => 'set', 9 => 'sync', -11 => 'close');
my ($NO_NODE, $BAD_VERSION, $NODE_EXISTS, $THROTTLED) = (-101, -103, -110, -127);

my $zookeeper = Snowflake::Store::ZooKeeper->start;
my ($port) = $zookeeper->ports;
my $dead = PostgreSQL::Test::Cluster::get_free_port();
my $node = do
{
	local $ENV{LD_PRELOAD} = shim('two_addresses');
	Snowflake::Store::Lessee->create('main', '');
};

local $SIG{PIPE} = 'IGNORE';

# A host that the kernel connects to, and that is silent unless the test speaks.
sub listener
{
	my ($address) = @_;

	return IO::Socket::INET->new(LocalAddr => $address // '127.0.0.1', Listen => 100)
	  // die "could not listen: $!\n";
}

sub readable
{
	my ($socket) = @_;

	IO::Select->new($socket)->can_read($PostgreSQL::Test::Utils::timeout_default)
	  or die "the server sends nothing\n";
	return $socket;
}

# The next message, or undef once the connection is closed.
sub receive
{
	my ($socket) = @_;

	readable($socket)->sysread(my $length, 4) or return;
	$socket->sysread(my $message, unpack 'N', $length);
	return $message;
}

# Accepts a session. Returns its socket, and the session that it asked to resume.
sub greet
{
	my ($listener) = @_;
	my $socket = readable($listener)->accept;
	my $resumed = unpack 'x16 Q>', receive($socket);

	$socket->syswrite(pack 'N/a', pack 'N N Q> N/a C', 0, 10_000_000, 1, 'x' x 16, 0);
	return ($socket, $resumed);
}

# Returns the next request's operation, and answers it if given a code.
sub serve
{
	my ($socket, $code, $body) = @_;
	my $request = receive($socket);
	my ($id, $operation) = unpack 'l> l>', $request;

	$socket->syswrite(pack 'N/a', pack('l> Q> l>', $id, 1, $code) . ($body // ''))
	  if defined $code;
	return $OPERATION{$operation} unless $OPERATION{$operation} eq 'set';
	return 'set if version ' . unpack 'l>', substr $request, -4;
}

# Answers one read: with this text at version 41, or else that there is no such node.
sub serve_read
{
	my ($socket, $text) = @_;

	return join ' ', serve($socket, 0, pack 'N/a', '/'),
	  serve($socket, defined $text ? (0, pack 'N/a x32 N x32', $text, 41) : $NO_NODE);
}

# One name for two IP addresses, of which the first is silent
my $twin = listener("127.0.0.2:$port");

$node->renews_ok($zookeeper->address(host => 'two.invalid'),
	"a name's silent IP address is passed over");
ok(IO::Select->new($twin)->can_read(0), 'after it was tried');
$node->renews_ok($zookeeper->address(host => 'two.invalid', timeout => 3600),
	'and is not tried again');

# Dead and silent hosts
my $silent = listener();
my @ports = ($dead, $silent->sockport, $port);

$node->use_registry($zookeeper->address(ports => [ @ports[ 0, 1 ] ], timeout => 1));
$node->problem_like(
	qr/:$dead: Connection refused; at 127\.0\.0\.1:$ports[1]: no answer in time$/,
	'if all hosts fail, each is named with its fault');
$node->renews_ok($zookeeper->address(ports => \@ports),
	'a dead and a silent host are passed over');

# With this time-out, a silent host would outlast the test.
$node->renews_ok($zookeeper->address(ports => \@ports, timeout => 3600),
	'the next visit starts with the host that worked');
$node->stop;
like($zookeeper->get('lease-0-0'), qr/token=none/, 'so a stop hands back');

# Another kind of server
my $web = listener();
$node->configure(
	'snowflake.worker_source' => undef,
	'snowflake.worker_id' => 7,
	'snowflake.registry' => $zookeeper->address(
		ports => [ $web->sockport, $port ],
		path => '/private',
		timeout => 3600,
		credentials_file => $node->file('credentials', "fleet:s3cret\n")));
$node->start;
my $socket = readable($web)->accept;
receive($socket);
$socket->syswrite("HTTP/1.1 400 Bad Request\r\nContent-Length: 0\r\n\r\n");
is(scalar receive($socket), undef, 'a web server is not sent the password');
close $socket;
is($node->leased, 7, 'and is passed over');
$node->stop;

# Writes that are refused, or get no answer
my $host = listener();
my $vacant = 'snowflake/1 token=none start_us=1 end_us=2 holder=';
$node->configure('snowflake.registry' =>
	  $zookeeper->address(ports => [ $host->sockport ], timeout => 3600));
$node->start;

($socket) = greet($host);
is(serve_read($socket), 'sync get', 'a read follows a sync');
is(serve($socket, $NODE_EXISTS), 'create', 'a new record is created');
is(serve_read($socket, $vacant), 'sync get', 'after a lost race it is read again');
is(serve($socket, $BAD_VERSION), 'set if version 41', 'an old record is replaced only if unchanged');
is(serve_read($socket), 'sync get', 'and after that race too');
is(serve($socket), 'create', 'this write gets no answer');
close $socket;
$node->problem_like(qr/: the connection was closed$/, 'that is a failure');

($socket, my $resumed) = greet($host);
is($resumed, 0, 'the next attempt is a new session');
serve_read($socket, $vacant);
serve($socket);
close $socket;

($socket) = greet($host);
serve($socket, $THROTTLED);
is(serve($socket), 'close', 'without a sync nothing is read; the session ends');
$node->problem_like(qr/^ZooKeeper refused to read the key lease-0-7 /,
	'a close that gets no answer does not hold up the visit');
is($node->count_in_log(qr/snowflake leased/), 2,
	'none of these writes was a grant');

# A shutdown while a request waits for its answer
($socket) = greet($host);
serve($socket);
ok($node->stop('fast', fail_ok => 1), 'a silent host does not hold up a stop');

done_testing();
