# A registry on one of the fleet's own servers: reloads, restarts and dumps.

use strict;
use warnings FATAL => 'all';

use PostgreSQL::Test::Utils qw(system_or_bail);
use Snowflake::Node;
use Snowflake::Test qw(:all);
use Test::More;

my $node = Snowflake::Node->create(
	'main',
	real_clock => 1,
	preload => 1,
	conf => "snowflake.worker_id = 3\nsnowflake.lease_duration = 1h");
my $address = 'host=' . $node->host . ' port=' . $node->port;

$node->sql('CREATE DATABASE registry; CREATE DATABASE restored');
$node->sql('CREATE EXTENSION snowflake_registry', 'registry');

sub holders
{
	return $node->sql(<<~'SQL', 'registry');
		SELECT string_agg(worker_id || ' ' || state, ', ' ORDER BY worker_id)
		FROM snowflake_registry.holders
		SQL
}

sub leased_id
{
	poll_until('a lease',
		sub { $node->status('lease_end IS NOT NULL AND problem IS NULL') eq 't' }
	);
	return $node->id;
}

my @ids = $node->id;
my $session = $node->session;
push @ids, $session->query_safe('SELECT snowflake_nextval()');

$node->configure('snowflake.registry' => "$address dbname=registry");
$node->reload;
push @ids, leased_id();
is(holders(), '3 held', 'a reload that adds a registry claims the number');

$node->configure('snowflake.worker_id' => 2);
$node->reload;
push @ids, leased_id(), $session->query_safe('SELECT snowflake_nextval()');
is(id_worker($ids[-1]), 2, 'an open session follows a new number');
is(holders(), '2 held, 3 released', 'the old one is handed back');
is( $node->sql(<<~"SQL", 'registry'), sprintf('%.3f', id_time($ids[2])),
	SELECT round(extract(epoch FROM range_end), 3)
	FROM snowflake_registry.holders WHERE worker_id = 3
	SQL
	'from the last tick that was used');
$session->quit;

# The registry refuses connections by the time that the lease is handed back.
for my $mode ('fast', 'smart')
{
	$node->stop($mode);
	$node->start;
	push @ids, leased_id();
	is(id_worker($ids[-1]), 2, "the number is regained after a $mode stop");
}
ok(!-e $node->data_dir . '/snowflake.handback', 'no hand-back is left over');
increasing_ok(\@ids, 'IDs increase throughout');

my $dump = $node->basedir . '/registry.dump';
my $contents = <<~'SQL';
	SELECT * FROM snowflake_registry.leases ORDER BY worker_id;
	SELECT * FROM snowflake_registry.datacenters;
	SQL
$node->sql('INSERT INTO snowflake_registry.datacenters VALUES (1, 1024)',
	'registry');
system_or_bail('pg_dump', '-Fc', '-f', $dump, $node->connstr('registry'));
system_or_bail('pg_restore', '-d', $node->connstr('restored'), $dump);
is( $node->sql($contents, 'restored'),
	$node->sql($contents, 'registry'),
	'leases and limits survive a dump');

my $end = $node->status('lease_end');
$node->configure('snowflake.registry' => "$address dbname=restored");
$node->reload;
poll_until('a renewal', sub { $node->status("lease_end > '$end'") eq 't' });
is($node->count_in_log(qr/lost its lease/), 0, 'the lease moves with them');

$node->configure('snowflake.registry' => undef);
$node->reload;
is(id_worker($node->id), 2, 'the registry can be removed again');
is($node->status('lease_end'), '', 'and the lease goes with it');

done_testing();
