# What a lease costs a server, and what a full fleet costs its registry.

use strict;
use warnings;

use Bench::Measure qw(interleave median paired_ratios time_calls);
use Bench::Report qw(heading median_cell ratio_cell table target);
use Bench::Server qw(run write_file);
use Bench::Session;
use List::Util qw(sum);
use POSIX qw(sysconf _SC_CLK_TCK);

my $ROUNDS = 41;
my $CALLS = 400_000;
my $HOLDERS = 1024;
my $LEASE_SECONDS = 60;

# Four renewals to a lease; jitter shortens the interval by an eighth on average.
my $FLEET_RATE = $HOLDERS / ($LEASE_SECONDS / 4 * 7 / 8);

# The topic's own server is the registry.
my $REGISTRY = "host=$ENV{PGHOST} port=$ENV{PGPORT} dbname=postgres"
  . ' user=fleet password=bench';
my $registry = Bench::Session->new(
	'CREATE EXTENSION snowflake_registry',
	q{SET password_encryption = 'scram-sha-256'},
	q{CREATE ROLE fleet LOGIN PASSWORD 'bench' IN ROLE snowflake_registry_client});

sub start_server
{
	my ($key, $port, @settings) = @_;
	my $data = "$ENV{SANDBOX}/$key";
	local $ENV{PGPORT} = $port;

	run(qw(initdb --no-sync --auth=trust --no-locale),
		"--username=$ENV{PGUSER}", $data);
	write_file(
		'>>', "$data/postgresql.conf",
		q{listen_addresses = ''},
		"unix_socket_directories = '$ENV{PGHOST}'",
		'shared_preload_libraries = snowflake',
		'autovacuum = off', 'jit = off',
		q{snowflake.max_drift = '1h'}, @settings);
	run(qw(pg_ctl start --silent), "--pgdata=$data", "--log=$data/log");
	Bench::Session->new('CREATE EXTENSION snowflake');
	return { key => $key, port => $port, data => $data };
}

# The nanoseconds that the sessions have spent on a CPU; 0 where Linux's
# scheduler statistics are missing.
sub sessions_cpu
{
	my (@sessions) = @_;
	my $sql = q{SELECT coalesce(split_part(
		pg_read_file('/proc/self/schedstat', 0, 100, true), ' ', 1), '0')};

	return sum(map { $_->query($sql) } @sessions);
}

# New sessions for each turn, so that no process's luck counts for a server.
sub take_turn
{
	my ($server, $count) = @_;
	local $ENV{PGPORT} = $server->{port};
	my @sessions =
	  map { Bench::Session->new('SELECT snowflake_nextval()') } 1 .. $count;
	my $cpu_start = sessions_cpu(@sessions);
	my $seconds = time_calls(\@sessions, 'snowflake_nextval()', $CALLS);

	return (
		ns => 1e9 * $seconds / $CALLS,
		cpu => sessions_cpu(@sessions) - $cpu_start);
}

sub compare_servers
{
	my ($count, @servers) = @_;
	my $samples = interleave($ROUNDS, \@servers, sub { take_turn($_[0], $count) });
	my ($ns, $cpu) = @{$samples}{qw(ns cpu)};

	heading('Leased against fixed, '
		  . ($count == 1 ? 'one session' : 'two sessions')
		  . ', max_drift raised');
	table(
		[ '', 'ns a call', 'time / fixed', 'CPU / fixed' ],
		map {
			[
				$_,
				median_cell('%.0f', $ns, $_),
				ratio_cell($ns, $_, 'fixed'),
				$cpu->{fixed}[0] ? ratio_cell($cpu, $_, 'fixed') : 'n/a'
			]
		} qw(leased fixed));
	target('Cost of a lease', median(paired_ratios($ns, 'leased', 'fixed')),
		'at most', 1.05);
	return;
}

# The CPU seconds of the registry's postmaster and of its ended sessions, once
# all have ended. Undefined where there is no /proc.
sub registry_cpu
{
	my ($pid) = run('head', '-n1', "$ENV{PGDATA}/postmaster.pid") =~ /(\d+)/;

	1 while ($registry->query(
		q{SELECT count(*) FROM pg_stat_activity WHERE usename = 'fleet'}))[0];
	return unless -r "/proc/$pid/stat";

	my @fields = split ' ', run('cat', "/proc/$pid/stat");
	return ($fields[13] + $fields[14] + $fields[15] + $fields[16]) /
	  sysconf(_SC_CLK_TCK);
}

# A row of the table. As for the lease worker, each renewal is a new connection.
sub renew
{
	my ($label, $script, $seconds, @options) = @_;
	my ($wal_start) = $registry->query('SELECT pg_current_wal_insert_lsn()');
	my $cpu_start = registry_cpu();
	my ($renewals) = run(
		qw(pgbench --no-vacuum --connect --protocol=extended --client=4 --jobs=4),
		"--time=$seconds", "--file=$script", @options,
		"$REGISTRY target_session_attrs=read-write") =~ /processed: (\d+)/;
	my $cpu_end = registry_cpu();
	my ($wal) =
	  $registry->query("SELECT pg_current_wal_insert_lsn() - '$wal_start'");
	my @cpu =
	  defined $cpu_end
	  ? map { sprintf '%.1f', ($cpu_end - $cpu_start) * $_ }
	  1e3 / $renewals, 100 / $seconds
	  : ('n/a') x 2;

	return [
		$label, sprintf('%.0f', $renewals / $seconds),
		@cpu, sprintf('%.0f', $wal / $renewals)
	];
}

write_file(
	'>', "$ENV{PGDATA}/pg_hba.conf",
	'local all fleet scram-sha-256',
	'local all all trust');
$registry->query('SELECT pg_reload_conf()');

# The lease must reach as far as a raised max_drift lets IDs run ahead.
my @servers = (
	start_server('fixed', $ENV{PGPORT} + 1, 'snowflake.worker_id = 1'),
	start_server(
		'leased', $ENV{PGPORT} + 2,
		'snowflake.worker_source = lease',
		"snowflake.registry = '$REGISTRY'",
		q{snowflake.lease_duration = '2h'}));

compare_servers($_, @servers) for 1, 2;
run(qw(pg_ctl stop --silent), "--pgdata=$_->{data}") for @servers;

$registry->query(<<~"SQL");
	SELECT count(snowflake_registry.acquire(md5(n::text)::uuid,
		'shop on db-' || n || ':5432', n / 32, NULL, '$LEASE_SECONDS s'))
	FROM generate_series(0, $HOLDERS - 1) n
	SQL

# \gset fails unless there is a row, so every renewal counted was granted.
my $script = "$ENV{SANDBOX}/renew.pgbench";
write_file('>', $script, <<~"PGBENCH");
	\\set n random(0, $HOLDERS - 1)
	SELECT (extract(epoch FROM range_end) * 1000000)::bigint AS end_us
	FROM snowflake_registry.renew(md5(:n)::uuid, '$LEASE_SECONDS s') range_end
	WHERE range_end IS NOT NULL \\gset
	PGBENCH

my $floor = "$ENV{SANDBOX}/connect.pgbench";
write_file('>', $floor, 'SELECT 1');

heading("One registry, $HOLDERS holders");
table(
	[ '', 'renewals/s', 'CPU ms each', '% of a core', 'WAL bytes each' ],
	renew("leases of $LEASE_SECONDS s", $script, 15, "--rate=$FLEET_RATE"),
	renew('flat out', $script, 5),
	renew('flat out, only `SELECT 1`', $floor, 5));
