# Which date a daily serial carries, whatever the clock does.

use strict;
use warnings FATAL => 'all';

use Snowflake::Node;
use Snowflake::Test qw(:all);
use Test::More;

my $MIDNIGHT = 1_924_992_000;    # 2031-01-01 00:00 UTC

my $node = Snowflake::Node->create('main', clock => $MIDNIGHT - HOUR - time);
$node->sql('CREATE SEQUENCE daily; CREATE SEQUENCE eastern');

# The next serial, with the clock that many seconds past midnight.
sub serial_at
{
	my ($seconds, $arguments) = @_;

	$arguments //= "'daily'";
	$node->set_clock($MIDNIGHT + $seconds - time);
	return $node->sql("SELECT snowflake_daily_serial($arguments)");
}

is(serial_at(-1 * HOUR), 20301231000001, 'the first of a day');
is(serial_at(-1 * HOUR), 20301231000002, 'the second');
is(serial_at(-1 * HOUR, "'eastern', 3, 'Asia/Shanghai'"),
	20310101001, 'the zone decides the date');
is(serial_at(0), 20310101000001, 'midnight starts a new count');
is(serial_at(-1 * HOUR), 20310101000002, 'a step back stays on the later day');

$node->crash;
$node->start;
is(serial_at(-1 * HOUR), 20310101000003, 'also after kill -9, with no gap');
is(serial_at(HOUR), 20310101000004, 'a second midnight does not start again');

# A start takes the time from the clock as it then is.
$node->restart;
is(serial_at(HOUR), 20310101000005, 'nor does a restart');
is(serial_at(365 * DAY + HOUR), 20310101000006, 'a leap is not followed');
is(serial_at(DAY + HOUR), 20310102000001, 'and leaves no trace');

is(serial_at(31 * DAY + HOUR), 20310102000002, 'another leap waits');
$node->sql('SELECT snowflake_accept_clock()');
is(serial_at(31 * DAY + HOUR), 20310201000001, 'until it is accepted');

done_testing();
