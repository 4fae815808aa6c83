package Soak::Random;

# A seeded stream of choices. The schedule of faults has one to itself, so that
# it does not depend on how many calls the clients get through.

use strict;
use warnings FATAL => 'all';

use Digest::MD5 qw(md5);

sub new
{
	my ($class, $seed) = @_;

	return bless { seed => $seed, drawn => 0 }, $class;
}

sub between
{
	my ($self, $low, $high) = @_;
	my $bits = unpack 'N', md5("$self->{seed} " . $self->{drawn}++);

	return $low + ($high - $low) * $bits / 2**32;
}

sub pick
{
	my ($self, @choices) = @_;

	return $choices[ int $self->between(0, scalar @choices) ];
}

# Returns a function that deals every card once before it repeats any.
sub deck
{
	my ($self, @cards) = @_;
	my @undealt;

	return sub {
		@undealt = @cards unless @undealt;
		return splice @undealt, $self->pick(0 .. $#undealt), 1;
	};
}

1;
