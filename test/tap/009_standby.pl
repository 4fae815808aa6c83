# A standby refuses to generate and, once promoted, continues above the IDs of
# every database, however slow its clock.

use strict;
use warnings FATAL => 'all';

use List::Util qw(max);
use Snowflake::Node;
use Snowflake::Test qw(:all);
use Test::More;

my $READ_ONLY = { sqlstate => '25006', cause => qr/read-only|recovery/ };
my @databases = qw(postgres other);

my $primary =
  Snowflake::Node->create('primary', streaming => 1, databases => ['other']);
$primary->sql(
	'CREATE TABLE t (id bigint PRIMARY KEY DEFAULT snowflake_nextval())', $_)
  for @databases;

refused_ok($primary,
	'SELECT snowflake_nextval(); BEGIN READ ONLY; SELECT snowflake_nextval()',
	$READ_ONLY, 'a read-only transaction is refused');

# Only the extension's own sequence may move the server.
$primary->sql('CREATE DATABASE stranger');
$primary->sql(<<~"SQL", 'stranger');
	CREATE SCHEMA snowflake_internal;
	CREATE SEQUENCE snowflake_internal.horizon;
	SELECT setval('snowflake_internal.horizon', ${\(time + DAY)}000000);
	SQL

my @standbys = my ($standby, $restarted, $advanced, $crowded, $locked, $far) =
  map { $primary->create_standby($_, clock => -1 * HOUR) } qw(standby restarted advanced crowded locked far);

# These IDs are far above the horizon file in the base backup, so only WAL can
# tell the standby of them. The second database is further ahead than the first.
my %ids;
for my $database (@databases)
{
	$primary->step_clock(10 * MINUTE);
	$ids{$database} = [
		split /\n/,
		$primary->sql(
			'INSERT INTO t SELECT FROM generate_series(1, 100) RETURNING id',
			$database)
	];
}

# A commit's time says nothing of how far ahead its IDs were.
$primary->set_clock(0);
$primary->sql('ALTER DATABASE other ALLOW_CONNECTIONS false');
$_->poll_query_until('postgres', q{SELECT NOT datallowconn FROM pg_database WHERE datname = 'other'})
  or die "the standby did not catch up\n"
  for @standbys;

refused_ok(
	$standby, 'SELECT snowflake_nextval()',
	$READ_ONLY, 'a standby is refused');
is( $standby->sql('SELECT max(snowflake_time(id)) FROM t'),
	$primary->sql('SELECT max(snowflake_time(id)) FROM t'),
	'a standby decodes');
is($standby->status('worker_id'), 0, 'a standby shows its status');

$primary->stop('immediate');
$_->promote for @standbys;

my @new = $standby->ids(100);
increasing_ok([ @{ $ids{other} }, @new ],
	'after promotion, one database continues above the rows of another');
cmp_ok(id_time($new[0]), '<', id_time($ids{other}[-1]) + MINUTE, 'and no further');
is($standby->status('clock_state'), 'behind', 'the slow clock is reported');

$restarted->restart;
increasing_ok([ @{ $ids{other} }, $restarted->id ], 'a restart before the first ID loses nothing');

$advanced->sql('SELECT FROM snowflake_status; SELECT snowflake_advance(max(id)) FROM t');
$advanced->restart;
increasing_ok([ @{ $ids{other} }, $advanced->id ], 'nor after an advance to less than the survey found');

$standby->configure(max_worker_processes => 0);
$standby->restart;
my (undef, $id, $warnings) = $standby->psql('postgres', 'SELECT snowflake_nextval()');
increasing_ok([ @new, $id ], 'a later start goes on from the file');
unlike($warnings, qr/could not read/, 'and visits no database');

$crowded->configure(max_worker_processes => 0);
$crowded->restart;
(undef, $id, $warnings) = $crowded->psql('postgres', 'SELECT snowflake_nextval()');
like($warnings, qr/could not read snowflake's horizon in 4 databases.*max_worker_processes/s,
	'without a worker slot, the server says what it could not read');
$crowded->sql('ALTER DATABASE other ALLOW_CONNECTIONS true');
increasing_ok([ @{ $ids{postgres} }, $id, @{ $ids{other} }, $crowded->id('other') ],
	'and each database still continues above its own rows');

subtest 'a database is locked, and the callers are impatient' => sub {
	$locked->set_clock(0);
	$locked->sql('ALTER DATABASE other ALLOW_CONNECTIONS true');
	my $holder = $locked->session('other');
	my ($most, $failed) = (0, 1);

	$holder->query_safe('BEGIN; LOCK pg_extension');
	poll_until(
		'a call to succeed',
		sub {
			($failed, undef, $warnings) =
			  $locked->psql('postgres', 'SET statement_timeout = 300; SELECT snowflake_nextval()');
			$most = max($most, scalar grep { /surveyor/ } values %{ { $locked->processes } });
			!$failed;
		});
	like($warnings, qr/horizon in 1 database.*"other"/s, 'the survey passes it over, and says so');
	is($most, 1, 'one worker was waiting for it');
	$holder->quit;
};

subtest 'a horizon that is a leap away' => sub {
	my $leap = "SET snowflake.max_clock_leap = '15min'";

	refused_ok(
		$far,
		"$leap; SELECT snowflake_nextval()",
		{ sqlstate => '55000', cause => qr/Database "other" may hold IDs/, hint => qr/Correct the clock/ },
		'it stops the other databases too');
	like($far->sql("$leap; SELECT problem FROM snowflake_status"), qr/"other"/, 'as the status says');

	$far->sql('ALTER DATABASE other ALLOW_CONNECTIONS true');
	$far->set_clock(0);
	$far->restart;

	# The caller has read its database's horizon, and is held up while that is reset.
	my ($holder, $caller) = ($far->session, $far->session('other'));
	$holder->query_safe('BEGIN; LOCK pg_extension');
	$caller->query_until(qr/sent/, "$leap;\n\\echo sent\nSELECT snowflake_nextval() AS id \\gset\n");
	poll_until('the survey', sub { grep { /surveyor/ } values %{ { $far->processes } } });
	$far->sql("$leap; SELECT snowflake_reset_horizon()", 'other');
	$holder->quit;
	increasing_ok([ @{ $ids{postgres} }, $caller->query_safe('\echo :id') ],
		'a reset there ends that, and the other databases are still inherited');
	$caller->quit;
};

subtest 'sound IDs among the times that a reset once gave up' => sub {
	my $origin = Snowflake::Node->create('origin', streaming => 1, databases => ['other']);

	$origin->id;
	$origin->set_clock(DAY);
	$origin->id;
	$origin->set_clock(0);
	$origin->sql('SELECT snowflake_reset_horizon()');
	my ($slow, $dropping) = map { $origin->create_standby($_, clock => 0) } qw(slow dropping);

	$origin->set_clock(10 * MINUTE);
	my $last = $origin->sql('CREATE TABLE t AS SELECT snowflake_nextval(); TABLE t', 'other');
	$origin->wait_for_catchup($_) for $slow, $dropping;
	$origin->stop('immediate');
	$_->promote for $slow, $dropping;
	refused_ok(
		$_,
		'SELECT snowflake_nextval()',
		{ sqlstate => '55000', cause => qr/"other" may hold IDs.*a reset gave up/ },
		'on a slow clock, they stop the other databases') for $slow, $dropping;
	$slow->set_clock(11 * MINUTE);
	increasing_ok([ $last, $slow->id ], 'until the clock is right');
	$dropping->sql('DROP DATABASE other');
	is($dropping->status('problem'), '', 'or their database is dropped');
	follows_clock_ok($dropping, 'after which IDs follow the clock', lead => 5);
};

done_testing();
