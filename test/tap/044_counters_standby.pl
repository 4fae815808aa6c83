# A commit that took a segment, a daily serial or reserved IDs waits for
# synchronous standbys.

use strict;
use warnings FATAL => 'all';

use Snowflake::Node;
use Snowflake::Test qw(:all);
use Test::More;

my %CALLS = (
	segment => "lower(snowflake_segment('blocks'))",
	reservation => '(SELECT max(last_id) FROM snowflake_reserve(20000))',
	'daily serial' => "snowflake_daily_serial('daily')");
my @NAMES = sort keys %CALLS;

my $primary =
  Snowflake::Node->create('primary', real_clock => 1, streaming => 1);
$primary->sql(<<~'SQL');
	CREATE SEQUENCE blocks INCREMENT 1000 START 1000;
	CREATE SEQUENCE daily;
	SQL
my $standby = $primary->create_standby('standby', clock => -1 * HOUR);

refused_ok(
	$standby,
	"SELECT $CALLS{$_}",
	{ sqlstate => '25006', cause => qr/snowflake_\w+\(\)/ },
	"$_: refused on a standby") for @NAMES;
$standby->stop;

# After this, nextval() has no WAL of its own to write for the next segment.
$primary->sql("SELECT $CALLS{$_}") for @NAMES;
$primary->configure(synchronous_standby_names => '*');
$primary->reload;

# Sessions begin to wait only once the checkpointer has seen the setting.
$primary->sql('CHECKPOINT');
$primary->sql("SET synchronous_commit = local; SELECT $CALLS{$_}") for @NAMES;

# An open transaction moves the horizon, so that the reservation need not.
my $mover = $primary->session;
$mover->query_safe(
	'BEGIN; SELECT snowflake_advance(' . id_at(time + MINUTE) . ')');

my %sessions;
for my $name (@NAMES)
{
	my $session = $sessions{$name} = $primary->session;
	my $pid = $session->query_safe('SELECT pg_backend_pid()');
	my $wait;

	$session->query_until(qr/sent/,
		"\\echo sent\nSELECT $CALLS{$name} AS taken \\gset\n");
	poll_until(
		'the commit to wait or end',
		sub {
			$wait = $primary->sql(<<~"SQL");
				SELECT wait_event FROM pg_stat_activity
				WHERE pid = $pid AND query LIKE '%taken%'
				  AND (wait_event = 'SyncRep' OR state = 'idle')
				SQL
		});
	is($wait, 'SyncRep', "$name: the commit waits for the standby");
}

$standby->start;
my %taken = map { $_ => $sessions{$_}->query_safe('SELECT :taken') } @NAMES;
$_->quit for $mover, values %sessions;

$primary->crash;
$standby->promote;
increasing_ok([ $taken{$_}, $standby->sql("SELECT $CALLS{$_}") ],
	"$_: the promoted standby continues above it") for @NAMES;

done_testing();
