# Bulk calls leave half of max_drift to inserts, can be canceled, and stream.

use strict;
use warnings FATAL => 'all';

use Snowflake::Node;
use Snowflake::Test qw(:all);
use Test::More;
use Time::HiRes qw(time);

my $ENDLESS = 10**15;

my $node = Snowflake::Node->create(
	'main',
	real_clock => 1,
	conf => "snowflake.max_drift = '60s'");

for my $case ([ snowflake_nextvals => 1_600_000_000 ],
	[ snowflake_reserve => 1_700_000_000 ])
{
	my ($function, $epoch) = @$case;
	my $layout = "time:40 sequence:2 epoch=${epoch}000 unit=1s";
	my $waits = $node->status('drift_waits');
	my $session = $node->session;
	my $pid = $session->query_safe('SELECT pg_backend_pid()');
	my $started = time;

	$session->query_until(qr/sent/,
		"\\echo sent\nSELECT $function($ENDLESS, '$layout');\n");
	poll_until("$function to wait",
		sub { $node->status('drift_waits') > $waits });
	$node->sql("SELECT pg_cancel_backend($pid)");
	$session->query('SELECT 1');
	like($session->{stderr}, qr/user request/, "$function: a wait is canceled");
	$session->quit;

	$waits = $node->status('drift_waits');
	my @ids = split /\n/, $node->sql(
		"SELECT snowflake_nextval('$layout') FROM generate_series(1, 20 * 4)");
	my $next_tick = $epoch + ($ids[0] >> 2);

	cmp_ok($next_tick, '>=', $started + 30, "$function borrows half");
	cmp_ok($next_tick, '<=', time + 31, "$function borrows no more");
	is($node->status('drift_waits'),
		$waits, "$function: single calls then borrow without a wait");
}

my $CANCELED = { sqlstate => '57014', cause => qr/statement timeout/ };

# Single calls borrow over eight minutes, and leave their last tick open.
my $FAR = "SET snowflake.max_drift = '10min'; SET snowflake.random_start = off";
my $SECONDS = 'time:40 sequence:3 epoch=0 unit=1s';
$node->sql("$FAR; SELECT count(snowflake_nextval('$SECONDS'))"
	  . ' FROM generate_series(1, 500 * 8 + 1)');
refused_ok(
	$node,
	"$FAR; SET statement_timeout = 100; SELECT snowflake_reserve(2, '$SECONDS')",
	$CANCELED,
	'a bulk call keeps out of a tick that single calls opened beyond half');

refused_ok(
	$node, <<~"SQL",
	SET statement_timeout = 100;
	SELECT count(*) FROM (SELECT snowflake_nextvals($ENDLESS,
		'time:39 sequence:24 epoch=2020-01-01 unit=10ms')) ids;
	SQL
	$CANCELED,
	'a call that never waits is canceled too');

for my $case (
	[ "snowflake_nextvals($ENDLESS)", 1_000_000 ],
	[
		"snowflake_reserve($ENDLESS, 'time:41 sequence:1 epoch=2020-01-01')",
		25_000
	])
{
	my ($call, $rows) = @$case;
	my $memory = 'SELECT sum(total_bytes) FROM pg_backend_memory_contexts';
	my (undef, $before, $after) = split /\n/, $node->sql(<<~"SQL");
		BEGIN;
		DECLARE ids NO SCROLL CURSOR FOR SELECT $call;
		MOVE 10 IN ids;
		$memory;
		$memory;
		MOVE $rows IN ids;
		$memory;
		SQL

	cmp_ok($after - $before, '<', 256 * 1024, "$call: memory stays level");
}

done_testing();
