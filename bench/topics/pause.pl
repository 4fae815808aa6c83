# A single-row insert on a server that has been idle for two seconds.
#
# Only the first insert after a pause counts: it renews the horizon for every
# session, and warms the server for whichever contender comes second. To get
# enough pauses in a minute, several servers pause at once, and are visited in
# turn at even intervals. A visit is one insert, by one contender.

use strict;
use warnings;

use Bench::Contenders qw(create_tables key_contenders);
use Bench::Measure qw(median paired_ratios);
use Bench::Report qw(heading median_cell ratio_cell table target);
use Bench::Server;
use Bench::Session;
use List::Util qw(shuffle);
use Time::HiRes qw(sleep);

my $PAUSE_SECONDS = 2;
my $SERVERS = 12;

# A round gives one pair of inserts on each server.
my $ROUNDS = $ENV{ROUNDS} || 8;

my @servers = map { Bench::Server->start($ENV{PGPORT} + $_) } 1 .. $SERVERS;
my @contenders = key_contenders(Bench::Session->new, qw(snowflake serial));
my @keys = map { $_->{key} } @contenders;

sub connect_to
{
	my ($server) = @_;
	local $ENV{PGPORT} = $server->{port};
	my $session = Bench::Session->new;

	create_tables($session);
	for my $key (@keys)
	{
		$session->query(
			"PREPARE into_$key AS INSERT INTO $key (item) VALUES ('tea')");
		$session->query("EXECUTE into_$key") for 1 .. 10;
	}
	return $session;
}

# The intervals vary a little, so as not to keep step with a background process.
sub rest
{
	sleep $PAUSE_SECONDS / $SERVERS * (1 + rand 0.1);
	return;
}

# Two laps of the servers. On half of them, drawn at random, ours goes first.
sub add_round
{
	my ($us, @sessions) = @_;
	my @first = shuffle map { $_ % 2 } 0 .. $#sessions;

	for my $lap (0, 1)
	{
		for my $i (0 .. $#sessions)
		{
			my $key = $keys[ $first[$i] ^ $lap ];

			rest();
			$us->{$key}[ $us->{pairs} + $i ] =
			  1000 * $sessions[$i]->time_ms("EXECUTE into_$key");
		}
	}
	$us->{pairs} += @sessions;
	return;
}

my @sessions = map { connect_to($_) } @servers;

for my $sync (qw(on off))
{
	my $us = { pairs => 0 };

	for my $session (@sessions)
	{
		rest();
		$session->query("SET synchronous_commit = $sync");
		$session->time_ms("EXECUTE into_$_") for @keys;
	}
	add_round($us, @sessions) for 1 .. $ROUNDS;

	heading("An insert after a pause of $PAUSE_SECONDS s, "
		  . "synchronous_commit $sync, $us->{pairs} pairs");
	table(
		[ '', 'median, us', 'time / bigserial' ],
		map {
			[
				$_->{label},
				median_cell('%.0f', $us, $_->{key}),
				ratio_cell($us, $_->{key}, 'serial')
			]
		} @contenders);
	target(
		'Time against bigserial',
		median(paired_ratios($us, 'snowflake', 'serial')),
		'at most', 1.1);
}

@sessions = ();
$_->remove for @servers;
