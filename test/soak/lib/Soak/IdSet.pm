package Soak::IdSet;

# Every ID of one series, exactly: for each value of the other fields, a bitmap
# of sequence numbers.

use strict;
use warnings FATAL => 'all';

use List::Util qw(min);

sub new
{
	my ($class, $layout) = @_;

	return bless { layout => $layout, bitmaps => {} }, $class;
}

# Adds a run of IDs, and returns how many of them were there already.
sub add
{
	my ($self, $id, $count) = @_;
	my ($shift, $max) = @{ $self->{layout} }{qw(sequence_shift sequence_max)};
	my $repeats = 0;

	while ($count > 0)
	{
		my $sequence = ($id >> $shift) & $max;
		my $length = min($count, $max + 1 - $sequence);
		my $bitmap = \($self->{bitmaps}{ $id & ~($max << $shift) } //= '');
		my $run = "\0" x ($sequence >> 3)
		  . pack('b*', '0' x ($sequence & 7) . '1' x $length);

		$repeats += unpack '%32b*', $$bitmap & $run;
		$$bitmap |= $run;
		$id += $length << $shift;
		$count -= $length;
	}
	return $repeats;
}

1;
