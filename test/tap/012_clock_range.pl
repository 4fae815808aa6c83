# A clock outside the layout's life gives an error, never a wrapped ID.

use strict;
use warnings FATAL => 'all';

use Snowflake::Node;
use Snowflake::Test qw(:all);
use Test::More;

my $EPOCH = id_time(0);
my $LAST_TICK = id_time(~0 >> 1);

my $node = Snowflake::Node->create('main', clock => $EPOCH - YEAR - time);

refused_ok(
	$node,
	'SELECT snowflake_nextval()',
	{ sqlstate => '22008', cause => qr/epoch/, hint => qr/clock/ },
	'a clock before the epoch is refused');

$node->set_clock(0);
my @ids = follows_clock_ok($node, 'setting the clock is enough');

$node->stop;
$node->set_clock(DAY - time);
$node->start;
push @ids, $node->id;
is($node->status('clock_state'),
	'behind', 'on a server with a history, a boot in 1970 is a step back');

$node->set_clock(MINUTE);
push @ids, follows_clock_ok($node, 'and its correction is not a leap');

$node->stop;
$node->set_clock($LAST_TICK + DAY - time);
$node->start;
refused_ok(
	$node,
	'SELECT snowflake_nextval()',
	{ sqlstate => '2200H', cause => qr/2089/, hint => qr/\w/ },
	'a clock past the last tick is refused');

$node->set_clock(2 * MINUTE);
push @ids, follows_clock_ok($node, 'the refused reading harms no later call');

increasing_ok(\@ids, 'IDs increase throughout');

done_testing();
