# The SQL edition, beside bigserial and the usual PL/pgSQL function, which has no
# guard against a clock that steps back.

use strict;
use warnings;

use Bench::Contenders qw(create_tables key_contenders);
use Bench::Inserts qw(time_inserts);
use Bench::Measure qw(interleave median paired_ratios time_calls);
use Bench::Report qw(heading median_cell ratio_cell table target);
use Bench::Server qw(run);
use Bench::Session;

my $ROUNDS = 21;

# In a much shorter turn, the kernel often leaves both sessions on one core.
my $CALLS = 100_000;

Bench::Session->new('DROP EXTENSION snowflake');
run(qw(make --silent snowflake_portable.sql));
run(qw(psql --no-psqlrc --quiet --set=ON_ERROR_STOP=1 --file=snowflake_portable.sql));

my @sessions = map { Bench::Session->new } 1 .. 2;
my @contenders = key_contenders($sessions[0], qw(snowflake plpgsql serial));
create_tables($sessions[0], @contenders);

my $us = interleave(
	$ROUNDS,
	[ map { ({ %$_, key => "$_->{key}1", count => 1 }, { %$_, key => "$_->{key}2", count => 2 }) } @contenders ],
	sub {
		my ($turn) = @_;

		return (us => 1e6 / $CALLS
			  * time_calls([ @sessions[ 0 .. $turn->{count} - 1 ] ], $turn->{call}, $CALLS));
	})->{us};

heading('The SQL edition, per call');
table(
	[ '', 'one session, us', 'two sessions, us', 'two / one' ],
	map {
		[
			$_->{label},
			median_cell('%.2f', $us, "$_->{key}1"),
			median_cell('%.2f', $us, "$_->{key}2"),
			ratio_cell($us, "$_->{key}2", "$_->{key}1")
		]
	} @contenders);
target('A call with two busy sessions, against one',
	median(paired_ratios($us, 'snowflake2', 'snowflake1')), 'at most', 1.3);

for my $case ({ sync => 'off', inserts => 1500 }, { sync => 'on', inserts => 300 })
{
	my $mean = time_inserts({ %$case, clients => 1 }, @contenders)->{mean};

	heading("The SQL edition, single-row inserts, synchronous_commit $case->{sync}");
	table([ '', 'mean, us', 'mean / bigserial' ],
		map { [ $_->{label}, median_cell('%.1f', $mean, $_->{key}), ratio_cell($mean, $_->{key}, 'serial') ] }
		  @contenders);
	target('Time against bigserial',
		median(paired_ratios($mean, 'snowflake', 'serial')), 'at most', 1.6);
}
