# The cost of one call, with one session and with two.

use strict;
use warnings;

use Bench::Contenders qw(contenders);
use Bench::Measure qw(interleave median paired_ratios time_calls);
use Bench::Report qw(heading median_cell ratio_cell table target);
use Bench::Session;

my $ROUNDS = 41;
my $TURN_SECONDS = 0.04;
my $TRIAL_CALLS = 20_000;

for my $count (1, 2)
{
	# At the default max_drift, all this would measure is the layout's capacity.
	my @sessions =
	  map { Bench::Session->new(q{SET snowflake.max_drift = '1h'}) } 1 .. $count;
	my @contenders = contenders($sessions[0]);
	my %calls;

	# Turns of equal length are equally exposed to noise.
	for my $contender (@contenders)
	{
		my $seconds = median(
			map { time_calls(\@sessions, $contender->{call}, $TRIAL_CALLS) }
			  1 .. 3);

		$calls{ $contender->{key} } =
		  int($TRIAL_CALLS * $TURN_SECONDS / $seconds);
	}

	my $samples = interleave(
		$ROUNDS,
		\@contenders,
		sub {
			my ($contender) = @_;
			my $calls = $calls{ $contender->{key} };
			my $seconds = time_calls(\@sessions, $contender->{call}, $calls);

			return (
				ns => 1e9 * $seconds / $calls,
				rate => $count * $calls / $seconds / 1e6);
		});
	my $ns = $samples->{ns};

	heading('Per call, '
		  . ($count == 1 ? 'one session' : 'two sessions')
		  . ', max_drift raised');
	table(
		[ '', 'ns a call', 'M calls/s', 'time / floor', 'time / ours' ],
		map {
			[
				$_->{label},
				median_cell('%.0f', $ns, $_->{key}),
				median_cell('%.2f', $samples->{rate}, $_->{key}),
				ratio_cell($ns, $_->{key}, 'floor'),
				ratio_cell($ns, $_->{key}, 'snowflake')
			]
		} @contenders);
	target(
		'Cost against the floor',
		median(paired_ratios($ns, 'snowflake', 'floor')),
		'at most', $count == 1 ? 1.1 : 1.2);
	target(
		'Speed against nextval()',
		median(paired_ratios($ns, 'serial', 'snowflake')),
		'at least', 3.5);
}
