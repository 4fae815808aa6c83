# docs/recipes/pgbouncer.md, with PgBouncer in transaction mode, and a registry
# behind it.

use strict;
use warnings FATAL => 'all';

use Snowflake::Daemon;
use Snowflake::Recipe qw(:all);
use Snowflake::Node;
use Snowflake::Test qw(id_worker poll_until);
use Test::More;

my ($ini) = blocks('pgbouncer', 'ini', 1);
my ($returning, $transaction) = blocks('pgbouncer', 'sql', 2);
my $node = shop_node();
my $port = PostgreSQL::Test::Cluster::get_free_port();
my $pooler = "host=127.0.0.1 port=$port dbname=shop user=app password=tea";

save('userlist.txt', qq{"app" "tea"\n});
save('pgbouncer.ini', replaced($ini, 5432 => $node->port, 6432 => $port));
my $daemon =
  Snowflake::Daemon->start('pgbouncer', $port, 'pgbouncer', 'pgbouncer.ini');

sub as_new_client
{
	my ($sql) = @_;

	return $node->safe_psql('shop', $sql, connstr => $pooler);
}

# So far the pool has one server session.
my $id = as_new_client($returning);
is($id, $node->sql('SELECT id FROM orders', 'shop'), 'RETURNING gives the ID');
is(as_new_client('SELECT snowflake_lastval()'),
	$id, 'snowflake_lastval() shows it to another client')
  unless on_sql_edition();

$node->sql(<<~'SQL', 'shop');
	TRUNCATE orders;
	ALTER TABLE orders ADD backend int DEFAULT pg_backend_pid(), ADD seen_by int;
	SQL

# Each client marks the rows whose IDs it was told. If it were told another's,
# its own would stay unmarked.
my $mark = 'UPDATE orders SET seen_by = :client_id WHERE id =';
my $by_returning = replaced($returning, ';' => ' \gset') . "$mark :id;\n";
my $by_lastval =
  replaced($transaction, 'lastval();' => 'lastval() \gset') . "$mark :snowflake_lastval;\n";
save('load.sql', $by_returning . (on_sql_edition() ? $by_returning : $by_lastval));
output_of(qw(pgbench --no-vacuum --client=16 --transactions=50 --file=load.sql),
	$pooler);

is( $node->sql(
		'SELECT count(DISTINCT id), count(seen_by), count(DISTINCT seen_by) FROM orders',
		'shop'),
	'1600|1600|16',
	'each of 16 clients learns its own IDs, in each way that the edition has');
cmp_ok($node->sql('SELECT count(DISTINCT backend) FROM orders', 'shop'),
	'<=', 4, 'though they share four sessions at most');

$daemon->stop;

# Only the C edition leases its number.
if (on_sql_edition())
{
	done_testing();
	exit;
}

# PgBouncer tells each client what its first connection to the server was told,
# which here is that the server is a standby.
my $registry = Snowflake::Node->create(
	'registry',
	real_clock => 1,
	streaming => 1,
	databases => ['shop'],
	conf => "listen_addresses = '127.0.0.1'");
$registry->sql(<<~'SQL', 'shop');
	CREATE EXTENSION snowflake_registry;
	CREATE ROLE app LOGIN IN ROLE snowflake_registry_client;
	SQL
my $standby = $registry->create_standby('standby');
save('registry.ini', replaced($ini, 5432 => $standby->port, 6432 => $port));
$daemon =
  Snowflake::Daemon->start('registry_pooler', $port, 'pgbouncer', 'registry.ini');

my $server =
  Snowflake::Node->create('server', real_clock => 1, preload => 1, conf => <<~"CONF");
	snowflake.worker_id = 7
	snowflake.registry = '$pooler'
	CONF
poll_until('a refusal', sub { $server->status('problem') =~ /is read-only/ });

$standby->promote;
poll_until('a lease', sub { $server->status('problem') eq '' });
is(id_worker($server->id), 7, 'a registry behind it serves once promoted');
$server->stop;
is($standby->sql('SELECT state FROM snowflake_registry.holders', 'shop'),
	'released', 'and takes the number back');

$daemon->stop;

done_testing();
