package Snowflake::Daemon;

=pod

=head1 NAME

Snowflake::Daemon - a program that runs beside a test, and ends with it

=head1 DESCRIPTION

=over

=item Snowflake::Daemon->start($name, $port, @command)

Starts the command, which must stay in the foreground, in the directory of
Snowflake::Recipe. Returns once it listens on that port of 127.0.0.1. Its output
goes to F<$name.log>, among the test's logs.

=item $daemon->pid

Its process ID.

=item $daemon->stop

Ends that process, and waits for it.

=item $daemon->crash

The same with C<kill -9>, so that it cannot tidy up.

=back

=cut

use strict;
use warnings FATAL => 'all';

use Carp qw(croak);
use IO::Socket::INET ();
use IPC::Run ();
use PostgreSQL::Test::Utils ();
use Snowflake::Recipe qw(enter_directory);
use Snowflake::Test qw(poll_until);

my @started;

# Without a handler, a signal would skip the END block.
use sigtrap qw(die untrapped normal-signals);

END
{
	local $? = 0;
	$_->stop for @started;
}

sub start
{
	my ($class, $name, $port, @command) = @_;
	my $log = "$PostgreSQL::Test::Utils::log_path/$name.log";
	my $process =
	  IPC::Run::start(\@command, '<', \undef, '>&', $log,
		init => \&enter_directory);
	my $self = bless { process => $process }, $class;

	push @started, $self;
	poll_until(
		"$name to listen",
		sub {
			croak "$name has ended: see $log" unless $process->pumpable;
			IO::Socket::INET->new("127.0.0.1:$port");
		});
	return $self;
}

sub pid
{
	my ($self) = @_;

	return $self->{process}{KIDS}[0]{PID};
}

sub stop
{
	my ($self) = @_;
	my $process = delete $self->{process} or return;

	$process->kill_kill;
	return;
}

sub crash
{
	my ($self) = @_;
	my $process = delete $self->{process};

	$process->signal('KILL');
	$process->finish;
	return;
}

1;
