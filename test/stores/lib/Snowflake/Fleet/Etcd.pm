package Snowflake::Fleet::Etcd;

=pod

=head1 NAME

Snowflake::Fleet::Etcd - etcd as the store of a Snowflake::Fleet

=cut

use strict;
use warnings FATAL => 'all';

use parent qw(Snowflake::Store::Etcd Snowflake::Fleet::Records);

use IPC::Run ();
use PostgreSQL::Test::Utils ();

sub away_pattern { return 'could not (?:read|write) lease'; }

# A watch replays every revision, and never ends. A mark shows when it is done.
sub writes
{
	my ($self) = @_;
	local %ENV = (%ENV, $self->environment);
	my $mark = 'mark-' . ++$self->{marks};
	my $output = '';

	$self->put($mark, 'here');
	my $watch = IPC::Run::start([qw(etcdctl watch --rev=1 --prefix /)],
		'<', \undef, '>', \$output,
		IPC::Run::timeout($PostgreSQL::Test::Utils::timeout_default));

	$watch->pump until $output =~ m{/$mark\nhere\n};
	$watch->kill_kill;
	return map { [ split /\n/, $_, 2 ] } $output =~ /^PUT\n(.*\n.*)\n/mg;
}

1;
