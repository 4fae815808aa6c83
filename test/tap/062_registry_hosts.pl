# The lease worker finds the writable host of a list, and no host can hold it.

use strict;
use warnings FATAL => 'all';

use Cwd qw(abs_path);
use IO::Select;
use IO::Socket::INET;
use PostgreSQL::Test::Utils qw(append_to_file);
use Snowflake::Node;
use Snowflake::Test qw(:all);
use Test::More;

local $ENV{PGCTLTIMEOUT} = $PostgreSQL::Test::Utils::timeout_default;

my $registry = Snowflake::Node->create(
	'registry',
	real_clock => 1,
	streaming => 1,
	conf => "listen_addresses = '127.0.0.1'");
$registry->sql('CREATE EXTENSION snowflake_registry');
my $standby = $registry->create_standby('standby');
my ($host, $port) = ($registry->host, $registry->port);

# The kernel completes connections to this, and nothing ever answers.
sub silent_listener
{
	my (%address) = @_;

	return IO::Socket::INET->new(LocalAddr => '127.0.0.1', Listen => 50, %address)
	  // die "listen: $!\n";
}

my $silent = silent_listener();
my $twin = silent_listener(LocalAddr => '127.0.0.2', LocalPort => $port);
my $services = abs_path($registry->basedir) . '/services';
append_to_file($services, <<~"INI");
	[listed]
	host=127.0.0.1,$host
	port=${\$silent->sockport},$port
	dbname=postgres
	connect_timeout=1
	INI

my $node = do
{
	local $ENV{PGSERVICEFILE} = $services;
	local $ENV{LD_PRELOAD} = shim('two_addresses');
	Snowflake::Node->create('main', real_clock => 1, preload => 1);
};
my $worker = 0;

sub claim_from
{
	my ($conninfo) = @_;

	$node->configure(
		'snowflake.registry' => $conninfo,
		'snowflake.worker_id' => ++$worker);
	return $node->reload;
}

my $escaped = $host =~ s{/}{%2F}gr;
for my $case (
	[
		'a standby',
		"host=$host,$host port=${\$standby->port},$port dbname=postgres"
	],
	[ 'down', "host=$host/none,$host port=$port dbname=postgres" ],
	[
		'without a port',
		"postgresql://$escaped%2Fnone,$escaped:$port/postgres"
	],
	[
		'silent',
		"host=127.0.0.1,$host port=${\$silent->sockport},$port dbname=postgres connect_timeout=1"
	],
	[ 'silent, in a service', 'service=listed' ],
	[
		'a name whose first address is silent',
		"host=two.invalid port=$port dbname=postgres connect_timeout=1"
	],
	[
		'silent, by its hostaddr',
		"hostaddr=127.0.0.2,127.0.0.1 host=a.invalid,b.invalid port=$port dbname=postgres connect_timeout=1"
	],
	[
		'down, and a value needs quotes',
		"postgresql://$escaped%2Fnone,$escaped:$port/postgres?application_name=a%27%20b%5C"
	])
{
	my ($name, $conninfo) = @$case;

	claim_from($conninfo);
	poll_until("a lease past a host that is $name",
		sub { $node->status('problem') eq '' });
	is(id_worker($node->id), $worker, "the first host is $name");
}

ok(IO::Select->new($twin)->can_read(0), 'the silent address was tried');

# The second database could be a stale copy, so a delay must not lead there.
my $stale = Snowflake::Node->create('stale', real_clock => 1);
$stale->sql('CREATE EXTENSION snowflake_registry');
my $locker = $registry->session;
$locker->query_safe('BEGIN; LOCK snowflake_registry.leases');
$node->stop;
$node->configure('snowflake.worker_id' => ++$worker,
	'snowflake.registry' => "host=$host,$host port=$port,${\$stale->port} dbname=postgres");
$node->start;
poll_until('a failure', sub { $node->status('lease_problem') =~ /lock timeout/ });
$locker->quit;
poll_until('a lease', sub { $node->status('problem') eq '' });
is($stale->sql('SELECT count(*) FROM snowflake_registry.leases'),
	0, 'a slow first host is not given up');

# Left to its time-out, the worker would now wait for an hour.
$silent = silent_listener();
$node->stop;
$node->configure('snowflake.registry' =>
	  "host=127.0.0.1 port=${\$silent->sockport} connect_timeout=3600");
$node->start;
poll_until('a connection', sub { IO::Select->new($silent)->can_read(0) });

refused_ok(
	$node,
	"SET statement_timeout = '200ms'; SELECT snowflake_nextval()",
	{ sqlstate => '57014', cause => qr/statement timeout/ },
	'the wait for the first lease can be cancelled');
refused_ok(
	$node,
	'SELECT snowflake_nextval()',
	{ sqlstate => '55000', cause => qr/has not answered yet/ },
	'and ends by itself');

ok($node->stop('fast', fail_ok => 1), 'a silent registry blocks no shutdown');
ok(-f $node->data_dir . '/snowflake.handback',
	'the unanswered claim is left to be handed back');

done_testing();
