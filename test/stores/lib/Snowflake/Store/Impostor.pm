package Snowflake::Store::Impostor;

=pod

=head1 NAME

Snowflake::Store::Impostor - a web server on loopback that answers as a test says

=head1 DESCRIPTION

=over

=item Snowflake::Store::Impostor->start(\&answer)

Serves one connection at a time, in a process that ends with the test. For each
request it calls the function with the path and the body. That returns a status
and a body; or bytes to send as they are, before it hangs up; or nothing, to hang
up at once.

=item $impostor->port

=item $impostor->requests

The paths that have been asked for, in order.

=back

=cut

use strict;
use warnings FATAL => 'all';

use Carp qw(croak);
use IO::Socket::INET ();
use POSIX ();
use PostgreSQL::Test::Utils qw(append_to_file slurp_file);

my @pids;

END
{
	local $? = 0;
	kill 'KILL', @pids;
	waitpid $_, 0 for @pids;
}

sub _serve
{
	my ($self, $client, $answer) = @_;
	local $/ = "\r\n\r\n";

	while (my $head = <$client>)
	{
		my ($path, $length) = $head =~ /\APOST (\S+).*^Content-Length: (\d+)/ms
		  or return;
		read($client, my $request, $length) == $length or return;
		append_to_file($self->{log}, "$path\n");

		my ($status, $body) = $answer->($path, $request);
		return print {$client} $status // '' unless defined $body;
		print {$client} "HTTP/1.1 $status Whatever\r\n"
		  . "Content-Length: ${\ length $body}\r\n\r\n$body";
	}
	return;
}

sub start
{
	my ($class, $answer) = @_;
	my $listener = IO::Socket::INET->new(LocalAddr => '127.0.0.1', Listen => 16)
	  or croak "could not listen: $!";
	my $self = bless {
		port => $listener->sockport,
		log => PostgreSQL::Test::Utils::tempdir() . '/requests'
	}, $class;

	append_to_file($self->{log}, '');
	push @pids, fork // croak "could not fork: $!";
	return $self if $pids[-1];

	# The child must not run the test's END blocks, which stop the servers.
	local @SIG{qw(INT TERM HUP)} = ('DEFAULT') x 3;
	local $SIG{PIPE} = 'IGNORE';
	eval {
		while (my $client = $listener->accept)
		{
			$self->_serve($client, $answer);
		}
		1;
	} or print {*STDERR} $@;
	return POSIX::_exit(1);
}

sub port { my ($self) = @_; return $self->{port}; }
sub requests { my ($self) = @_; return split ' ', slurp_file($self->{log}); }

1;
