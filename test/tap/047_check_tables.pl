# snowflake_check() with a locked table, and with more tables than locks.

use strict;
use warnings FATAL => 'all';

use Snowflake::Node;
use Test::More;
use Time::HiRes qw(time);

my $TABLES = 10_000;
my $KEY = 'id bigint PRIMARY KEY DEFAULT snowflake_nextval()';
my $FUTURE_ID = "snowflake_min(now() + interval '1 year')";

my $node = Snowflake::Node->create(
	'main',
	real_clock => 1,
	conf => "snowflake.worker_id = 1\nshared_buffers = 128MB");

$node->sql("CREATE TABLE busy ($KEY)");
my $session = $node->session;
$session->query_safe('BEGIN; LOCK busy');
is( $node->findings,
	'notice: Column public.busy.id was not checked, because its table is locked.',
	'a locked table is reported, not waited for');
$session->query_safe('COMMIT');
is($node->findings, '', 'until it is released');

$session->query_safe(
	"CREATE TEMPORARY TABLE own ($KEY); INSERT INTO own VALUES ($FUTURE_ID)");
is($session->query_safe('SELECT count(*) FROM snowflake_check()'),
	1, 'a temporary table is checked in its session');
is($node->findings, '', 'and in no other');
$session->quit;

# Few have an index, since creating those would take most of the test's time.
for my $batch (1 .. $TABLES / 500)
{
	$node->sql(<<~"SQL");
		DO \$\$ BEGIN
			FOR i IN 1 .. 499 LOOP
				EXECUTE format('CREATE TABLE t${batch}_%s '
					'(id bigint DEFAULT snowflake_nextval())', i);
			END LOOP;
		END \$\$;
		CREATE TABLE t$batch ($KEY);
		SQL
}
$node->sql("INSERT INTO t20 VALUES ($FUTURE_ID)");

my $start = time;
like(
	$node->findings,
	qr/\Aerror: Column public\.t20\.id holds IDs above\N*\z/,
	"the one fault among $TABLES tables is found");
note sprintf 'the check took %.2f s', time - $start;
$node->stop('immediate');

done_testing();
