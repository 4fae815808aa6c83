# Single-row inserts while every flush takes 100 ms.
#
# With asynchronous commit, bigserial never waits for such a disk, and nor should
# we. After one warming call every insert counts, so no round is left out.

use strict;
use warnings;

use Bench::Contenders qw(create_tables key_contenders);
use Bench::Measure qw(median);
use Bench::Report qw(heading ratio_cell table target);
use Bench::Server qw(run write_file);
use Bench::Session;
use List::Util qw(max shuffle);

my $ROUNDS = $ENV{ROUNDS} || 7;
my $CLIENTS = 4;
my $TURN_SECONDS = 2;
my $PAUSE_SECONDS = 2;

my $shim = "$ENV{SANDBOX}/slow_flush.so";
my $marker = "$ENV{SANDBOX}/slow_flush.on";

run($ENV{CC} || 'cc', qw(-shared -fPIC -D_GNU_SOURCE -o),
	$shim, qw(bench/slow_flush.c -ldl));

# Whoever starts a WAL segment flushes it, whatever its key, so use a large one.
my $server = do
{
	local $ENV{LD_PRELOAD} = $shim;
	local $ENV{SLOW_FLUSH_MARKER} = $marker;
	Bench::Server->start($ENV{PGPORT} + 1, 128);
};

local $ENV{PGPORT} = $server->{port};
local $ENV{PGOPTIONS} = '-c synchronous_commit=off -c lock_timeout=20ms';
my $session = Bench::Session->new;
my @contenders = key_contenders($session, qw(snowflake serial));

# An error would end pgbench's client. Caught, it shows as a missing row.
create_tables($session);
$session->query(<<~"SQL") for map { $_->{key} } @contenders;
	CREATE FUNCTION into_$_() RETURNS void LANGUAGE plpgsql AS \$\$
	BEGIN
		INSERT INTO $_ (item) VALUES ('tea');
	EXCEPTION WHEN OTHERS THEN
		RAISE LOG 'insert failed: %', SQLERRM;
	END \$\$
	SQL

# Each kind of turn returns the milliseconds of its inserts. Busy clients rest
# for a millisecond, so that none is timed while it queues for a core.
sub busy_turn
{
	my ($key) = @_;
	my $prefix = "$ENV{SANDBOX}/slow_disk";

	write_file('>', "$prefix-script", "SELECT into_$key();", '\sleep 1 ms');
	run(qw(pgbench --no-vacuum --protocol=prepared --log),
		"--log-prefix=$prefix", "--file=$prefix-script",
		"--client=$CLIENTS", "--time=$TURN_SECONDS");

	my @logs = glob "$prefix.*";
	my @ms = map { (split ' ')[2] / 1000 - 1 } split /\n/, run('cat', @logs);
	unlink @logs;
	return @ms;
}

sub turn_after_pause
{
	my ($key) = @_;

	sleep $PAUSE_SECONDS;
	return $session->time_ms("SELECT into_$key()");
}

sub count_rows
{
	my ($key) = @_;

	return ($session->query("SELECT count(*) FROM $key"))[0];
}

sub compare
{
	my ($title, $turn) = @_;
	my (%ms, %longest, %failed);

	for (1 .. $ROUNDS)
	{
		for my $key (shuffle map { $_->{key} } @contenders)
		{
			my $rows = count_rows($key);
			my @ms = $turn->($key);

			push @{ $ms{$key} }, @ms;
			push @{ $longest{$key} }, max(@ms);
			$failed{$key} += @ms - (count_rows($key) - $rows);
		}
	}

	heading("Flushes of 100 ms, $title");
	table(
		[
			'', 'inserts', 'failed', 'median, ms', 'longest, ms',
			"a turn's longest / bigserial"
		],
		map {
			[
				$_->{label},
				scalar @{ $ms{ $_->{key} } },
				$failed{ $_->{key} },
				sprintf('%.2f', median(@{ $ms{ $_->{key} } })),
				sprintf('%.1f', max(@{ $ms{ $_->{key} } })),
				ratio_cell(\%longest, $_->{key}, 'serial')
			]
		} @contenders);
	target('Longest call, ms', max(@{ $ms{snowflake} }), 'at most', 50);
	target('Failed inserts', $failed{snowflake}, 'at most', 0);
	return;
}

write_file('>', $marker);
die "The disk is not slow: this system ignores LD_PRELOAD.\n"
  if $session->time_ms('CHECKPOINT') < 100;
$session->query('SELECT snowflake_nextval()');

compare("$CLIENTS busy sessions", \&busy_turn);
compare("after a pause of $PAUSE_SECONDS s", \&turn_after_pause);

undef $session;
$server->remove;
