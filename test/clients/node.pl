# docs/recipes/node.md, with node-postgres.

use strict;
use warnings FATAL => 'all';

use JSON::PP qw(decode_json);
use Snowflake::Recipe qw(:all);
use Test::More;

my ($program) = blocks('node', 'js', 1);
my $node = shop_node();
local $ENV{DATABASE_URL} = shop_url($node);
local $ENV{NODE_PATH} = "$ENV{FRAMEWORKS}/node_modules";

# A double cannot hold an odd ID, though it may an even one.
$node->sql('ALTER TABLE orders ALTER id SET DEFAULT snowflake_nextval() | 1',
	'shop');

my $printed = output_of('node', save('orders.cjs', $program));
my $row = decode_json($printed);
my $id = $node->sql('SELECT id FROM orders', 'shop');

like($printed, qr/^\{"id":"$id",/, 'a bigint arrives as an exact string');
is_deeply(
	$row->{intact},
	{ id => $id, item => 'tea' },
	'so does an ID that is text inside JSON');
like($row->{rounded}{id}, qr/^\d{18,}$/, 'a JSON number looks like an ID');
isnt($row->{rounded}{id}, $id, 'but is another');

done_testing();
