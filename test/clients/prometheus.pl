# docs/recipes/prometheus.md: each alert fires, on three servers with the C edition
# and one with the SQL edition.

use strict;
use warnings FATAL => 'all';

use HTTP::Tiny ();
use JSON::PP qw(decode_json);
use Snowflake::Daemon;
use Snowflake::Node;
use Snowflake::Recipe qw(:all);
use Snowflake::Test qw(:all);
use Test::More;

my ($role, $grants) = blocks('prometheus', 'sql', 2);
my ($command) = blocks('prometheus', 'sh', 1);
my ($queries, $config, $alerts, $portable_job, $portable_alerts) = blocks('prometheus', 'yaml', 5);

# Returns the address of the new exporter. Layouts replace the recipe's list,
# and a job replaces its first one.
sub monitor
{
	my ($node, $layouts, $job) = @_;
	my $jobs = $job ? $queries =~ s/^  - name: snowflake\n.*?(?=^  - name)/$job/msr : $queries;
	my $file = $node->name . '.yml';
	my $port = PostgreSQL::Test::Cluster::get_free_port();
	local $ENV{PGHOST} = $node->host;
	local $ENV{PGPORT} = $node->port;

	save(
		$file,
		replaced(
			$jobs =~ s/interval: \K\d+s/500ms/gr,
			'127.0.0.1:5432' => '',
			q{['default']} => $layouts // q{['default']}));
	Snowflake::Daemon->start('exporter_' . $node->name,
		$port, split ' ',
		replaced(
			$command,
			'exporter.yml' => $file,
			'127.0.0.1:9237' => "127.0.0.1:$port"));
	return "127.0.0.1:$port";
}

my $one = Snowflake::Node->create('one', streaming => 1);
my $two = Snowflake::Node->create(
	'two',
	preload => 1,
	conf => 'snowflake.worker_id = 2');
my $three = Snowflake::Node->create('three', conf => 'snowflake.worker_id = 15');
my $managed = Snowflake::Node->create('managed', portable => 1);

$managed->sql_as('owner', 'SELECT snowflake_set_worker(9)');

# The first key is older than the grants.
$three->sql('CREATE TABLE old (id serial)');
$_->sql("CREATE ROLE app; GRANT CREATE ON SCHEMA public TO app; $role $grants")
  for $one, $two, $three, $managed;
my @targets = (
	monitor($one),
	monitor($two, q{['leaf']}),
	monitor($three, q{['default', 'js53']}),
	monitor($managed, undef, $portable_job));

save('alerts.yml', replaced($alerts . $portable_alerts, 'for: 2m' => 'for: 500ms'));
save(
	'prometheus.yml',
	replaced(
		$config,
		'15s' => '1s',
		'127.0.0.1:9237' => join("', '", @targets)));

my $port = PostgreSQL::Test::Cluster::get_free_port();
Snowflake::Daemon->start(
	'prometheus', $port,
	'prometheus', '--config.file=prometheus.yml',
	'--storage.tsdb.path=data', "--web.listen-address=127.0.0.1:$port");

my $http = HTTP::Tiny->new(map { $_ => undef } qw(proxy http_proxy https_proxy));

# Waits until exactly these alerts fire, and no other is pending.
sub alerts_are
{
	my ($expected, $name) = @_;
	my $got = 'no answer';
	local $Test::Builder::Level = $Test::Builder::Level + 1;

	my $settled = sub {
		my $response = $http->get("http://127.0.0.1:$port/api/v1/alerts");
		return 0 unless $response->{success};
		$got = join ' ', sort map {
			($_->{labels}{alertname} =~ s/^Snowflake//r)
			  . ($_->{state} eq 'firing' ? '' : '?')
		} @{ decode_json($response->{content})->{data}{alerts} };
		return $got eq $expected;
	};
	eval { poll_until($name, $settled); 1 } or diag $@;
	return is($got, $expected, $name) || die "later steps depend on this one\n";
}

sub set_worker
{
	my ($node, $worker, $datacenter) = @_;

	$node->configure(
		'snowflake.worker_id' => $worker,
		'snowflake.datacenter_id' => $datacenter // 0);
	$node->reload;
	return;
}

alerts_are('WorkerUnset', 'a server without a worker number');

set_worker($one, 2);
alerts_are('SharedWorker', 'two servers with one number');

set_worker($one, 'one');
alerts_are('CannotGenerate', 'a typo in the number');

# No server has been asked for an ID yet. Each step changes the alerts, so none
# can pass on what the step before it left.
set_worker($two, 1023);
set_worker($one, 31, 31);
alerts_are('', 'the largest numbers that fit default, leaf and js53');

set_worker($one, 34);
alerts_are('CannotGenerate', 'worker 34 in the default layout');

set_worker($three, 16);
alerts_are('CannotGenerate CannotGenerate', 'worker 16 beside js53');

set_worker($one, 1);
set_worker($three, 3);
set_worker($two, 34);
alerts_are('', 'worker 34 in a wider layout');

set_worker($one, 1, 32);
alerts_are('CannotGenerate', 'datacenter 32 in the default layout');

set_worker($three, 3, 1);
alerts_are('CannotGenerate CannotGenerate', 'js53 has no datacenter field');

set_worker($one, 1);
set_worker($two, 2);
set_worker($three, 3);
$one->id;
$one->step_clock(-HOUR);
$one->id;
alerts_are('ClockFault LargeLead', 'a clock that steps back');
like(
	$http->get("http://$targets[0]/metrics")->{content},
	qr/^sql_snowflake\{col="clock_rollbacks".*\} 1$/m,
	'the step is counted');

$one->set_clock(0);
$two->sql('REVOKE pg_monitor FROM exporter');
alerts_are('NotMonitored', 'an exporter that cannot read the view');

$two->sql(<<~'SQL');
	GRANT pg_monitor TO exporter;
	CREATE EXTENSION snowflake_registry;
	CREATE ROLE fleet LOGIN IN ROLE snowflake_registry_client;
	SQL
$two->configure(
	'snowflake.lease_duration' => '1h',
	'snowflake.registry' =>
	  sprintf('host=%s port=%d dbname=postgres user=fleet', $two->host, $two->port));
$two->reload;
$two->id;

# A reload brings the next renewal forward.
$two->sql('ALTER ROLE fleet NOLOGIN');
$two->reload;
alerts_are('LeaseNotRenewed', 'a registry that turns its holder away');

$two->sql('ALTER ROLE fleet LOGIN');
alerts_are('', 'none is left when all is well');

# The keys whose alerts fire.
sub full_keys
{
	my $response = $http->get("http://127.0.0.1:$port/api/v1/alerts");

	return join ' ',
	  sort map { $_->{labels}{key} // () } @{ decode_json($response->{content})->{data}{alerts} };
}

$three->sql("SELECT setval('old_id_seq', (0.9999 * 2 ^ 31)::bigint)");
alerts_are('KeyNearlyFull', 'an integer key at 99.99%');
is(full_keys(), 'old.id', 'the alert names the key');

$three->sql("SELECT snowflake_widen('{old}')");
alerts_are('', 'widening clears it');

$three->sql(<<~'SQL');
	CREATE SCHEMA "Shop" AUTHORIZATION app;
	SET ROLE app;
	CREATE TABLE "Shop".orders (id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY);
	CREATE TABLE lines (order_id integer REFERENCES "Shop".orders);
	SELECT setval('"Shop".orders_id_seq', 2000000000);
	SQL
alerts_are('KeyNearlyFull', 'a later key with a narrower reference, in a later schema');
is(full_keys(), '"Shop".orders.id', 'the alert names that key');
is($three->sql(<<~'SQL'), 0, 'the exporter has no right on the tables');
	SELECT count(*) FROM unnest('{old, lines, \"Shop\".orders}'::regclass[]) relation
	WHERE has_any_column_privilege('exporter', relation, 'SELECT, INSERT, UPDATE, REFERENCES')
	SQL

$three->sql(q{SET ROLE app; SELECT snowflake_widen(ARRAY['"Shop".orders'])});
alerts_are('', 'widening the reference clears it');

# The default privileges do not cover this role's sequences.
$one->sql("CREATE TABLE hidden (id smallserial); SELECT setval('hidden_id_seq', 32000)");
alerts_are('KeysNotMonitored', 'a sequence without a grant');

$one->sql($grants);
alerts_are('KeyNearlyFull', 'the grant shows that its key is full');

$one->sql("SELECT snowflake_convert('hidden', 'id')");
alerts_are('', "switching a database's only key clears its alert");

# The SQL edition has raised no alert so far, not even for its own sequences.
$managed->sql_as('owner', 'SELECT snowflake_set_worker(3)');
alerts_are('SharedWorker', 'the SQL edition with the number of another server');

$managed->sql_as('owner', 'SELECT snowflake_set_worker(34)');
alerts_are('CannotGenerate', 'the SQL edition with worker 34');

$managed->sql_as('owner', <<~'SQL');
	SELECT snowflake_set_worker(9);
	CREATE TABLE orders (id bigint DEFAULT snowflake_nextval()) PARTITION BY RANGE (id);
	GRANT SELECT (id) ON orders TO exporter;
	SQL
alerts_are('CheckError', 'a table without a partition for new IDs');

$managed->sql_as('owner', <<~'SQL');
	CREATE TABLE last PARTITION OF orders FOR VALUES FROM (0) TO (snowflake_min(now() + interval '1 day'))
	SQL
alerts_are('CheckWarning', 'partitions that run out tomorrow');

$managed->sql_as('owner', 'DROP TABLE orders');
alerts_are('', 'dropping the table clears it');

$managed->sql_as('owner', "SELECT snowflake_advance(snowflake_min(now() + interval '1 hour'))");
alerts_are('CheckWarning', 'the SQL edition an hour ahead of the clock');

$managed->set_clock(2 * HOUR);
alerts_are('', 'none is left when the clock has caught up');

# A database that is made from a template has the numbers of its original.
$managed->sql('CREATE DATABASE original');
$managed->sql("\\i snowflake_portable.sql\nSELECT snowflake_set_worker(10)", 'original');
$managed->sql('CREATE DATABASE copy TEMPLATE original');
is( $managed->sql_as('exporter', $portable_job =~ s/.*query: \|//sr, 'copy'),
	'0|-1|1|0', 'a copy cannot generate, and shares no number');

$three->sql('REVOKE SELECT ON snowflake_keys FROM PUBLIC');
alerts_are('NotMonitored', 'an exporter that can read the status but not the keys');

my $standby = monitor($one->create_standby('standby'));
my $identity;
poll_until(
	"the standby's metrics",
	sub {
		($identity) = $http->get("http://$standby/metrics")->{content} =~
		  /^sql_snowflake\{col="identity".*\} (.*)$/m;
		defined $identity;
	});
is($identity, -1, "a standby does not count as sharing its primary's number");

done_testing();
