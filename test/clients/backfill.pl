# docs/recipes/backfill.md, with crowded milliseconds, among other writers, and
# stopped halfway.

use strict;
use warnings FATAL => 'all';

use Snowflake::Clients;
use Snowflake::Recipe qw(:all);
use Snowflake::Test qw(:all);
use Test::More;

my ($table, $add_column, $work_out, $fill, $constrain) =
  blocks('backfill', 'sql', 5);
my $node = recipe_node('backfill', real_clock => 1, conf => 'deadlock_timeout = 1s');
my $OLD = 'number BETWEEN 1 AND 11010';

sub as_owner { my ($sql) = @_; return "SET ROLE app; $sql"; }

# Rows 1 to 1000 are scattered, 10,000 more share one millisecond, and the last
# ten fall in the next one, which that crowd fills. The rows below -10 are there
# for the clients to delete.
$node->sql(<<~"SQL");
	CREATE ROLE app LOGIN;
	GRANT CREATE ON SCHEMA public TO app;
	SET ROLE app;
	$table
	ALTER TABLE invoices ADD edits int NOT NULL DEFAULT 0;
	CREATE TABLE ledger (number int, id bigint, action text);
	INSERT INTO invoices (created_at)
	SELECT timestamptz '2024-01-01' - g * interval '1 day 0.1237 s'
	FROM generate_series(1, 1000) g;
	INSERT INTO invoices (created_at)
	SELECT timestamptz '2024-06-01' + g % 1000 * interval '1 us'
	FROM generate_series(1, 10000) g;
	INSERT INTO invoices (created_at)
	SELECT '2024-06-01 00:00:00.001' FROM generate_series(1, 10);
	INSERT INTO invoices SELECT -g, '2024-07-01' FROM generate_series(11, 2000) g;
	INSERT INTO invoices VALUES (-1, '2024-08-01'), (-2, '2024-08-02');
	SQL
$node->sql(as_owner($add_column));

for my $case (
	[ "'2019-12-31'", '22008', qr/outside the layout's life/ ],
	[ "now() + '1 hour'", 'P0001', qr/invoice 0 has a created_at in the future/ ],
	[ "'infinity'", 'P0001', qr/in the future: infinity/ ])
{
	my ($time, $sqlstate, $cause) = @$case;

	$node->sql("INSERT INTO invoices (number, created_at, id) VALUES (0, $time, NULL)");
	refused_ok(
		$node, as_owner($work_out),
		{ sqlstate => $sqlstate, cause => $cause },
		"a created_at of $time is refused");
	is($node->sql("SELECT count(id), to_regclass('invoices_backfill') FROM invoices"),
		'0|', 'and nothing changes');
	$node->sql('DELETE FROM invoices WHERE number = 0');
}

# Each client has rows of its own. It locks two of one batch, the later one first.
my $clients = Snowflake::Clients->start($node, 'app', <<~'SQL');
	\set row 4 * random(300, 2500) + :client_id
	\set doomed -4 * random(3, 499) - :client_id
	BEGIN;
	UPDATE invoices SET edits = edits + 1 WHERE number = :row + 400;
	\sleep 5 ms
	UPDATE invoices SET edits = edits + 1 WHERE number = :row;
	INSERT INTO ledger VALUES (:row, NULL, 'edit'), (:row + 400, NULL, 'edit');
	WITH new AS (INSERT INTO invoices DEFAULT VALUES RETURNING number, id)
	INSERT INTO ledger SELECT number, id, 'insert' FROM new;
	DELETE FROM invoices WHERE number = :doomed;
	COMMIT;
	SQL
$node->sql(as_owner($work_out));

# The fill goes round a row that is in use, and cannot end while it is.
my ($holder, $filler) = ($node->session, $node->session);
my $pid = $filler->query_safe('SELECT pg_backend_pid()');
$holder->query_safe('BEGIN; SELECT FROM invoices WHERE number IN (-2, 500) FOR UPDATE');
$filler->query_until(qr/started/, "\\echo started\n" . as_owner($fill));
poll_until(
	'all other rows to be committed',
	sub { $node->sql('SELECT count(*) FROM invoices WHERE id IS NULL') == 2 });
is($holder->query_safe('SELECT count(*) FROM (SELECT FROM invoices WHERE number = 499 FOR UPDATE) r'),
	1, 'filled rows are committed and free while the fill runs');
$node->sql("SELECT pg_cancel_backend($pid)");
like($filler->query('\echo :LAST_ERROR_MESSAGE'), qr/canceling/, 'it can be stopped');
$holder->query_safe('COMMIT');
$_->quit for $holder, $filler;

refused_ok(
	$node,
	as_owner("ALTER TABLE invoices_backfill RENAME TO lost; $work_out"),
	{ sqlstate => 'P0001', cause => qr/already has an ID under this worker/ },
	'the IDs cannot be worked out afresh under the same number');

# A row without an ID takes the number of one that has its ID.
$node->sql(as_owner(<<~"SQL"));
	ALTER TABLE lost RENAME TO invoices_backfill;
	UPDATE invoices SET number = -3 WHERE number = -1;
	UPDATE invoices SET number = -1 WHERE number = -2;
	$fill
	SQL
is($node->sql('SELECT count(*) - count(DISTINCT id) FROM invoices'),
	0, 'after resuming, each row has an ID of its own');
is(id_worker($node->sql('SELECT id FROM invoices WHERE number = -1')),
	7, "the renumbered row has one of the server's");

my (undef, undef, $messages) = $node->psql('postgres',
	as_owner("SET client_min_messages = debug1; $constrain"), on_error_die => 1);
like($messages, qr/sufficient to prove that it does not contain nulls/,
	'NOT NULL needs no scan');
is(scalar(() = $messages =~ /building index|verifying table/g),
	2, 'only the concurrent build and the validation read the table');
is($node->sql(<<~'SQL'), 't|UNIQUE (id)', 'the column is a key');
	SELECT attnotnull, pg_get_constraintdef(c.oid)
	FROM pg_attribute JOIN pg_constraint c ON conrelid = attrelid AND conkey = ARRAY[attnum]
	WHERE attrelid = 'invoices'::regclass AND attname = 'id' AND contype <> 'n'
	SQL
$clients->finish_ok('the backfill');

is($node->sql(<<~'SQL'), '', 'rows inserted meanwhile keep their IDs, and no edit is lost');
	SELECT number, id FROM ledger WHERE action = 'insert'
	EXCEPT SELECT number, id FROM invoices;
	SELECT number, count(*) FROM ledger WHERE action = 'edit' GROUP BY 1
	EXCEPT SELECT number, edits FROM invoices
	SQL

my @ids = split /\n/,
  $node->sql("SELECT id FROM invoices WHERE $OLD ORDER BY created_at, number");
increasing_ok(\@ids, 'the IDs are in the order of created_at');
is(scalar(grep { id_datacenter($_) == 31 && id_worker($_) == 31 } @ids),
	11_010, 'every old row is under the spare number');

is( $node->sql(<<~'SQL'), 1000, 'a lone row has the time of its created_at');
	SELECT count(*) FROM invoices
	WHERE number BETWEEN 1 AND 1000 AND snowflake_time(id) = date_trunc('ms', created_at)
	SQL
is( $node->sql(<<~'SQL'), "0|4096\n1|4096\n2|1818", 'a crowd spills over');
	SELECT extract(ms FROM snowflake_time(id))::int, count(*) FROM invoices
	WHERE number BETWEEN 1001 AND 11010 GROUP BY 1 ORDER BY 1
	SQL
is($node->sql('SELECT * FROM snowflake_check()'), '', 'the check finds nothing');

done_testing();
