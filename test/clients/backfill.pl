# docs/recipes/backfill.md, with crowded milliseconds and live inserts.

use strict;
use warnings FATAL => 'all';

use Snowflake::Node;
use Snowflake::Recipe qw(:all);
use Snowflake::Test qw(:all);
use Test::More;

my ($table, $add_column, $backfill) = blocks('backfill', 'sql', 3);
my $node = Snowflake::Node->create(
	'backfill',
	real_clock => 1,
	conf => 'snowflake.worker_id = 7');

# Rows 1 to 1000 are scattered, 10,000 more share one millisecond, and the last
# ten fall in the next one, which that crowd fills.
$node->sql(<<~"SQL");
	$table
	INSERT INTO invoices (created_at)
	SELECT timestamptz '2024-01-01' - g * interval '1 day 0.1237 s'
	FROM generate_series(1, 1000) g;
	INSERT INTO invoices (created_at)
	SELECT timestamptz '2024-06-01' + g % 1000 * interval '1 us'
	FROM generate_series(1, 10000) g;
	INSERT INTO invoices (created_at)
	SELECT '2024-06-01 00:00:00.001' FROM generate_series(1, 10);
	$add_column
	SQL
my $live = $node->sql('INSERT INTO invoices DEFAULT VALUES RETURNING id');

$node->sql("INSERT INTO invoices VALUES (0, '2019-12-31', NULL)");
refused_ok(
	$node, $backfill,
	{ sqlstate => '22008', cause => qr/outside the layout's life/ },
	'a row from before the epoch is refused');
is($node->sql('SELECT count(id) FROM invoices'), 1, 'and nothing changes');
$node->sql('DELETE FROM invoices WHERE number = 0');

$node->sql($backfill);
my @ids = split /\n/,
  $node->sql('SELECT id FROM invoices ORDER BY created_at, number');
increasing_ok(\@ids, 'the IDs are unique, and in the order of created_at');
is(pop @ids, $live, 'a row inserted meanwhile keeps its ID');
is(scalar(grep { id_datacenter($_) == 31 && id_worker($_) == 31 } @ids),
	11_010, 'every old row is under the spare number');

is( $node->sql(<<~'SQL'), 1000, 'a lone row has the time of its created_at');
	SELECT count(*) FROM invoices
	WHERE number <= 1000 AND snowflake_time(id) = date_trunc('ms', created_at)
	SQL
is( $node->sql(<<~'SQL'), "0|4096\n1|4096\n2|1818", 'a crowd spills over');
	SELECT extract(ms FROM snowflake_time(id))::int, count(*) FROM invoices
	WHERE number BETWEEN 1001 AND 11010 GROUP BY 1 ORDER BY 1
	SQL
is($node->sql('SELECT * FROM snowflake_check()'), '', 'the check finds nothing');

done_testing();
