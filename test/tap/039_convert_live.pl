# snowflake_convert() among other sessions, and in what pg_regress cannot set up
# alike everywhere: another schema for the extension, and a stranger's publication.

use strict;
use warnings FATAL => 'all';

use Snowflake::Node;
use Snowflake::Test qw(poll_until);
use Test::More;

my $node = Snowflake::Node->create('main', real_clock => 1);

# The error of a conversion that has to wait for another session's $sql.
sub refusal_after
{
	my ($table, $sql) = @_;
	my ($writer, $converter) = ($node->session, $node->session);

	$writer->query_safe("BEGIN; $sql");
	$converter->query_until(qr/started/,
		"\\echo started\nSELECT snowflake_convert('$table');\n");
	poll_until('the conversion to wait',
		sub { $node->sql('SELECT count(*) FROM pg_locks WHERE NOT granted') });
	$writer->query_safe('COMMIT');
	my $error = $converter->query('\echo :LAST_ERROR_MESSAGE');
	$_->quit for $writer, $converter;
	return $error;
}

$node->sql(<<~'SQL');
	CREATE TABLE busy (id bigserial PRIMARY KEY);
	CREATE TABLE parent (id bigserial PRIMARY KEY);
	CREATE TABLE child (id int REFERENCES parent);
	SQL
like(
	refusal_after('busy', 'INSERT INTO busy VALUES (9000000000000000000)'),
	qr/cannot convert column public\.busy\.id/,
	'a key committed during the wait is seen');
like(
	refusal_after(
		'parent', 'CREATE FUNCTION f() RETURNS int RETURN (SELECT id FROM child)'),
	qr/cannot convert column public\.parent\.id/,
	'so is a function on a referencing table');

# Publications have depended on columns since version 15.
if ($node->sql('SHOW server_version_num') >= 150_000)
{
	my (undef, undef, $error) = $node->psql('postgres', <<~'SQL');
		CREATE ROLE owner;
		CREATE TABLE sent (id serial PRIMARY KEY);
		ALTER TABLE sent OWNER TO owner;
		CREATE PUBLICATION feed FOR TABLE sent WHERE (id > 0);
		SET ROLE owner;
		SELECT snowflake_convert('sent');
		SQL
	like($error, qr/in publication feed uses it and belongs to/,
		"another role's row filter is a blocker");
}

is($node->sql(<<~'SQL'), 't', 'the extension can be in any schema');
	DROP EXTENSION snowflake CASCADE;
	CREATE SCHEMA "it's ""Odd""";
	CREATE EXTENSION snowflake SCHEMA "it's ""Odd""";
	CREATE TABLE t (id serial PRIMARY KEY);
	SELECT count(*) FROM "it's ""Odd""".snowflake_convert('t', layout => 'js53') \gset
	INSERT INTO t DEFAULT VALUES RETURNING id > 2^32;
	SQL

done_testing();
