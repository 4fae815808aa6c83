# The offline conversions among clients that lock the tables in either order.
# The conversion gives way, and the application is never a deadlock's victim.

use strict;
use warnings FATAL => 'all';

use Snowflake::Clients;
use Snowflake::Shop;
use Test::More;

my $shop = Snowflake::Shop->create(4000);
my $node = $shop->node;
my $clients = $shop->start_clients;
my $original = $shop->schema;
my $ONE = "SELECT snowflake_convert('orders')";
my $ALL = "SELECT snowflake_convert_all('{orders,lines}')";

# Returns a session that has read from $relation, and a condition that holds
# while a backend waits for it.
sub reader_of
{
	my ($relation) = @_;
	my $reader = $node->session;
	my $pid = $reader->query_safe('SELECT pg_backend_pid()');

	$reader->query_safe("BEGIN; SELECT FROM $relation LIMIT 0");
	return ($reader, "$pid = ANY (pg_blocking_pids(pid))");
}

for my $convert ($ONE, $ALL)
{
	my ($reader, $is_blocked) = reader_of('lines');
	my (undef, undef, $messages) =
	  $shop->attempt("SET lock_timeout = '300ms'; $convert");

	like($messages, qr/ERROR: .*lock/, "$convert gives up at lock_timeout");
	like(
		$shop->start_until($convert, $is_blocked)->('pg_cancel_backend'),
		qr/canceling statement due to user request/,
		'it can be canceled');
	$reader->quit;
	is($shop->schema, $original, 'and neither changes anything');
}

# Whichever relation the conversion locks first, one of these orders crosses it.
# The transaction asks for its second lock only once the conversion waits for it.
for my $order (
	[qw(orders lines)], [qw(lines orders)],
	[qw(orders order_lines)], [qw(lines order_lines)])
{
	my ($first, $second) = @$order;
	my ($reader, $is_blocked) = reader_of($first);
	my $finish = $shop->start_until("BEGIN; $ONE; ROLLBACK", $is_blocked);
	my (undef, $failed) = $reader->query("SELECT FROM $second LIMIT 0; COMMIT");

	ok(!$failed, "a transaction goes on from $first to $second");
	$reader->quit;
	unlike($finish->(), qr/ERROR/, 'and then the conversion succeeds');
}

# An insert locks the child, and then the parent to check the reference.
$shop->run(
	'INSERT INTO orders VALUES (0); INSERT INTO ledger.parents VALUES (0)');
my $inserters = Snowflake::Clients->start($node, 'app', <<~'SQL');
	BEGIN;
	INSERT INTO lines (order_id) VALUES (0) RETURNING id AS line \gset
	INSERT INTO ledger.children VALUES (:line, 0);
	COMMIT;
	\sleep 2 ms
	SQL
for my $convert ($ONE, $ALL, $ONE, $ALL)
{
	$shop->run("BEGIN; $convert; ROLLBACK");
	$_->wait_for_progress for $clients, $inserters;
}
for my $convert ($ONE, $ALL)
{
	$shop->run($convert);
	$_->wait_for_progress for $clients, $inserters;
}
$inserters->finish_ok('inserts into the child');
$clients->finish_ok('either order');
is($node->count_in_log(qr/deadlock detected/), 0, 'there was no deadlock');
$shop->ledger_ok('offline');
$shop->converted_ok('offline');

done_testing();
