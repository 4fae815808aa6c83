package Soak::Layout;

# The presets that the campaign uses, decoded here so that the extension is not
# its own witness.

use strict;
use warnings FATAL => 'all';

# Each has its epoch and unit in milliseconds, then its fields from the top.
# "twitter" and "leaf" come to the same bits, so they are one series of IDs.
my %PRESETS = (
	default => '1577836800000 1 datacenter:5 worker:5 sequence:12',
	js53 => '1577836800000 1 worker:4 sequence:8',
	rollback => '1577836800000 1 datacenter:5 worker:5 rollback:2 sequence:10',
	twitter => '1288834974657 1 datacenter:5 worker:5 sequence:12',
	leaf => '1288834974657 1 worker:10 sequence:12',
	sonyflake => '1409529600000 10 sequence:8 worker:16');

my %layouts = map { $_ => _parse($_) } keys %PRESETS;

sub _parse
{
	my ($name) = @_;
	my ($epoch_ms, $unit_ms, @fields) = split ' ', $PRESETS{$name};
	my %layout = (
		name => $name,
		series => $name eq 'leaf' ? 'twitter' : $name,
		epoch_ms => $epoch_ms,
		unit_ms => $unit_ms,
		time_shift => 0);

	for (reverse @fields)
	{
		my ($field, $width) = split /:/;

		$layout{"${field}_shift"} = $layout{time_shift};
		$layout{"${field}_max"} = (1 << $width) - 1;
		$layout{time_shift} += $width;
	}
	$layout{step} = 1 << $layout{sequence_shift};
	return bless \%layout, __PACKAGE__;
}

sub named
{
	my ($class, $name) = @_;

	return $layouts{$name};
}

# When the ID's tick starts, in Unix milliseconds.
sub tick_ms
{
	my ($self, $id) = @_;

	return $self->{epoch_ms} + ($id >> $self->{time_shift}) * $self->{unit_ms};
}

sub worker
{
	my ($self, $id) = @_;

	return ($id >> $self->{worker_shift}) & $self->{worker_max};
}

sub ids_a_ms
{
	my ($self) = @_;

	return ($self->{sequence_max} + 1) / $self->{unit_ms};
}

1;
