# Servers and the registry can be upgraded in any order, while leases are held.

use strict;
use warnings FATAL => 'all';

use Snowflake::Node;
use Snowflake::Test qw(:all);
use Test::More;

# What a server of release 0.1.0 sends, to the letter.
my $OLD_SERVER = <<~'SQL';
	SET ROLE fleet;
	PREPARE acquire AS
	SELECT worker_id, (extract(epoch FROM range_start) * 1000000)::bigint, (extract(epoch FROM range_end) * 1000000)::bigint FROM snowflake_registry.acquire($1, $2, $3, $4, $5::bigint * interval '1 microsecond');
	PREPARE renew AS
	SELECT (extract(epoch FROM snowflake_registry.renew($1, $2::bigint * interval '1 microsecond')) * 1000000)::bigint;
	PREPARE release AS
	SELECT snowflake_registry.release($1, to_timestamp(0) + $2::bigint * interval '1 microsecond');
	SQL
my $DAY_US = 86_400_000_000;

my $registry = Snowflake::Node->create('registry', real_clock => 1);
$registry->sql(<<~'SQL');
	CREATE EXTENSION snowflake_registry VERSION '0.1.0';
	CREATE ROLE fleet LOGIN IN ROLE snowflake_registry_client;
	SQL

# Sends a request with a token that is one digit repeated, and returns the row.
sub old_server
{
	my ($request, $digit, $arguments) = @_;

	return split /\|/,
	  $registry->sql("$OLD_SERVER EXECUTE $request('${\($digit x 32)}', $arguments)");
}

my $node =
  Snowflake::Node->create('main', real_clock => 1, preload => 1, conf => <<~"CONF");
	snowflake.worker_source = lease
	snowflake.lease_duration = 1h
	snowflake.registry = '${\$registry->connstr} dbname=postgres user=fleet'
	CONF
my @ids;

sub new_server_ok
{
	my ($version) = @_;
	my $end;

	poll_until('a lease', sub { $end = $node->status('lease_end') });
	push @ids, $node->id;
	$node->reload;
	poll_until('a renewal', sub { $node->status("lease_end > '$end'") eq 't' });
	$node->restart;
	poll_until('the next lease', sub { $node->status('lease_end') });
	push @ids, $node->id;
	return is(join(' ', map { id_worker($_) } @ids[ -2, -1 ]),
		'0 0', "this server leases, renews and hands back with registry $version");
}

new_server_ok('0.1.0');
my ($worker, undef, $end_us) = old_server('acquire', 1, "'old', 0, NULL, $DAY_US");
is($worker, 1, 'an old server gets the next number');

# A call of the old acquire() waits for its table lock while the update is made,
# and while the new one takes the number that it would have chosen.
$registry->sql("ALTER FUNCTION snowflake_registry.acquire SET lock_timeout = 0");
my ($ahead, $behind) = map { $registry->session } 1, 2;
$ahead->query_safe('BEGIN; LOCK snowflake_registry.leases IN ROW EXCLUSIVE MODE');
my $claim =
  "snowflake_registry.acquire(gen_random_uuid(), 'x', 0, NULL, '1 h')";
$behind->query_until(qr/sent/,
	"\\echo sent\nSELECT worker_id FROM $claim \\gset\n");
poll_until('the old call to wait',
	sub { $registry->sql('SELECT count(*) FROM pg_locks WHERE NOT granted') });
$registry->sql('ALTER EXTENSION snowflake_registry UPDATE');
is($ahead->query_safe("SELECT worker_id FROM $claim; COMMIT"),
	2, 'a call after the update gets a number');
is($behind->query_safe('SELECT :worker_id'),
	3, 'and one from before the update gets another');
$_->quit for $ahead, $behind;

new_server_ok('updated');
increasing_ok(\@ids, 'its IDs increase throughout');
is($node->count_in_log(qr/lost its lease/), 0, 'the update costs it no lease');

my ($renewed_us) = old_server('renew', 1, $DAY_US);
cmp_ok($renewed_us, '>', $end_us, 'the old server renews after the update');
old_server('release', 1, $end_us);
is_deeply([ old_server('renew', 1, $DAY_US) ], [], 'hands back');
is_deeply([ (old_server('acquire', 2, "'old', 0, 1, $DAY_US"))[ 0, 1 ] ],
	[ 1, $end_us ], 'claims its number again, from where it stopped');
is((old_server('acquire', 3, "'old', 0, NULL, $DAY_US"))[0], 4, 'and leases');

done_testing();
