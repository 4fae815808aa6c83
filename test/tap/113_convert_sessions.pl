# Sessions that were open before a conversion: the plans that PL/pgSQL has kept
# for the old type, and snapshots that are older than the copy.

use strict;
use warnings FATAL => 'all';

use Snowflake::Node;
use Test::More;

my $node = Snowflake::Node->create(
	'main',
	real_clock => 1,
	conf => 'deadlock_timeout = 1s');

$node->sql('CREATE ROLE owner; CREATE ROLE other');

my %WAYS = (
	convert => "SELECT snowflake_convert('t')",
	convert_all => "SELECT snowflake_convert_all('{t}')",
	online => "SELECT snowflake_convert_plan('{t}') \\gexec");

sub create_table
{
	return $node->sql(<<~'SQL');
		SET client_min_messages = warning;
		DROP SCHEMA IF EXISTS shop CASCADE;
		CREATE SCHEMA shop;
		GRANT ALL ON SCHEMA shop TO PUBLIC;
		ALTER DATABASE postgres SET search_path = shop, public;
		SET ROLE owner;
		CREATE TABLE shop.t (id serial PRIMARY KEY, label text);
		INSERT INTO shop.t (label) SELECT g FROM generate_series(1, 100) g;
		SQL
}

# The output of $sql in an open session, or its error.
sub outcome
{
	my ($session, $sql) = @_;
	my ($output, $failed) = $session->query($sql);
	my $error = $session->{stderr};

	$session->{stderr} = '';
	return $failed ? $error : $output;
}

my %USES = (
	'a row trigger' =>
	  "INSERT INTO t (label) VALUES ('new') RETURNING label = id::text",
	'%ROWTYPE' => 'SELECT newest_by_rowtype() = max(id)::text FROM t',
	'%TYPE' => 'SELECT newest_by_type() = max(id)::text FROM t',
	'a caller' => 'SELECT newest_by_call() = max(id)::text FROM t',
	'a record' => 'SELECT newest_by_record() = max(id)::text FROM t');

for my $way (sort keys %WAYS)
{
	for my $author (qw(owner other))
	{
		create_table();
		$node->sql(<<~"SQL");
			SET ROLE $author;
			CREATE FUNCTION label() RETURNS trigger LANGUAGE plpgsql
			AS 'BEGIN NEW.label := NEW.id::text; RETURN NEW; END';
			CREATE FUNCTION newest_by_rowtype() RETURNS text LANGUAGE plpgsql
			AS 'DECLARE r t%ROWTYPE;
				BEGIN SELECT * INTO r FROM t ORDER BY id DESC; RETURN r.id::text; END';
			CREATE FUNCTION newest_by_type() RETURNS text LANGUAGE plpgsql
			AS 'DECLARE k t.id%TYPE;
				BEGIN SELECT max(id) INTO k FROM t; RETURN k::text; END';
			CREATE FUNCTION newest_by_record() RETURNS text LANGUAGE plpgsql
			AS 'DECLARE r record;
				BEGIN SELECT * INTO r FROM t ORDER BY id DESC; RETURN r.id::text; END';
			CREATE FUNCTION all_rows() RETURNS SETOF t LANGUAGE sql AS 'TABLE t';
			CREATE FUNCTION newest_by_call() RETURNS text LANGUAGE plpgsql
			AS 'DECLARE r record;
				BEGIN SELECT * INTO r FROM all_rows() ORDER BY id DESC; RETURN r.id::text; END';
			SET ROLE owner;
			CREATE TRIGGER label BEFORE INSERT ON t FOR EACH ROW EXECUTE FUNCTION label();
			SQL

		my $session = $node->session;

		# Only its owner can make an ordinary function compile again.
		my @uses = ('a row trigger');
		push @uses, '%ROWTYPE', '%TYPE', 'a record', 'a caller' if $author eq 'owner';

		$session->query_safe($USES{$_}) for @uses;
		$node->sql("SET ROLE owner; $WAYS{$way}");
		is(outcome($session, $USES{$_}), 't', "$way: $_ of $author goes on working")
		  for @uses;
		is(outcome($session, 'SELECT max(id) > 2^32 FROM t'), 't', 'with an ID');
		$session->quit;
	}
}

# An old snapshot sees the row versions from before the copy, whose shadows are
# NULL. The transaction holds no lock on the table, so only a wait for its
# snapshot can keep the swap from showing it those. The column has no index, as a
# concurrent build would do that waiting by itself.
create_table();
$node->sql('ALTER TABLE t ALTER id TYPE bigint, ADD code integer; UPDATE t SET code = id');
my ($reader, $converter) = ($node->session, $node->session);
my $pid = $converter->query_safe('SELECT pg_backend_pid()');

$reader->query_safe('BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1');
$converter->query_until(qr/started/, <<~'SQL');
	\echo started
	SET ROLE owner;
	SELECT snowflake_convert_plan('{t}', also => '{t.code}') \gexec
	SELECT 'ended';
	SQL
$node->poll_query_until('postgres', <<~"SQL") or die "no wait and no end\n";
	SELECT (query LIKE '%swap(%' AND wait_event = 'PgSleep') OR query LIKE '%''ended''%'
	FROM pg_stat_activity WHERE pid = $pid
	SQL
is(outcome($reader, 'SELECT count(*), count(code), sum(code) FROM t'),
	'100|100|5050', 'a snapshot from before the copy sees every value');
$reader->quit;
$converter->query_until(qr/ended/, '');
is(outcome($converter, 'SELECT pg_typeof(max(code)), sum(code) FROM t'),
	'bigint|5050', 'and the conversion ends after it');
$converter->quit;

done_testing();
