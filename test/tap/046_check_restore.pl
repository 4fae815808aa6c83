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

subtest 'IDs that are ahead' => sub {
	my $node = Snowflake::Node->create('ahead', conf => 'snowflake.worker_id = 1');
	my $hint = 'SELECT hint FROM snowflake_check()';
	my $load = sub {
		my ($ahead, $worker, $layout) = @_;

		return $node->sql("INSERT INTO orders VALUES (snowflake_compose(now() + interval"
			  . " '$ahead', 0, $worker, 0, '$layout')) RETURNING id");
	};
	my $create = sub {
		$node->sql('DROP TABLE IF EXISTS orders; CREATE TABLE orders'
			  . " (id bigint PRIMARY KEY DEFAULT snowflake_nextval('$_[0]'))");
	};

	# The time is on top, then with the sequence above the worker, then below it.
	for my $layout (qw(default sonyflake seata))
	{
		$create->($layout);
		$load->('-1 min', 1, $layout);
		$load->('2 min', 2, $layout);
		is($node->findings, '', "$layout: another worker's ID is no error");

		my $own = $load->('1 min', 1, $layout);
		like($node->findings, $ABOVE, "$layout: a smaller one with our number is");
		like($node->sql($hint), qr/^Run .*advance\($own,/, "$layout: and is the one to pass");
	}

	$create->('default');
	$load->('8 days', 2, 'default');
	like($node->findings, $ABOVE, "another worker's ID is an error a leap away");
	unlike($node->sql($hint), qr/advance|force/, 'with no advice to advance');

	$create->('default');
	$load->('0 s', 2, 'twitter');
	like(
		$node->sql($hint),
		qr/^Check the layout first.* from the past in 'twitter'/,
		'IDs of another epoch point to their layout');
	$node->sql("ALTER TABLE orders ALTER id SET DEFAULT snowflake_nextval('twitter')");
	is($node->findings, '', 'which clears the finding');
	$node->stop;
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
		  . " (snowflake_compose(now() + interval '1 day', 0, 1, 0, 'twitter'))");
	like($standby->findings, $ABOVE, 'an ID from elsewhere is');
	$replicate->("DELETE FROM orders WHERE id = ($LARGEST)");
	is($standby->findings, '', 'until it is deleted');
};

done_testing();
