# Each database's copy of the horizon covers its IDs, as extensions and
# databases come and go.

use strict;
use warnings FATAL => 'all';

use Snowflake::Node;
use Snowflake::Test qw(:all);
use Test::More;

my $node = Snowflake::Node->create('main', databases => ['other']);

# One ID, and whether the sequence of its database covers it.
my $COVERED = <<'SQL';
SELECT snowflake_time(snowflake_nextval()) AS made \gset
SELECT to_timestamp(last_value / 1e6) >= :'made' FROM snowflake_internal.horizon;
SQL

subtest 'new sessions' => sub {
	follows_clock_ok(
		$node,
		"session $_ does not jump to the horizon",
		database => $_ % 2 ? 'postgres' : 'other') for 1 .. 6;
};

subtest 'a far-future sequence' => sub {
	my $future_us = (time + 10 * YEAR) . '000000';

	$node->sql("SELECT setval('snowflake_internal.horizon', $future_us)",
		'other');
	$node->restart;
	refused_ok(
		$node,
		'SELECT snowflake_nextval()',
		{
			sqlstate => '55000',
			cause => qr/horizon/,
			hint => qr/snowflake_reset_horizon/
		},
		'its database refuses',
		'other');
	like($node->findings('other'), qr/^error: .*horizon, .* is too far in the future/m,
		'and its check says so');
	is($node->status('problem'), '', 'but not that of another');
	follows_clock_ok($node, 'other databases are not dragged along', lead => 1);

	$node->sql('SELECT snowflake_reset_horizon()', 'other');
	follows_clock_ok(
		$node, 'a reset is the way out',
		database => 'other',
		lead => 1);
};

# From here on the clock is an hour behind the IDs. The server's horizon stays
# where it is, so no extension of it can hide a sequence that was left unwritten.
$node->step_clock(HOUR);
$node->id;
$node->step_clock(-1 * HOUR);

subtest 'an installation that is rolled back' => sub {
	my $install = <<~"SQL";
		CREATE EXTENSION snowflake;
		CREATE TABLE t (id bigint DEFAULT snowflake_nextval());
		INSERT INTO t DEFAULT VALUES;
		$COVERED
		SQL

	$node->sql('CREATE DATABASE fresh');
	is( $node->sql(
			"BEGIN; $install ROLLBACK; BEGIN; $install ROLLBACK;", 'fresh'),
		"t\nt",
		'the second attempt writes its own sequence');
	is($node->sql($install, 'fresh'), 't', 'so does one in another session');
	is( $node->sql(
			"$COVERED DROP TABLE t; DROP EXTENSION snowflake; $install",
			'fresh'),
		"t\nt",
		'and one after DROP EXTENSION');
};

subtest 'copied and dropped databases' => sub {
	$node->add_database('model');

	# From 15 on, a database can also reuse the OID of a dropped one.
	my $oid = $node->pg_version >= 15 ? 'OID = 100000' : '';
	for my $case ('a copy of a template', 'its successor')
	{
		$node->sql("CREATE DATABASE copy TEMPLATE model $oid");
		is($node->sql($COVERED, 'copy'), 't', "$case writes its own sequence");
		$node->sql('DROP DATABASE copy');
	}
	is($node->sql($COVERED, 'model'), 't', 'so does the template');

	# A first ID after a restart puts the horizon a whole second ahead.
	$node->restart;
	my $before = $node->id('model');
	$node->sql('CREATE DATABASE copy TEMPLATE model');
	my $after = $node->id('copy');
	increasing_ok([ $before, $after ], 'a copy continues above its template');
	cmp_ok(id_time($after) - id_time($before),
		'<', 0.5, 'and does not jump to the horizon that it copied');

	$node->sql('BEGIN; DROP EXTENSION snowflake; CREATE EXTENSION snowflake; ROLLBACK', 'model');
	cmp_ok(id_time($node->id('model')) - id_time($before),
		'<', 0.5, 'nor does a database whose DROP EXTENSION is rolled back');
};

# Two servers that inherit one horizon onto slow clocks choose the same next one.
subtest 'an older database with the same value' => sub {
	$node->restart;
	$node->id('model');
	my $value = $node->sql('SELECT last_value FROM snowflake_internal.horizon', 'model');

	$node->sql("SELECT setval('snowflake_internal.horizon', $value)", 'copy');
	cmp_ok(id_time($node->id('copy')), '>', $value / 1e6, 'its value is inherited');
};

done_testing();
