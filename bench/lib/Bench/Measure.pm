# Timing that holds up on a noisy machine.
#
# Contenders take turns in many short rounds. Two of them are compared by the
# median of their ratios within each round, so that a slow spell, which hits
# both alike, cancels out.

package Bench::Measure;

use strict;
use warnings;

use Exporter qw(import);
use List::Util qw(max min shuffle);

our @EXPORT_OK = qw(interleave median paired_ratios quantile run_rounds
  time_calls time_statement);

# quantile(FRACTION, VALUE...), by nearest rank.
sub quantile
{
	my ($fraction, @values) = @_;
	my @sorted = sort { $a <=> $b } @values;

	return $sorted[ int($fraction * $#sorted + 0.5) ];
}

sub median
{
	my (@values) = @_;

	return quantile(0.5, @values);
}

# run_rounds(ROUNDS, ROUND): call ROUND that often, after once to warm up. It
# returns (contender's key => { metric => value, ... }, ...). The result is
# {metric}{contender's key}[round].
sub run_rounds
{
	my ($rounds, $round) = @_;
	my %samples;

	$round->();
	for (1 .. $ENV{ROUNDS} || $rounds)
	{
		my %results = $round->();

		while (my ($key, $values) = each %results)
		{
			push @{ $samples{$_}{$key} }, $values->{$_} for keys %$values;
		}
	}
	return \%samples;
}

# interleave(ROUNDS, CONTENDERS, MEASURE): rounds that call MEASURE for each
# contender, in a new order every time. It returns (metric => value, ...).
sub interleave
{
	my ($rounds, $contenders, $measure) = @_;

	return run_rounds(
		$rounds,
		sub {
			return map { ($_->{key}, { $measure->($_) }) } shuffle @$contenders;
		});
}

# paired_ratios(METRIC, TOP, BOTTOM): one ratio for each round.
sub paired_ratios
{
	my ($metric, $top, $bottom) = @_;

	return map { $metric->{$top}[$_] / $metric->{$bottom}[$_] }
	  0 .. $#{ $metric->{$top} };
}

# time_statement(SESSIONS, SQL): run SQL in all the sessions at once. Returns
# the seconds from the first start to the last commit, by the server's clock.
sub time_statement
{
	my ($sessions, $sql) = @_;
	my $now = 'SELECT extract(epoch FROM clock_timestamp())';
	my (@starts, @ends);

	$_->start("$now; $sql; $now") for @$sessions;
	for my $session (@$sessions)
	{
		my @values = $session->finish;

		push @starts, $values[0];
		push @ends, $values[-1];
	}
	return max(@ends) - min(@starts);
}

# time_calls(SESSIONS, CALL, COUNT): the seconds for COUNT calls in each session.
# In a select list, generate_series streams and fills no tuplestore.
sub time_calls
{
	my ($sessions, $call, $count) = @_;

	return time_statement($sessions,
		"SELECT count($call) FROM (SELECT generate_series(1, $count)) g");
}

1;
