# snowflake_advance moves the horizon forward, snowflake_reset_horizon back.

use strict;
use warnings FATAL => 'all';

use Snowflake::Node;
use Snowflake::Test qw(:all);
use Test::More;

my $node = Snowflake::Node->create(
	'main',
	real_clock => 1,
	databases => ['other']);

# The highest ID that any server could make at that distance from now.
sub foreign_id
{
	my ($seconds) = @_;
	return id_at(time + $seconds) | (1 << 22) - 1;
}

$node->sql('CREATE ROLE app');
for my $call ('snowflake_advance(1)', 'snowflake_reset_horizon()')
{
	refused_ok(
		$node,
		"SET ROLE app; SELECT $call",
		{ sqlstate => '42501', cause => qr/snowflake_/ },
		"an ordinary role cannot call $call");
}

refused_ok(
	$node,
	'SELECT snowflake_advance(-1)',
	{ sqlstate => '22023', cause => qr/negative/, hint => qr/\w/ },
	'a negative ID is refused');

$node->sql('SELECT snowflake_advance(' . foreign_id(-1 * DAY) . ')');
follows_clock_ok($node, 'advancing to an old ID changes nothing');

my $loaded = foreign_id(HOUR);
$node->sql("SELECT snowflake_advance($loaded)");
increasing_ok(
	[ $loaded, $node->id, $node->id('other') ],
	'every database continues above a loaded ID');

$loaded = foreign_id(2 * HOUR);
$node->sql("SELECT snowflake_advance($loaded)");
$node->crash;
$node->start;
increasing_ok([ $loaded, $node->id('other') ], 'an advance survives a crash');

$loaded = foreign_id(YEAR);
refused_ok(
	$node,
	"SELECT snowflake_advance($loaded)",
	{ sqlstate => '22023', cause => qr/max_clock_leap/, hint => qr/force/ },
	'an advance beyond max_clock_leap is refused');
cmp_ok(id_time($node->id), '<', time + DAY, 'and moves nothing');

$node->sql("SELECT snowflake_advance($loaded, force => true)");
increasing_ok([ $loaded, $node->id, $node->id('other') ],
	'unless it is forced');

my $session = $node->session;
$session->query_safe('SELECT snowflake_nextval()');

$node->sql('SELECT snowflake_reset_horizon()');
follows_clock_ok($node, 'a reset returns to the clock', lead => 1);
cmp_ok(
	id_time($session->query_safe('SELECT snowflake_nextval()')),
	'<',
	time + MINUTE,
	'in open sessions too');
$session->quit;

refused_ok(
	$node,
	'SELECT snowflake_nextval()',
	{
		sqlstate => '55000',
		cause => qr/horizon/,
		hint => qr/snowflake_reset_horizon/
	},
	'a database that has not been reset refuses',
	'other');
$node->sql('SELECT snowflake_reset_horizon()', 'other');

$node->crash;
$node->start;
follows_clock_ok(
	$node, "the reset of $_ survives a crash",
	database => $_,
	lead => 1) for qw(postgres other);

# Within max_clock_leap, only the record of the reset holds a database back.
$node->sql("SET snowflake.max_drift = '2d';"
	  . 'SELECT snowflake_advance('
	  . foreign_id(DAY) . ')');
cmp_ok(
	id_time($node->sql("SET statement_timeout = '20s'; SELECT snowflake_nextval()", 'other')),
	'>',
	time + HOUR,
	"one session's large max_drift does not make others wait off an advance");
$node->sql('SELECT snowflake_reset_horizon()');
$node->restart;
refused_ok(
	$node,
	'SELECT snowflake_nextval()',
	{ sqlstate => '55000', cause => qr/given up/ },
	'a database cannot bring back a horizon that was given up',
	'other');

done_testing();
