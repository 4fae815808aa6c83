# The horizon file on a disk that fails, and as other writers may leave it.

use strict;
use warnings FATAL => 'all';

use PostgreSQL::Test::Utils qw(append_to_file slurp_file);
use Snowflake::Node;
use Snowflake::Test qw(:all);
use Test::More;

my $BLOCK_BYTES = 4096;
my $NEXTVAL = 'SELECT snowflake_nextval()';

my $node = Snowflake::Node->create('main', conf => 'fsync = on');
my $file = $node->horizon_file;
my @ids = $node->id;

# Runs the code with a symbolic link in the place of the file.
sub with_link_to
{
	my ($target, $code) = @_;

	rename $file, "$file.aside" or die "could not move $file: $!";
	symlink $target, $file or die "could not link $file: $!";
	$code->();
	rename "$file.aside", $file or die "could not restore $file: $!";
	return;
}

sub reported_ok
{
	my ($cause, $name) = @_;
	local $Test::Builder::Level = $Test::Builder::Level + 1;

	like($node->status('problem'), $cause, "$name: the status says so");
	return like($node->findings, qr/^error: IDs cannot be generated: .*$cause/m,
		"$name: so does the check");
}

sub restart_with
{
	my ($contents) = @_;

	$node->stop;
	unlink $file or die "could not remove $file: $!";
	append_to_file($file, $contents);
	return $node->start;
}

sub crc32c
{
	my ($bytes) = @_;
	my $crc = 0xffffffff;

	for my $byte (unpack 'C*', $bytes)
	{
		$crc ^= $byte;
		$crc = ($crc >> 1) ^ ($crc & 1 ? 0x82f63b78 : 0) for 1 .. 8;
	}
	return $crc ^ 0xffffffff;
}

# An intact slot, of another format version.
sub with_version
{
	my ($block, $version) = @_;

	substr $block, 4, 8, pack('LL', $version, 0);
	substr $block, 8, 4, pack('L', crc32c($block));
	return $block;
}

sub current_block
{
	return substr slurp_file($file), 0, $BLOCK_BYTES;
}

# /dev/null takes any write, but cannot be flushed.
for my $case (
	[ 'a full disk', '/dev/full', '53100', qr/could not write file/ ],
	[ 'a failed flush', '/dev/null', 'XX000', qr/could not fsync file/ ])
{
	my ($name, $device, $sqlstate, $cause) = @$case;
	my $horizon = $node->status('horizon');

	$node->step_clock(MINUTE);
	with_link_to(
		$device,
		sub {
			refused_ok(
				$node, $NEXTVAL,
				{ sqlstate => $sqlstate, cause => $cause, hint => qr/free space/ },
				"$name: call $_ gets no ID") for 1 .. 2;
			is($node->status('horizon'), $horizon, "$name: the horizon stays");
			reported_ok($cause, $name);
		});
	is($node->status('problem'), '', "$name: the report ends with it");
	push @ids, follows_clock_ok($node, "$name: IDs resume when it is over");
}

chmod 0400, $file or die "could not protect $file: $!";
reported_ok(qr/Permission denied/, 'a read-only file, before any call');
chmod 0600, $file or die "could not unprotect $file: $!";

# A file that cannot be read must not pass for a missing one.
for my $case (
	[ 'opened', '.', '42809', qr/could not open file "snowflake.horizon"/ ],
	[ 'flushed', '/dev/null', 'XX000', qr/could not fsync file/ ])
{
	my ($name, $target, $sqlstate, $cause) = @$case;

	$node->restart;
	with_link_to(
		$target,
		sub {
			refused_ok(
				$node, $NEXTVAL,
				{ sqlstate => $sqlstate, cause => $cause },
				"no first ID while the file cannot be $name");
			reported_ok($cause, "a file that cannot be $name");
		});
	push @ids, $node->id;
}

subtest 'a crash between the writes of the two slots' => sub {
	my $old = current_block();

	$node->step_clock(HOUR);
	push @ids, $node->id;
	my ($new, $horizon) = (current_block(), $node->status('horizon'));

	restart_with($new . $old);
	is($node->status('horizon'), $horizon, 'the newer wins in the first slot');
	restart_with($old . $new);
	is($node->status('horizon'), $horizon, 'and in the second');
};

subtest 'a file of a later release' => sub {
	my $block = current_block();
	my $later = $block . with_version($block, 2);
	my $refusal = {
		sqlstate => '55000',
		cause => qr/later release.*format version 2, .* reads version 1/s,
		hint => qr/Install the later release/
	};

	restart_with($later);
	refused_ok($node, $NEXTVAL, $refusal, 'one such slot stops IDs');
	reported_ok(qr/later release/, 'such a file');
	refused_ok($node, 'SELECT snowflake_reset_horizon()',
		$refusal, 'a reset does not take it for damage');
	ok(slurp_file($file) eq $later, 'the file is left as it was');
};

subtest 'CREATE EXTENSION beside a damaged file' => sub {
	restart_with('damaged');
	$node->add_database('other');
	refused_ok(
		$node, $NEXTVAL,
		{ sqlstate => 'XX001', cause => qr/is damaged/ },
		'it succeeds, and hides nothing', 'other');
	$node->sql('SELECT snowflake_reset_horizon()', 'other');
	follows_clock_ok($node, 'a reset cures it', database => 'other', lead => 2);
};

increasing_ok(\@ids, 'IDs increase throughout');

subtest 'a clock that stops IDs is reported likewise' => sub {
	$node->sql('ALTER DATABASE postgres SET snowflake.on_clock_rollback = error');
	$node->step_clock(-1 * HOUR);
	reported_ok(qr/on_clock_rollback/, 'a step back that is not allowed');

	$node->stop;
	$node->set_clock(100 * YEAR);
	$node->start;
	reported_ok(qr/outside the default layout's life/, 'a clock past the last tick');
};

done_testing();
