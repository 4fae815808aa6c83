# A leap forward beyond max_clock_leap is followed only once it is accepted.

use strict;
use warnings FATAL => 'all';

use Snowflake::Load;
use Snowflake::Node;
use Snowflake::Test qw(:all);
use Test::More;

my $node = Snowflake::Node->create('main');
my $load = Snowflake::Load->start($node, clients => 4);

$node->set_clock(10 * YEAR);
$load->wait_for_progress for 1 .. 3;
is($node->status('clock_state, clock_leaps'),
	'ahead|1', 'the status shows the leap');
is($node->count_in_log(qr/snowflake clock fault began/),
	1, 'the leap is logged once');

$node->set_clock(0);
$load->wait_for_progress;
my @ids = $load->finish_ok('10 years ahead, then corrected');
cmp_ok(id_time($ids[-1]), '<', time + MINUTE, 'no ID followed the leap');
is($node->status('clock_state'), 'ok', 'the correction ends the fault');
is($node->count_in_log(qr/snowflake clock fault ended/),
	1, 'the end is logged once');

$node->restart;
@ids = ($ids[-1]);
push @ids,
  follows_clock_ok($node, 'the leap left no trace in the horizon', lead => 1);

$node->step_clock(6 * DAY);
push @ids, follows_clock_ok($node, 'a leap of 6 days is followed by default');

$node->step_clock(8 * DAY);
push @ids, $node->id;
cmp_ok(id_time($ids[-1]), '<', time + 7 * DAY, 'a leap of 8 days is not');

$node->sql('CREATE ROLE app');
refused_ok(
	$node,
	'SET ROLE app; SELECT snowflake_accept_clock()',
	{ sqlstate => '42501', cause => qr/snowflake_accept_clock/ },
	'an ordinary role cannot accept a leap');

$node->sql('SELECT snowflake_accept_clock()');
push @ids, follows_clock_ok($node, 'an accepted leap is followed');
is($node->status('clock_state'), 'ok', 'accepting ends the fault');

$node->step_clock(YEAR);
push @ids,
  follows_clock_ok(
	$node,
	'max_clock_leap = 0 follows every leap',
	setup => 'SET snowflake.max_clock_leap = 0');

$node->step_clock(2 * HOUR);
push @ids,
  $node->sql(
	q{SET snowflake.max_clock_leap = '1h'; SELECT snowflake_nextval()});
cmp_ok(id_time($ids[-1]) - id_time($ids[-2]),
	'<', HOUR, 'max_clock_leap = 1h does not follow 2 hours');

$node->stop;
$node->step_clock(YEAR);
$node->start;
push @ids, follows_clock_ok($node, 'the first reading of a start is trusted');

increasing_ok(\@ids, 'IDs increase through all the leaps');

done_testing();
