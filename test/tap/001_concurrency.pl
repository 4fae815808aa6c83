# Many sessions in several databases draw from one generator.

use strict;
use warnings FATAL => 'all';

use Snowflake::Load;
use Snowflake::Node;
use Snowflake::Test qw(:all);
use Test::More;

my $node =
  Snowflake::Node->create('main', real_clock => 1, databases => ['other']);

my $load = Snowflake::Load->start(
	$node,
	clients => 16,
	flat_out => 1,
	databases => [qw(postgres other)]);
$load->wait_for_progress;
$load->finish_ok('32 clients over two databases');

is($node->status('clock_state, rollback_waits, clock_rollbacks'),
	'ok|0|0', 'contention is not mistaken for a step back');

done_testing();
