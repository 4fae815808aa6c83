# docs/recipes/README.md: only RETURNING gives the ID.

use strict;
use warnings FATAL => 'all';

use Snowflake::Recipe qw(:all);
use Snowflake::Test qw(refused_ok);
use Test::More;

my (undef, $example) = blocks('README', 'sql', 2);
my $node = shop_node();

my (undef, $id, $lastval, $currval) = split /\n/,
  $node->sql("\\pset null NULL\n$example", 'shop');
is($id, $node->sql('SELECT id FROM orders', 'shop'), 'RETURNING gives the ID');
is($lastval, 1, 'lastval() gives the value of another sequence');
is($currval, 'NULL', 'currval() finds no sequence');

refused_ok(
	$node,
	'INSERT INTO orders DEFAULT VALUES; SELECT lastval()',
	{ sqlstate => '55000', cause => qr/lastval is not yet defined/ },
	'lastval() fails in a session that has used no sequence', 'shop');

done_testing();
