# docs/recipes/python.md, with psycopg and SQLAlchemy.

use strict;
use warnings FATAL => 'all';

use Snowflake::Recipe qw(:all);
use Test::More;

# Debian's modules are for Debian's interpreter, whichever is on the PATH.
my $PYTHON = '/usr/bin/python3';

my ($psycopg, $sqlalchemy) = blocks('python', 'python', 2);
my $node = shop_node();
local $ENV{DATABASE_URL} = shop_url($node);

my $printed = output_of($PYTHON, save('plain.py', $psycopg));
is( $printed,
	$node->sql(
		"SELECT concat_ws(' ', id, snowflake_time(id)::date, 7) FROM orders",
		'shop'),
	'psycopg reads the committed ID, its time and its worker');

$node->sql('DROP TABLE orders', 'shop');
$printed = output_of($PYTHON, save('orm.py', $sqlalchemy));
like(
	$printed,
	qr/\A\d{18,} tea\n\d{18,} rice\n\d{18,} salt\z/,
	'SQLAlchemy gives each object an ID');
is( $printed,
	$node->sql("SELECT id || ' ' || item FROM orders ORDER BY id", 'shop'),
	'which is that of its row');
is( $node->sql('SELECT pg_get_expr(adbin, adrelid) FROM pg_attrdef', 'shop'),
	'snowflake_nextval()',
	'create_all declares the default');

done_testing();
