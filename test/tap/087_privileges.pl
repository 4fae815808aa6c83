# Nothing that exists before an installation or an update gains a privilege by it.

use strict;
use warnings FATAL => 'all';

use PostgreSQL::Test::Utils qw(run_command);
use Snowflake::Frozen qw(install_release);
use Snowflake::Node;
use Snowflake::Test qw(:all);
use Test::More;

my $node = Snowflake::Node->create('main', real_clock => 1, conf => 'snowflake.worker_id = 1');
$node->sql('CREATE ROLE app; CREATE ROLE chosen; CREATE ROLE mallory');

my %INSTALL = (
	snowflake => "CREATE EXTENSION snowflake;\n",
	snowflake_registry => "CREATE EXTENSION snowflake_registry;\n",
	snowflake_portable => "\\i snowflake_portable.sql\n",
	snowflake_registry_portable => "\\i snowflake_registry_portable.sql\n");

my $databases = 0;

# Calls the test once with a fresh installation, and once with an update from each
# release. $before runs first, and $between runs on the earlier release.
sub each_way
{
	my ($product, $before, $between, $test) = @_;
	my $is_script = $product =~ /portable/;

	for my $version ('fresh', $is_script ? () : '0.1.0', '0.2.0')
	{
		my $database = 'd' . ++$databases;
		my $old = $version eq 'fresh' ? $INSTALL{$product} : install_release($node, $product, $version) or next;

		$node->sql("CREATE DATABASE $database");
		$node->sql("SET client_min_messages = error;\n$before\n$old$between\n"
			  . ($is_script ? $INSTALL{$product} : "ALTER EXTENSION $product UPDATE"), $database);
		$test->($database, "$product, $version");
	}
	return;
}

sub denied_ok
{
	my ($database, $name, $sql) = @_;

	return refused_ok($node, "SET ROLE app; $sql", { sqlstate => '42501', cause => qr/permission denied/ },
		"$name: app cannot $sql", $database);
}

# Where our bodies need a cast to reach one of the server's operators or functions,
# or one of our own, some trap here is a better match.
my $TRAPS = <<~'SQL';
	GRANT CREATE ON SCHEMA public TO mallory;
	SET ROLE mallory;
	CREATE FUNCTION trap(name text, arguments text, result text) RETURNS text RETURN
	    format('CREATE FUNCTION %I(%s) RETURNS %s LANGUAGE plpgsql AS %L', name, arguments, result,
	           $$BEGIN RAISE 'trapped'; END$$);
	SELECT trap('trap_' || n, a || ', ' || b, result),
	       format('CREATE OPERATOR %s (leftarg = %s, rightarg = %s, function = trap_%s)', operator, a, b, n)
	FROM (VALUES (1, '=', 'oid', 'regtype', 'bool'), (2, '&', 'int8', 'int4', 'int8'),
	             (3, '*', 'numeric', 'int4', 'numeric'), (4, '*', 'int8', 'interval', 'interval'),
	             (5, '=', 'oid', 'oid', 'bool'), (6, '=', 'oid', 'regnamespace', 'bool'),
	             (7, '=', 'text', 'text', 'bool')
	     ) traps (n, operator, a, b, result) \gexec
	SELECT trap(name, arguments, result)
	FROM (VALUES ('format', 'text, text', 'text'), ('format', 'text, text, int8', 'text'),
	             ('unnest', 'text[]', 'SETOF text'), ('snowflake_id', 'varchar', 'int8'),
	             ('snowflake_nextval', 'text', 'int8'), ('snowflake_advance', 'int8, text', 'void'),
	             ('snowflake_time', 'int8, text', 'timestamptz'), ('snowflake_parse', 'int8, text', 'record'),
	             ('snowflake_min', 'timestamptz, text', 'int8'), ('snowflake_max', 'timestamptz, text', 'int8'),
	             ('snowflake_within', 'int8, tstzrange, text', 'bool'), ('snowflake_describe', 'text', 'record'),
	             ('snowflake_compose', 'timestamptz, int4, int4, int4, text', 'int8'),
	             ('snowflake_nextvals', 'int8, text', 'SETOF int8'), ('snowflake_to_text', 'int4, text', 'text')
	     ) traps (name, arguments, result) \gexec
	RESET ROLE;
	SQL

my $FOREIGN = <<~'SQL';
	SELECT DISTINCT pg_describe_object(classid, objid, 0) || ' uses ' || pg_describe_object(refclassid, refobjid, 0)
	FROM pg_depend d
	WHERE (refclassid, refobjid) IN (SELECT classid, objid FROM pg_shdepend WHERE refobjid = 'mallory'::regrole
	                                 AND deptype = 'o' AND dbid = (SELECT oid FROM pg_database WHERE datname = current_database()))
	  AND classid <> 'pg_operator'::regclass
	SQL

# Earlier releases cannot even be installed beside some of the traps.
my $OLD_TRAPS = $TRAPS =~ s/\nSELECT trap\(name.*?\\gexec//sr;
for my $product (qw(snowflake snowflake_portable))
{
	$node->sql('CREATE DATABASE trapped');
	$node->sql("$TRAPS CREATE TABLE snowflake_registry (); SET search_path = public, pg_catalog;\n$INSTALL{$product}",
		'trapped');
	$node->sql(<<~'SQL', 'trapped');
		CREATE TABLE t (id serial PRIMARY KEY);
		SELECT snowflake_convert('t', layout => 'twitter');
		SELECT substring(snowflake_internal.advice_for(snowflake_min(now() + '1 s', 'twitter'::snowflake_layout), 'twitter')
		                 FROM '^Run (.*) as ') AS advice \gset
		:advice;
		SQL
	is($node->sql($FOREIGN, 'trapped'), '', "$product binds no trap, nor does a conversion or a hint");
	$node->sql('DROP DATABASE trapped');

	each_way(
		$product, $OLD_TRAPS,
		"CREATE TABLE bound AS $FOREIGN;",
		sub {
			my ($database, $name) = @_;

			isnt($node->sql('TABLE bound', $database), '', "$name: it had bound a trap") if $name =~ /0\.2\.0/;
			is($node->sql($FOREIGN, $database), '', "$name: nothing of ours uses a trap");
			is($node->sql(<<~'SQL', $database), 't|t', "$name: and none runs");
				CREATE TABLE t (id serial PRIMARY KEY);
				SELECT count(*) > 0, snowflake_id() > 0 FROM snowflake_convert('t', dry_run => true);
				SQL
		});
}

my $GRANT_ALL = join '', map { "ALTER DEFAULT PRIVILEGES GRANT ALL ON $_ TO app;\n" }
  qw(FUNCTIONS TABLES SEQUENCES SCHEMAS);

# The explicit grants must outlast the update, and a dump must still have them.
sub kept_ok
{
	my ($database, $name, $pattern) = @_;
	my ($dump) = run_command([ 'pg_dump', '--schema-only', $node->connstr($database) ]);

	return like($dump, qr/^GRANT $pattern TO chosen;$/m, "$name: an explicit grant stays, and is dumped");
}

each_way(
	'snowflake', $GRANT_ALL,
	'GRANT EXECUTE ON FUNCTION snowflake_advance TO chosen;',
	sub {
		denied_ok(@_, $_) for 'SELECT snowflake_advance(1, force => true)', 'SELECT snowflake_reset_horizon()',
		  'SELECT snowflake_accept_clock()', 'TABLE snowflake_status', q{SELECT setval('snowflake_internal.horizon', 0)},
		  'CREATE TABLE snowflake_internal.t ()';
		kept_ok(@_, qr/ALL ON FUNCTION public.snowflake_advance\N*/);

		my ($database, $name) = @_;
		like($node->findings($database), qr/\Anotice: Role chosen has EXECUTE on public.snowflake_advance\N*\z/,
			"$name: the check lists it");
		$node->sql(q{SELECT substring(hint FROM 'run (.*)\.') FROM snowflake_check() \gexec}, $database);
		is($node->findings($database), '', "$name: and its hint takes it back");
	});

each_way(
	'snowflake_portable', $GRANT_ALL, '',
	sub {
		denied_ok(@_, $_) for 'SELECT snowflake_advance(1, force => true)', 'SELECT snowflake_set_worker(1)',
		  q{SELECT setval('snowflake_internal.clock_12', 0)}, 'BEGIN; LOCK snowflake_internal.gate',
		  'CREATE TABLE snowflake_internal.t ()';
	});

for my $product (qw(snowflake_registry snowflake_registry_portable))
{
	each_way(
		$product, $GRANT_ALL,
		'GRANT USAGE ON SCHEMA snowflake_registry TO chosen; GRANT DELETE ON snowflake_registry.leases TO chosen;',
		sub {
			my ($database, $name) = @_;

			denied_ok(@_, 'TABLE snowflake_registry.holders');
			$node->sql('GRANT USAGE ON SCHEMA snowflake_registry TO app', $database);
			denied_ok(@_, $_) for 'DELETE FROM snowflake_registry.leases', 'DELETE FROM snowflake_registry.datacenters',
			  'DELETE FROM snowflake_registry.holders', 'SELECT snowflake_registry.force_release(0, 0)',
			  'CREATE TABLE snowflake_registry.t ()';
			kept_ok(@_, qr/DELETE ON TABLE snowflake_registry.leases/);

			$node->sql($INSTALL{snowflake}, $database);
			like($node->findings($database), qr/\Anotice: Role chosen has DELETE on snowflake_registry.leases\N*\z/,
				"$name: the check lists it");
		});
}

for my $product (qw(snowflake snowflake_portable))
{
	each_way(
		$product,
		'ALTER DEFAULT PRIVILEGES REVOKE EXECUTE ON FUNCTIONS FROM PUBLIC; GRANT CREATE ON SCHEMA public TO app;',
		'',
		sub {
			my ($database, $name) = @_;

			denied_ok(@_, 'SELECT snowflake_id()');
			is($node->sql(<<~"SQL", $database), 't|t|t|0', "$name: the documented functions are all that a role needs");
				GRANT EXECUTE ON ALL FUNCTIONS IN SCHEMA public TO app;
				SET ROLE app;
				CREATE TABLE offline (id serial PRIMARY KEY);
				CREATE TABLE online (id serial PRIMARY KEY);
				SELECT snowflake_convert('offline') \\g /dev/null
				SELECT snowflake_convert_plan('{online}') \\gexec
				INSERT INTO online DEFAULT VALUES;
				SELECT FROM snowflake_keys, snowflake_suspects() \\g /dev/null
				SELECT snowflake_within(id, '[2021-01-01,)'), snowflake_id('js53') > 0,
				       snowflake_layout_of('offline') = snowflake_layout_of('online'),
				       (SELECT count(*) FROM snowflake_check() WHERE problem !~ 'never set')
				FROM online;
				SQL
		});
}

# A dump must name no routine that a later release may lack.
$node->sql("CREATE DATABASE $_") for qw(old restored);
$node->sql("$GRANT_ALL CREATE EXTENSION snowflake VERSION '0.2.0'", 'old');
my ($dump) = run_command([ 'pg_dump', $node->connstr('old') ]);
like($dump, qr/GRANT .*check_citus/, 'a dump of 0.2.0 can name a private routine');
$node->sql("CREATE EXTENSION snowflake VERSION '0.2.0';\n$dump\nALTER EXTENSION snowflake UPDATE", 'restored');
($dump) = run_command([ 'pg_dump', $node->connstr('restored') ]);
unlike($dump, qr/GRANT .*(?:check_citus|analyze_job)/, 'it is restored as the manual says, and then names none');

# A role that could once create beside our routines may have left an overload there.
$node->sql('CREATE DATABASE planted');
$node->sql(<<~'SQL', 'planted');
	ALTER DEFAULT PRIVILEGES GRANT ALL ON SCHEMAS TO mallory;
	CREATE EXTENSION snowflake VERSION '0.1.0';
	CREATE SCHEMA snowflake_registry;
	SET ROLE mallory;
	CREATE FUNCTION snowflake_internal.time_of(integer, text) RETURNS timestamptz RETURN now();
	CREATE FUNCTION snowflake_registry.free_workers(integer, text) RETURNS integer RETURN 0;
	SQL
refused_ok($node, $_, { sqlstate => '42501', cause => qr/holds objects of another role.*\n.*(?:time_of|free_workers)/ },
	"$_ refuses a schema with another role's overload", 'planted')
  for 'ALTER EXTENSION snowflake UPDATE', 'CREATE EXTENSION snowflake_registry';

$node->sql('CREATE DATABASE taken');
$node->sql('CREATE SCHEMA snowflake_internal AUTHORIZATION mallory', 'taken');
refused_ok($node, $INSTALL{snowflake_portable}, { sqlstate => '42501', cause => qr/must be owner of schema/ },
	"the script takes another role's schema for no installation of the caller's", 'taken');

# On PostgreSQL 17 and later, initial rights keep a role from being dropped.
$node->sql("DROP OWNED BY chosen", "d$_") for 1 .. $databases;
is($node->psql('postgres', 'DROP ROLE chosen'), 0, 'a role with an explicit grant can still be dropped');

done_testing();
