# What a full fleet's renewals cost each store.
#
# A few real servers with the shortest lease ask about as often as a full fleet
# with the default one. The stores are started by the classes of the tests.

use strict;
use warnings;

use IO::Handle ();

# PostgreSQL's test classes send all output to their log, so keep copies.
my ($report, $errors);

BEGIN
{
	($report, $errors) =
	  map { IO::Handle->new_from_fd($_, '>') } \*STDOUT, \*STDERR;
}

use Bench::Report qw(heading table);
use Bench::Server qw(write_file);
use List::Util qw(sum);
use POSIX qw(sysconf _SC_CLK_TCK);
use PostgreSQL::Test::Utils qw(slurp_file);
use Snowflake::Fleet::Etcd;
use Snowflake::Fleet::ZooKeeper;
use Snowflake::Node;
use Snowflake::Store::Certificates;
use Snowflake::Test qw(poll_until);
use Test::More ();
use Time::HiRes qw(sleep time);

open STDERR, '>&', $errors or die "could not restore STDERR: $!\n";
Test::More->builder->output(\*STDOUT);

my $HOLDERS = 1024;
my $LEASE_SECONDS = 60;
my $SERVERS = 16;
my $WARM_SECONDS = 4;
my $SECONDS = 6;

# Four renewals to a lease; jitter shortens the interval by an eighth on average.
my $FLEET_RATE = $HOLDERS / ($LEASE_SECONDS / 4 * 7 / 8);

my $registry = Snowflake::Node->create(
	'registry',
	real_clock => 1,
	streaming => 1,
	conf => "password_encryption = 'scram-sha-256'");
my @servers;

sub start_servers
{
	$registry->backup('base');
	for my $worker (1 .. $SERVERS)
	{
		my $server = Snowflake::Node->new("server$worker");

		$server->{real_clock} = 1;
		$server->init_from_backup($registry, 'base');
		$server->append_conf('postgresql.conf', <<~"CONF");
			shared_preload_libraries = snowflake
			snowflake.lease_duration = '1s'
			snowflake.worker_id = $worker
			CONF
		$server->start;
		push @servers, $server;
	}
	return;
}

sub send_servers_to
{
	my ($address) = @_;

	for my $server (@servers)
	{
		$server->configure('snowflake.registry' => $address);
		kill 'HUP', $server->postmaster;
	}
	for my $server (@servers)
	{
		poll_until('a lease, or its end',
			sub { !$server->status('lease_end') == !$address });
	}
	return;
}

# That of the processes, and of their children that have ended.
sub cpu_seconds
{
	my (@pids) = @_;

	return sum(map { (split ' ', slurp_file("/proc/$_/stat") =~ s/.*\)//r)[ 11 .. 14 ] } @pids)
	  / sysconf(_SC_CLK_TCK);
}

# A row of the table. $count says how many writes the store has made so far, and
# @pids are its processes.
sub measure
{
	my ($label, $address, $count, @pids) = @_;
	my @workers = map { $_->lease_worker } @servers;
	my $read = sub {
		return (time => time, cpu => cpu_seconds(@pids), holders => cpu_seconds(@workers),
			writes => $count->());
	};

	send_servers_to($address);
	sleep $WARM_SECONDS;
	my %start = $read->();
	sleep $SECONDS;
	my %end = $read->();
	send_servers_to(undef);

	my $renewals = $end{writes} - $start{writes};
	my %each = map { $_ => ($end{$_} - $start{$_}) / $renewals } keys %end;

	return [
		$label,
		sprintf('%.0f', 1 / $each{time}),
		sprintf('%.1f', $each{holders} * 1e3),
		sprintf('%.1f', $each{cpu} * 1e3),
		sprintf('%.0f', $each{cpu} * 100 * $FLEET_RATE)
	];
}

sub measure_postgres
{
	my ($label, $user) = @_;
	my $port = $registry->port;
	my %titles = $registry->processes;
	my $count = <<~'SQL';
		SELECT pg_stat_get_tuples_updated('snowflake_registry.leases'::regclass)
		SQL

	return measure(
		$label,
		"host=127.0.0.1 port=$port dbname=postgres user=$user password=bench",
		sub { $registry->sql($count) },
		$registry->postmaster,
		grep { $titles{$_} =~ /writer|checkpointer|collector/ } keys %titles);
}

sub measure_keys
{
	my ($label, $class, %options) = @_;
	my $store = $class->start(%options);
	my $row =
	  measure($label, $store->address, sub { scalar(() = $store->writes) },
		$store->pids);

	$store->crash;
	return $row;
}

start_servers();
$registry->sql(<<~'SQL');
	CREATE EXTENSION snowflake_registry;
	CREATE ROLE trusted LOGIN IN ROLE snowflake_registry_client;
	CREATE ROLE fleet LOGIN PASSWORD 'bench' IN ROLE snowflake_registry_client;
	SQL
write_file(
	'>',
	$registry->data_dir . '/pg_hba.conf',
	'local all all trust',
	'host all trusted 127.0.0.1/32 trust',
	'host all fleet 127.0.0.1/32 scram-sha-256');
$registry->configure(fsync => 'on', listen_addresses => '127.0.0.1');
$registry->restart;

my $tls = Snowflake::Store::Certificates->create;
my @rows = (
	measure_postgres('PostgreSQL', 'trusted'),
	measure_postgres('PostgreSQL, SCRAM', 'fleet'),
	measure_keys('ZooKeeper', 'Snowflake::Fleet::ZooKeeper'),
	measure_keys('ZooKeeper, TLS', 'Snowflake::Fleet::ZooKeeper', tls => $tls),
	measure_keys('etcd', 'Snowflake::Fleet::Etcd'),
	measure_keys('etcd, TLS', 'Snowflake::Fleet::Etcd', tls => $tls));

local *STDOUT = $report;
heading("Each store, for one renewal and for $HOLDERS holders");
table(
	[
		'', 'renewals/s', q{holder's CPU ms}, q{store's CPU ms},
		'fleet: % of a core'
	],
	@rows);
