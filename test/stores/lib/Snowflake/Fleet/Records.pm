package Snowflake::Fleet::Records;

=pod

=head1 NAME

Snowflake::Fleet::Records - what a fleet needs of a store of keys and values

=head1 DESCRIPTION

Snowflake::Fleet describes the methods. A class that inherits them also inherits
from a Snowflake::Store, and adds C<writes>. That returns every write that the
store has made, oldest first, each as C<[$key, $text]>.

=cut

use strict;
use warnings FATAL => 'all';

use Carp qw(croak);
use Time::HiRes qw(time);

my $RECORD =
  qr{^snowflake/1 token=(\w+) start_us=(\d+) end_us=(\d+) holder=(\S+)};

sub create
{
	my ($class, $node, %options) = @_;

	$node->stop;
	return $class->start(nodes => $options{nodes} // 1);
}

sub has_clock { return 0; }
sub outages { return 'crash'; }

sub admit
{
	my ($self, $name, @ports) = @_;

	return $self->address(ports => \@ports);
}

sub force_release
{
	my ($self, $worker) = @_;
	my ($latest) = grep { $_->{worker} == $worker } reverse $self->ranges;

	return $self->put("released-$latest->{token}", '');
}

sub holders
{
	my ($self) = @_;
	my %latest = map { $_->{worker} => $_ } $self->ranges;

	return join "\n", map { join ' ', @$_{qw(worker server)}, _state($_) }
	  @latest{ sort { $a <=> $b } keys %latest };
}

sub _state
{
	my ($range) = @_;

	return 'released' if $range->{released};
	return $range->{end_us} < 1e6 * time ? 'expired' : 'held';
}

sub ranges
{
	my ($self) = @_;
	my (@ranges, %latest);

	for my $write ($self->writes)
	{
		my ($key, $text) = @$write;
		my ($worker) = $key =~ /\blease-0-(\d+)$/ or next;
		my ($token, $start_us, $end_us, $server) = $text =~ $RECORD
		  or croak "$key is not a record: $text";
		my $range = $latest{$worker};

		if ($token ne 'none' && !($range && $range->{token} eq $token))
		{
			$range = $latest{$worker} =
			  { worker => $worker, server => $server, token => $token };
			push @ranges, $range;
		}
		@$range{qw(start_us end_us released)} =
		  ($start_us, $end_us, $token eq 'none');
	}
	return @ranges;
}

1;
