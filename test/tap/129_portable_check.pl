# The SQL edition's findings about columns, where they need numbers, a second session
# or a standby. The rest are in sql/check*.sql, for both editions.

use strict;
use warnings FATAL => 'all';

use Snowflake::Clients;
use Snowflake::Node;
use Test::More;

my $KEY = 'id bigint PRIMARY KEY DEFAULT snowflake_nextval()';
my $AHEAD = "snowflake_compose(now() + interval '1 hour', 1, 20, 0)";
my $ABOVE = 'error: Column public.orders.id holds IDs above the generator, which could issue them again.';

my $node = Snowflake::Node->create('main', real_clock => 1, portable => 1, streaming => 1);
$node->sql('CREATE ROLE reader LOGIN');
$node->sql_as('owner', 'SELECT snowflake_set_worker(20, 1)');

# Runs some SQL as the owner, and returns the findings about columns and tables.
sub findings_after
{
	my ($sql, $server) = @_;

	return ($server // $node)->sql_as('owner', <<~"SQL");
		$sql;
		SELECT severity || ': ' || problem FROM snowflake_check() WHERE problem ~ 'public[.]';
		SQL
}

is( findings_after(<<~'SQL'), <<~'TEXT' =~ s/\n\z//r, 'layouts in which this database cannot generate');
	CREATE TABLE t (fits bigint DEFAULT snowflake_id(),
	                narrow bigint DEFAULT snowflake_id('js53'),
	                slow bigint DEFAULT snowflake_id('sonyflake'))
	SQL
	error: The layout of column public.t.narrow has no room for this server's worker or datacenter number.
	error: The SQL edition cannot generate IDs in the layout of column public.t.slow.
	TEXT

is(findings_after(<<~"SQL"), $ABOVE, 'an ID above the generator');
	DROP TABLE t;
	CREATE TABLE orders ($KEY);
	CREATE UNLOGGED TABLE scratch ($KEY);
	GRANT SELECT ON orders TO reader;
	INSERT INTO orders SELECT FROM generate_series(1, 20000);
	INSERT INTO orders VALUES ($AHEAD), ($AHEAD + 4096)
	SQL
is($node->sql_as('reader', 'SELECT count(*) FROM snowflake_check()'), 0, "only the table's owner is told");

is($node->sql_as('owner', <<~'SQL'), 't|0|t', 'the check reads only the end of the index');
	BEGIN;
	SELECT count(*) > 0 AS found FROM snowflake_check() \gset
	SELECT :'found', seq_scan, pg_stat_get_xact_tuples_returned('orders_pkey'::regclass) < 10
	FROM pg_stat_xact_user_tables WHERE relname = 'orders';
	SQL

my $standby = $node->create_standby('standby');
is(findings_after('', $standby), $ABOVE, 'a standby finds it too, and reads no unlogged table');
$standby->stop;

my ($call) = $node->sql_as('owner', 'SELECT hint FROM snowflake_check()') =~ /^Run (.*) as the role owner[.]$/m;
is(findings_after("$call \\gset\n"), '', "the hint's call clears it");

my $clients = Snowflake::Clients->start($node, 'owner', 'INSERT INTO orders DEFAULT VALUES;');
is(join('', map { findings_after('') } 1 .. 10), '', 'IDs that are drawn meanwhile are not above the generator');
$clients->finish_ok('inserts go on through the check');

my $session = $node->session;
$node->sql_as('owner', <<~"SQL");
	CREATE TABLE events (id bigint DEFAULT snowflake_id()) PARTITION BY RANGE (id);
	CREATE TABLE past PARTITION OF events FOR VALUES FROM (0) TO (1);
	SQL
$session->query_safe('BEGIN; LOCK orders, events');
is(findings_after("SET statement_timeout = '60s'"), <<~'TEXT' =~ s/\n\z//r, 'locked tables are not waited for');
	notice: Column public.orders.id was not checked, because its table is locked.
	error: Table public.events has no partition for new IDs in column id.
	TEXT
$session->quit;

$node->stop;

done_testing();
