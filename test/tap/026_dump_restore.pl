# A layout in a column default, or stored as a value, survives dump and restore.

use strict;
use warnings FATAL => 'all';

use Snowflake::Node;
use Test::More;

my $LAYOUT =
  'time:40 sequence:9 worker:6 epoch=2021-03-04T05:06:07.089+05:30 unit=10ms';

my $node = Snowflake::Node->create('main', real_clock => 1);

for my $schema ('public', '"Other Schema"')
{
	my $source = $schema eq 'public' ? 'usual' : 'elsewhere';
	my $contents = <<~"SQL";
		SET TimeZone = 'UTC';
		SET DateStyle = ISO;
		SELECT pg_get_expr(adbin, adrelid) FROM pg_attrdef
		WHERE adrelid = 'orders'::regclass ORDER BY adnum;
		SELECT * FROM orders ORDER BY id;
		SQL

	$node->sql("CREATE DATABASE $source");
	$node->sql(<<~"SQL", $source);
		CREATE SCHEMA IF NOT EXISTS $schema;
		CREATE EXTENSION snowflake SCHEMA $schema;
		ALTER DATABASE $source SET TimeZone = 'Pacific/Chatham';
		ALTER DATABASE $source SET DateStyle = 'SQL, DMY';
		CREATE TABLE orders (
			id bigint PRIMARY KEY DEFAULT $schema.snowflake_nextval('$LAYOUT'),
			tweet bigint UNIQUE DEFAULT $schema.snowflake_nextval('twitter'),
			layout $schema.snowflake_layout DEFAULT '$LAYOUT',
			made timestamptz GENERATED ALWAYS AS
				($schema.snowflake_time(id, '$LAYOUT')) STORED);
		CREATE INDEX ON orders ($schema.snowflake_time(tweet, 'twitter'));
		INSERT INTO orders SELECT FROM generate_series(1, 5);
		SQL
	my $expected = $node->sql($contents, $source);

	for my $format (qw(plain custom))
	{
		my $target = "${source}_$format";
		my $file = $node->basedir . "/$target.dump";
		my @restore =
		  $format eq 'plain'
		  ? ('psql', '-X', '--set=ON_ERROR_STOP=1', "--file=$file")
		  : ('pg_restore', '--exit-on-error', $file);

		$node->sql("CREATE DATABASE $target");
		$node->command_ok(
			[ 'pg_dump', "--format=$format", "--file=$file", $source ],
			"$target: dump");
		$node->command_ok([ @restore, "--dbname=$target" ], "$target: restore");
		is($node->sql($contents, $target),
			$expected, "$target: the same defaults and rows");
		is( $node->sql(<<~'SQL', $target), 't|t|t',
			INSERT INTO orders DEFAULT VALUES
			RETURNING id > (SELECT max(id) FROM orders),
				tweet > (SELECT max(tweet) FROM orders),
				made BETWEEN now() - interval '10ms' AND clock_timestamp()
			SQL
			"$target: new rows follow the old, in the same layouts");
	}
}

done_testing();
