# Both ways of converting carry everything over: a schema dump from afterwards
# differs only in types, defaults and sequences.

use strict;
use warnings FATAL => 'all';

use PostgreSQL::Test::Utils qw(run_command slurp_file);
use Snowflake::Node;
use Test::More;

my $OWNER = 'SET ROLE shopkeeper; SET search_path = "我的 Shop", public;';
my $ALSO = q{also => ARRAY['Reviews . "Order ""No"""']};

my $node = Snowflake::Node->create(
	'main',
	real_clock => 1,
	conf => "wal_level = logical\nsnowflake.worker_id = 1");
my $space = PostgreSQL::Test::Utils::tempdir_short();

$node->sql(<<~"SQL");
	CREATE ROLE shopkeeper;
	CREATE ROLE reader;
	CREATE ROLE "Odd role" ROLE shopkeeper;
	CREATE ROLE auditor;
	CREATE TABLESPACE elsewhere OWNER shopkeeper LOCATION '$space';
	CREATE DATABASE original TEMPLATE template0 ENCODING 'UTF8' LOCALE 'C' OWNER shopkeeper;
	SQL
$node->sql('CREATE EXTENSION snowflake;' . slurp_file('test/tap/schemas/shop.sql'),
	'original');

# The dump's statements, less all that a conversion is meant to change. Columns
# are sorted if $unordered.
sub schema
{
	my ($database, $unordered) = @_;
	my ($dump) =
	  run_command([ 'pg_dump', '--schema-only', $node->connstr($database) ]);

	$dump =~ s/^(--|\\).*\n//mg;
	$dump =~ s/^ALTER TABLE [^;]* ADD GENERATED [^;]*;//mg;
	$dump =~ s/^ALTER SEQUENCE .* OWNED BY .*\.id;//mg;
	$dump =~ s/^ALTER TABLE ONLY .* SET DEFAULT (nextval|public\.snowflake_).*;//mg;
	$dump =~ s/ DEFAULT public\.snowflake_id\(\)//g;
	$dump =~ s/^    AS integer\n//mg;
	$dump =~ s/\b(smallint|integer|bigint)\b/number/g;
	$dump =~ s/\((\d+)\)::number/$1/g;
	$dump =~ s/^(ALTER PUBLICATION .*? \(|CREATE STATISTICS .* ON )(.*?)(\)| FROM)/
		$1 . join(', ', sort split ', ', $2) . $3/mge
	  if $unordered;
	$dump =~ s{^(CREATE TABLE [^\n]*\(\n)(.*?)(\n\))}
		{$1 . join("\n", sort split /,\n/, $2) . $3}msge if $unordered;
	return [ sort grep { /\S/ } split /\n{2,}/, $dump ];
}

sub contents
{
	my ($database) = @_;

	return [ split /\n/, $node->sql(<<~"SQL", $database) ];
		$OWNER
		SELECT to_jsonb(t) FROM customers t ORDER BY id;
		SELECT to_jsonb(t) FROM orders t ORDER BY id;
		SELECT to_jsonb(t) FROM lines t ORDER BY order_id, position;
		SELECT to_jsonb(t) FROM reviews t ORDER BY 1;
		SELECT * FROM top_orders ORDER BY 1;
		SELECT count(*) FROM audit;
		SQL
}

sub converted_ok
{
	my ($database, $before, $unordered) = @_;

	is_deeply(schema($database, $unordered), $before, 'the schema is the same');
	is_deeply(contents($database), contents('original'), 'and so are the rows');
	is( $node->sql(<<~"SQL", $database), '', 'each widened column has statistics');
		$OWNER
		SELECT 'orders', unnest('{id, customer_id}'::name[])
		UNION SELECT 'lines', 'order_id' UNION SELECT 'reviews', 'Order "No"'
		EXCEPT SELECT tablename, attname FROM pg_stats;
		SELECT WHERE NOT EXISTS (SELECT FROM pg_stats_ext WHERE statistics_name = 'spread');
		SQL
	is( $node->sql(<<~"SQL", $database), "t\nt\nt", 'IDs fit everywhere');
		$OWNER
		INSERT INTO customers (name) VALUES ('new') RETURNING id AS customer \\gset
		INSERT INTO open_orders (customer_id) VALUES (:customer) RETURNING id \\gset
		INSERT INTO lines (order_id) VALUES (:id) RETURNING order_id > 2^32;
		INSERT INTO reviews VALUES (:id) RETURNING "Order ""No""" > 2^32;
		SELECT count(*) = 1 FROM top_orders WHERE id = :id;
		SQL
	is($node->findings($database), '', 'the check finds nothing');
	return;
}

subtest 'offline' => sub {
	$node->sql('CREATE DATABASE offline TEMPLATE original OWNER shopkeeper');
	$node->sql(slurp_file('test/tap/schemas/shop_offline.sql'), 'offline');
	my $before = schema('offline');
	my $call = "$OWNER SELECT snowflake_convert_all($ALSO";

	my $dry = $node->sql("BEGIN READ ONLY; $call, dry_run => true)", 'offline');
	is($node->sql("$call)", 'offline'), $dry, 'a dry run shows what is run');
	is( $node->sql('SELECT string_agg(rel, \' \' ORDER BY rel) FROM rewrites', 'offline'),
		'customers events_1 lines orders reviews',
		'each table is rewritten once');
	is($node->sql("$OWNER SELECT count(*) FROM totals", 'offline'),
		3, 'a materialized view is filled again');
	converted_ok('offline', $before);
};

subtest 'online' => sub {
	$node->sql('CREATE DATABASE online TEMPLATE original OWNER shopkeeper');
	my $exact = schema('online');
	my $before = schema('online', 1);
	my $plan = "SELECT snowflake_convert_plan($ALSO)";

	# Neither the plan nor its steps may depend on the session's settings.
	my $odd = "$OWNER SET quote_all_identifiers = on; SET DateStyle = 'SQL, DMY';";
	$odd .= 'SET standard_conforming_strings = off;'
	  if $node->sql('SHOW server_version_num') < 190_000;
	my $steps = $node->sql("$odd $plan", 'online');
	is_deeply(schema('online'), $exact, 'planning changes nothing');

	$node->sql(
		"SET ROLE shopkeeper; SET search_path = ''; SET DateStyle = 'SQL, MDY';"
		  . "\n$steps",
		'online');
	is($node->sql("$OWNER $plan", 'online'), '', 'nothing is left to do');
	converted_ok('online', $before, 1);
};

done_testing();
