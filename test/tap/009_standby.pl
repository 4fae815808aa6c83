# A standby refuses to generate and, once promoted, continues above the IDs of
# each database, however slow its clock.

use strict;
use warnings FATAL => 'all';

use Snowflake::Node;
use Snowflake::Test qw(:all);
use Test::More;

my $READ_ONLY = { sqlstate => '25006', cause => qr/read-only|recovery/ };
my @databases = qw(postgres other);

my $primary =
  Snowflake::Node->create('primary', streaming => 1, databases => ['other']);
$primary->sql(
	'CREATE TABLE t (id bigint PRIMARY KEY DEFAULT snowflake_nextval())', $_)
  for @databases;

refused_ok($primary,
	'SELECT snowflake_nextval(); BEGIN READ ONLY; SELECT snowflake_nextval()',
	$READ_ONLY, 'a read-only transaction is refused');

my $standby = $primary->create_standby('standby', clock => -1 * HOUR);

# These IDs are far above the horizon file in the base backup, so only WAL can
# tell the standby of them. The second database is further ahead than the first.
my %ids;
for my $database (@databases)
{
	$primary->step_clock(10 * MINUTE);
	$ids{$database} = [
		split /\n/,
		$primary->sql(
			'INSERT INTO t SELECT FROM generate_series(1, 100) RETURNING id',
			$database)
	];
}
$primary->wait_for_catchup($standby);

refused_ok(
	$standby, 'SELECT snowflake_nextval()',
	$READ_ONLY, 'a standby is refused');
is( $standby->sql('SELECT max(snowflake_time(id)) FROM t'),
	$primary->sql('SELECT max(snowflake_time(id)) FROM t'),
	'a standby decodes');
is($standby->status('worker_id'), 0, 'a standby shows its status');

$primary->stop('immediate');
$standby->promote;

for my $database (@databases)
{
	increasing_ok(
		[ @{ $ids{$database} }, $standby->ids(100, $database) ],
		"after promotion, $database continues above its rows");
}
is($standby->status('clock_state'), 'behind', 'the slow clock is reported');

done_testing();
