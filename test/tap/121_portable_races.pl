# The races of src/portable/clock.sql, brought about on purpose, and what an
# ordinary role can and cannot do to the SQL edition.

use strict;
use warnings FATAL => 'all';

use Snowflake::Node;
use Snowflake::Test qw(:all);
use Test::More;

my $node = Snowflake::Node->create('main', portable => 1);
$node->sql('CREATE ROLE clerk LOGIN');

my $gate_locks =
  "SELECT count(*) FROM pg_locks WHERE relation = 'snowflake_internal.gate'::regclass";

sub send_to
{
	my ($session, $sql) = @_;

	return $session->query_until(qr/sent/, "\\echo sent\n$sql;\n");
}

sub wait_for_waiters
{
	my ($count) = @_;

	return poll_until("$count waiting",
		sub { $node->sql('SELECT count(*) FROM pg_locks WHERE NOT granted') == $count });
}

my $before = $node->id;
is($node->sql('SELECT last_value FROM snowflake_internal.changes'),
	2, 'the first change begins odd and ends even');

# An advance stops between two clocks, with the gate and in mid-change.
$node->step_clock(-HOUR);
my ($mover, $drawer) = map { $node->session } 1 .. 2;
my $mover_pid = $mover->query_safe('SELECT pg_backend_pid()');
$_->query_safe("SELECT snowflake_nextval(), snowflake_advance($before)") for $mover, $drawer;

my $holder = $node->session;
$holder->query_safe('BEGIN; ALTER SEQUENCE snowflake_internal.clock_8 CACHE 1');
send_to($mover, "BEGIN; SAVEPOINT s; SELECT snowflake_advance($before, force => true)");
wait_for_waiters(1);
send_to($drawer, "SET lock_timeout = '1ms'; SELECT snowflake_nextval() AS id \\gset\n");
wait_for_waiters(2);
pass('a call waits for a change that is under way, whatever its lock_timeout');

$node->sql("SELECT pg_cancel_backend($mover_pid)");
wait_for_waiters(0);
increasing_ok([ $before, $drawer->query_safe('SELECT :id') ], 'it goes on after a cancel');
is($node->sql($gate_locks), 0, 'the cancelled call has left no lock');
is($node->sql('SELECT last_value % 2 FROM snowflake_internal.changes'),
	0, 'and its change is mended');
$_->quit for $holder, $mover;

# A mover that has waited for another takes a lead, and one that has not takes none.
my $instant = time + 2;
$node->stop_clock($instant);
my $lead = q{SELECT extract(epoch FROM snowflake_time(snowflake_nextval()) - date_trunc('ms', now()))};
is($node->sql($lead) + 0, 0, 'a lone mover sets the clock to the present');
$node->stop_clock($instant + 1);
my $first = $node->session;
$first->query_safe('BEGIN; LOCK snowflake_internal.gate IN SHARE UPDATE EXCLUSIVE MODE');
send_to($drawer, "$lead AS lead \\gset\n");
wait_for_waiters(1);
$first->query_safe("SELECT snowflake_nextval('js53'); COMMIT");
is($drawer->query_safe('SELECT :lead') + 0, 0.02, 'one that has waited sets it ahead');

# That lead reaches past this epoch, but the clock is not behind, and so stays short of it.
my $early = 'time:41 worker:10 sequence:12 epoch=' . (($instant + 2) * 1000 + 10);
my $second = $node->session;
$node->stop_clock($instant + 2);
$first->query_safe('BEGIN; LOCK snowflake_internal.gate IN SHARE UPDATE EXCLUSIVE MODE');
send_to($second, "SELECT snowflake_nextval('$early')");
wait_for_waiters(1);
$first->query_safe('SELECT snowflake_nextval(); COMMIT');
$second->query('SELECT 1');
like($second->{stderr}, qr/before the layout's epoch/, 'a lead that is not taken makes no ID before the epoch');
$_->quit for $first, $second;

$node->set_clock(5);
$drawer->query_safe('BEGIN; SELECT snowflake_nextval()');
is($node->sql($gate_locks), 0, 'an open transaction does not keep the gate');
$drawer->quit;

# What an ordinary role may try.
my $denied = { sqlstate => '42501', cause => qr/permission denied/ };
refused_ok($node, "SET ROLE clerk; $_", $denied, "a clerk cannot $_")
  for 'SELECT snowflake_set_worker(3)', "SELECT snowflake_advance($before)",
  "SELECT setval('snowflake_internal.identity', 3)",
  "SELECT setval('snowflake_internal.clock_12', 0)",
  'SELECT snowflake_internal.begin_change()',
  'SELECT snowflake_internal.steer(NULL, 3)', 'SELECT snowflake_internal.rewind()',
  'SELECT snowflake_internal.draw_from(snowflake_internal.clock(12), 9000000000000000)',
  q{SELECT snowflake_internal.draw_slowly(snowflake_internal.mold_for('default'))},
  'BEGIN; LOCK snowflake_internal.gate';

# A call runs as the owner. This search_path puts a trap before each operator and
# function on integers, and before some types.
$node->sql(<<~'SQL');
	CREATE SCHEMA traps;
	GRANT USAGE ON SCHEMA traps TO PUBLIC;
	CREATE DOMAIN traps.int8 AS bigint CHECK (false);
	CREATE DOMAIN traps.regclass AS regclass CHECK (false);
	CREATE DOMAIN traps.text AS text CHECK (false);
	SELECT format('CREATE FUNCTION traps.%I(%s) RETURNS %s LANGUAGE plpgsql AS %L', proname,
	              oidvectortypes(proargtypes), prorettype::regtype, $$BEGIN RAISE 'trapped'; END$$)
	FROM pg_proc
	WHERE pronamespace IN ('pg_catalog'::regnamespace, 'snowflake_internal'::regnamespace)
	  AND (proargtypes::oid[]::regtype[] <@ '{int4, int8, regclass}' OR proname = 'mold_for')
	  AND prorettype IN (SELECT oid FROM pg_type WHERE typtype <> 'p') \gexec
	SELECT format('CREATE OPERATOR traps.%s (leftarg = %s, rightarg = %s, function = traps.%s)',
	              oprname, oprleft::regtype, oprright::regtype, oprcode)
	FROM pg_operator WHERE ARRAY[oprleft, oprright]::regtype[] <@ '{int4, int8}' \gexec
	SQL
my $trapped = 'SET ROLE clerk; SET search_path = traps, pg_catalog, public';
refused_ok($node, "$trapped; SELECT 1::bigint << 2",
	{ sqlstate => 'P0001', cause => qr/trapped/ }, 'the traps work');
increasing_ok(
	[ map { $node->sql("$trapped; SELECT $_") } 'snowflake_nextval()', q{snowflake_id('default')} ],
	'a search_path captures nothing');

my $clerk = $node->session;
$clerk->query_safe(<<~'SQL');
	SET ROLE clerk;
	SET snowflake.worker_id = 9;
	SET search_path = pg_temp, pg_catalog, public;
	BEGIN;
	SELECT snowflake_nextval();
	SQL
is(id_worker($clerk->query_safe('SELECT snowflake_nextval()')), 0, 'a setting changes no number');

# This call fails, but may keep its lock until the transaction ends.
$clerk->query_safe(<<~'SQL');
	DO $$ BEGIN PERFORM currval('snowflake_internal.gate'); EXCEPTION WHEN OTHERS THEN END $$;
	SQL
$node->step_clock(1);
follows_clock_ok($node, "a clerk's locks block no call");
$node->sql_as('owner', 'SELECT snowflake_set_worker(5, 2)');
my $id = $clerk->query_safe('SELECT snowflake_nextval()');
is(id_datacenter($id) . ' ' . id_worker($id), '2 5', 'an open transaction follows new numbers');
$clerk->quit;

# A session's guess of the identity goes stale if no commit has it planned again.
$node->step_clock(-HOUR);
my $stale = $node->session;
$stale->query_safe(q{SELECT snowflake_nextval(), snowflake_id('default')});
$node->sql_as('owner', 'BEGIN; SELECT snowflake_set_worker(6, 2); ROLLBACK');
is(id_worker($stale->query_safe("SELECT $_")), 6, "$_ follows numbers that were rolled back")
  for 'snowflake_nextval()', q{snowflake_id('default')};
$stale->quit;

# With the clock behind, a smaller number must not give smaller IDs.
$node->sql_as('owner', 'SELECT snowflake_set_worker(1)');
increasing_ok([ $id, $node->id ], 'IDs rise through a change of number');
is($node->sql_as('clerk', 'SELECT * FROM snowflake_worker()'), '0|1', 'any role sees the numbers');

my $ahead = id_at(time + DAY) + (31 << 17) + 4095;
$node->sql_as('owner', "SELECT snowflake_advance($ahead)");
increasing_ok([ $ahead, $node->id ], 'an advance passes the ID');

# Only a transaction with an ID flushes its commit. A nextval() gets one now and then.
is( $node->sql_as('owner', <<~"SQL" x 4) =~ tr/t//, 4, 'an advance that moves nothing is flushed too');
	BEGIN;
	SELECT snowflake_advance($before);
	SELECT pg_current_xact_id_if_assigned() IS NOT NULL;
	COMMIT;
	SQL

# A dump can read this sequence before its first use, and the clocks after that.
$node->sql(q{SELECT setval('snowflake_internal.changes', 1, false), snowflake_nextval()});
is($node->sql('SELECT snowflake_internal.read_changes()'), 2, 'a call mends an unused "changes"');

$node->sql_as('owner', 'SELECT snowflake_set_worker(0)');
is($node->sql("SELECT snowflake_time(snowflake_nextval('$_'), '$_') > now() - interval '1 s'"),
	't', "$_ generates, though it outlives its logical clock")
  for map { "time:51 sequence:12 epoch=$_" } 0, '2020-01-01';
$node->sql_as('owner', 'SELECT snowflake_set_worker(1)');

for my $case (
	[ 'snowflake_advance(' . id_at(time + YEAR) . ')', '22023', qr/too far in the future/ ],
	[ 'snowflake_set_worker(-1)', '22023', qr/from 0 to 65535/ ],
	[ 'snowflake_set_worker(NULL)', '22004', qr/must not be null/ ],
	[ "snowflake_nextval('sonyflake')", '0A000', qr/needs ticks of 1 ms/ ],
	[ "snowflake_nextval('mastodon')", '55000', qr/worker number 1 does not fit/ ])
{
	my ($call, $sqlstate, $cause) = @$case;

	refused_ok($node, "SELECT $call", { sqlstate => $sqlstate, cause => $cause }, $call);
}

done_testing();
