# The schemas that sql/convert.sql converts survive dump and restore.

use strict;
use warnings FATAL => 'all';

use PostgreSQL::Test::Utils qw(slurp_file);
use Snowflake::Node;
use Test::More;

my $DEFAULTS = <<~'SQL';
	SELECT attrelid::regclass::text, attname, atttypid::regtype, attidentity,
		pg_get_expr(adbin, adrelid)
	FROM pg_attribute JOIN pg_class c ON c.oid = attrelid
	LEFT JOIN pg_attrdef ON (adrelid, adnum) = (attrelid, attnum)
	WHERE relowner = 'regress_snowflake_owner'::regrole
		AND relkind IN ('r', 'p') AND attnum > 0
	ORDER BY 1, 2
	SQL
my $INSERTS = <<~'SQL';
	SET ROLE regress_snowflake_owner;
	SELECT format('INSERT INTO %s DEFAULT VALUES RETURNING %I > 2^32',
		relation, name)
	FROM snowflake_internal.id_columns() \gexec
	SQL

my $node = Snowflake::Node->create('main', real_clock => 1);
my ($script) = slurp_file('sql/convert.sql') =~ /(.*)^-- Clean up/ms;

$node->sql(q{CREATE DATABASE source TEMPLATE template0 ENCODING 'UTF8' LOCALE 'C'});
$node->sql('CREATE EXTENSION snowflake', 'source');
$node->psql('source', $script, on_error_stop => 0);

for my $format (qw(plain custom))
{
	my $file = $node->basedir . "/$format.dump";
	my @restore =
	  $format eq 'plain'
	  ? ('psql', '-X', '--set=ON_ERROR_STOP=1', "--file=$file")
	  : ('pg_restore', '--exit-on-error', $file);

	$node->sql(
		"CREATE DATABASE $format TEMPLATE template0 ENCODING 'UTF8' LOCALE 'C'");
	$node->command_ok(
		[ 'pg_dump', "--format=$format", "--file=$file", 'source' ],
		"$format: dump");
	$node->command_ok([ @restore, "--dbname=$format" ], "$format: restore");
	is( $node->sql($DEFAULTS, $format),
		$node->sql($DEFAULTS, 'source'),
		"$format: the same types and defaults");
	is( $node->sql($INSERTS, $format),
		join("\n", ('t') x 12),
		"$format: each converted column draws an ID");
}

done_testing();
