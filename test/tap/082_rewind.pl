# A former primary is rewound, follows its successor and is promoted again. It
# continues above the rows that both made, however slow its clock.

use strict;
use warnings FATAL => 'all';

use File::Copy qw(copy);
use PostgreSQL::Test::Utils qw(slurp_file);
use Snowflake::Node;
use Snowflake::Test qw(:all);
use Test::More;

my $INSERT = 'INSERT INTO t SELECT FROM generate_series(1, 100)';

my $old = Snowflake::Node->create(
	'old',
	streaming => 1,
	conf => "wal_keep_size = 256MB\nsnowflake.worker_id = 1");
$old->sql(
	"CREATE TABLE t (id bigint PRIMARY KEY DEFAULT snowflake_nextval()); $INSERT"
);

my $new = $old->create_standby('new');
$new->configure('snowflake.worker_id' => 2);
$new->restart;
$old->wait_for_catchup($new);
$new->promote;

$old->sql($INSERT);
$old->stop;
$new->step_clock(10 * MINUTE);
$new->sql("$INSERT; CHECKPOINT");

# pg_rewind brings the source's settings, and with them its worker number.
my $conf = $old->data_dir . '/postgresql.conf';
my $saved = $old->basedir . '/postgresql.conf';
copy($conf, $saved) or die "could not save $conf: $!";
$old->command_ok(
	[
		'pg_rewind', '--no-sync',
		'--target-pgdata=' . $old->data_dir,
		'--source-server=' . $new->connstr('postgres')
	],
	'pg_rewind succeeds');
like(slurp_file($conf), qr/worker_id = '2'/, "it copies the source's number");
cmp_ok(unpack('x24 q', slurp_file($old->horizon_file)) / 1e6,
	'>', time + 5 * MINUTE, "and the source's horizon file");
copy($saved, $conf) or die "could not restore $conf: $!";

$old->enable_streaming($new);
$old->set_clock(-1 * HOUR);
$old->start;

# These rows are far above the file that was copied.
$new->step_clock(10 * MINUTE);
$new->sql($INSERT);
$new->wait_for_catchup($old);
$new->stop;
$old->promote;

my @stored = split /\n/, $old->sql('SELECT id FROM t ORDER BY id');
my @ids = $old->ids(100);

is_deeply(
	[ map { id_worker($_) } @stored ],
	[ (1) x 100, (2) x 200 ],
	"the diverged rows are gone, and the successor's have come");
increasing_ok([ @stored, @ids ], 'IDs continue above the rows');
is(id_worker($ids[0]), 1, "under the server's own number");

done_testing();
