package Snowflake::Fleet::Postgres;

=pod

=head1 NAME

Snowflake::Fleet::Postgres - PostgreSQL as the store of a Snowflake::Fleet

=head1 DESCRIPTION

Snowflake::Fleet describes the methods. Each server logs in as a role of its own
name. A trigger keeps every range that was ever granted in the table C<history>.

=cut

use strict;
use warnings FATAL => 'all';

my $SCHEMA = <<~'SQL';
	CREATE EXTENSION snowflake_registry;
	CREATE TABLE history (token uuid PRIMARY KEY, server text, worker_id int,
		range_start timestamptz, range_end timestamptz);
	CREATE FUNCTION record() RETURNS trigger LANGUAGE plpgsql AS $$
	BEGIN
		INSERT INTO public.history
		VALUES (coalesce(NEW.token, OLD.token), split_part(NEW.holder, ' ', 1),
			NEW.worker_id, NEW.range_start, NEW.range_end)
		ON CONFLICT (token) DO UPDATE SET range_end = NEW.range_end;
		RETURN NULL;
	END $$;
	CREATE TRIGGER record AFTER INSERT OR UPDATE ON snowflake_registry.leases
	FOR EACH ROW EXECUTE FUNCTION record();
	SQL

sub create
{
	my ($class, $node) = @_;

	$node->sql($SCHEMA);
	return bless { node => $node }, $class;
}

sub has_clock { return 1; }
sub outages { return qw(stop crash); }
sub away_pattern { return 'connection to server'; }

sub ports { my ($self) = @_; return $self->{node}->port; }
sub stop { my ($self) = @_; return $self->{node}->stop; }
sub crash { my ($self) = @_; return $self->{node}->crash; }
sub resume { my ($self) = @_; return $self->{node}->start; }

sub is_write
{
	my ($class, $bytes) = @_;

	return $bytes =~ /snowflake_registry\.(?:acquire|renew|release)\(/;
}

sub admit
{
	my ($self, $name, $port) = @_;

	$self->{node}
	  ->sql("CREATE ROLE $name LOGIN IN ROLE snowflake_registry_client");
	return "host=127.0.0.1 dbname=postgres port=$port user=$name";
}

sub force_release
{
	my ($self, $worker) = @_;

	return $self->{node}
	  ->sql("SELECT snowflake_registry.force_release(0, $worker)");
}

sub holders
{
	my ($self) = @_;

	return $self->{node}->sql(<<~'SQL');
		SELECT concat_ws(' ', worker_id, split_part(holder, ' ', 1), state)
		FROM snowflake_registry.holders ORDER BY worker_id
		SQL
}

sub ranges
{
	my ($self) = @_;
	my @ranges;

	for my $row (split /\n/, $self->{node}->sql(<<~'SQL'))
		SELECT server, worker_id,
			(extract(epoch FROM range_start) * 1e6)::bigint,
			(extract(epoch FROM range_end) * 1e6)::bigint
		FROM history ORDER BY range_start, range_end
		SQL
	{
		my %range;

		@range{qw(server worker start_us end_us)} = split /\|/, $row;
		push @ranges, \%range;
	}
	return @ranges;
}

1;
