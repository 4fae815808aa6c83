package Snowflake::Fleet;

=pod

=head1 NAME

Snowflake::Fleet - a registry, servers that lease from it, and all their IDs

=head1 SYNOPSIS

  my $fleet = Snowflake::Fleet->create;
  my @nodes = map { $fleet->add($_) } qw(east west);

  $fleet->load(@nodes);
  $fleet->store->crash;
  $fleet->store->resume;
  $fleet->wait_for_progress(@nodes);
  $fleet->finish_ok;

=head1 DESCRIPTION

The registry's store is PostgreSQL, unless SNOWFLAKE_STORE is C<zookeeper> or
C<etcd>, as it is under C<make test-stores>. The servers reach it over loopback
TCP. They run without C<snowflake.random_start>, so two that shared a number
and a millisecond would make the same ID.

Each ID is also checked against the store's own history of the ranges that it
has granted.

=over

=cut

use strict;
use warnings FATAL => 'all';

use Carp qw(croak);
use File::Copy qw(copy);
use IPC::Run ();
use List::Util qw(any);
use Module::Load ();
use PostgreSQL::Test::Utils qw(append_to_file slurp_file);
use Snowflake::Node;
use Snowflake::Test qw(id_time id_worker poll_until);
use Test::More;

my %STORE_CLASS = (
	postgres => 'Snowflake::Fleet::Postgres',
	zookeeper => 'Snowflake::Fleet::ZooKeeper',
	etcd => 'Snowflake::Fleet::Etcd');

my $EPOCH_US = 1_000_000 * id_time(0);

# pgbench has no way to leave early but an error.
my $STOP_MESSAGE = 'the load is over';

# A refusal for want of a lease is recorded as a NULL.
my $SERVER_SCHEMA = <<~"SQL";
	CREATE TABLE attempts (n serial, id bigint);
	CREATE TABLE running ();
	CREATE FUNCTION attempt() RETURNS bigint LANGUAGE plpgsql AS \$\$
	BEGIN
		RETURN snowflake_nextval();
	EXCEPTION WHEN object_not_in_prerequisite_state THEN
		IF SQLERRM NOT LIKE '%without a valid lease%' THEN
			RAISE;
		END IF;
		RETURN NULL;
	END \$\$;
	CREATE PROCEDURE work() LANGUAGE plpgsql AS \$\$
	BEGIN
		IF NOT EXISTS (SELECT FROM running) THEN
			RAISE '$STOP_MESSAGE';
		END IF;
		INSERT INTO attempts (id) SELECT attempt() FROM generate_series(1, 20);
	END \$\$;
	SQL

=pod

=item Snowflake::Fleet->create(nodes => $count)

Returns a fleet with a running registry and no servers. Only ZooKeeper and etcd
can have more than one node.

=item $fleet->store

The registry's store, which runs on the real clock. Every store has:

  has_clock               whether it bounds a range by a clock of its own
  away_pattern            what lease_problem matches while it is down
  ports                   its client ports
  admit($name, @ports)    that server's snowflake.registry, through those ports
  crash, resume           kill -9, and start again
  outages                 the names of its methods that resume undoes
  is_write($bytes)        whether these bytes from a client ask for a write
  force_release($worker)  what an operator does to take a number away
  holders                 see below
  ranges                  every range that it has granted, oldest first, as
                          hashes of server, worker, start_us and end_us

=item $fleet->registry

The registry's Snowflake::Node, if the store is PostgreSQL.

=cut

sub create
{
	my ($class, %options) = @_;
	my $store_class = $STORE_CLASS{ $ENV{SNOWFLAKE_STORE} // 'postgres' };
	my $registry = Snowflake::Node->create(
		'registry',
		real_clock => 1,
		preload => 0,
		streaming => 1,
		conf => "listen_addresses = '127.0.0.1'");

	# The servers are copies of this one, which is quicker than initdb.
	$registry->sql($SERVER_SCHEMA);
	$registry->backup('base');

	Module::Load::load($store_class);
	return bless {
		registry => $registry,
		store => $store_class->create($registry, %options),
		ids => {},
		loads => {}
	}, $class;
}

sub store
{
	my ($self) = @_;

	return $self->{store};
}

sub registry
{
	my ($self) = @_;

	return $self->{registry};
}

=pod

=item $fleet->add($name, %options)

Returns a running Snowflake::Node, which may not have its lease yet. Options:

  worker      a fixed number to claim; by default it leases any
  duration    snowflake.lease_duration; by default longer than any test
  clock       offset of a movable clock; by default the real clock
  clock_of    a server whose movable clock to copy, such as a stopped one
  stop_clock  start with the movable clock stopped
  from        a server whose backup named "base" to start from
  standby     stream from that server
  proxy       reach the store through this Snowflake::Proxy
  conf        lines for postgresql.conf

=cut

sub add
{
	my ($self, $name, %options) = @_;
	my @ports = $options{proxy} ? $options{proxy}->port : $self->store->ports;
	my $node = Snowflake::Node->new($name);

	$node->init_from_backup($options{from} // $self->registry,
		'base', has_streaming => $options{standby});
	$node->configure(
		cluster_name => $name,
		shared_preload_libraries => 'snowflake',
		'snowflake.registry' => $self->store->admit($name, @ports),
		'snowflake.lease_duration' => $options{duration} // '1h',
		'snowflake.random_start' => 'off',
		'snowflake.worker_id' => $options{worker},
		'snowflake.worker_source' => defined $options{worker}
		? 'setting'
		: 'lease');
	$node->append_conf('postgresql.conf', $options{conf}) if $options{conf};

	$node->{real_clock} = !defined $options{clock} && !$options{clock_of};
	$node->set_clock($options{clock} // 0) unless $node->{real_clock};
	$node->stop_clock if $options{stop_clock};
	if ($options{clock_of})
	{
		copy($options{clock_of}->basedir . '/clock', $node->basedir)
		  or croak "could not copy the clock: $!";
	}

	$node->start;
	return $node;
}

=pod

=item $fleet->conninfo($node)

A connection string that reaches the node over TCP.

=item $fleet->holders

The registry's view of the numbers, one a line, as "worker server state".

=cut

sub conninfo
{
	my ($self, $node) = @_;

	return 'host=127.0.0.1 dbname=postgres port=' . $node->port;
}

sub holders
{
	my ($self) = @_;

	return $self->store->holders;
}

=pod

=item $fleet->pool($node, @ids)

Records IDs that the node made, for C<finish_ok>, and returns them.

=item $fleet->ids($node, $count)

Generates, pools and returns that many IDs, trying again while the node refuses
for want of a lease.

=cut

sub pool
{
	my ($self, $node, @ids) = @_;

	push @{ $self->{ids}{ $node->name } }, @ids;
	return @ids;
}

sub ids
{
	my ($self, $node, $count) = @_;
	my @ids;

	poll_until(
		'IDs from ' . $node->name,
		sub {
			my $wanted = @ids ? $count - @ids : 1;

			push @ids, split ' ',
			  $node->sql("SELECT attempt() FROM generate_series(1, $wanted)");
			@ids == $count;
		});
	return $self->pool($node, @ids);
}

=pod

=item $fleet->load(@nodes)

Starts two clients on each node, and returns once each node is generating. The
clients outlast refusals, but not a crash: call this again after one.

=cut

sub load
{
	my ($self, @nodes) = @_;

	for my $node (@nodes)
	{
		my $script = $node->basedir . '/work.pgbench';
		my $old = $self->{loads}{ $node->name };

		$old->{pgbench}->finish if $old;
		append_to_file($script, "CALL work();\n") unless -e $script;
		$node->sql('INSERT INTO running DEFAULT VALUES');
		$self->{loads}{ $node->name } = {
			node => $node,
			pgbench => IPC::Run::start(
				[
					$node->installed_command('pgbench'), '--no-vacuum',
					'--client=2', '--rate=200',
					'--time=3600', "--file=$script",
					$node->connstr('postgres')
				],
				'>', "$script.out", '2>', "$script.err")
		};
	}
	return $self->wait_for_progress(@nodes);
}

=pod

=item $fleet->wait_for_progress(@nodes)

Returns once the clients of each node have made 2,000 more IDs.

=item $fleet->wait_for_refusals(@nodes)

Returns once the clients of each node have been refused 2,000 more times.

=item $fleet->refusals($node)

How often the node's present clients have been refused.

=cut

sub _wait_for_attempts
{
	my ($what, $condition, @nodes) = @_;
	my $query = "SELECT count(*) FROM attempts WHERE $condition";
	my %goal = map { $_->name => $_->sql($query) + 2000 } @nodes;

	for my $node (@nodes)
	{
		poll_until("$what on " . $node->name,
			sub { $node->sql($query) >= $goal{ $node->name } });
	}
	return;
}

sub wait_for_progress
{
	my ($self, @nodes) = @_;

	return _wait_for_attempts('IDs', 'id IS NOT NULL', @nodes);
}

sub wait_for_refusals
{
	my ($self, @nodes) = @_;

	return _wait_for_attempts('refusals', 'id IS NULL', @nodes);
}

sub refusals
{
	my ($self, $node) = @_;

	return $node->sql('SELECT count(*) FROM attempts WHERE id IS NULL');
}

=pod

=item $fleet->unload($node)

Stops the node's clients, and pools and returns their IDs. Dies if a client met
any error but a refusal.

=cut

sub unload
{
	my ($self, $node) = @_;

	$node->sql('DELETE FROM running');
	(delete $self->{loads}{ $node->name })->{pgbench}->finish;
	croak "a client failed: $1"
	  if slurp_file($node->basedir . '/work.pgbench.err') =~
	  /((?:ERROR|FATAL):  (?!$STOP_MESSAGE).*)/;

	return $self->pool($node, split ' ',
		$node->sql('SELECT id FROM attempts ORDER BY id; TRUNCATE attempts'));
}

=pod

=item $fleet->finish_ok(except => \@names)

Stops all clients, and asserts that no pooled ID was issued twice, that each
lies in a range granted to its server, and that no ranges of a number overlap.
The ranges of the named servers, if any, are left out.

=back

=cut

sub finish_ok
{
	my ($self, %options) = @_;
	local $Test::Builder::Level = $Test::Builder::Level + 1;
	my %except = map { $_ => 1 } @{ $options{except} // [] };
	my ($total, $strays, %seen) = (0, 0);

	$self->unload($_) for map { $_->{node} } values %{ $self->{loads} };

	my @ranges = grep { !$except{ $_->{server} } } $self->store->ranges;

	for my $server (keys %{ $self->{ids} })
	{
		my @own = grep { $_->{server} eq $server } @ranges;

		for my $id (@{ $self->{ids}{$server} })
		{
			my $worker = id_worker($id);
			my $tick_us = ($id >> 22) * 1000 + $EPOCH_US;

			$total++;
			$seen{$id} = 1;
			$strays++
			  unless any {
				$_->{worker} == $worker
				  && $_->{start_us} < $tick_us
				  && $tick_us <= $_->{end_us}
			  } @own;
		}
	}
	croak 'no IDs were pooled' unless $total;

	note "$total IDs pooled";
	is($total - keys %seen, 0, 'no ID was issued twice');
	is($strays, 0, "no ID lies outside its server's ranges");
	is_deeply([ _overlapping(@ranges) ], [], 'no ranges of one number overlap');
	return;
}

# The ranges that start before an earlier one of their number has ended.
sub _overlapping
{
	my (@ranges) = @_;
	my (@overlapping, %end_us);

	for my $range (@ranges)
	{
		push @overlapping, $range
		  if $range->{start_us} < ($end_us{ $range->{worker} } // 0);
		$end_us{ $range->{worker} } = $range->{end_us};
	}
	return @overlapping;
}

1;
