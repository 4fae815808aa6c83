package Snowflake::Fleet::ZooKeeper;

=pod

=head1 NAME

Snowflake::Fleet::ZooKeeper - ZooKeeper as the store of a Snowflake::Fleet

=cut

use strict;
use warnings FATAL => 'all';

use parent qw(Snowflake::Store::ZooKeeper Snowflake::Fleet::Records);

use PostgreSQL::Test::Utils qw(slurp_file);

# The types of transaction that write: create, setData and create2.
my %IS_WRITE = map { $_ => 1 } 1, 5, 15;

sub away_pattern { return 'ZooKeeper at '; }

# ZooKeeper has no command for this, so we read its transaction logs. A node that
# has caught up from a snapshot has a gap in its log, which the others fill.
sub writes
{
	my ($self) = @_;
	my %write_of = map { _writes_in($_) } glob "$self->{directory}/*/*/log.*";

	return @write_of{ sort keys %write_of };
}

# A log is a header and then transactions, each with a checksum, a length and an
# end mark. The rest of the file is zeroes. Returns the writes by their zxid.
sub _writes_in
{
	my ($file) = @_;
	my $log = slurp_file($file);
	my $offset = 16;
	my %write_of;

	while ($offset + 12 < length $log)
	{
		my $transaction = unpack "x$offset x8 N/a", $log;

		$offset += 12 + length $transaction;
		last if $offset >= length $log || substr($log, $offset++, 1) ne 'B';

		my ($zxid, $type, $body) = unpack 'x12 a8 x8 N a*', $transaction;
		$write_of{$zxid} = [ unpack 'N/a N/a', $body ] if $IS_WRITE{$type};
	}
	return %write_of;
}

1;
