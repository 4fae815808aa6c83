# Clones of a running server each lease a number of their own.

use strict;
use warnings FATAL => 'all';

use Snowflake::Fleet;
use Snowflake::Test qw(:all);
use Test::More;

my $fleet = Snowflake::Fleet->create;
my $origin = $fleet->add('origin');

$fleet->ids($origin, 100);
$origin->backup('base');

my @clones = map { $fleet->add("clone$_", from => $origin) } 1 .. 3;
my @nodes = ($origin, @clones);

$fleet->load(@nodes);
$fleet->wait_for_progress(@nodes) for 1 .. 2;

my @numbers = map { $_->status('worker_id') } @nodes;
is_deeply([ sort @numbers ], [ 0 .. 3 ], 'they take the lowest four numbers');
is( $fleet->holders,
	join("\n", sort map { "$numbers[$_] " . $nodes[$_]->name . ' held' } 0 .. 3),
	'the registry shows who has which');
is($origin->count_in_log(qr/snowflake leased/),
	1, 'the original keeps its first lease');
$fleet->finish_ok;

done_testing();
