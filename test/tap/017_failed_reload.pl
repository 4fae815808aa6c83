# Only a reload that the server has applied may change the worker number.

use strict;
use warnings FATAL => 'all';

use Snowflake::Node;
use Snowflake::Test qw(:all);
use Test::More;

my $node = Snowflake::Node->create(
	'main',
	real_clock => 1,
	conf => 'snowflake.worker_id = 1');
is(id_worker($node->id), 1, 'the server starts as worker 1');

# This session reads the files only when it wakes, and by then they are broken.
my $idle = $node->session;
$idle->query_safe('SELECT 1');
my $pid = $idle->query_safe('SELECT pg_backend_pid()');
kill 'STOP', $pid;
$node->configure('snowflake.worker_id' => 2);
$node->reload;
is(id_worker($node->id), 2, 'a reload makes it worker 2');
my $busy = $node->session;
$busy->query_safe('SELECT snowflake_nextval()');
$node->configure(no_such_setting => 1);
kill 'CONT', $pid;
is(id_worker($idle->query_safe('SELECT snowflake_nextval()')),
	2, 'a session that missed the reload does not undo it');
$idle->quit;

$node->configure('snowflake.worker_id' => 9);
$busy->query_safe(<<'SQL');
DO $$ BEGIN
	PERFORM pg_reload_conf();
	PERFORM snowflake_nextval(), pg_sleep(0.01) FROM generate_series(1, 50);
END $$;
SQL
is(id_worker($busy->query_safe('SELECT snowflake_lastval()')),
	2, 'a running statement ignores a reload that the server rejects');
$busy->quit;

my (undef, $id) = $node->psql('postgres', <<'SQL', on_error_stop => 0);
BEGIN;
SET LOCAL snowflake.max_drift = 'x';
LOAD 'snowflake';
ROLLBACK;
SELECT snowflake_nextval();
SQL
like($id, qr/^\d+$/, 'a rejected SET does not spoil the session');

done_testing();
