# What clocks, scripts and switchovers do to the SQL edition's sequences, and the way back.

use strict;
use warnings FATAL => 'all';

use Snowflake::Node;
use Snowflake::Test qw(:all);
use Test::More;

my $node = Snowflake::Node->create('blue', portable => 1);
my $CALL = 'SELECT snowflake_nextval()';
my $RESET = 'SELECT snowflake_reset_horizon()';
my $DAMAGED = { sqlstate => '55000', cause => qr/numbers are damaged/, hint => qr/snowflake_set_worker/ };

# A statement for each sequence that sets it to an expression of its last_value.
sub set_all
{
	my ($value) = @_;

	return $node->sql(<<~"SQL");
		SELECT format('SELECT setval(%L, %s);', format('%I.%I', schemaname, sequencename), $value)
		FROM (SELECT schemaname, sequencename, coalesce(last_value, 0) AS last_value FROM pg_sequences) s
		SQL
}

$node->sql('CREATE ROLE clerk LOGIN');
like($node->findings, qr/\Awarning: .*never set/, 'the check reports unset numbers');
$node->sql(set_all('last_value + 1'));
refused_ok($node, $CALL, $DAMAGED, 'a script does not make worker 1 of an unnumbered database');
$node->sql_as('owner', 'SELECT snowflake_set_worker(3)');
is($node->findings, '', 'with numbers, the check is clean');

subtest 'a failed call under a wild clock' => sub {
	for my $case ([ 100 * YEAR, $CALL, '2200H', qr/run out of time/ ],
		[ YEAR, "SELECT snowflake_nextval('mastodon')", '55000', qr/does not fit/ ],
		[ YEAR, "SELECT snowflake_nextval('twitter epoch=2090-01-01')", '22008', qr/before the layout's epoch/ ])
	{
		my ($clock, $call, $sqlstate, $cause) = @$case;

		$node->set_clock($clock);
		refused_ok($node, $call, { sqlstate => $sqlstate, cause => $cause }, 'it is refused');
		$node->set_clock(0);
		follows_clock_ok($node, 'and harms no later one');
	}
};

for my $value ('last_value + 1', 'last_value + 1000', 10_000, 10_000_000_000)
{
	my $open = $node->session;

	$open->query_safe($CALL);
	$node->sql(set_all($value));
	$node->step_clock(2);
	refused_ok($node, $_, $DAMAGED, "with every sequence at $value, $_ is refused")
	  for $CALL, "SELECT snowflake_id('js53')";
	$open->query($CALL);
	like($open->{stderr}, qr/damaged/, 'in an open session too');
	$open->quit;

	is($node->sql('SELECT * FROM snowflake_worker()'), '', 'no numbers are shown');
	like($node->sql_as('clerk', 'SELECT severity, problem FROM snowflake_check()'),
		qr/\Aerror\|.*damaged/, 'any role can see why');
	$node->sql_as('owner', 'SELECT snowflake_set_worker(3)');
	is(id_worker($node->id), 3, 'the remedy works');
}

subtest 'sequences that are restarted keep their lead' => sub {
	$node->step_clock(-HOUR);
	my $last = $node->id;

	$node->sql(set_all('last_value + 1000') =~ s/[)];/, false);/gr);
	$node->sql_as('owner', 'SELECT snowflake_set_worker(3)');
	increasing_ok([ $last, $node->id ], 'the remedy continues above the last ID');
	$node->step_clock(HOUR + 2);
};

subtest 'a reset' => sub {
	$node->stop_clock;
	my @ids = $node->ids(10_000);
	$node->sql_as('owner', "SELECT snowflake_advance($ids[-1] + (500::bigint << 22))");
	push @ids, $node->id;
	$node->sql_as('owner', $RESET);
	increasing_ok([ @ids, $node->id ], 'it keeps a position that is near the clock');

	$node->set_clock(YEAR);
	$node->id;
	$node->set_clock(MINUTE);
	like($node->findings, qr/\Awarning: IDs are 36\d days.* ahead of the clock/, 'the check reports a lead');
	refused_ok($node, "SET ROLE clerk; $RESET", { sqlstate => '42501', cause => qr/permission denied/ },
		'only the owner may reset');
	$node->sql_as('owner', $RESET);
	follows_clock_ok($node, 'IDs return to the clock', lead => 1);

	$node->sql(q{SELECT setval('snowflake_internal.clock_12', 9223372036854775000)});
	refused_ok($node, $CALL, { sqlstate => '2200H', cause => qr/run out/, hint => qr/snowflake_reset_horizon/ },
		'a position past the end of the layout names the remedy');
	$node->sql_as('owner', $RESET);
	$node->crash;
	$node->start;
	follows_clock_ok($node, 'which outlasts a crash', lead => 1);
};

# The other cluster has the schema, and gets the sequences' values when it takes over.
subtest 'a blue/green switchover' => sub {
	my $green = Snowflake::Node->create('green', portable => 1, clock => -HOUR);
	my $last = $node->id;

	$green->sql_as('owner', 'SELECT snowflake_set_worker(3)');
	$green->sql(set_all('last_value'));
	refused_ok($green, $CALL, { sqlstate => '55000', cause => qr/Worker 3 .* another database/ }, 'green refuses');
	like($green->findings, qr/\Aerror: .*another database/, 'as the check says');
	$green->sql_as('owner', 'SELECT snowflake_set_worker(3)');
	increasing_ok([ $last, $green->id ], 'with the same numbers, it continues above blue');
};

is($node->sql_as('clerk', 'SELECT count(*) FROM snowflake_nextvals(100000)'), 100_000, 'a call has a limit');
refused_ok($node, 'SET ROLE clerk; SELECT snowflake_nextvals(100001)',
	{ sqlstate => '54000', cause => qr/more than 100000/ }, 'past which it is refused');
is($node->sql_as('owner', 'SELECT count(*) FROM snowflake_nextvals(100001)'), 100_001, 'except to the owner');

done_testing();
