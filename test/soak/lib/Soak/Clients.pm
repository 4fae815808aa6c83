package Soak::Clients;

# Two sessions in each database. Each repeats one transaction: generate and
# insert, hand the IDs to the ledger, and only then commit or roll back. They
# start new statements only while the campaign waits in run_until.

use strict;
use warnings FATAL => 'all';

use Carp qw(croak);
use IO::Select;
use List::Util qw(all min);
use PostgreSQL::Test::Utils ();
use Soak::Layout;

my @LAYOUTS = (('default') x 5, qw(js53 rollback twitter leaf sonyflake));

# The layouts of each load, and the most IDs that a call of each kind asks for.
# Nor does a call ask for more than its layout holds in span_ms, by default 30.
my %LOADS = (
	mixed => {
		layouts => \@LAYOUTS,
		sizes =>
		  { insert => 40, nextval => 400, nextvals => 60_000, reserve => 120_000 }
	},
	contended => { layouts => ['default'], sizes => { nextval => 60_000 } },
	excessive =>
	  { layouts => ['sonyflake'], sizes => { nextval => 8000 }, span_ms => 300 },
	light => { layouts => \@LAYOUTS, sizes => { insert => 1, nextval => 1 } });

# Sessions end before a timer of theirs can fire: see Snowflake::Node.
my $SESSION_SECONDS = 4;

my $CLOCK = 'SELECT floor(extract(epoch FROM clock_timestamp()) * 1000)';

sub new
{
	my ($class, $server, $ledger, $random) = @_;

	return bless {
		server => $server,
		ledger => $ledger,
		random => $random,
		clients => [ map { +{ database => $_ } } ($server->databases) x 2 ],
	}, $class;
}

sub set_load
{
	my ($self, $name) = @_;

	$self->{load} = $LOADS{$name};
	return;
}

# A query for the call's IDs as runs, numbered in the order of generation.
sub _runs_sql
{
	my ($kind, $layout, $count) = @_;
	my $name = $layout->{name} eq 'default' ? '' : "'$layout->{name}'";
	my $arguments = join ', ', $count, $name || ();
	my %source = (
		insert => 'SELECT id FROM inserted',
		nextval =>
		  "SELECT snowflake_nextval($name) FROM generate_series(1, $count)",
		nextvals => "SELECT snowflake_nextvals($arguments)");

	return <<~"SQL" if $kind eq 'reserve';
		SELECT ordinality, first_id, last_id
		FROM snowflake_reserve($arguments) WITH ORDINALITY
		SQL
	return <<~"SQL";
		SELECT min(n), min(id), max(id)
		FROM unnest(ARRAY($source{$kind})) WITH ORDINALITY AS ids (id, n)
		GROUP BY id - n * $layout->{step}
		SQL
}

sub _call_sql
{
	my ($kind, $layout, $count) = @_;
	my $runs = _runs_sql($kind, $layout, $count);
	my $inserted = $kind ne 'insert' ? '' : <<~"SQL";
		inserted AS (INSERT INTO orders SELECT FROM generate_series(1, $count)
			RETURNING id),
		SQL

	return <<~"SQL";
		BEGIN;
		$CLOCK;
		WITH $inserted runs (n, first_id, last_id) AS MATERIALIZED ($runs),
			batch AS (INSERT INTO batches
				SELECT '$layout->{series}', max(last_id) FROM runs)
		SELECT string_agg(first_id || ' ' || last_id, ' ' ORDER BY n) FROM runs;
		$CLOCK
		SQL
}

sub _start_call
{
	my ($self, $client) = @_;
	my ($random, $load) = @$self{qw(random load)};
	my $kind = $random->pick(sort keys %{ $load->{sizes} });
	my $layout = Soak::Layout->named(
		$kind eq 'insert' ? 'default' : $random->pick(@{ $load->{layouts} }));
	my $most =
	  min($load->{sizes}{$kind}, ($load->{span_ms} // 30) * $layout->ids_a_ms);
	my $count = 1 + int $random->between(0, $most);

	delete $client->{session}
	  if $client->{session}
	  && time - $client->{session}{opened} > $SESSION_SECONDS;
	$client->{session} //= $self->{server}->connection($client->{database});
	$client->{call} = $self->{ledger}->begin_call(
		database => $client->{database},
		kind => $kind,
		layout => $layout,
		count => $count);
	$client->{session}->start(_call_sql($kind, $layout, $count));
	return;
}

sub _take_reply
{
	my ($self, $client, $reply) = @_;
	my $ledger = $self->{ledger};
	my $call = $client->{call};

	if ($reply->{error})
	{
		$ledger->failed_call($call, $reply->{error});
		delete $client->{session} if $reply->{closed};
		return delete $client->{call} if $reply->{closed};
	}
	elsif ($call->{ending})
	{
		$client->{last_success} = $call->{number} if $call->{returned};
		return delete $client->{call};
	}
	else
	{
		$ledger->returned_call($call, map { @$_ } @{ $reply->{rows} });
	}

	$call->{ending} = $self->{random}->pick(('COMMIT') x 4, 'ROLLBACK');
	$call->{ending} = 'SELECT pg_sleep(3600)'
	  if $call->{returned} && delete $self->{hold_wanted};
	$ledger->tally('IDs of transactions rolled back', $call->{count})
	  if $call->{returned} && $call->{ending} eq 'ROLLBACK';
	$client->{session}->start($call->{ending});
	return;
}

sub _busy
{
	my ($self) = @_;

	return grep { $_->{call} } @{ $self->{clients} };
}

sub _receive
{
	my ($self) = @_;
	my $sockets =
	  IO::Select->new(map { [ $_->{session}{socket}, $_ ] } $self->_busy);

	for my $client (map { $_->[1] } $sockets->can_read(0.01))
	{
		my $reply = $client->{session}->receive;

		$self->_take_reply($client, $reply) if $reply;
	}
	return;
}

sub _receive_until
{
	my ($self, $what, $condition) = @_;
	my $deadline = time + $PostgreSQL::Test::Utils::timeout_default;

	until ($condition->())
	{
		croak "timed out waiting for $what" if time > $deadline;
		$self->_receive;
	}
	return;
}

# Keeps every client busy until the condition holds, and leaves them so.
sub run_until
{
	my ($self, $what, $condition) = @_;

	return $self->_receive_until(
		$what,
		sub {
			$self->_start_call($_)
			  for grep { !$_->{call} } @{ $self->{clients} };
			$condition->();
		});
}

# Returns once each client has completed a transaction begun after this call.
sub wait_for_progress
{
	my ($self) = @_;
	my $begun = $self->{ledger}->count('calls');

	return $self->run_until(
		'every client to succeed',
		sub {
			all { ($_->{last_success} // 0) > $begun } @{ $self->{clients} };
		});
}

# Returns once a client has IDs in a transaction that only a crash will end.
sub hold_a_transaction
{
	my ($self) = @_;

	$self->{hold_wanted} = 1;
	return $self->run_until('IDs to hold', sub { !$self->{hold_wanted} });
}

# Lets the running transactions end.
sub drain
{
	my ($self) = @_;

	return $self->_receive_until('the running calls', sub { !$self->_busy });
}

# The process ID of a busy client's backend.
sub some_backend
{
	my ($self) = @_;

	return $self->{random}->pick($self->_busy)->{session}{pid};
}

# Collects what a crashed server had sent, and turns to the one that follows.
sub move_to
{
	my ($self, $server) = @_;

	$self->drain;
	delete $_->{session} for @{ $self->{clients} };
	$self->{server} = $server;
	return;
}

1;
