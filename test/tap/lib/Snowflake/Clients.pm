package Snowflake::Clients;

=pod

=head1 NAME

Snowflake::Clients - pgbench clients that repeat a script, and must never fail

=head1 SYNOPSIS

  my $clients = Snowflake::Clients->start($node, 'app', $script);
  ...
  $clients->wait_for_progress;
  $clients->finish_ok('during the change');

=head1 DESCRIPTION

Four clients run the script over and over, each on one connection for the whole
time. Their errors are read from the server's log, since pgbench passes over a
deadlock in silence.

=over

=cut

use strict;
use warnings FATAL => 'all';

use IPC::Run ();
use PostgreSQL::Test::Utils qw(append_to_file slurp_file);
use Snowflake::Test qw(poll_until);
use Test::More;

my $CLIENTS = 4;

# pgbench has no way to leave early but an error.
my $STOP_MESSAGE = 'the load is over';

my $SCHEMA = <<~"SQL";
	SET client_min_messages = warning;
	CREATE SCHEMA IF NOT EXISTS clients;
	CREATE TABLE IF NOT EXISTS clients.laps (name text, client int, laps int);
	CREATE OR REPLACE PROCEDURE clients.begin_lap(text, int)
	LANGUAGE plpgsql SECURITY DEFINER AS \$\$
	BEGIN
		UPDATE clients.laps SET laps = laps + 1 WHERE name = \$1 AND client = \$2;
		IF NOT FOUND THEN
			RAISE '$STOP_MESSAGE';
		END IF;
	END \$\$;
	GRANT USAGE ON SCHEMA clients TO PUBLIC;
	SQL

my $started = 0;

=pod

=item Snowflake::Clients->start($node, $role, $script)

Starts the clients, and returns once each has been through the script.

=item $clients->resume

Starts them again after a crash of the server.

=cut

sub start
{
	my ($class, $node, $role, $script) = @_;
	my $name = 'clients_' . ++$started;
	my $self = bless {
		node => $node,
		role => $role,
		name => $name,
		file => $node->basedir . "/$name"
	}, $class;

	append_to_file($self->{file},
		"CALL clients.begin_lap('$name', :client_id);\n$script");
	$node->sql(<<~"SQL");
		$SCHEMA
		INSERT INTO clients.laps SELECT '$name', generate_series(0, $CLIENTS - 1), 0;
		SQL
	$self->resume;
	return $self;
}

sub resume
{
	my ($self) = @_;
	my $node = $self->{node};
	local $ENV{PGAPPNAME} = $self->{name};

	$self->{pgbench}->finish if $self->{pgbench};
	$self->{pgbench} = IPC::Run::start(
		[
			$node->installed_command('pgbench'),
			'--no-vacuum',
			'--random-seed=1',
			"--client=$CLIENTS",
			"--username=$self->{role}",
			'--time=3600',
			"--file=$self->{file}",
			$node->connstr('postgres')
		],
		'>',
		"$self->{file}.out",
		'2>',
		"$self->{file}.err");
	return $self->wait_for_progress;
}

=pod

=item $clients->wait_for_progress

Returns once each client has been through the whole script after this call, or
one has failed.

=cut

sub wait_for_progress
{
	my ($self) = @_;
	my $laps = sub {
		return split /\n/, $self->{node}->sql(
			"SELECT laps FROM clients.laps WHERE name = '$self->{name}' ORDER BY client"
		);
	};
	my @before = $laps->();

	return poll_until(
		'every client',
		sub {
			my @now = $laps->();

			$self->_errors || !grep { $now[$_] < $before[$_] + 2 } 0 .. $#now;
		});
}

sub _errors
{
	my ($self) = @_;
	my @logged = slurp_file($self->{node}->logfile) =~
	  /\b$self->{name} ((?:ERROR|FATAL):  .*)/g;
	my @printed = slurp_file("$self->{file}.err") =~ /^pgbench: (.*client .*)/mg;

	return grep { !/$STOP_MESSAGE/ } @logged, @printed;
}

=pod

=item $clients->finish_ok($name)

Lets each client go through the script once more, stops them, and asserts that
no statement of theirs has failed.

=back

=cut

sub finish_ok
{
	my ($self, $name) = @_;
	local $Test::Builder::Level = $Test::Builder::Level + 1;

	$self->wait_for_progress;
	$self->{node}->sql("DELETE FROM clients.laps WHERE name = '$self->{name}'");
	$self->{pgbench}->finish;
	return is(join("\n", $self->_errors), '', "$name: no client failed");
}

1;
