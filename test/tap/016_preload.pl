# The generator works the same with and without shared_preload_libraries, and a
# server can change between the two.

use strict;
use warnings FATAL => 'all';

use Snowflake::Load;
use Snowflake::Node;
use Snowflake::Test qw(:all);
use Test::More;

my $node =
  Snowflake::Node->create('main', preload => 1, databases => ['other']);

is($node->status('preloaded'), 't', 'preloaded');

my $load = Snowflake::Load->start(
	$node,
	clients => 2,
	databases => [qw(postgres other)]);
$node->step_clock(-1 * HOUR);
$load->wait_for_progress;
my @ids = ($load->finish_ok('preloaded, with the clock 1 h back'))[-1];

$node->crash;
$node->configure(shared_preload_libraries => undef);
$node->start;
push @ids, $node->id;
is($node->status('preloaded'), 'f', 'not preloaded');

$node->crash;
$node->configure(shared_preload_libraries => 'snowflake');
$node->start;
push @ids, $node->id('other');
increasing_ok(\@ids, 'the horizon carries over, both ways');

done_testing();
