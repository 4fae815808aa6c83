# What naming a layout, decoding and reserving cost.

use strict;
use warnings;

use Bench::Measure qw(interleave median paired_ratios time_calls time_statement);
use Bench::Report qw(heading median_cell ratio_cell table target);
use Bench::Session;

my $ROUNDS = 41;
my $CALLS = 300_000;
my $RESERVED = 1_500_000;    # within the half of max_drift that bulk calls get

my $session = Bench::Session->new;

# Before anything borrows under a raised max_drift. Each round first waits for
# the clock to catch up, and includes the write of the horizon if one is due.
my @rates;
for (1 .. $ENV{ROUNDS} || 11)
{
	$session->query('SELECT pg_sleep(extract(epoch FROM lead)) FROM snowflake_status');
	push @rates,
	  $RESERVED / 1e6 /
	  time_statement([$session], "SELECT count(*) FROM snowflake_reserve($RESERVED)");
}

$session->query(q{SET snowflake.max_drift = '1h'});

# compare(TITLE, MEASURE, OURS, OTHER): the median of our time over the other's.
sub compare
{
	my ($title, $measure, @calls) = @_;
	my @contenders = map { +{ key => $_ } } @calls;
	my $ns = interleave($ROUNDS, \@contenders,
		sub { ns => 1e9 * $measure->($_[0]{key}) / $CALLS })->{ns};

	heading($title);
	table([ '', 'ns a call', 'time / last row' ],
		map { [ "`$_`", median_cell('%.0f', $ns, $_), ratio_cell($ns, $_, $calls[-1]) ] } @calls);
	return median(paired_ratios($ns, @calls));
}

target(
	'Cost of naming a layout',
	compare(
		'Generating in a named layout, max_drift raised',
		sub { time_calls([$session], $_[0], $CALLS) },
		q{snowflake_nextval('twitter')}, 'snowflake_nextval()'),
	'at most', 1.1);

target(
	'Cost of naming it as text',
	compare(
		'The spelling for schema tools, max_drift raised',
		sub { time_calls([$session], $_[0], $CALLS) },
		q{snowflake_id('twitter')}, q{snowflake_nextval('twitter')}),
	'at most', 1.05);

my $first = 1 << 59;
my $ids = "(SELECT generate_series($first + 1, $first + $CALLS) AS id) g";
target(
	'Time against the arithmetic in SQL',
	compare(
		'Decoding',
		sub { time_statement([$session], "SELECT count($_[0]) FROM $ids") },
		'snowflake_time(id)',
		'to_timestamp(((id >> 22) + 1577836800000)::float8 / 1000)'),
	'at most', 1);

heading("Reserving $RESERVED IDs, default settings");
target('M IDs/s', median(@rates), 'at least', 100);
