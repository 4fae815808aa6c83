# docs/recipes/partman.md, with pg_partman and a clock that skips days.

use strict;
use warnings FATAL => 'all';

use Snowflake::Recipe qw(:all);
use Snowflake::Test qw(:all);
use Test::More;

my ($setup, $daily, $repair) = blocks('partman', 'sql', 3);

# Start at noon, so that no midnight passes unasked.
my $node = recipe_node('partman', clock => 12 * HOUR - time % DAY);
my $today = time + $node->{clock_offset};
$today -= $today % DAY;

sub pass_days
{
	my ($days) = @_;

	# To a running server this could be a leap, which it would not follow.
	$node->stop;
	$node->step_clock($days * DAY);
	$node->start;
	$today += $days * DAY;
	return;
}

sub insert
{
	return $node->sql(
		'INSERT INTO events DEFAULT VALUES RETURNING tableoid::regclass');
}

sub todays_partition { return 'events_p' . id_at($today); }

$setup =~ s/^ *p_type .*\n//m if $node->sql(<<~'SQL') eq 't';
	SELECT default_version NOT LIKE '4.%' FROM pg_available_extensions
	WHERE name = 'pg_partman'
	SQL
$node->sql($setup);

is(insert(), todays_partition(), "a row lands in today's partition");
is( $node->sql(
			'SELECT pg_get_expr(relpartbound, oid) FROM pg_class '
		  . "WHERE relname = '${\ todays_partition()}'"),
	sprintf(
		"FOR VALUES FROM ('%d') TO ('%d')",
		id_at($today), id_at($today + DAY)),
	'which runs from midnight to midnight');

my %scanned = map { $_ => 1 } $node->sql(<<~"SQL") =~ / on (events_p\d+|events_default) /g;
	EXPLAIN SELECT * FROM events WHERE snowflake_within(id,
		tstzrange(to_timestamp($today), to_timestamp($today + 86400)))
	SQL
is_deeply([ keys %scanned ], [ todays_partition() ], 'a query prunes the rest');

for (1 .. 3)
{
	pass_days(3);
	$node->sql($daily);
}
is(insert(), todays_partition(), 'the job keeps up through nine idle days');

pass_days(30);
$node->sql($daily);
is(insert(), todays_partition(), 'and catches up after a month without it');

for (1 .. 2)
{
	$node->sql("SELECT partman.run_maintenance('public.events')");
	pass_days(3);
}
is(insert(), 'events_default', 'run_maintenance alone falls behind');

is($node->sql($repair), 1, 'the repair moves that row');
is($node->sql($repair), 0, 'and then finds no more');
$node->sql($daily);
is( $node->sql('SELECT tableoid::regclass FROM events ORDER BY id DESC LIMIT 1'),
	todays_partition(),
	"the row is in its day's partition");

pass_days(4);
is(insert(), todays_partition(), 'and the job works again');
is($node->sql('SELECT count(*) FROM events'), 5, 'no row was lost');

done_testing();
