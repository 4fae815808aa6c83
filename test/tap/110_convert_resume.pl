# The online conversion under load, killed in each of its statements in turn,
# planned again and resumed.

use strict;
use warnings FATAL => 'all';

use Snowflake::Shop;
use Test::More;

my $shop = Snowflake::Shop->create(4000);
my $node = $shop->node;
my $clients = $shop->start_clients;

# A session that sets test.commands_left dies after that many DDL commands, which
# is in the middle of a procedure's work.
$node->sql(<<~'SQL');
	CREATE FUNCTION count_down() RETURNS event_trigger LANGUAGE plpgsql AS $$
	DECLARE
		remaining int := current_setting('test.commands_left', true)::int - 1;
	BEGIN
		IF remaining = 0 THEN
			PERFORM pg_terminate_backend(pg_backend_pid()), pg_sleep(60);
		ELSIF remaining > 0 THEN
			PERFORM set_config('test.commands_left', remaining::text, false);
		END IF;
	END $$;
	CREATE EVENT TRIGGER count_down ON ddl_command_end EXECUTE FUNCTION count_down();
	SQL

my (%interrupted, %commands, $crashed);

# Gives the statement its next fault, or else runs it. Returns whether it ended.
sub survives
{
	my ($statement) = @_;
	my $name = substr $statement =~ s/\s+/ /gr, 0, 70;

	if (!$interrupted{$statement}++)
	{
		like($shop->interrupt($statement),
			qr/terminating connection/, "killed in $name");
		is($node->sql('SELECT count(*) FROM pg_index WHERE NOT indisvalid'),
			1, 'which leaves an invalid index')
		  if $statement =~ /^CREATE/;
		return 0;
	}
	if ($statement =~ /\bcopy_rows\(/ && !$crashed++)
	{
		my $finish = $shop->pause_copy($statement);

		$node->crash;
		$node->start;
		like($finish->(), qr/connection to server was lost/, "a crash in $name");
		$clients->resume;
		return 0;
	}
	if ($statement =~ /\b(?:add_shadows|swap|validate)\(/)
	{
		my $count = $commands{$statement} = 2 * ($commands{$statement} // 0.5);
		my ($status, undef, $messages) =
		  $shop->attempt("SET test.commands_left = $count; $statement");

		return 1 unless $status;
		like($messages, qr/terminating connection/,
			"killed after command $count of $name")
		  or die "the statement fails by itself\n";
		return 0;
	}
	$shop->run($statement);
	return 1;
}

my @plan = $shop->plan;
while (defined(my $statement = shift @plan))
{
	@plan = $shop->plan unless survives($statement);
	$clients->wait_for_progress;
}

for my $kind (
	'add_shadows', 'copy_rows', 'VALIDATE CONSTRAINT', 'CREATE UNIQUE INDEX',
	'DROP INDEX', 'ANALYZE', 'swap', 'validate')
{
	ok(scalar(grep { /\b$kind\b/ } keys %interrupted), "$kind was among them");
}
is_deeply([ $shop->plan ], [], 'nothing is left to do');
$clients->finish_ok('resumed');
$shop->ledger_ok('resumed');
$shop->converted_ok('resumed');
ok($node->sql('SELECT count(*) FROM lines WHERE id > 2^32 AND order_id > 2^32'),
	'the same clients now write IDs');

done_testing();
