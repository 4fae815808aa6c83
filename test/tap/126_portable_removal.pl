# The SQL edition is installed again after its schema was dropped, and is uninstalled.

use strict;
use warnings FATAL => 'all';

use PostgreSQL::Test::Utils qw(run_command);
use Snowflake::Frozen qw(install_release);
use Snowflake::Node;
use Snowflake::Test qw(:all);
use Test::More;

my $RUN = "\\i snowflake_portable.sql\n";
my $UNINSTALL = "\\i src/script/uninstall.sql\n";
my $RESET = "DROP SCHEMA public CASCADE; CREATE SCHEMA public;\n";

my $node = Snowflake::Node->create('main', real_clock => 1);
$node->sql('CREATE ROLE owner LOGIN; CREATE ROLE app');

# This is the database that the functions below work on.
my $database = 'd0';

sub run
{
	my ($sql) = @_;

	return $node->sql_as('owner', "SET client_min_messages = warning;\n$sql", $database);
}

sub start_with
{
	my ($sql) = @_;

	$node->sql('CREATE DATABASE ' . ++$database . ' OWNER owner');
	$node->sql('DROP SCHEMA public; CREATE SCHEMA public AUTHORIZATION owner', $database);
	return run($sql);
}

sub owner_refused_ok
{
	my ($sql, $sqlstate, $cause, $name) = @_;

	return refused_ok($node, "SET ROLE owner; BEGIN; $sql", { sqlstate => $sqlstate, cause => $cause }, $name, $database);
}

sub definitions
{
	my ($dump, $errors) = run_command([ 'pg_dump', '--schema-only', $node->connstr($database) ]);

	die "pg_dump failed: $errors" unless $dump =~ /dump complete/;
	return [ sort grep { !/^(?:--|\\|$)/ } split /\n/, $dump ];
}

my $ahead = id_at(time + HOUR);
my $STEER = "SELECT snowflake_set_worker(3, 1), snowflake_advance($ahead);\n";

sub continues_ok
{
	my ($before, $schema, $name) = @_;
	my $id = run("SELECT $schema.snowflake_id()");

	increasing_ok([ $ahead, $before, $id ], "$name: the position is kept");
	return is(id_datacenter($id) . ' ' . id_worker($id), '1 3', "$name: and so are the numbers");
}

start_with($RUN . $STEER);
my $fresh = definitions();

my %INSTALL = ('this release' => $RUN, '0.2.0' => scalar install_release($node, 'snowflake_portable', '0.2.0'));
for my $release (grep { $INSTALL{$_} } sort keys %INSTALL)
{
	start_with("$INSTALL{$release}$STEER CREATE TABLE orders (id bigint DEFAULT snowflake_id())");
	my $before = run('INSERT INTO orders DEFAULT VALUES RETURNING id');

	run($RESET);
	owner_refused_ok("CREATE FUNCTION snowflake_id() RETURNS bigint RETURN 1;\n$RUN",
		'42710', qr/name of your function public.snowflake_id\(\)/, "$release: a user's new function is not overwritten");
	run($RUN);
	continues_ok($before, 'public', "$release, after a reset");
	is_deeply(definitions(), $fresh, "$release: all is as in a fresh installation, with the mark of set numbers");
}

start_with(qq{CREATE SCHEMA "Odd 'one"; SET search_path = "Odd 'one";\n$RUN$STEER});
my $before = run(q{SELECT "Odd 'one".snowflake_id()});
run(qq{ALTER SCHEMA "Odd 'one" RENAME TO old; DROP SCHEMA old CASCADE; CREATE SCHEMA "New ""one"""});
owner_refused_ok("SET search_path = '';\n$RUN", '3F000', qr/no schema has been selected/, 'it needs a schema again');
run(qq{SET search_path = "New ""one""";\n$RUN});
continues_ok($before, '"New ""one"""', 'in another schema');

start_with($RUN);
owner_refused_ok("DROP DOMAIN snowflake_layout CASCADE; CREATE SCHEMA new; SET search_path = new;\n$RUN",
	'42P06', qr/these are left: .*public.snowflake_set_worker/, 'it leaves no second generator behind');
start_with('CREATE SCHEMA snowflake_internal');
owner_refused_ok($RUN, '42P06', qr/holds no whole installation/, 'a schema without the state is not taken for ours');

# A job's record lies beside its tables, so it goes or stays with them.
start_with($RUN . <<~'SQL');
	CREATE SCHEMA shop;
	CREATE TABLE shop.kept (id serial PRIMARY KEY);
	CREATE TABLE lost (id serial PRIMARY KEY);
	INSERT INTO shop.kept DEFAULT VALUES;
	SELECT step FROM snowflake_convert_plan('{shop.kept}', 'js53') step WHERE step ~ 'add_shadows' \gexec
	SELECT step FROM snowflake_convert_plan('{lost}') step WHERE step ~ 'add_shadows' \gexec
	SQL
is(run('SELECT count(*) FROM snowflake_conversions'), 2, 'two conversions have begun');
run("$RESET INSERT INTO shop.kept DEFAULT VALUES;\n$RUN");
is(run('SELECT relations, layout FROM snowflake_conversions'), '{shop.kept}|js53', 'one outlasts the reset');
owner_refused_ok($UNINSTALL, '55000', qr/conversion is unfinished/, 'it stops an uninstall');
is(run(<<~'SQL'), '3|t', 'and it can be finished');
	SELECT snowflake_convert_plan() \gexec
	INSERT INTO shop.kept DEFAULT VALUES;
	SELECT count(*), snowflake_time(max(id), 'js53') > now() - interval '1 h' FROM shop.kept;
	SQL

# These names are like ours, public or internal.
start_with(<<~'SQL');
	CREATE FUNCTION mask(bits integer) RETURNS bigint RETURN 1;
	CREATE FUNCTION snowflake_mine() RETURNS bigint RETURN 1;
	CREATE TABLE snowflake_orders (id bigint);
	SQL
my $without = definitions();
run($RUN);

my %USES = (
	'default value for column id' => 'ALTER TABLE snowflake_orders ALTER id SET DEFAULT snowflake_id()',
	'column made' => 'ALTER TABLE snowflake_orders ADD made timestamptz GENERATED ALWAYS AS (snowflake_time(id)) STORED',
	'column layout' => 'ALTER TABLE snowflake_orders ADD layout snowflake_layout',
	'index public.by_time' => 'CREATE INDEX by_time ON snowflake_orders (snowflake_time(id))',
	'view public.mine' => 'CREATE VIEW mine AS TABLE snowflake_layouts',
	'table snowflake_internal.stray' => 'CREATE TABLE snowflake_internal.stray ()');
owner_refused_ok("$USES{$_};\n$UNINSTALL", '2BP01', qr/\Q$_\E .*depends on/, "uninstalling stops at the $_")
  for sort keys %USES;
refused_ok($node, "SET ROLE app;\n$UNINSTALL", { sqlstate => '42501', cause => qr/must be owner of schema/ },
	'only the owner may uninstall', $database);
refused_ok($node, $UNINSTALL, { sqlstate => '55000', cause => qr/as an extension/, hint => qr/DROP EXTENSION/ },
	'an extension is left alone');

is(run("BEGIN; SET search_path = x;\n$UNINSTALL SHOW search_path; COMMIT"), 'x', "uninstalling keeps the caller's path");
is_deeply(definitions(), $without, "it removes all of ours, and nothing of the user's");
owner_refused_ok($UNINSTALL, '55000', qr/no release .* is installed/, 'a second time, it finds nothing');

run($RUN . $RESET . $UNINSTALL);
is(run(q{SELECT to_regnamespace('snowflake_internal') IS NULL}), 't', 'it also removes what a reset has left');

done_testing();
