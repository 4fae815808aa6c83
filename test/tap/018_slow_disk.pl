# A disk so slow that each new horizon has passed by the time it is written.
# A clock that runs very fast has the same effect.

use strict;
use warnings FATAL => 'all';

use Snowflake::Node;
use Snowflake::Test qw(:all);
use Test::More;

my $node = Snowflake::Node->create('main', conf => 'snowflake.max_clock_leap = 0');
my $first = $node->id;
my $session = $node->session;

$node->speed_up_clock(100_000);
my $later = $session->query_safe('SELECT snowflake_nextval()');
my $writes = $session->query_safe('SELECT horizon_writes FROM snowflake_status');
$node->set_clock(0);

increasing_ok([ $first, $later ], 'a call still returns an ID');
cmp_ok($writes, '>', 2, 'though its first horizon came too late');
cmp_ok($writes, '<', 30, 'after a few writes');
$session->quit;

done_testing();
