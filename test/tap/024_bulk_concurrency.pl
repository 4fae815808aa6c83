# Bulk calls share ticks with single calls, in other sessions and around cursors.

use strict;
use warnings FATAL => 'all';

use Snowflake::Load;
use Snowflake::Node;
use Snowflake::Test qw(:all);
use Test::More;

my $node = Snowflake::Node->create('main', real_clock => 1);

$node->sql(<<'SQL');
CREATE FUNCTION reserved(n bigint, layout snowflake_layout) RETURNS SETOF bigint
LANGUAGE sql AS
'SELECT generate_series(first_id, last_id, step) FROM snowflake_reserve(n, layout)';
SQL

# Small ticks make many runs straddle two; the low worker spaces the IDs out.
my %calls = map {
	$_ => [
		"snowflake_nextval('$_')", "snowflake_nextvals(7, '$_')",
		"reserved(11, '$_')"
	]
} 'default', 'time:41 sequence:5 worker:4 epoch=2020-01-01';

my $load = Snowflake::Load->start(
	$node,
	clients => 4,
	flat_out => 1,
	calls => \%calls);
$load->wait_for_progress for 1 .. 3;
$load->finish_ok('single and bulk calls');
is( $node->sql(<<~'SQL'), 't', 'every call returned as many IDs as asked');
	SELECT bool_and(n % (10 * (1 + 7 + 11)) = 0)
	FROM (SELECT count(*) AS n FROM issued GROUP BY client, series) counts
	SQL

subtest 'a cursor that is left open' => sub {
	my $session = $node->session;
	my $lastval = 'SELECT snowflake_lastval()';

	$session->query_safe(<<~'SQL');
		BEGIN;
		DECLARE ids NO SCROLL CURSOR FOR SELECT snowflake_nextvals(1000, 'js53');
		SQL
	my @fetched = split /\n/, $session->query_safe('FETCH 3 FROM ids');
	is($session->query_safe($lastval),
		$fetched[-1], 'snowflake_lastval is the last ID fetched');

	my @others = split /\n/, $session->query_safe(
		q{SELECT snowflake_nextval('js53') FROM generate_series(1, 300)});

	# Enough layouts to take over the cursor's grant and its slot.
	$session->query_safe(<<~'SQL');
		SELECT count(snowflake_nextval(
			'time:41 sequence:12 epoch=' || 1600000000000 + g))
		FROM generate_series(1, 200) g;
		SQL
	push @fetched, split /\n/, $session->query_safe('FETCH ALL FROM ids');
	$session->quit;

	is(scalar @fetched, 1000, 'the cursor gives all its IDs');
	increasing_ok(\@fetched, 'in order');
	cmp_ok($fetched[-1] - $fetched[0], '<', HOUR * 1000 << 12, 'in its layout');
	increasing_ok(
		[ sort { $a <=> $b } @fetched, @others ],
		'none of which a call in between was given');
};

done_testing();
