package Soak::Connection;

# PostgreSQL's simple query protocol on a trusted Unix socket. With it one
# process keeps several sessions busy, and so knows in which order their calls
# started and returned without asking any clock.

use strict;
use warnings FATAL => 'all';

use Carp qw(croak);
use IO::Select;
use IO::Socket::UNIX;
use PostgreSQL::Test::Utils ();
use Socket qw(MSG_NOSIGNAL);

# Returns nothing unless the server accepts the session.
sub new
{
	my ($class, $node, $database) = @_;
	my $socket = IO::Socket::UNIX->new($node->host . '/.s.PGSQL.' . $node->port)
	  or return;
	my $self = bless { socket => $socket, input => '', opened => time }, $class;
	my $user = getpwuid $>;

	$self->_send('', pack 'N (Z*)*',
		3 << 16, user => $user, database => $database, '');
	return $self->await->{error} ? () : $self;
}

sub _send
{
	my ($self, $type, $body) = @_;

	# A server that has gone shows in the reply.
	$self->{reply} = { rows => [] };
	send $self->{socket}, $type . pack('N', 4 + length $body) . $body,
	  MSG_NOSIGNAL;
	return;
}

sub start
{
	my ($self, $sql) = @_;

	return $self->_send('Q', "$sql\0");
}

# Reads once, and returns the reply if that completes it: its rows, the first
# error as "SQLSTATE message", and whether the session has closed. No column
# may be NULL.
sub receive
{
	my ($self) = @_;
	my $reply = $self->{reply};

	if (!sysread $self->{socket}, $self->{input}, 1 << 18,
		length $self->{input})
	{
		$reply->{error} //= '08006 connection lost';
		$reply->{closed} = 1;
		return $reply;
	}
	while (length $self->{input} >= 5)
	{
		my ($type, $length) = unpack 'a N', $self->{input};

		last if length $self->{input} <= $length;
		my $body = substr substr($self->{input}, 0, 1 + $length, ''), 5;

		return $reply if $type eq 'Z';
		$self->{pid} = unpack 'N', $body if $type eq 'K';
		push @{ $reply->{rows} }, [ unpack 'n/(N/a)', $body ] if $type eq 'D';
		if ($type eq 'E')
		{
			my %field = map { unpack 'a a*' } split /\0/, $body;

			$reply->{error} //= "$field{C} $field{M}";
		}
	}
	return;
}

sub await
{
	my ($self) = @_;
	my $reply;

	until ($reply)
	{
		IO::Select->new($self->{socket})
		  ->can_read($PostgreSQL::Test::Utils::timeout_default)
		  or croak 'timed out waiting for the server';
		$reply = $self->receive;
	}
	return $reply;
}

# Returns the rows, or dies.
sub query
{
	my ($self, $sql) = @_;

	$self->start($sql);
	my $reply = $self->await;

	croak "$sql: $reply->{error}" if $reply->{error};
	return @{ $reply->{rows} };
}

1;
