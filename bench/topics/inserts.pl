# Single-row inserts through pgbench, at the extension's default settings.

use strict;
use warnings;

use Bench::Contenders qw(contenders create_tables);
use Bench::Measure qw(interleave median paired_ratios quantile);
use Bench::Report qw(heading median_cell ratio_cell table target);
use Bench::Session;
use File::Temp qw(tempdir);
use List::Util qw(sum);

my $ROUNDS = 21;

# A session's first inserts load libraries and plan; they are not counted.
my $WARM_UP_INSERTS = 20;

# Waiting for the disk hides every other cost, so most cases do not.
my @CASES = (
	{ title => 'one session', clients => 1, sync => 'off', inserts => 2000 },
	{ title => 'two sessions', clients => 2, sync => 'off', inserts => 2000 },
	{ title => 'one session', clients => 1, sync => 'on', inserts => 300 });

my $directory = tempdir(CLEANUP => 1);

# The latencies, in microseconds, of one pgbench run.
sub run_pgbench
{
	my ($table, $case) = @_;
	my @latencies;

	open my $script, '>', "$directory/script" or die "script: $!\n";
	print {$script} "INSERT INTO $table (item) VALUES ('tea');\n";
	close $script or die "script: $!\n";

	local $ENV{PGOPTIONS} = "-c synchronous_commit=$case->{sync}";
	open my $output, '-|', qw(pgbench --no-vacuum --protocol=prepared --log),
	  "--log-prefix=$directory/log", "--file=$directory/script",
	  "--client=$case->{clients}", "--jobs=$case->{clients}",
	  '--transactions=' . ($WARM_UP_INSERTS + $case->{inserts})
	  or die "pgbench: $!\n";
	my @summary = <$output>;
	close $output or die "pgbench failed:\n", @summary;

	for my $file (glob "$directory/log.*")
	{
		open my $log, '<', $file or die "$file: $!\n";
		my @lines = <$log>;
		close $log;
		unlink $file;

		splice @lines, 0, $WARM_UP_INSERTS;
		push @latencies, map { (split)[2] } @lines;
	}
	return @latencies;
}

my $session = Bench::Session->new;
my @contenders = contenders($session);

create_tables($session);

for my $case (@CASES)
{
	my $samples = interleave(
		$ROUNDS,
		\@contenders,
		sub {
			my ($contender) = @_;
			my @us = run_pgbench($contender->{key}, $case);

			return (mean => sum(@us) / @us, p99 => quantile(0.99, @us));
		});
	my ($mean, $p99) = @{$samples}{qw(mean p99)};

	heading(
		"Single-row inserts, $case->{title}, synchronous_commit $case->{sync}");
	table(
		[ '', 'mean, us', 'mean / ours', 'p99, us', 'p99 / ours' ],
		map {
			[
				$_->{label},
				median_cell('%.1f', $mean, $_->{key}),
				ratio_cell($mean, $_->{key}, 'snowflake'),
				median_cell('%.0f', $p99, $_->{key}),
				ratio_cell($p99, $_->{key}, 'snowflake')
			]
		} @contenders);
	target(
		'Time against bigserial',
		median(paired_ratios($mean, 'snowflake', 'serial')),
		'at most', 1);
}
