# A job that release 0.2.0 began is finished, or undone, after the update.

use strict;
use warnings FATAL => 'all';

use List::Util qw(first);
use Snowflake::Frozen qw(install_release);
use Snowflake::Node;
use Test::More;

my $node = Snowflake::Node->create('main', real_clock => 1, conf => 'snowflake.worker_id = 1');
my $CALL = q{SELECT snowflake_convert_plan('{orders}', 'js53', '{reviews.order_id}'};
my %UPDATE = (snowflake => 'ALTER EXTENSION snowflake UPDATE', snowflake_portable => '\i snowflake_portable.sql');

# The types of the columns, what is left of the job, and whether the key draws IDs.
my $STATE = <<~'SQL';
	SELECT string_agg(DISTINCT atttypid::regtype::text, ' '), count(*),
	       (SELECT count(*) FROM snowflake_conversions),
	       (SELECT bool_and(convalidated AND obj_description(oid) = 'kept') FROM pg_constraint WHERE conname = 'link'),
	       (SELECT source FROM snowflake_keys)
	FROM pg_attribute WHERE attrelid::regclass::text IN ('orders', 'lines', 'reviews') AND attnum > 0 AND NOT attisdropped;
	SELECT sum(id) FROM orders JOIN lines ON order_id = id JOIN reviews USING (order_id);
	SQL

for my $product (sort keys %UPDATE)
{
	my $install = install_release($node, $product, '0.2.0') or next;

	$node->sql("CREATE DATABASE $product");
	$node->sql(<<~"SQL", $product);
		$install
		CREATE TABLE orders (id serial PRIMARY KEY);
		CREATE TABLE lines (order_id int CONSTRAINT link REFERENCES orders);
		COMMENT ON CONSTRAINT link ON lines IS 'kept';
		INSERT INTO orders SELECT FROM generate_series(1, 100);
		INSERT INTO lines TABLE orders;
		CREATE TABLE reviews AS TABLE lines;
		SQL
	my @saved = split /\n/, $node->sql("$CALL)", $product);
	my $swap = first { $saved[$_] =~ /swap/ } 0 .. $#saved;

	for my $case (
		[ 0, 'its saved steps' ], [ 2, 'a new plan' ], [ $swap, 'its saved steps' ], [ $swap, 'undo' ],
		[ $swap + 1, 'a new plan' ], [ $swap + 1, 'its saved steps' ])
	{
		my ($done, $way) = @$case;
		my $name = "$product, $way after $done steps";
		my $rest =
			$way eq 'undo' ? "$CALL, undo => true) \\gexec"
		  : $way eq 'a new plan' ? "$CALL) \\gexec"
		  : join "\n", @saved[ $done .. $#saved ];

		$node->sql("DROP DATABASE IF EXISTS job; CREATE DATABASE job TEMPLATE $product");
		$node->sql(join("\n", @saved[ 0 .. $done - 1 ], $UPDATE{$product}), 'job');
		is($node->sql('SELECT count(*) FROM snowflake_conversions', 'job'), $done ? 1 : 0, "$name: the view shows the job");
		$node->sql($rest, 'job');
		is($node->sql($STATE, 'job'),
			($way eq 'undo' ? 'integer|3|0|t|sequence' : 'bigint|3|0|t|snowflake') . "\n5050", "$name: it has ended");
	}
}

done_testing();
