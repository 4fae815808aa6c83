# A worker number from the environment or the host name is never guessed.

use strict;
use warnings FATAL => 'all';

use Cwd qw(abs_path);
use PostgreSQL::Test::Utils qw(append_to_file system_or_bail);
use Snowflake::Node;
use Snowflake::Test qw(:all);
use Test::More;

delete $ENV{SNOWFLAKE_WORKER_ID};
my $node = Snowflake::Node->create(
	'main',
	real_clock => 1,
	conf => "snowflake.worker_id = 9\nsnowflake.worker_source = Environment");

sub unusable_ok
{
	my ($cause, $name) = @_;

	return refused_ok(
		$node,
		'SELECT snowflake_nextval()',
		{ sqlstate => '55000', cause => $cause }, $name);
}

sub restart_with
{
	my (%environment) = @_;
	local %ENV = (%ENV, %environment);

	return $node->restart;
}

unusable_ok(qr/SNOWFLAKE_WORKER_ID is not set/, 'no variable');
is($node->status('worker_id IS NULL'), 't', 'the status shows no number');

for my $value ('', '3x', '-1', '0x10', '1,5', 'order-db', '10.0.0.3')
{
	restart_with(SNOWFLAKE_WORKER_ID => $value);
	unusable_ok(qr/SNOWFLAKE_WORKER_ID is "$value"/, "variable \"$value\"");
}

for my $value ('order-db-3', ' order-db-3.shop.svc ', '1password-3 ', 'DB03')
{
	restart_with(SNOWFLAKE_WORKER_ID => $value);
	is(id_worker($node->id) . $node->findings, 3, "a pod's name, \"$value\", gives its ordinal");
}
restart_with(SNOWFLAKE_WORKER_ID => 'pg-7d9f8c6b5-x2kq7');
like($node->findings, qr/^warning: .*SNOWFLAKE_WORKER_ID .* looks random/, 'a random one is doubted');

# From here on the server reads its host name from a file.
my $base = abs_path($node->basedir);
append_to_file("$base/shim.c", <<~"C");
	#include <stdio.h>
	int gethostname(char *name, size_t size)
	{
		FILE *file = fopen("$base/hostname", "r");

		if (file == NULL)
			return -1;
		name[fread(name, 1, size - 1, file)] = 0;
		return fclose(file);
	}
	C
system_or_bail($ENV{CC} // 'cc',
	'-shared', '-fPIC', '-o', "$base/shim.so", "$base/shim.c");
restart_with(SNOWFLAKE_WORKER_ID => '010', LD_PRELOAD => "$base/shim.so");

is(id_worker($node->id), 10, 'the variable is decimal, and beats the setting');
is($node->status('worker_source'), 'environment', 'the status names it');

$node->configure('snowflake.worker_source' => 'HOSTNAME');
$node->reload;
unusable_ok(qr/host name "" does not end in/, 'no host name');

sub rename_host
{
	my ($name) = @_;

	append_to_file("$base/hostname.new", $name);
	rename "$base/hostname.new", "$base/hostname" or die "rename: $!\n";
	return $node->reload;
}

for my $case (
	[ 'db-3', 3 ],
	[ 'db-0', 0 ],
	[ 'pg15-db-12.zone7.example', 12 ],
	[ 'DB08', 8 ])
{
	my ($name, $worker) = @$case;

	rename_host($name);
	is(id_worker($node->id), $worker, "$name is worker $worker");
}
is($node->status('worker_source'), 'hostname', 'the status names the source');
is($node->findings . $node->count_in_log(qr/The host name .* looks/),
	'0', 'such names draw no warning');

for my $case (
	[ '3f4e9a1b7c02', 2, 'random' ],
	[ 'pg-7d9f8c6b5-x2kq7', 7, 'random' ],
	[ 'ip-10-0-0-12', 12, 'like an address' ])
{
	my ($name, $worker, $doubt) = @$case;
	my $warning = qr/The host name "$name" looks $doubt/;

	rename_host($name);
	is(id_worker($node->id), $worker, "$name is worker $worker");
	like($node->findings, qr/^warning: $warning/, 'but the check warns');
	is($node->count_in_log($warning), 1, 'and so does the log');
}

for my $name ('db', 'db-3a', 'db.zone7', '127.0.0.1', 'db-4294967299')
{
	rename_host($name);
	unusable_ok(qr/host name "\Q$name\E" does not end in/, "host $name");
}

rename_host('db-32');
refused_ok(
	$node,
	'SELECT snowflake_nextval()',
	{
		sqlstate => '55000',
		cause => qr/worker number 32 does not fit/,
		hint => qr/comes from the hostname/
	},
	'a number too wide for the layout');

$node->configure('snowflake.worker_source' => 'hostnam');
$node->reload;
unusable_ok(qr/"hostnam", not one of/, 'a mistyped source');

$node->configure('snowflake.worker_source' => 'lease');
$node->reload;
unusable_ok(qr/snowflake.registry is not set/, 'a lease without a registry');

done_testing();
