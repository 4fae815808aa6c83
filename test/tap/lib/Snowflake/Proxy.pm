package Snowflake::Proxy;

=pod

=head1 NAME

Snowflake::Proxy - a loopback connection to a store that can be made to fail

=head1 DESCRIPTION

Each change of behaviour, C<deliver> apart, ends the connections that are open.

=over

=item Snowflake::Proxy->start($store)

Returns a proxy for the first node of the store, which passes everything on.

=item $proxy->port

Where it listens, on 127.0.0.1.

=item $proxy->cut

From now on, it closes every connection at once.

=item $proxy->lose_answers

From now on, it delivers a write and waits for the store's answer, but then
closes the connection instead of passing the answer on.

=item $proxy->lost

How many answers it has lost so far.

=item $proxy->hold_write

=item $proxy->is_holding

=item $proxy->deliver

From now on, it stands still at the first write, until it is told to deliver it.

=item $proxy->mend

From now on, it passes everything on again.

=back

=cut

use strict;
use warnings FATAL => 'all';

use Carp qw(croak);
use IO::Select ();
use IO::Socket::INET ();
use POSIX ();
use PostgreSQL::Test::Utils qw(append_to_file);
use Snowflake::Test qw(poll_until);

sub start
{
	my ($class, $store) = @_;
	my $directory = PostgreSQL::Test::Utils::tempdir();
	my $listener = IO::Socket::INET->new(LocalAddr => '127.0.0.1', Listen => 16)
	  or croak "could not listen: $!";
	my $self = bless {
		store => $store,
		listener => $listener,
		lost_file => "$directory/lost",
		holding_file => "$directory/holding"
	}, $class;

	$self->mend;
	return $self;
}

sub port { my ($self) = @_; return $self->{listener}->sockport; }
sub lost { my ($self) = @_; return -s $self->{lost_file} || 0; }
sub is_holding { my ($self) = @_; return -e $self->{holding_file}; }
sub deliver { my ($self) = @_; return unlink $self->{holding_file}; }
sub hold_write { my ($self) = @_; return $self->_become('holding'); }
sub cut { my ($self) = @_; return $self->_become('cut'); }
sub lose_answers { my ($self) = @_; return $self->_become('lossy'); }
sub mend { my ($self) = @_; return $self->_become('sound'); }

sub _stop
{
	my ($self) = @_;
	my $pid = delete $self->{pid} or return;
	local $? = 0;

	kill 'KILL', $pid;
	waitpid $pid, 0;
	return;
}

sub DESTROY { my ($self) = @_; return $self->_stop; }

# The listener stays in the test, so that the port outlasts each child.
sub _become
{
	my ($self, $mode) = @_;
	my $test = $$;

	$self->_stop;
	$self->{pid} = fork // croak "could not fork: $!";
	return if $self->{pid};

	# The child must never run the test's END blocks, which stop its servers.
	local @SIG{qw(HUP INT TERM PIPE)} = (('DEFAULT') x 3, 'IGNORE');
	eval { $self->_serve($mode, $test); 1 } or print STDERR "proxy: $@";
	return POSIX::_exit(0);
}

sub _serve
{
	my ($self, $mode, $test) = @_;
	my ($port) = $self->{store}->ports;
	my $sockets = IO::Select->new($self->{listener});
	my (%peer, %is_client, %is_doomed);

	while (getppid == $test)
	{
		my ($from) = $sockets->can_read(1) or next;

		if ($from == $self->{listener})
		{
			my $client = $from->accept or next;
			my $store = $mode ne 'cut' && IO::Socket::INET->new("127.0.0.1:$port")
			  or next;

			@peer{ $client, $store } = ($store, $client);
			@is_client{ $client, $store } = (1, 0);
			$sockets->add($client, $store);
			next;
		}

		my $to = $peer{$from};
		my $count = sysread $from, my $bytes, 65_536;

		if ($count && !$is_doomed{$from})
		{
			my $is_write = $is_client{$from} && $self->{store}->is_write($bytes);

			$is_doomed{$to} = 1 if $is_write && $mode eq 'lossy';
			if ($is_write && $mode eq 'holding')
			{
				append_to_file($self->{holding_file}, '');
				poll_until('the order to deliver', sub { !$self->is_holding });
				$mode = 'sound';
			}
			print {$to} $bytes;
			next;
		}
		append_to_file($self->{lost_file}, '.') if $count;
		$sockets->remove($from, $to);
		delete @$_{ $from, $to } for \%peer, \%is_client, \%is_doomed;
		close $_ for $from, $to;
	}
	return;
}

1;
