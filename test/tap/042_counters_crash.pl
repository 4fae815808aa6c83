# A number taken in a transaction that never commits is not given out again.

use strict;
use warnings FATAL => 'all';

use Snowflake::Node;
use Snowflake::Test qw(:all);
use Test::More;

my %CALLS = (
	segment => "lower(snowflake_segment('blocks'))",
	'daily serial' => "snowflake_daily_serial('daily')");

my $node = Snowflake::Node->create(
	'main',
	real_clock => 1,
	conf => "wal_writer_delay = 10s\nbgwriter_lru_maxpages = 0");
$node->sql(<<~'SQL');
	CREATE SEQUENCE blocks INCREMENT 1000 START 1000;
	CREATE SEQUENCE daily;
	SQL

# One counter at a time, or the flush of one would cover the other.
for my $name (sort keys %CALLS)
{
	my $take = "SELECT $CALLS{$name}";
	my @numbers = split /\n/, $node->sql(<<~"SQL");
		BEGIN; $take; ROLLBACK;
		BEGIN; SAVEPOINT s; $take; ROLLBACK TO s; $take; COMMIT;
		$take;
		SQL
	increasing_ok(\@numbers, "$name: no repeat after a rollback");

	# The last count goes beyond what one of nextval's WAL records covers.
	for my $count (1, 40)
	{
		my $session = $node->session;

		$node->sql('CHECKPOINT');
		push @numbers, split /\n/,
		  $session->query_safe("BEGIN; $take FROM generate_series(1, $count)");
		$node->crash;
		$session->quit;
		$node->start;
		push @numbers, $node->sql($take);
		increasing_ok(\@numbers,
			"$name: no repeat after kill -9 with $count uncommitted");
	}
}

# With only USAGE, the counter steps with nextval, which skips 32 after a crash.
# From 67 that reaches the day's last serial; from 68 it would reach the next day.
$node->sql(<<~'SQL');
	CREATE ROLE till;
	CREATE SEQUENCE early;
	CREATE SEQUENCE late;
	GRANT USAGE ON early, late TO till;
	SELECT setval('early', 2999123010), setval('late', 2999123067);
	SQL
my $as_till = <<~'SQL';
	SET ROLE till;
	SELECT snowflake_daily_serial('early', 2), snowflake_daily_serial('late', 2);
	SQL
is($node->sql($as_till), '2999123011|2999123068', 'USAGE takes the next serial');
$node->crash;
$node->start;
is($node->sql($as_till), '2999123044|2999123069',
	'a crash skips 32 serials, but not into the next day');

done_testing();
