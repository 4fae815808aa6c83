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

# The reference to g makes the subquery run again for each row.
sub _insert
{
	my ($series, $call) = @_;

	return <<~"SQL";
		INSERT INTO issued
		SELECT client, '$series', began, unnest(ids), ended
		FROM (SELECT pg_current_wal_insert_lsn() AS began,
				ARRAY(SELECT $call WHERE g > 0) AS ids,
				pg_current_wal_insert_lsn() AS ended
			FROM generate_series(1, 10) g) calls;
		SQL
}

sub _schema
{
	my ($calls) = @_;
	my $inserts = '';

	for my $series (sort keys %$calls)
	{
		$inserts .= _insert($series, $_) for @{ $calls->{$series} };
	}
	return <<~"SQL";
		SET client_min_messages = warning;
		DROP TABLE IF EXISTS issued, running;
		CREATE TABLE issued
			(client int, series text, began pg_lsn, id bigint, ended pg_lsn);
		CREATE TABLE running AS SELECT true AS yes;
		CREATE OR REPLACE PROCEDURE issue(client int) LANGUAGE plpgsql AS \$\$
		BEGIN
			IF NOT EXISTS (SELECT FROM running) THEN
				RAISE '$STOP_MESSAGE';
			END IF;
			$inserts
		END \$\$;
		SQL
}

=pod

=item Snowflake::Load->start($node, %options)

Starts the clients, and returns once all are generating. Options:

  clients    how many, in each database
  databases  their names; by default postgres alone
  flat_out   do not limit the rate, which otherwise leaves CPU to the test
  calls      a hash from the name of a series to the SQL expressions that feed
             it, which may return sets; each series is checked by itself

=cut

sub start
{
	my ($class, $node, %options) = @_;
	my $self = bless {
		node => $node,
		script => $node->basedir . '/load.pgbench',
		clients => $options{clients},
		databases => $options{databases} // ['postgres'],
		flat_out => $options{flat_out},
		calls => $options{calls} // { default => ['snowflake_nextval()'] },
	}, $class;

	append_to_file($self->{script}, "CALL issue(:client_id);\n")
	  unless -e $self->{script};
	$node->sql(_schema($self->{calls}), $_) for @{ $self->{databases} };
	$self->_launch;
	return $self;
}

sub _launch
{
	my ($self) = @_;
	my $node = $self->{node};
	local $ENV{PGOPTIONS} = '-c client_min_messages=error';

	for my $database (@{ $self->{databases} })
	{
		$self->{pgbench}{$database} = IPC::Run::start(
			[
				$node->installed_command('pgbench'),
				'--no-vacuum',
				"--client=$self->{clients}",
				$self->{flat_out} ? () : '--rate=300',
				"--time=$PostgreSQL::Test::Utils::timeout_default",
				"--file=$self->{script}",
				$node->connstr($database)
			],
			'>',
			$node->basedir . "/load.$database.out",
			'2>',
			$node->basedir . "/load.$database.err");
	}
	$self->wait_for_progress;
	return;
}

=pod

=item $load->crash_and_resume

Crashes the server under the clients, starts it again and starts new clients.
The IDs committed before the crash are checked together with the later ones.

=cut

sub crash_and_resume
{
	my ($self) = @_;

	$self->wait_for_progress;
	$self->{node}->crash;
	$_->finish for values %{ $self->{pgbench} };
	$self->{node}->start;
	return $self->_launch;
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

=item $load->finish_ok($name [, unordered => 1])

Stops the clients, and asserts that no call failed, that no ID was issued twice
and, unless C<unordered>, that none was out of order. Returns the IDs, sorted
within each series.

=back

=cut

sub finish_ok
{
	my ($self, $name, %options) = @_;
	local $Test::Builder::Level = $Test::Builder::Level + 1;
	my $node = $self->{node};
	my @databases = @{ $self->{databases} };

	$node->sql('DELETE FROM running', $_) for @databases;
	$_->finish for values %{ $self->{pgbench} };
	is(join('', $self->_errors), '', "$name: no call failed");

	my @series = sort keys %{ $self->{calls} };
	my @all_ids;

	for my $series (@series)
	{
		my $label = @series > 1 ? "$name, $series" : $name;
		my $query = "SELECT id, began - '0/0', ended - '0/0' FROM issued"
		  . " WHERE series = '$series'";
		my @calls = sort { $a->[0] <=> $b->[0] }
		  map { [ split /\|/ ] }
		  map { split /\n/, $node->sql($query, $_) } @databases;
		my @ids = map { $_->[0] } @calls;

		note scalar(@ids) . ' IDs';
		increasing_ok(\@ids, "$label: no duplicate");
		is(_count_out_of_order(\@calls), 0, "$label: no ID out of order")
		  unless $options{unordered};
		push @all_ids, @ids;
	}
	return @all_ids;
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
