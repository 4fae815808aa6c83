# Any role can name more layouts than there are slots, and harms nothing by it.

use strict;
use warnings FATAL => 'all';

use Snowflake::Load;
use Snowflake::Node;
use Snowflake::Test qw(:all);
use Test::More;

my $node = Snowflake::Node->create('main',
	conf => "snowflake.random_start = off\nsnowflake.max_drift = '10min'");

# Layout n has its epoch n ms after $EPOCH_MS. After each new layout, cycle()
# returns to one that is in the session's cache, one that has only a slot, and
# one that has been evicted.
my $EPOCH_MS = 1_600_000_000_000;
$node->sql(<<"SQL");
CREATE ROLE plain;
CREATE TABLE calls (position serial, n int, before timestamptz, id bigint,
	after timestamptz);
GRANT ALL ON calls, calls_position_seq TO plain;

CREATE FUNCTION cycle(layouts int) RETURNS void LANGUAGE sql AS \$\$
	INSERT INTO calls (n, before, id, after)
	SELECT n, clock_timestamp(),
		snowflake_nextval('time:41 sequence:12 epoch=' || $EPOCH_MS + n),
		clock_timestamp()
	FROM generate_series(1, layouts) newest,
		LATERAL unnest(ARRAY[newest, newest - 1, newest - 10, newest - 100]) n
	WHERE n > 0
\$\$;
SQL

my $OUT_OF_ORDER = <<'SQL';
SELECT count(DISTINCT n), count(*) FILTER (WHERE id <= previous)
FROM (SELECT n, id, lag(id) OVER (PARTITION BY n ORDER BY position) AS previous
	FROM calls) pairs
SQL

subtest 'with a sound clock' => sub {
	my $load = Snowflake::Load->start($node, clients => 2);

	$node->sql('SET ROLE plain; SELECT cycle(10000)');
	$load->finish_ok('the default layout');

	is($node->sql($OUT_OF_ORDER), '10000|0', 'each layout keeps increasing');
	is($node->sql(<<~"SQL"), 0, 'every ID has the time at which it was made');
		SELECT count(*) FROM calls
		WHERE (id >> 12) + $EPOCH_MS + n NOT BETWEEN
			floor(extract(epoch FROM before) * 1000) AND
			floor(extract(epoch FROM after) * 1000)
		SQL
	is($node->status('ticks_borrowed'), 0, 'no layout ran ahead of the clock');
};

subtest 'with the clock behind' => sub {
	$node->step_clock(-1 * HOUR);
	$node->sql('SET ROLE plain; SELECT cycle(500), cycle(500)');
	is($node->sql($OUT_OF_ORDER), '10000|0', 'each layout keeps increasing');
	$node->set_clock(HOUR);
};

subtest 'with every slot held' => sub {

	# Each of 63 layouts borrows five minutes, which leaves only the default's.
	$node->sql(<<~"SQL");
		SET ROLE plain;
		SELECT count(snowflake_nextval(
			'time:40 sequence:1 unit=1s epoch=' || $EPOCH_MS + g % 63))
		FROM generate_series(1, 63 * 2 * 300) g;
		SQL

	my $waits = $node->status('drift_waits');
	my $newcomer = $node->session;
	$newcomer->query_until(qr/sent/,
		"\\echo sent\nSELECT snowflake_nextval('js53') AS id \\gset\n");
	poll_until('one more layout to wait',
		sub { $node->status('drift_waits') > $waits });

	follows_clock_ok($node, 'the default layout follows the clock');
	is($node->status('drift_waits'), $waits + 1, 'and does not wait');

	$node->step_clock(HOUR);
	cmp_ok($newcomer->query_safe('SELECT :id'),
		'>', 0, 'the newcomer gets a slot once its ticks have ended');
	$newcomer->quit;
};

done_testing();
