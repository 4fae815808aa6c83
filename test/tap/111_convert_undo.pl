# Undoing the online conversion under load, from each statement before the swap.

use strict;
use warnings FATAL => 'all';

use List::Util qw(first);
use Snowflake::Shop;
use Test::More;

my $shop = Snowflake::Shop->create(4000);
my $clients = $shop->start_clients;
my $original = $shop->schema;

sub undo_ok
{
	my ($name) = @_;
	local $Test::Builder::Level = $Test::Builder::Level + 1;

	$shop->run($_) for $shop->plan(undo => 1);
	return is($shop->schema, $original, "undone $name");
}

is_deeply([ $shop->plan(undo => 1) ], [], 'at first there is nothing to undo');
my @plan = $shop->plan;
is($shop->schema, $original, 'planning changes nothing');

my $swap = first { $plan[$_] =~ /\bswap\(/ } 0 .. $#plan;
for my $last (0 .. $swap - 1)
{
	$shop->run(join ";\n", @plan[ 0 .. $last ]);
	isnt($shop->schema, $original, 'the first statement shows in a dump')
	  if $last == 0;
	undo_ok('after ' . substr $plan[$last], 0, 70);
}

my $build = first { $plan[$_] =~ /^CREATE/ } 0 .. $#plan;
$shop->run(join ";\n", @plan[ 0 .. $build - 1 ]);
$shop->interrupt($plan[$build]);
undo_ok('after a failed index build');
is($shop->run('SELECT count(*) FROM pg_index WHERE NOT indisvalid'),
	0, 'with the invalid index, which no dump shows');

is_deeply([ $shop->plan ], \@plan, 'the plan is then as it was at first');
$shop->run(join ";\n", @plan);
$clients->finish_ok('undone and done');
$shop->ledger_ok('undone and done');
$shop->converted_ok('undone and done');

done_testing();
