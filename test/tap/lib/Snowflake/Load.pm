package Snowflake::Load;

=pod

=head1 NAME

Snowflake::Load - pgbench clients that generate IDs, and a check of them all

=head1 SYNOPSIS

  my $load = Snowflake::Load->start($node, clients => 4);
  $node->step_clock(-3600);
  $load->wait_for_progress;
  $load->finish_ok('an hour back');

=head1 DESCRIPTION

Each client records its IDs in the table C<issued>, with readings of the WAL
insert position from just before and just after the call. That position is one
counter for the whole server and owes nothing to its clock: if one call's
C<ended> is below another's C<began>, the first had returned before the second
started and must have the smaller ID, in whichever session and database.

=over

=cut

use strict;
use warnings FATAL => 'all';

use IPC::Run ();
use PostgreSQL::Test::Utils qw(append_to_file);
use Snowflake::Test qw(increasing_ok poll_until);
use Test::More;

# The clients run until the row in "running" is gone. pgbench has no way to
# leave early but an error, so they then raise this one.
my $STOP_MESSAGE = 'the load is over';

my $SCHEMA = <<"SQL";
SET client_min_messages = warning;
DROP TABLE IF EXISTS issued, running;
CREATE TABLE issued (client int, began pg_lsn, id bigint, ended pg_lsn);
CREATE TABLE running AS SELECT true AS yes;
CREATE OR REPLACE PROCEDURE issue(client int) LANGUAGE plpgsql AS \$\$
BEGIN
	IF NOT EXISTS (SELECT FROM running) THEN
		RAISE '$STOP_MESSAGE';
	END IF;
	INSERT INTO issued
	SELECT client, pg_current_wal_insert_lsn(), snowflake_nextval(),
		pg_current_wal_insert_lsn()
	FROM generate_series(1, 10);
END \$\$;
SQL

=pod

=item Snowflake::Load->start($node, %options)

Starts the clients, and returns once all are generating. Options:

  clients    how many, in each database
  databases  their names; by default postgres alone
  flat_out   do not limit the rate, which otherwise leaves CPU to the test

=cut

sub start
{
	my ($class, $node, %options) = @_;
	my $script = $node->basedir . '/load.pgbench';
	my $self = bless {
		node => $node,
		clients => $options{clients},
		databases => $options{databases} // ['postgres'],
	}, $class;

	append_to_file($script, "CALL issue(:client_id);\n") unless -e $script;
	local $ENV{PGOPTIONS} = '-c client_min_messages=error';

	$node->sql($SCHEMA, $_) for @{ $self->{databases} };
	for my $database (@{ $self->{databases} })
	{
		$self->{pgbench}{$database} = IPC::Run::start(
			[
				$node->installed_command('pgbench'),
				'--no-vacuum',
				"--client=$self->{clients}",
				$options{flat_out} ? () : '--rate=300',
				"--time=$PostgreSQL::Test::Utils::timeout_default",
				"--file=$script",
				$node->connstr($database)
			],
			'>',
			$node->basedir . "/load.$database.out",
			'2>',
			$node->basedir . "/load.$database.err");
	}
	$self->wait_for_progress;
	return $self;
}

=pod

=item $load->wait_for_progress

Returns once every client has committed IDs that it made after this call.
Dies if a client has failed.

=cut

sub wait_for_progress
{
	my ($self) = @_;
	my $node = $self->{node};
	my $now = $node->lsn('insert');
	my $query =
	  "SELECT count(DISTINCT client) FROM issued WHERE began > '$now'";

	for my $database (@{ $self->{databases} })
	{
		poll_until(
			"every client of $database",
			sub {
				my @errors = $self->_errors;
				die "a client failed: $errors[0]\n" if @errors;
				$node->sql($query, $database) == $self->{clients};
			});
	}
	return;
}

sub _errors
{
	my ($self) = @_;
	my $directory = $self->{node}->basedir;

	return
	  grep { /(?:ERROR|FATAL):  (?!$STOP_MESSAGE)|perhaps the backend died/ }
	  map { split /^/, PostgreSQL::Test::Utils::slurp_file($_) }
	  map { "$directory/load.$_.err" } @{ $self->{databases} };
}

=pod

=item $load->finish_ok($name)

Stops the clients, and asserts that no call failed, that no ID was issued twice
and that none was out of order. Returns the IDs, sorted.

=back

=cut

sub finish_ok
{
	my ($self, $name) = @_;
	local $Test::Builder::Level = $Test::Builder::Level + 1;
	my $node = $self->{node};
	my @databases = @{ $self->{databases} };

	$node->sql('DELETE FROM running', $_) for @databases;
	$_->finish for values %{ $self->{pgbench} };
	is(join('', $self->_errors), '', "$name: no call failed");

	my $query = q{SELECT id, began - '0/0', ended - '0/0' FROM issued};
	my @calls = sort { $a->[0] <=> $b->[0] }
	  map { [ split /\|/ ] }
	  map { split /\n/, $node->sql($query, $_) } @databases;
	my @ids = map { $_->[0] } @calls;

	note scalar(@ids) . ' IDs';
	increasing_ok(\@ids, "$name: no duplicate");
	is(_count_out_of_order(\@calls), 0, "$name: no ID out of order");
	return @ids;
}

# Of calls sorted by ID, those that ended before one with a smaller ID began.
sub _count_out_of_order
{
	my ($calls) = @_;
	my ($latest_start, $count) = (0, 0);

	for my $call (@$calls)
	{
		my (undef, $began, $ended) = @$call;

		$count++ if $ended < $latest_start;
		$latest_start = $began if $began > $latest_start;
	}
	return $count;
}

1;
