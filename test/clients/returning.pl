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
is($currval, 'NULL', 'currval() finds no sequence');

my $refusal;
if (on_sql_edition())
{
	ok($lastval > 1 && $lastval != $id, 'lastval() gives an internal number');
	$refusal = { sqlstate => '42501', cause => qr/permission denied for sequence/ };
}
else
{
	is($lastval, 1, 'lastval() gives the value of another sequence');
	$refusal = { sqlstate => '55000', cause => qr/lastval is not yet defined/ };
}
refused_ok($node, 'SET ROLE app; INSERT INTO orders DEFAULT VALUES; SELECT lastval()',
	$refusal, 'lastval() fails for a role that has used no sequence of its own', 'shop');

done_testing();
