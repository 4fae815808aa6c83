# A base backup taken while IDs are generated verifies, and a server started
# from it continues above its rows.

use strict;
use warnings FATAL => 'all';

use Snowflake::Load;
use Snowflake::Node;
use Snowflake::Test qw(:all);
use Test::More;

my $primary =
  Snowflake::Node->create('primary', streaming => 1, real_clock => 1);
my $backup = $primary->backup_dir . '/base';
my $load = Snowflake::Load->start($primary, clients => 2);

$primary->command_checks_all(
	[ 'pg_basebackup', '--no-sync', '--checkpoint=fast', "--pgdata=$backup" ],
	0, [qr/\A\z/], [qr/\A\z/], 'pg_basebackup');
$load->wait_for_progress;
$load->finish_ok('during the backup');
$primary->stop;

$primary->command_ok([ 'pg_verifybackup', $backup ], 'the backup verifies');

# Only the file can tell a database without IDs of its own where to continue.
my $copy = Snowflake::Node->new('with_file');
$copy->init_from_backup($primary, 'base');
$copy->set_clock(-1 * HOUR);
$copy->start;
$copy->add_database('fresh');
increasing_ok(
	[ $copy->sql('SELECT min(id) FROM issued'), $copy->id('fresh') ],
	'the horizon file is in the backup, and intact');
$copy->stop;

# A backup tool may copy only the files that it knows.
my $bare = Snowflake::Node->new('without_file');
$bare->init_from_backup($primary, 'base');
unlink $bare->horizon_file or die "could not remove the horizon file: $!";
$bare->set_clock(-1 * HOUR);

for my $node ($copy, $bare)
{
	$node->start;
	increasing_ok([ $node->sql('SELECT max(id) FROM issued'), $node->ids(100) ],
		$node->name . ': IDs continue above the rows');
	$node->stop;
}

done_testing();
