# The horizon file: writes that fail, and contents that are damaged.

use strict;
use warnings FATAL => 'all';

use PostgreSQL::Test::Utils qw(slurp_file);
use Snowflake::Node;
use Snowflake::Test qw(:all);
use Test::More;

my @SLOT_OFFSETS = (0, 4096);
my $DAMAGED = {
	sqlstate => 'XX001',
	cause => qr/snowflake\.horizon/,
	hint => qr/snowflake_reset_horizon/
};

my $node = Snowflake::Node->create('main');
my $file = $node->horizon_file;
my @ids = $node->id;

sub write_file
{
	my ($contents) = @_;

	open my $handle, '>:raw', $file or die "could not open $file: $!";
	print {$handle} $contents;
	close $handle or die "could not write $file: $!";
	return;
}

# Inverts one byte in each of the slots at the given offsets.
sub damage_slots
{
	my (@offsets) = @_;
	my $contents = slurp_file($file);

	vec($contents, $_ + 12, 8) ^= 0xff for @offsets;
	return write_file($contents);
}

# Generates in a database that is then dropped, later than ever before, and
# stops the server with its clock set back. Only the file knows of that ID.
sub leave_only_the_file
{
	$node->add_database('scratch');
	$node->set_clock(id_time($ids[-1]) + HOUR - time);
	push @ids, $node->id('scratch');
	$node->sql('DROP DATABASE scratch');
	$node->stop;
	$node->set_clock(0);
	return;
}

subtest 'a write that fails' => sub {
	chmod 0400, $file or die "could not protect $file: $!";
	$node->step_clock(MINUTE);
	refused_ok(
		$node,
		'SELECT snowflake_nextval()',
		{
			sqlstate => '42501',
			cause => qr/snowflake\.horizon/,
			hint => qr/\w/
		},
		"call $_ gets no ID beyond the horizon") for 1 .. 2;

	chmod 0600, $file or die "could not unprotect $file: $!";
	push @ids, follows_clock_ok($node, 'the next call works');
	cmp_ok($node->status('extract(epoch FROM horizon)'),
		'>=', id_time($ids[-1]), 'and the horizon covers its ID');
};

for my $offset (@SLOT_OFFSETS)
{
	leave_only_the_file();
	damage_slots($offset);
	$node->start;
	push @ids, $node->id;
	increasing_ok(\@ids, "the slot at $offset is damaged: the other serves");
}

my %damage = (
	'both slots damaged' => sub { damage_slots(@SLOT_OFFSETS) },
	'an empty file' => sub { write_file('') },
	'a file of zeros' => sub { write_file("\0" x 8192) });

for my $case (sort keys %damage)
{
	subtest $case => sub {
		$node->stop;
		$damage{$case}->();
		$node->start;
		refused_ok(
			$node, 'SELECT snowflake_nextval()',
			$DAMAGED, "call $_ is refused") for 1 .. 2;

		$node->sql('SELECT snowflake_reset_horizon()');
		follows_clock_ok($node, 'a reset is the way out', lead => 1);
	};
}

subtest 'a missing file' => sub {
	$node->set_clock(HOUR);
	my $before = $node->id;

	$node->stop;
	unlink $file or die "could not remove $file: $!";
	$node->set_clock(0);
	$node->start;
	increasing_ok([ $before, $node->id ],
		"the database's copy keeps the order");
	is(-s $file, 8192, 'the file is written anew');
};

done_testing();
