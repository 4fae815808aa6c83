# Single-row inserts through pgbench.
#
# A round is one pgbench run that draws the table anew for every insert. The
# contenders differ by less than the machine's speed does from run to run.
package Bench::Inserts;

use strict;
use warnings;

use Bench::Measure qw(quantile run_rounds);
use Bench::Server qw(run);
use Exporter qw(import);
use File::Temp qw(tempdir);
use List::Util qw(sum);

our @EXPORT_OK = qw(insert_rate time_inserts);

my $ROUNDS = 21;

# A session's first inserts load libraries and plan; they are not counted.
my $WARM_UP_INSERTS = 200;

my $directory = tempdir(CLEANUP => 1);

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
	my (@contenders) = @_;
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

# time_inserts(CASE, CONTENDER...): the samples of "mean" and "p99". The case has
# "clients", "sync" for synchronous_commit, and "inserts", which is for each client
# and contender in a round, on average.
sub time_inserts
{
	my ($case, @contenders) = @_;
	my @scripts = map { write_script($_->{key}) } @contenders;

	return run_rounds(
		$ROUNDS,
		sub {
			run_pgbench($case, @scripts);
			my %us = read_logs(@contenders);

			return map { ($_, summarize(@{ $us{$_} })) } keys %us;
		});
}

# insert_rate(CASE, CONTENDER): inserts a second into that one table, so that a queue can
# form. It counts three seconds, after those in which the sessions start and plan.
sub insert_rate
{
	my ($case, $contender) = @_;
	my $script = write_script($contender->{key});

	local $ENV{PGOPTIONS} = "-c synchronous_commit=$case->{sync}";
	my $output = run('sh', '-c', 'pgbench "$@" 2>&1', 'sh', "--file=$script", "--client=$case->{clients}",
		qw(--no-vacuum --protocol=prepared --jobs=2 --progress=1),
		'--time=' . (5 + int($case->{clients} / 50)));
	my @rates = ($output =~ /^progress: [\d.]+ s, ([\d.]+) tps/mg)[ -3 .. -1 ];

	return sum(@rates) / @rates;
}

1;
