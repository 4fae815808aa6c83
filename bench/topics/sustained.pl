# The rate that the default settings sustain, once max_drift is used up.

use strict;
use warnings;

use Bench::Measure qw(median time_calls);
use Bench::Report qw(heading table target);
use Bench::Session;
use List::Util qw(min);

my $CAPACITY = 4_096_000;    # IDs a second in the default layout
my $ROUNDS = $ENV{ROUNDS} || 5;
my $WARM_UP_ROUNDS = 8;      # at most: a slow machine never uses up max_drift

my (@rows, @shares);

for my $count (1, 2)
{
	my @sessions = map { Bench::Session->new } 1 .. $count;
	my $status = sub {
		my ($expression) = @_;

		return ($sessions[0]->query("SELECT $expression FROM snowflake_status"))[0];
	};
	my $share_of_capacity = sub {
		return 1 / time_calls(\@sessions, 'snowflake_nextval()', $CAPACITY / $count);
	};

	# Until a call has had to wait, borrowed ticks would flatter the rate.
	my $waits = $status->('drift_waits');
	for (1 .. $WARM_UP_ROUNDS)
	{
		$share_of_capacity->();
		last if $status->('drift_waits') > $waits;
	}

	my $share = median(map { $share_of_capacity->() } 1 .. $ROUNDS);

	push @shares, $share;
	push @rows,
	  [
		$count,
		sprintf('%.3f', $share * $CAPACITY / 1e6),
		sprintf('%.1f', 100 * $share),
		$status->('round(1000 * extract(epoch FROM lead))')
	  ];
}

heading('Sustained load, default settings');
table([ 'sessions', 'M IDs/s', '% of capacity', 'lead at the end, ms' ], @rows);
target('Lowest % of capacity', 100 * min(@shares), 'at least', 95);
