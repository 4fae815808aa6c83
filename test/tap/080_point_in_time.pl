# After point-in-time recovery, each database continues above the rows that it
# has at that point, however slow the clock.

use strict;
use warnings FATAL => 'all';

use Cwd qw(abs_path);
use Snowflake::Node;
use Snowflake::Test qw(:all);
use Test::More;

my @databases = qw(postgres other);
my $INSERT = 'INSERT INTO t SELECT FROM generate_series(1, 100)';

my $primary =
  Snowflake::Node->create('primary', streaming => 1, databases => ['other']);

# The node's own paths may be relative, and the server runs these elsewhere.
my $archive = abs_path($primary->archive_dir);
$primary->configure(
	archive_mode => 'on',
	archive_command => qq{cp %p "$archive/%f"});
$primary->restart;
$primary->sql(
	"CREATE TABLE t (id bigint PRIMARY KEY DEFAULT snowflake_nextval()); $INSERT",
	$_) for @databases;
$primary->backup('base');

# These rows are far above the horizon file in the base backup, so only the
# archive can tell of them. The second database is further ahead than the first.
sub insert_later
{
	for my $database (@databases)
	{
		$primary->step_clock(10 * MINUTE);
		$primary->sql($INSERT, $database);
	}
	return;
}

insert_later();
$primary->sql("SELECT pg_create_restore_point('early')");
insert_later();
my $late = $primary->sql('SELECT clock_timestamp()');
insert_later();

my $segment = $primary->sql('SELECT pg_walfile_name(pg_switch_wal())');
poll_until(
	'the archive',
	sub {
		$primary->sql(
			"SELECT last_archived_wal >= '$segment' FROM pg_stat_archiver") eq 't';
	});
$primary->stop;

for my $case ([ name => 'early', 200 ], [ time => $late, 300 ])
{
	my ($kind, $target, $rows) = @$case;
	my $node = Snowflake::Node->new("by_$kind");

	$node->init_from_backup($primary, 'base', has_restoring => 1, standby => 0);
	$node->configure(
		archive_mode => 'off',
		restore_command => qq{cp "$archive/%f" %p},
		"recovery_target_$kind" => $target,
		recovery_target_action => 'promote');
	$node->set_clock(-1 * HOUR);
	$node->start;
	poll_until('the end of recovery',
		sub { $node->sql('SELECT pg_is_in_recovery()') eq 'f' });

	for my $database (@databases)
	{
		my @stored = split /\n/,
		  $node->sql('SELECT id FROM t ORDER BY id', $database);

		is(scalar @stored, $rows, "by $kind: $database stops at the target");
		increasing_ok([ @stored, $node->ids(100, $database) ],
			"by $kind: $database continues above its rows");
	}
	$node->stop;
}

done_testing();
