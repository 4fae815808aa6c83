# A new connection for every insert, as from an application without a pool.
#
# Nothing here hides the extension's share: the connection is by Unix socket and
# without a password, and the commit does not wait for the disk.

use strict;
use warnings;

use Bench::Contenders qw(create_tables key_contenders);
use Bench::Measure qw(interleave median paired_ratios);
use Bench::Report qw(heading median_cell ratio_cell table target);
use Bench::Server qw(run write_file);
use Bench::Session;
use File::Temp qw(tempdir);

my $ROUNDS = 101;
my $CONNECTIONS = 30;

my @CASES = (
	{ title => 'not preloaded', libraries => '', limit => 1.25 },
	{ title => 'preloaded', libraries => 'snowflake', limit => 1.05 });

my $directory = tempdir(CLEANUP => 1);
my @contenders = do
{
	my $session = Bench::Session->new;

	create_tables($session);
	key_contenders($session, qw(snowflake serial));
};
write_file('>', "$directory/$_", "INSERT INTO $_ (item) VALUES ('tea');")
  for map { $_->{key} } @contenders;

sub connect_and_insert
{
	my ($contender) = @_;
	my ($per_second) = run(
		qw(pgbench --no-vacuum --connect), "--transactions=$CONNECTIONS",
		"--file=$directory/$contender->{key}") =~ /^tps = ([\d.]+)/m;

	return (ms => 1000 / $per_second);
}

for my $case (@CASES)
{
	write_file('>>', "$ENV{PGDATA}/postgresql.conf",
		"shared_preload_libraries = '$case->{libraries}'",
		'synchronous_commit = off');
	run(qw(pg_ctl restart --silent), "--log=$directory/log");

	my $ms = interleave($ROUNDS, \@contenders, \&connect_and_insert)->{ms};

	heading("Connect and insert one row, $case->{title}");
	table(
		[ '', 'ms', '/ bigserial' ],
		map {
			[
				$_->{label},
				median_cell('%.2f', $ms, $_->{key}),
				ratio_cell($ms, $_->{key}, 'serial')
			]
		} @contenders);
	target(
		'Time against bigserial',
		median(paired_ratios($ms, 'snowflake', 'serial')),
		'at most', $case->{limit});
}
