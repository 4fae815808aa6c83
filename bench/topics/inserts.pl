# Single-row inserts through pgbench, at the extension's default settings.
#
# A round is one pgbench run that draws the table anew for every insert. The
# contenders differ by less than the machine's speed does from run to run.

use strict;
use warnings;

use Bench::Contenders qw(contenders create_tables);
use Bench::Measure qw(median paired_ratios quantile run_rounds);
use Bench::Report qw(heading median_cell ratio_cell table target);
use Bench::Session;
use File::Temp qw(tempdir);
use List::Util qw(sum);

my $ROUNDS = 21;

# A session's first inserts load libraries and plan; they are not counted.
my $WARM_UP_INSERTS = 200;

# Waiting for the disk hides every other cost, so most cases do not.
# "inserts" is for each client and contender in a round, on average.
my @CASES = (
	{ title => 'one session', clients => 1, sync => 'off', inserts => 1500 },
	{ title => 'two sessions', clients => 2, sync => 'off', inserts => 1500 },
	{ title => 'one session', clients => 1, sync => 'on', inserts => 300 });

my $directory = tempdir(CLEANUP => 1);
my $session = Bench::Session->new;
my @contenders = contenders($session);

sub write_script
{
	my ($table) = @_;
	my $file = "$directory/$table.sql";

	open my $script, '>', $file or die "$file: $!\n";
	print {$script} "INSERT INTO $table (item) VALUES ('tea');\n";
	close $script or die "$file: $!\n";
	return $file;
}

sub run_pgbench
{
	my ($case, @scripts) = @_;

	local $ENV{PGOPTIONS} = "-c synchronous_commit=$case->{sync}";
	open my $output, '-|', qw(pgbench --no-vacuum --protocol=prepared --log),
	  "--log-prefix=$directory/log", (map { "--file=$_" } @scripts),
	  "--client=$case->{clients}", "--jobs=$case->{clients}",
	  '--transactions=' . ($WARM_UP_INSERTS + @scripts * $case->{inserts})
	  or die "pgbench: $!\n";
	my @summary = <$output>;
	close $output or die "pgbench failed:\n", @summary;
	return;
}

# Consume pgbench's logs, one a client. Returns the latencies by contender.
sub read_logs
{
	my %us;

	for my $file (glob "$directory/log.*")
	{
		open my $log, '<', $file or die "$file: $!\n";
		my @lines = <$log>;
		close $log;
		unlink $file;

		for my $line (@lines[ $WARM_UP_INSERTS .. $#lines ])
		{
			my (undef, undef, $latency, $script) = split ' ', $line;

			push @{ $us{ $contenders[$script]{key} } }, $latency;
		}
	}
	return %us;
}

sub summarize
{
	my (@us) = @_;

	return { mean => sum(@us) / @us, p99 => quantile(0.99, @us) };
}

create_tables($session);
my @scripts = map { write_script($_->{key}) } @contenders;

for my $case (@CASES)
{
	my $samples = run_rounds(
		$ROUNDS,
		sub {
			run_pgbench($case, @scripts);
			my %us = read_logs();

			return map { ($_, summarize(@{ $us{$_} })) } keys %us;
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
