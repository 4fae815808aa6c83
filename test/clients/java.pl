# docs/recipes/java.md, with the PostgreSQL JDBC driver.

use strict;
use warnings FATAL => 'all';

use Snowflake::Recipe qw(:all);
use Test::More;

my ($program) = blocks('java', 'java', 1);
my ($mapping) = blocks('java', 'xml', 1);
my $node = shop_node();
local $ENV{DATABASE_URL} = 'jdbc:' . shop_url($node);

save('Orders.java', $program);
for my $items (['tea'], [ map { "item$_" } 1 .. 300 ])
{
	$node->sql('TRUNCATE orders', 'shop');
	my $printed = output_of('java', '-cp', '/usr/share/java/postgresql.jar',
		'Orders.java', @$items);

	is_deeply([ $printed =~ /^\d{18,} (\w+)$/mg ],
		$items, 'getGeneratedKeys gives an ID each to a batch of ' . @$items);
	is( $printed,
		$node->sql("SELECT id || ' ' || item FROM orders ORDER BY id", 'shop'),
		'which is that of its row');
}

my ($column, $statement) =
  $mapping =~ /useGeneratedKeys="true" keyColumn="(\w+)".*>\s*(.*)/;
$statement =~ s/#\{\w+\}/?/g;
like(
	$program,
	qr/"\Q$statement\E", new String\[\] \{"$column"\}/,
	'the MyBatis mapping has the statement and key column of the program');

done_testing();
