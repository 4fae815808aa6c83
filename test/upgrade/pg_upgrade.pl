# pg_upgrade from the installation in OLD_PREFIX to the one on the PATH, with
# the clock set back. tools/test-upgrade provides both.

use strict;
use warnings FATAL => 'all';

use Cwd qw(abs_path);
use File::Copy qw(copy);
use PostgreSQL::Test::Utils qw(run_log);
use Snowflake::Node;
use Snowflake::Test qw(:all);
use Test::More;

my $OLD_PREFIX = $ENV{OLD_PREFIX} or die "run this with make test-upgrade\n";
my $LAYOUT = 'time:40 sequence:9 worker:6 epoch=2021-03-04 unit=10ms';
my $TOKEN = '00000000-0000-0000-0000-000000000001';
my @databases = qw(postgres other);

my $SCHEMA = <<~"SQL";
	CREATE TABLE orders (
		id bigint PRIMARY KEY DEFAULT snowflake_nextval(),
		custom bigint UNIQUE DEFAULT snowflake_nextval('$LAYOUT'),
		layout snowflake_layout DEFAULT '$LAYOUT',
		layouts snowflake_layout[] DEFAULT '{twitter,default}',
		made timestamptz GENERATED ALWAYS AS
			(snowflake_time(custom, '$LAYOUT')) STORED);
	CREATE INDEX ON orders USING hash (layout);
	INSERT INTO orders SELECT FROM generate_series(1, 100);
	ALTER TABLE orders ADD added snowflake_layout DEFAULT 'twitter';
	SQL

my $CONTENTS = <<~"SQL";
	SELECT pg_get_expr(adbin, adrelid) FROM pg_attrdef
	WHERE adrelid = 'orders'::regclass ORDER BY adnum;
	SELECT *, snowflake_time(custom, layout) FROM orders ORDER BY id;
	SET enable_seqscan = off;
	SELECT count(*) FROM orders WHERE layout = '$LAYOUT';
	SQL

my $REGISTRY_CONTENTS = <<~'SQL';
	SELECT * FROM snowflake_registry.leases;
	SELECT * FROM snowflake_registry.datacenters;
	SQL

sub cluster
{
	my ($name, $settings, %options) = @_;
	my $node = Snowflake::Node->new($name, %options);

	$node->init(extra => ['--data-checksums']);
	$node->configure(autovacuum => 'off', timezone => 'UTC', %$settings);
	return $node;
}

sub start_at
{
	my ($node, $offset) = @_;

	$node->set_clock($offset);
	$node->start;
	$node->sql('CREATE EXTENSION IF NOT EXISTS snowflake');
	poll_until('a lease', sub { $node->status('problem IS NULL') eq 't' });
	return;
}

# The old server's clock is ahead of pg_upgrade's, and the new one's behind it.
sub upgrade_ok
{
	my ($name, %options) = @_;
	my $settings = $options{settings} // {};
	my $old = cluster("${name}_old", $settings, install_path => $OLD_PREFIX);
	my $new = cluster("${name}_new", $settings);
	my %contents;

	start_at($old, HOUR);

	# The new library must also run under SQL that nobody has updated.
	$old->sql('CREATE DATABASE other');
	$old->sql("CREATE EXTENSION snowflake VERSION '$options{older_sql}'", 'other');
	for my $database (@databases)
	{
		$old->step_clock(10 * MINUTE);
		$old->sql($SCHEMA, $database);
		$contents{$database} = $old->sql($CONTENTS, $database);
	}
	$old->sql(<<~"SQL");
		CREATE EXTENSION snowflake_registry;
		CREATE ROLE member IN ROLE snowflake_registry_client;
		INSERT INTO snowflake_registry.datacenters VALUES (1, 1024);
		SELECT snowflake_registry.acquire('$TOKEN', 'member', 1, 700, '1 h');
		SQL
	my $leases = $old->sql($REGISTRY_CONTENTS);
	my $last_id = $old->id('other');
	$old->stop;

	my $upgraded = run_log(
		[
			'env', '--chdir=' . $new->basedir,
			'pg_upgrade', '--no-sync', $options{mode},
			"--old-bindir=$OLD_PREFIX/bin",
			'--old-datadir=' . abs_path($old->data_dir),
			'--new-datadir=' . abs_path($new->data_dir),
			'--old-port=' . $old->port,
			'--new-port=' . $new->port,
			'--socketdir=' . $new->host
		]);
	ok($upgraded,
		"$name: pg_upgrade from " . $old->pg_version . ' to ' . $new->pg_version)
	  or return;

	ok(!-e $new->horizon_file, "$name: the horizon file stays behind");
	if ($options{copy_file})
	{
		copy($old->horizon_file, $new->horizon_file)
		  or die "could not copy the horizon file: $!";
	}
	start_at($new, -1 * HOUR);

	if ($options{above_all})
	{
		increasing_ok([ $last_id, $new->id ],
			"$name: the first ID is above those of every database");
	}
	for my $database (@databases)
	{
		is($new->sql($CONTENTS, $database),
			$contents{$database}, "$name: $database keeps its rows and layouts");
		is( $new->sql(<<~'SQL', $database), 't|t',
			INSERT INTO orders DEFAULT VALUES
			RETURNING id > (SELECT max(id) FROM orders),
				custom > (SELECT max(custom) FROM orders)
			SQL
			"$name: $database continues above its rows");
	}

	is( $new->sql(<<~'SQL', 'other'), "$options{older_sql}\nt",
		SELECT extversion FROM pg_extension WHERE extname = 'snowflake';
		ALTER EXTENSION snowflake UPDATE;
		INSERT INTO orders DEFAULT VALUES RETURNING id > (SELECT max(id) FROM orders)
		SQL
		"$name: older SQL comes through, and can be updated afterwards");

	is($new->sql($REGISTRY_CONTENTS), $leases, "$name: a registry keeps its data");
	is( $new->sql(<<~"SQL"), 't', "$name: and its client can renew");
		SET ROLE member;
		SELECT snowflake_registry.renew('$TOKEN', '1 h') IS NOT NULL
		SQL
	$new->stop;
	return;
}

upgrade_ok('plain', mode => '--copy', older_sql => '0.1.0');
upgrade_ok('with_file', mode => '--link', older_sql => '0.2.0', copy_file => 1, above_all => 1);

my $registry =
  Snowflake::Node->create('registry', real_clock => 1, preload => 0);
$registry->sql('CREATE EXTENSION snowflake_registry');
upgrade_ok(
	'leased',
	mode => '--link',
	older_sql => '0.2.0',
	above_all => 1,
	settings => {
		shared_preload_libraries => 'snowflake',
		'snowflake.registry' => $registry->connstr . ' dbname=postgres',
		'snowflake.lease_duration' => '24h',
		'snowflake.worker_id' => 3
	});

done_testing();
