# Each failure to lease names its cause, and none shows the password.

use strict;
use warnings FATAL => 'all';

use Snowflake::Node;
use Snowflake::Test qw(:all);
use Test::More;

my $registry = Snowflake::Node->create('registry', real_clock => 1);
my ($host, $port) = ($registry->host, $registry->port);
my $address = "host=$host port=$port";
my $good = "$address dbname=postgres user=fleet password=hunter2";

$registry->sql(<<~'SQL');
	CREATE EXTENSION snowflake_registry;
	CREATE ROLE fleet LOGIN PASSWORD 'hunter2' IN ROLE snowflake_registry_client;
	CREATE ROLE outsider LOGIN;
	INSERT INTO snowflake_registry.datacenters SELECT generate_series(0, 30), 0;
	SQL
unlink $registry->data_dir . '/pg_hba.conf';
$registry->append_conf('pg_hba.conf',
	"local all fleet scram-sha-256\nlocal all all trust");
$registry->reload;

my $node = Snowflake::Node->create(
	'main',
	real_clock => 1,
	preload => 0,
	conf => "snowflake.worker_source = lease\nsnowflake.registry = '$good'");
$node->sql('CREATE ROLE ordinary');

# Everything that the server tells a session about its lease.
sub report
{
	my (undef, $stdout, $stderr) = $node->psql(
		'postgres', <<~'SQL', on_error_stop => 0);
		SELECT snowflake_nextval();
		SELECT * FROM snowflake_status;
		SELECT * FROM snowflake_check();
		SQL
	return "$stderr\n$stdout";
}

sub fails_ok
{
	my ($cause, $name) = @_;

	refused_ok(
		$node,
		'SELECT snowflake_nextval()',
		{ sqlstate => '55000', cause => $cause }, $name);
	like($node->findings, qr/^error: .*$cause/m, "$name: a finding");
	return unlike(report(), qr/hunter2/, "$name: no password");
}

# A new datacenter makes a new claim, so the last one's failure is not shown.
my $datacenter = 0;

sub try_registry
{
	my ($conninfo) = @_;

	$node->configure(
		'snowflake.registry' => $conninfo,
		'snowflake.datacenter_id' => ++$datacenter);
	$node->reload;
	return poll_until('an answer',
		sub { $node->status('problem') !~ /not answered yet|not started|timed out|in time/ }
	);
}

fails_ok(qr/needs "snowflake" in shared_preload_libraries/, 'not preloaded');
$node->configure(
	shared_preload_libraries => 'snowflake',
	max_worker_processes => 0);
$node->restart;
fails_ok(qr/needs a free slot in max_worker_processes/, 'no slot');
$node->configure(max_worker_processes => undef);
$node->restart;

for my $query ('SHOW snowflake.registry',
	"SELECT current_setting('snowflake.registry')")
{
	refused_ok(
		$node,
		"SET ROLE ordinary; $query",
		{ sqlstate => '42501', cause => qr/snowflake.registry/ },
		"an ordinary role may not $query");
}
my $listed = "SELECT count(*) FROM pg_settings WHERE setting LIKE '%hunter2%'";
is($node->sql("$listed; SET ROLE ordinary; $listed"),
	"1\n0", 'pg_settings hides it from an ordinary role');

my $invalid = qr/connection string is not valid/;
my $query = "host=$host&port=$port";
for my $case (
	[ 'no free number', $good, qr/no free worker number/ ],
	[ 'a wrong password', "${good}x", qr/password authentication failed/ ],
	[
		'no extension', "$good dbname=template1",
		qr/needs CREATE EXTENSION snowflake_registry/
	],
	[
		'no privilege', "$good user=outsider",
		qr/permission denied for schema snowflake_registry/
	],
	[
		'more ports than hosts', "$good port=$port,$port",
		qr/lists of host, hostaddr and port differ in length/
	],
	[ 'an unknown service', "$good service=none", qr/service.* not found/ ],
	[ 'a space in the password', "$address password=my hunter2", $invalid ],
	[ 'an empty value', "$address user= password=hunter2", $invalid ],
	[ 'a bad escape', "postgresql://fleet:hunter2%zz\@/db?$query", $invalid ],
	[
		'a slash in the password',
		"postgresql://fleet:1/hunter2\@db/postgres?$query", $invalid
	],
	[ 'a URI without a host', "postgresql://fleet:hunter2?host=$host", $invalid ])
{
	my ($name, $conninfo, $cause) = @$case;

	try_registry($conninfo);
	fails_ok($cause, $name);
}

$node->configure(
	'snowflake.registry' => $good,
	'snowflake.datacenter_id' => 31);
$node->reload;
poll_until('a lease', sub { $node->status('problem') eq '' });
is(id_datacenter($node->id), 31, 'a reload cures it');

# PostgreSQL itself logs the new value of any setting that a reload changes.
ok($node->count_in_log(qr/could not lease .* password authentication failed/),
	'the log has the cause');
is($node->count_in_log(qr/^(?!.*parameter "snowflake.registry" changed).*hunter2/),
	0, 'and no password');

done_testing();
