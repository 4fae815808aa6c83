# A database session that stays open, and that can work while others do.

package Bench::Session;

use strict;
use warnings;

use IPC::Open2 qw(open2);

my $END_OF_RESULT = '-- end of result';

# new(STATEMENT...): connect, and run the statements.
sub new
{
	my ($class, @statements) = @_;
	my $self = bless {}, $class;

	$self->{pid} = open2($self->{from}, $self->{to},
		qw(psql --no-psqlrc --quiet --tuples-only --no-align),
		'--set=ON_ERROR_STOP=1');
	$self->query($_) for @statements;
	return $self;
}

# Send a statement without waiting for it.
sub start
{
	my ($self, $sql) = @_;

	print { $self->{to} } "$sql;\n\\echo $END_OF_RESULT\n";
	return;
}

# Wait for that statement, and return the values of all its rows as one list.
sub finish
{
	my ($self) = @_;
	my @values;

	while (defined(my $line = readline $self->{from}))
	{
		chomp $line;
		return @values if $line eq $END_OF_RESULT;
		push @values, split /\|/, $line, -1;
	}
	die "psql ended early\n";
}

sub query
{
	my ($self, $sql) = @_;

	$self->start($sql);
	return $self->finish;
}

# The milliseconds that one statement takes, with its commit, as psql sees it.
sub time_ms
{
	my ($self, $sql) = @_;

	print { $self->{to} }
	  "\\timing on\n$sql;\n\\timing off\n\\echo $END_OF_RESULT\n";
	my ($ms) = map { /^Time: ([\d.,]+) ms/ } $self->finish;
	return $ms =~ tr/,/./r;
}

sub DESTROY
{
	my ($self) = @_;

	local $? = 0;    # waitpid must not change the script's exit status
	close $self->{to};
	waitpid $self->{pid}, 0;
	return;
}

1;
