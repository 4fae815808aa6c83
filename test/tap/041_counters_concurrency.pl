# Segments and daily serials under 16 clients, while the date changes.

use strict;
use warnings FATAL => 'all';

use Snowflake::Load;
use Snowflake::Node;
use Snowflake::Test qw(:all);
use Test::More;

my $NOON = 1_906_545_600;    # 2030-06-01 12:00 UTC

my $node = Snowflake::Node->create('main', clock => $NOON - time);
$node->sql(<<~'SQL');
	CREATE SEQUENCE blocks INCREMENT 5 START 5;
	CREATE SEQUENCE daily;
	CREATE FUNCTION members(r int8range) RETURNS SETOF bigint
	LANGUAGE sql AS 'SELECT generate_series(lower(r), upper(r) - 1)';
	SQL

my $load = Snowflake::Load->start(
	$node,
	clients => 16,
	calls => {
		daily => ["snowflake_daily_serial('daily')"],
		segments => ["members(snowflake_segment('blocks'))"]
	});

# Over midnight, back across it, a leap, and on to the third day.
for my $offset (DAY, 0, 10 * YEAR, 2 * DAY)
{
	$node->set_clock($NOON - time + $offset);
	$load->wait_for_progress;
}
$load->finish_ok('16 clients');

is( $node->sql(<<~'SQL'), '1|t', 'segments leave no gap');
	SELECT min(id), max(id) = count(*) FROM issued WHERE series = 'segments'
	SQL
is( $node->sql(<<~'SQL'),
	SELECT id / 1000000, min(id % 1000000), max(id % 1000000) = count(*)
	FROM issued WHERE series = 'daily' GROUP BY 1 ORDER BY 1
	SQL
	"20300601|1|t\n20300602|1|t\n20300603|1|t",
	'each day counts from 1, with no gap');

# Nothing shows that a new sequence is meant for nextval, so USAGE can start a
# counter on it. That must not make nextval repeat.
$node->sql(<<~'SQL');
	CREATE ROLE till;
	CREATE SEQUENCE mixed;
	GRANT USAGE ON mixed TO till;
	CREATE FUNCTION as_till() RETURNS bigint
	LANGUAGE sql SET role = till AS $$SELECT snowflake_daily_serial('mixed', 10)$$;
	CREATE UNLOGGED TABLE drawn AS SELECT as_till() AS id;
	SQL
$node->pgbench(
	'--no-vacuum --client=4 --jobs=4 --transactions=100',
	0,
	[qr{processed: 400/400}],
	[qr/^$/],
	'daily serials beside nextval',
	{
		'041_daily' =>
		  'INSERT INTO drawn SELECT as_till() FROM generate_series(1, 50)',
		'041_nextval' =>
		  q{INSERT INTO drawn SELECT nextval('mixed') FROM generate_series(1, 2000)}
	});
is($node->sql('SELECT count(*) - count(DISTINCT id) FROM drawn'),
	0, 'a role with only USAGE rewinds no nextval');

done_testing();
