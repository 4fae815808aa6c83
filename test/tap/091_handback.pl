# A hand-back that must wait in a file: damaged, unwritable or undeliverable.

use strict;
use warnings FATAL => 'all';

use PostgreSQL::Test::Utils qw(append_to_file slurp_file);
use Snowflake::Fleet;
use Snowflake::Test qw(:all);
use Test::More;

my $fleet = Snowflake::Fleet->create;
my $registry = $fleet->registry;
my $node = $fleet->add('east');
my $file = $node->data_dir . '/snowflake.handback';

sub state_of
{
	my ($worker) = @_;

	return $registry->sql(
		"SELECT state FROM snowflake_registry.holders WHERE worker_id = $worker");
}

sub leased_worker
{
	return id_worker($fleet->ids($node, 1));
}

sub allow_release
{
	my ($allowed) = @_;
	my ($from, $to) = $allowed ? qw(away release) : qw(release away);

	return $registry->sql(
		"ALTER FUNCTION snowflake_registry.$from RENAME TO $to");
}

# Stops the server while the registry cannot take its lease back.
sub stop_undelivered
{
	allow_release(0);
	$node->stop;
	return allow_release(1);
}

my $held = leased_worker();
stop_undelivered();
my $line = slurp_file($file);
like($line, qr/\A[0-9a-f]{32} \d+\n0 $held\n\z/,
	'a failed hand-back is left in a file');

# Delivering a time that has lost digits would free a range that holds IDs.
for my $case (
	[ 'an empty file', '' ],
	[ 'a short token', substr $line, 1 ],
	[ 'a token alone', substr($line, 0, 32) . "\n" ],
	[ 'a time cut short', substr $line, 0, 45 ])
{
	my ($name, $contents) = @$case;

	unlink $file;
	append_to_file($file, $contents);
	$node->start;
	isnt(leased_worker(), $held, "$name: another number is leased");
	is(state_of($held), 'held', "$name: nothing is delivered");
	ok(!-e $file, "$name: it is removed");
	$node->stop;
}

append_to_file($file, $line);
allow_release(0);
$node->start;
poll_until('a failed delivery',
	sub { $node->status('problem') =~ /needs CREATE EXTENSION/ });
is(slurp_file($file), $line, 'an intact file stays until it is delivered');
is($node->status('lease_end'), '', 'and no claim overtakes it');
allow_release(1);
leased_worker();
is( $registry->sql(<<~"SQL"), 0, 'then its lease is given up');
	SELECT count(*) FROM snowflake_registry.leases
	WHERE token = '@{[ substr $line, 0, 32 ]}'
	SQL
ok(!-e $file, 'and the file is removed');

my $failures = 0;
for my $case ([ 'a full disk', '/dev/full' ], [ 'a failed open', '.' ])
{
	my ($name, $target) = @$case;

	$held = leased_worker();
	symlink $target, "$file.tmp" or die "could not link $file.tmp: $!";
	stop_undelivered();
	unlink "$file.tmp" or die "could not remove $file.tmp: $!";
	is($node->count_in_log(qr/LOG: .*could not write file "snowflake.handback/),
		++$failures, "$name: it is logged");
	ok(!-e $file, "$name: no file is left");
	$node->start;
	isnt(leased_worker(), $held, "$name: the next start leases another number");
}

# A reload brings the next renewal forward.
my $end = $node->status('lease_end');
$node->reload;
poll_until('a renewal', sub { $node->status("lease_end > '$end'") eq 't' });
$held = leased_worker();
$registry->sql("SELECT snowflake_registry.force_release(0, $held)");
$node->reload;
poll_until('the loss', sub { $node->count_in_log(qr/lost its lease/) });
leased_worker();
$node->stop;
ok(!-e $file, 'a lease that was lost leaves nothing to hand back');

$fleet->finish_ok;

done_testing();
