# The SQL edition repeats no ID and keeps their order, under 16 clients, whatever
# becomes of the clock and the server.

use strict;
use warnings FATAL => 'all';

use Snowflake::Load;
use Snowflake::Node;
use Snowflake::Test qw(:all);
use Test::More;

my $node = Snowflake::Node->create('main', portable => 1, streaming => 1);
my %load = (
	clients => 16,
	calls => {
		default => [ 'snowflake_nextval()', 'snowflake_id()', 'snowflake_nextvals(3)' ],
		js53 => [ "snowflake_nextval('js53')", "snowflake_id('js53')" ],
		yitter => ["snowflake_nextval('yitter')"],
	});

is($node->sql("SELECT count(*) FROM pg_proc WHERE probin ~ 'snowflake'"),
	0, 'no function needs the library');
follows_clock_ok($node, 'IDs follow the clock');

# While the clock is behind, nobody moves a sequence. So each step back follows a
# spell in which they do.
my $load = Snowflake::Load->start($node, %load);
for my $step (-0.2, 1, -0.2, 1, -HOUR, HOUR + 1)
{
	$node->step_clock($step);
	$load->wait_for_progress for 1 .. 2;
}
$load->finish_ok('steps of the clock');

# From here on, only what was stored can keep the IDs rising.
$load = Snowflake::Load->start($node, %load);
$node->step_clock(-HOUR);
$load->crash_and_resume;
$load->finish_ok('a crash, an hour back');

my $committed = 'SELECT max(id) FROM issued';
my @ids = ($node->sql($committed), $node->id);
$node->restart;
push @ids, $node->id;
increasing_ok(\@ids, 'a restart, an hour back');

my $standby = $node->create_standby('standby', clock => -DAY);
$node->step_clock(2 * HOUR);
$load = Snowflake::Load->start($node, %load);
refused_ok(
	$standby,
	'SELECT snowflake_nextval()',
	{ sqlstate => '25006', cause => qr/read-only/ },
	'a standby refuses');
$node->wait_for_catchup($standby);
$standby->promote;
$load->finish_ok('the old primary');

my $by_series = 'SELECT %s(id) FROM issued GROUP BY series ORDER BY series';
my @last = split /\n/, $standby->sql(sprintf $by_series, 'max');
$load = Snowflake::Load->start($standby, %load);
$load->finish_ok('a promotion, a day back');
my @first = split /\n/, $standby->sql(sprintf $by_series, 'min');
increasing_ok([ $last[$_], $first[$_] ], "series $_ goes on above the rows received")
  for 0 .. 2;

# With the clock at a stop, the count runs over into later milliseconds.
$node->stop_clock;
increasing_ok([ split /\n/, $node->sql("SELECT snowflake_nextvals(1000, 'yitter')") ],
	'a stopped clock');

done_testing();
