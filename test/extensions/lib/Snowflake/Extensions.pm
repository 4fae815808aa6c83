package Snowflake::Extensions;

=pod

=head1 NAME

Snowflake::Extensions - servers with Citus or TimescaleDB, and conversions on them

=head1 DESCRIPTION

The tag C<:all> imports everything here.

=over

=cut

use strict;
use warnings FATAL => 'all';

use Carp qw(croak);
use Exporter qw(import);
use Snowflake::Node;
use Test::More;

our @EXPORT_OK = qw(citus_nodes timescaledb_node blocked_ok remedy_in);
our %EXPORT_TAGS = (all => \@EXPORT_OK);

=pod

=item citus_nodes()

A Citus coordinator and its two other nodes, which reach each other over Unix
sockets. None has the extension snowflake yet, or a worker number.

=item timescaledb_node()

A server with TimescaleDB and snowflake, which is worker 1.

Both have the ordinary role C<app>, which may create tables.

=cut

my $APP = 'CREATE ROLE app LOGIN; GRANT CREATE ON SCHEMA public TO app';

sub citus_nodes
{
	my @nodes = map {
		Snowflake::Node->create($_, real_clock => 1, preload => 0, conf => <<~'CONF')
			shared_preload_libraries = 'citus'
			citus.enable_statistics_collection = off
			citus.shard_count = 4
			deadlock_timeout = 1s
			max_connections = 100
			CONF
	} qw(coordinator east west);
	my ($coordinator, @others) = @nodes;
	my $address = sub { sprintf "'%s', %d", $_[0]->host, $_[0]->port };

	for my $node (@nodes)
	{
		$node->configure('citus.local_hostname' => $node->host);
		$node->reload;
		$node->sql('DROP EXTENSION snowflake; CREATE EXTENSION citus');
	}
	$coordinator->sql(
		'SELECT citus_set_coordinator_host(' . $address->($coordinator) . ')');
	$coordinator->sql('SELECT citus_add_node(' . $address->($_) . ')')
	  for @others;
	$coordinator->sql($APP);
	return @nodes;
}

sub timescaledb_node
{
	my $node = Snowflake::Node->create(
		'timescaledb',
		real_clock => 1,
		preload => 0,
		conf => <<~'CONF');
			shared_preload_libraries = 'timescaledb'
			timescaledb.max_background_workers = 0
			timescaledb.telemetry_level = off
			snowflake.worker_id = 1
			CONF

	$node->sql("CREATE EXTENSION timescaledb; $APP");
	return $node;
}

=pod

=item blocked_ok($node, $call, \@problems, $name)

Passes if the role C<app> is refused C<SELECT $call> with just these blockers,
given as patterns in the order of the message. Returns their remedies.

=item remedy_in($remedy)

The SQL with which a remedy ends.

=back

=cut

sub blocked_ok
{
	my ($node, $call, $problems, $name) = @_;
	local $Test::Builder::Level = $Test::Builder::Level + 1;

	my (undef, undef, $stderr) = $node->psql(
		'postgres', "SELECT $call",
		extra_params => [ '-U', 'app' ],
		timeout => $PostgreSQL::Test::Utils::timeout_default);
	my ($detail) = $stderr =~
	  /ERROR:  cannot (?:convert|widen) \N*\nDETAIL:  (.*)\nHINT:  Nothing was changed/s;
	my $expected = join '\n', map { "\\N*$_\\N*\\n  \\N+" } @$problems;

	like($detail // $stderr, qr/\A$expected\z/, $name);
	return ($detail // '') =~ /^  (.*)/mg;
}

sub remedy_in
{
	my ($remedy) = @_;

	return $remedy =~ /\b[Rr]un (.*)\.$/ ? $1 : croak "no SQL in: $remedy";
}

1;
