# What one session or database does holds up no other's IDs.

use strict;
use warnings FATAL => 'all';

use Cwd qw(abs_path);
use PostgreSQL::Test::Utils qw(append_to_file run_command system_or_bail);
use Snowflake::Node;
use Snowflake::Test qw(:all);
use Test::More;

my $node = Snowflake::Node->create(
	'main',
	real_clock => 1,
	databases => ['other']);

# Sends a statement, and returns once it waits for a lock.
sub run_until_blocked
{
	my ($session, $sql) = @_;

	$session->query_until(qr/sent/, "\\echo sent\n$sql\n");
	return poll_until('a wait for a lock',
		sub { $node->sql('SELECT count(*) FROM pg_locks WHERE NOT granted') });
}

for my $catalog (qw(pg_attribute pg_class pg_sequence))
{
	my ($locker, $victim) = map { $node->session('other') } 1 .. 2;

	# This leaves the horizon's sequence as the only thing not in the caches.
	$victim->query_safe(<<~'SQL');
		PREPARE draw AS SELECT snowflake_nextval() AS id;
		EXPLAIN EXECUTE draw;
		SELECT 'snowflake_internal.horizon'::regclass;
		SQL
	$locker->query_safe("BEGIN; LOCK $catalog");
	run_until_blocked($victim, 'EXECUTE draw \gset');
	is($node->sql("SELECT count(*) FROM pg_locks WHERE locktype = 'advisory'"),
		0, "a session that waits for $catalog holds no lock of ours");
	my $id = $node->id;

	$locker->quit;
	increasing_ok([ $id, $victim->query_safe('SELECT :id') ],
		'and another database gets IDs meanwhile');
	$victim->quit;
}

subtest "a session that stalls under the lock on the horizon's copy" => sub {
	my $base = abs_path($node->basedir);
	my ($headers) = run_command([qw(pg_config --includedir-server)]);

	append_to_file("$base/stall.c", <<~'C');
		#include "postgres.h"
		#include "fmgr.h"
		#include "miscadmin.h"
		#include "storage/lock.h"

		PG_MODULE_MAGIC;
		PG_FUNCTION_INFO_V1(stall);

		Datum stall(PG_FUNCTION_ARGS)
		{
			LOCKTAG tag;

			SET_LOCKTAG_ADVISORY(tag, MyDatabaseId, 0x736E6F77, 0, 0x736E);
			PG_RETURN_INT32(LockAcquire(&tag, ExclusiveLock, false, false));
		}
		C
	system_or_bail($ENV{CC} // 'cc', '-shared', '-fPIC', '-D_GNU_SOURCE',
		"-I$headers", "-I$headers/..", '-o', "$base/stall.so", "$base/stall.c");

	my ($holder, $waiter) = map { $node->session('other') } 1 .. 2;
	$holder->query_safe(<<~"SQL");
		CREATE FUNCTION stall() RETURNS int LANGUAGE C AS '$base/stall.so';
		BEGIN;
		SELECT stall();
		SQL
	$waiter->query_safe("SET lock_timeout = '1ms'");
	run_until_blocked($waiter, 'SELECT snowflake_nextval() AS id \gset');
	my $id = $node->id;

	$holder->quit;
	increasing_ok([ $id, $waiter->query_safe('SELECT :id') ],
		'holds up only its own database, where lock_timeout fails no call');
	is($waiter->query_safe('SHOW lock_timeout'), '1ms', 'and stays as it was');
	$waiter->quit;
};

subtest 'a bulk call beside a long insert' => sub {
	my $insert = $node->session;
	my $pid = $insert->query_safe('SELECT pg_backend_pid()');

	# A tick of 16 IDs is full even on a slow machine. This runs until cancelled.
	my $layout = 'time:41 sequence:4 epoch=2020-01-01';
	$insert->query_until(qr/sent/, <<~"SQL");
		\\echo sent
		SELECT max(snowflake_nextval('$layout')) FROM (SELECT generate_series(1, 1e12)) g;
		SQL
	poll_until('the full lead', sub { $node->status("lead > '950 ms'") eq 't' });

	is( $node->sql(<<~"SQL"), 2000, 'gets its IDs');
		SET statement_timeout = '60s';
		SELECT sum((last_id - first_id) / step + 1) FROM snowflake_reserve(2000, '$layout');
		SQL
	is($node->sql("SELECT state FROM pg_stat_activity WHERE pid = $pid"),
		'active', 'while the insert goes on');
	$node->sql("SELECT pg_cancel_backend($pid)");
	$insert->quit;
};

done_testing();
