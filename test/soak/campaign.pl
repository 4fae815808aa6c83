# The soak campaign: rounds of faults under load, each ending in a crash.
# test/soak/run lists the options.

use strict;
use warnings FATAL => 'all';

use POSIX qw(ceil);
use Soak::Clients;
use Soak::Faults;
use Soak::Ledger;
use Soak::Random;
use Soak::Server;
use Test::More;

my ($seed, $ids, $crashes) = @ENV{qw(SEED IDS CRASHES)};
my $ids_a_round = ceil($ids / $crashes);

my $random = Soak::Random->new($seed);
my $ledger = Soak::Ledger->new;
my $server = Soak::Server->create_first;
my $clients = Soak::Clients->new($server, $ledger, Soak::Random->new(~$seed));
my $faults = Soak::Faults->new($server, $clients, $ledger, $random);

my $next_fault = $random->deck(Soak::Faults::while_running());
my $next_keeper_fault = $random->deck(Soak::Faults::of_the_keeper());
my $next_crash = $random->deck(qw(kill_backend kill_keeper));

for my $round (1 .. $crashes)
{
	my $goal = $ledger->ids + $ids_a_round;
	my $contended = $round % 4 == 0;

	# A clock that is quick enough for contention cannot be moved.
	$clients->set_load($contended ? 'contended' : 'mixed');
	$clients->wait_for_progress;
	$faults->inject($_)
	  for $contended ? 'change_worker' : map { $next_fault->() } 1 .. 2;
	$faults->inject($next_keeper_fault->()) if $round % 2;
	$clients->run_until('the IDs of a round', sub { $ledger->ids >= $goal });

	# Only a new postmaster can change between the two kinds of clock.
	if ($round % 4 == 3)
	{
		$faults->inject('kill_postmaster', quick_clock => 1);
	}
	elsif ($round % 20 == 2 || $round == 6)
	{
		# Even the shortest campaign promotes a standby of a promoted standby.
		$faults->inject('fail_over');
	}
	else
	{
		$faults->inject($contended ? 'kill_postmaster' : $next_crash->());
	}
	note "$round crashes, ", $ledger->ids, ' IDs' if $round % 20 == 0;
}
$clients->wait_for_progress;
$clients->drain;

note "seed $seed, ", time - $^T, ' s';
$ledger->report;
$ledger->promises_ok;
cmp_ok($ledger->count($_), '>', 0, "met $_")
  for 'IDs of transactions open at a crash', 'calls refused for the horizon',
  'keepers hit', 'IDs with the keeper frozen',
  map { "faults: $_" } Soak::Faults::of_the_keeper(), 'kill_keeper';

done_testing();
