# snowflake_check() after a restore onto a slow clock, and on a slow standby.

use strict;
use warnings FATAL => 'all';

use Snowflake::Node;
use Snowflake::Test qw(:all);
use Test::More;

my $ABOVE =
  qr/\Aerror: Column public\.orders\.id holds IDs above the generator\N*\z/;
my $LARGEST = 'SELECT max(id) FROM orders';
my $INSERT = 'INSERT INTO orders DEFAULT VALUES RETURNING id';

my $source = Snowflake::Node->create(
	'source',
	conf => 'snowflake.worker_id = 1',
	streaming => 1);
$source->sql(<<~'SQL');
	CREATE TABLE orders (id bigint PRIMARY KEY DEFAULT snowflake_nextval('twitter'));
	CREATE UNLOGGED TABLE scratch (id bigint PRIMARY KEY DEFAULT snowflake_nextval());
	CREATE TABLE parted (id bigint PRIMARY KEY DEFAULT snowflake_nextval())
	PARTITION BY RANGE (id);
	CREATE UNLOGGED TABLE part PARTITION OF parted DEFAULT;
	INSERT INTO orders SELECT FROM generate_series(1, 100);
	SQL
is($source->findings, '', 'nothing is wrong at the source');

subtest 'a restore' => sub {
	my $file = $source->basedir . '/dump';
	my $target = Snowflake::Node->create(
		'target',
		conf => 'snowflake.worker_id = 1',
		clock => -1 * HOUR);

	$source->command_ok([ 'pg_dump', '-Fc', "--file=$file", 'postgres' ],
		'dump');
	$target->command_ok(
		[ 'pg_restore', '--exit-on-error', '--dbname=postgres', $file ],
		'restore');
	like($target->findings, $ABOVE, 'the restored IDs are reported');

	my ($call) = $target->sql('SELECT hint FROM snowflake_check()') =~
	  /^Run (SELECT .*) as a superuser/;
	$target->sql($call);
	like(
		$target->findings,
		qr/\Awarning: The clock is behind\N*\z/,
		"the hint's call leaves only the slow clock");
	increasing_ok([ $target->sql($LARGEST), $target->sql($INSERT) ],
		'new rows follow the restored ones');

	# The horizon is a second beyond the generator, which a slow clock holds still.
	my $beyond = $target->sql("INSERT INTO orders SELECT max(id) + (500::bigint << 22)"
		  . ' FROM orders RETURNING id');
	like($target->findings, qr/holds IDs above/,
		'an ID between the generator and its horizon is reported');
	$target->sql("DELETE FROM orders WHERE id = $beyond");

	$target->set_clock(MINUTE);
	is($target->findings, '', 'nothing is left once the clock is right');
	$target->stop;
};

subtest 'a standby' => sub {
	my $standby = $source->create_standby('standby', clock => -1 * HOUR);
	my $replicate = sub {
		$source->sql(@_);
		$source->wait_for_catchup($standby);
	};

	# Beyond the horizon file that the standby got with its base backup.
	$source->set_clock(HOUR);
	$replicate->($INSERT);
	like(
		$standby->findings,
		qr/\Awarning: The clock is behind\N*\z/,
		"the primary's IDs are not reported, nor unlogged tables read");

	$standby->set_clock(MINUTE);
	$replicate->("INSERT INTO orders VALUES"
		  . " (snowflake_min(now() + interval '1 day', 'twitter'))");
	like($standby->findings, $ABOVE, 'an ID from elsewhere is');
	$replicate->("DELETE FROM orders WHERE id = ($LARGEST)");
	is($standby->findings, '', 'until it is deleted');
};

done_testing();
