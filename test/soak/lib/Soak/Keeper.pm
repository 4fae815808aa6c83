package Soak::Keeper;

# One keeper process, as /proc shows it, since pg_stat_activity does not. It is
# thawed when the object goes out of scope, so that it cannot hold up a stop.

use strict;
use warnings FATAL => 'all';

use List::Util qw(any first);
use PostgreSQL::Test::Utils qw(append_to_file);

# The contents of /proc/PID/NAME, which are empty once the process has gone.
sub _proc
{
	my ($pid, $name) = @_;

	open my $file, '<', "/proc/$pid/$name" or return '';
	local $/ = undef;
	my $contents = <$file>;

	close $file;
	return $contents // '';
}

# Returns nothing if the server has no keeper just now.
sub find
{
	my ($class, $server) = @_;
	my %title = $server->processes;
	my $pid = first { $title{$_} =~ /snowflake keeper/ } keys %title;

	return unless $pid;
	return bless { pid => $pid, request => $server->data_dir . "/freeze.$pid" },
	  $class;
}

sub pid
{
	my ($self) = @_;

	return $self->{pid};
}

sub is_gone
{
	my ($self) = @_;

	return _proc($self->{pid}, 'cmdline') !~ /snowflake keeper/;
}

sub is_frozen
{
	my ($self) = @_;

	return scalar(_proc($self->{pid}, 'status') =~ /^State:\s+T/m);
}

# Whether it has the horizon file open, and not one that has lost that name.
sub has_horizon_file
{
	my ($self) = @_;

	return any { (readlink($_) // '') =~ m{/snowflake\.horizon$} }
	  glob "/proc/$self->{pid}/fd/*";
}

sub signal
{
	my ($self, $name) = @_;

	kill $name, $self->{pid} unless $self->is_gone;
	return;
}

sub freeze_now
{
	my ($self) = @_;

	return $self->signal('STOP');
}

# It will stop with the turn, after its last check and before its write, which
# is where it can do most harm. See freeze.c.
sub freeze_in_write
{
	my ($self) = @_;

	return append_to_file($self->{request}, '');
}

sub thaw
{
	my ($self) = @_;

	unlink $self->{request};
	return $self->signal('CONT');
}

sub DESTROY
{
	my ($self) = @_;

	return $self->thaw;
}

1;
