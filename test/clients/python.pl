# docs/recipes/python.md, with psycopg.

use strict;
use warnings FATAL => 'all';

use Snowflake::Recipe qw(:all);
use Test::More;

my ($psycopg) = blocks('python', 'python', 1);
my $node = shop_node();
local $ENV{DATABASE_URL} = shop_url($node);

my $printed = output_of('python', save('plain.py', $psycopg));
is( $printed,
	$node->sql(
		"SELECT concat_ws(' ', id, snowflake_time(id)::date, 7) FROM orders",
		'shop'),
	'psycopg reads the committed ID, its time and its worker');

done_testing();
