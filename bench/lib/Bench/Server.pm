# Further servers, for the topics that need more than the one of bench/run.

package Bench::Server;

use strict;
use warnings;

use Exporter qw(import);

our @EXPORT_OK = qw(run write_file);

# run(COMMAND...) returns its output.
sub run
{
	my (@command) = @_;

	open my $pipe, '-|', @command or die "could not run $command[0]: $!\n";
	my $output = join '', readline $pipe;
	close $pipe or die "$command[0] failed\n";
	return $output;
}

sub write_file
{
	my ($mode, $path, @lines) = @_;

	open my $file, $mode, $path or die "could not open $path: $!\n";
	print {$file} map { "$_\n" } @lines;
	close $file or die "could not write $path: $!\n";
	return;
}

# start(PORT [, WAL_SEGMENT_MB]): a new server with the settings and the schema of
# the topic's own. Its files are flushed now, so that no round pays for that.
sub start
{
	my ($class, $port, $segment_mb) = @_;
	$segment_mb //= 16;
	my $data = "$ENV{SANDBOX}/server_$port";
	local $ENV{PGPORT} = $port;

	run(qw(initdb --auth=trust --no-locale --encoding=UTF8),
		"--username=$ENV{PGUSER}", "--wal-segsize=$segment_mb", $data);
	write_file('>>', "$data/postgresql.conf",
		"include '$ENV{PGDATA}/postgresql.conf'",
		"port = $port", 'min_wal_size = ' . 5 * $segment_mb);
	run(qw(pg_ctl start --silent), "--pgdata=$data", "--log=$data/log");
	run(qw(psql --no-psqlrc --quiet --set=ON_ERROR_STOP=1 --file=bench/schema.sql));
	return bless { port => $port, data => $data }, $class;
}

sub remove
{
	my ($self) = @_;

	run(qw(pg_ctl stop --silent --mode=immediate), "--pgdata=$self->{data}");
	run('rm', '-rf', $self->{data});
	return;
}

1;
