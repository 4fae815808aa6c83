package Snowflake::Disk;

=pod

=head1 NAME

Snowflake::Disk - see who works on the horizon file, and hold them up

=head1 SYNOPSIS

  my $disk = Snowflake::Disk->new;
  my $node = Snowflake::Node->create('main', disk => $disk);

  $disk->hold(fsync => $node->keeper);
  $disk->release;

=head1 DESCRIPTION

A library that is preloaded into the server sees its calls of C<open>,
C<pwrite> and C<fsync> on the horizon file.

=over

=cut

use strict;
use warnings FATAL => 'all';

use Cwd qw(abs_path);
use List::Util qw(uniq);
use PostgreSQL::Test::Utils qw(append_to_file slurp_file);
use Snowflake::Test qw(poll_until shim);

sub new
{
	my ($class) = @_;
	my $directory = abs_path(PostgreSQL::Test::Utils::tempdir());

	return bless { directory => $directory }, $class;
}

sub environment
{
	my ($self) = @_;

	return (
		DISK_DIRECTORY => $self->{directory},
		LD_PRELOAD => shim('disk') . ' ' . ($ENV{LD_PRELOAD} // ''));
}

=pod

=item $disk->forget

=item $disk->flushers

=item $disk->flushes

The IDs of the processes that have flushed the file since C<forget>, and the
number of flushes.

=cut

sub forget
{
	my ($self) = @_;

	unlink "$self->{directory}/calls";
	return;
}

sub _flushes
{
	my ($self) = @_;
	my $file = "$self->{directory}/calls";

	return -e $file ? slurp_file($file) =~ /^fsync (\d+)$/mg : ();
}

sub flushers { my ($self) = @_; return uniq $self->_flushes; }
sub flushes { my ($self) = @_; return scalar(my @all = $self->_flushes); }

=pod

=item $disk->hold($call => $pid [, \&provoke])

Returns once the process is about to make that call. It stays there until
C<release>. The code, if any, runs once the hold is in place.

=item $disk->release

=back

=cut

sub hold
{
	my ($self, $call, $pid, $provoke) = @_;
	my $gate = $self->{gate} = "$self->{directory}/$call.$pid";

	append_to_file($gate, '');
	$provoke->() if $provoke;
	return poll_until("$call by process $pid", sub { -e "$gate.held" });
}

sub release
{
	my ($self) = @_;

	unlink $self->{gate}, "$self->{gate}.held";
	return;
}

1;
