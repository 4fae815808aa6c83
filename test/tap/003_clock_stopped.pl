# A clock that stands still neither blocks the generator nor repeats an ID.

use strict;
use warnings FATAL => 'all';

use Snowflake::Load;
use Snowflake::Node;
use Snowflake::Test qw(:all);
use Test::More;

my $node = Snowflake::Node->create('main');
my $load = Snowflake::Load->start($node, clients => 4);

$node->stop_clock;
poll_until('the stop to be noticed',
	sub { $node->status('clock_state') eq 'behind' });
$load->wait_for_progress;

# With no drift allowed, only the steady clock can open another tick.
my @ids = split /\n/, $node->sql(<<'SQL');
SET snowflake.max_drift = 0;
SELECT snowflake_nextval() FROM generate_series(1, 5 * 4096);
SQL
increasing_ok(\@ids, 'five ticks of IDs while the clock stands still');
is($node->count_in_log(qr/snowflake clock fault began/),
	1, 'the stop is logged once');

$node->set_clock(MINUTE);
poll_until('the fault to end', sub { $node->status('clock_state') eq 'ok' });
$load->wait_for_progress;
$load->finish_ok('a stopped clock');

is($node->count_in_log(qr/snowflake clock fault ended/),
	1, 'the end is logged once');
follows_clock_ok($node, 'IDs follow the clock once it runs again');

done_testing();
