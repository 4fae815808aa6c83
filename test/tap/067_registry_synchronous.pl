# While the registry's synchronous standby is absent, nothing counts as granted,
# and the commits that wait for it do not pile up.

use strict;
use warnings FATAL => 'all';

use Snowflake::Node;
use Snowflake::Test qw(:all);
use Test::More;

my $registry =
  Snowflake::Node->create('registry', real_clock => 1, streaming => 1);

# These settings would hide the warning, and skip the wait.
$registry->sql(<<~'SQL');
	CREATE EXTENSION snowflake_registry;
	CREATE ROLE fleet LOGIN IN ROLE snowflake_registry_client;
	ALTER ROLE fleet SET client_min_messages = error;
	ALTER ROLE fleet SET synchronous_commit = off;
	SQL
my $standby = $registry->create_standby('standby');
$standby->stop;

# The checkpointer is what tells the sessions of this setting.
$registry->configure(synchronous_standby_names => 'standby');
$registry->restart;
$registry->sql('CHECKPOINT');

my $conninfo = $registry->connstr . ' dbname=postgres user=fleet';
my $waiting =
  "FROM pg_stat_activity WHERE wait_event = 'SyncRep' AND application_name";

# An application with the same role, which might take a cancel for a grant.
my $application = $registry->background_psql('postgres',
	extra_params => ["--dbname=$conninfo application_name=shop"]);
$application->query_until(qr/sent/, <<~'SQL');
	\echo sent
	SELECT snowflake_registry.acquire(gen_random_uuid(), 'shop', 1, NULL, '1 h');
	SQL

# Within the test's time, only a reload or a failure brings on a renewal.
my $node =
  Snowflake::Node->create('main', real_clock => 1, preload => 1, conf => <<~"CONF");
	snowflake.worker_source = lease
	snowflake.lease_duration = 1h
	snowflake.registry = '$conninfo application_name=server'
	CONF

# The first request's outcome is logged before the second is sent.
sub cancel_two_commits
{
	my %cancelled;

	return poll_until(
		'two commits to cancel',
		sub {
			$cancelled{$_} = 1
			  for $registry->sql(
				"SELECT pid, pg_cancel_backend(pid) $waiting = 'server'") =~ /\d+/g;
			keys %cancelled >= 2;
		});
}

my $cause = qr/synchronous standby did not confirm the commit/;

cancel_two_commits();
refused_ok(
	$node,
	'SELECT snowflake_nextval()',
	{ sqlstate => '55000', cause => $cause },
	'a cancelled commit grants no lease');

# With nobody else to cancel them, the server ends its own.
my $first;
poll_until('a commit',
	sub { $first = $registry->sql("SELECT max(pid) $waiting = 'server'") });
poll_until('the next commit in its place',
	sub { $registry->sql("SELECT pid $waiting = 'server'") =~ /\A(?!$first\z)\d+\z/ });
is($registry->sql("SELECT count(*) $waiting = 'shop'"),
	1, "the server ends its own waiting commits, and not another client's");

$standby->start;
poll_until('a lease', sub { $node->status('problem') eq '' });
is(id_worker($node->id), 0, 'the lease comes with the standby');
$application->quit;

my $end = $node->status('lease_end');
$standby->stop;
$node->reload;
cancel_two_commits();
is($node->status('lease_end'), $end, 'a cancelled commit renews no lease');
like($node->status('lease_problem'), $cause, 'and the status says why');

# A server that crashes leaves a commit behind, and comes back as a new holder.
poll_until('a commit',
	sub { $first = $registry->sql("SELECT max(pid) $waiting = 'server'") });
$node->crash;
$node->start;
poll_until('the end of that commit',
	sub { !$registry->sql("SELECT pid $waiting = 'server' AND pid = $first") });
is($node->status('lease_end'), '', 'a restarted server clears up, without a lease');

# The old primary stays up, and still says that it can write.
$standby->start;
$node->configure('snowflake.registry' =>
	  sprintf '%s host=%s,%s port=%d,%d',
	$conninfo, $registry->host, $standby->host, $registry->port, $standby->port);
$node->reload;
poll_until('a lease', sub { $node->status('lease_end') });
$end = $node->status('lease_end');
$standby->promote;
$node->reload;
poll_until('a renewal', sub { $node->status('lease_end') ne $end });
is( $standby->sql('SELECT max(range_end) FROM snowflake_registry.holders WHERE datacenter_id = 0'),
	$node->status('lease_end'),
	'a primary that cannot commit does not hide its promoted standby');

done_testing();
