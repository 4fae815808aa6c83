# The SQL edition on a host with Supabase's roles and default grants, and on one that
# denies pg_control_system().

use strict;
use warnings FATAL => 'all';

use Snowflake::Frozen qw(current_version install_release);
use Snowflake::Node;
use Snowflake::Test qw(:all);
use Test::More;

my $RUN = "\\i snowflake_portable.sql\n";
my @API_ROLES = qw(anon authenticated service_role);

my $node = Snowflake::Node->create('main', real_clock => 1);
my $version = current_version($node, 'snowflake');
my $old = install_release($node, 'snowflake_portable', '0.2.0');

# The role "owner" stands for Supabase's "postgres", which is no superuser.
$node->sql(<<~'SQL');
	CREATE ROLE anon NOINHERIT;
	CREATE ROLE authenticated NOINHERIT;
	CREATE ROLE service_role NOINHERIT BYPASSRLS;
	CREATE ROLE authenticator LOGIN NOINHERIT IN ROLE anon, authenticated, service_role;
	CREATE ROLE owner LOGIN CREATEDB CREATEROLE BYPASSRLS IN ROLE anon, authenticated, service_role;
	SQL

sub create_project
{
	my ($database) = @_;

	$node->sql(<<~"SQL");
		CREATE DATABASE $database OWNER owner;
		ALTER DATABASE $database SET search_path = "\$user", public, extensions;
		SQL
	$node->sql(<<~'SQL', $database);
		CREATE SCHEMA extensions AUTHORIZATION owner;
		CREATE SCHEMA ids AUTHORIZATION owner;
		GRANT USAGE ON SCHEMA public, extensions TO anon, authenticated, service_role;
		SELECT format('ALTER DEFAULT PRIVILEGES FOR ROLE owner IN SCHEMA public'
		              ' GRANT ALL ON %s TO anon, authenticated, service_role', kind)
		FROM unnest('{TABLES, FUNCTIONS, SEQUENCES}'::text[]) kind \gexec
		SQL
	return;
}

# The errors of Supabase's advisor that an installation could cause: the API's roles can
# read a view that has its owner's rights, or a table without row security.  The others
# concern policies and the host's own schemas.  We take every schema for an exposed one.
my $ADVISOR = <<~'SQL';
	SELECT relname FROM pg_class
	WHERE oid >= 16384
	  AND CASE relkind
	      WHEN 'v' THEN current_setting('server_version_num')::integer >= 150000
	                    AND NOT coalesce('security_invoker=true' = ANY (reloptions), false)
	      WHEN 'r' THEN NOT relrowsecurity END
	  AND (has_table_privilege('anon', oid, 'SELECT') OR has_table_privilege('authenticated', oid, 'SELECT'))
	ORDER BY 1
	SQL

sub as_request
{
	my ($role, $sql) = @_;

	return "SET SESSION AUTHORIZATION authenticator; SET ROLE $role; $sql";
}

sub project_ok
{
	my ($database, $schema) = @_;

	$node->sql_as('owner', <<~"SQL", $database);
		SELECT $schema.snowflake_set_worker(3);
		CREATE TABLE orders (id bigint PRIMARY KEY DEFAULT $schema.snowflake_id(),
		                     short bigint DEFAULT $schema.snowflake_id('js53'));
		ALTER TABLE orders ENABLE ROW LEVEL SECURITY;
		CREATE POLICY open ON orders USING (true);
		SQL
	my @ids = map { $node->sql(as_request($_, 'INSERT INTO orders DEFAULT VALUES RETURNING id'), $database) } @API_ROLES;
	increasing_ok(\@ids, "$database: each role of the API inserts through a default");
	is(id_worker($ids[-1]), 3, "$database: with the owner's number");

	for my $role (@API_ROLES)
	{
		refused_ok($node, as_request($role, $_), { sqlstate => '42501', cause => qr/permission denied/ },
			"$database: $role cannot $_", $database)
		  for "SELECT $schema.snowflake_set_worker(4)", "SELECT $schema.snowflake_advance(1, force => true)",
		  "SELECT $schema.snowflake_reset_horizon()", 'SELECT snowflake_internal.steer(NULL, 0)',
		  q{SELECT setval('snowflake_internal.clock_12', 0)};
	}
	is($node->sql($ADVISOR, $database), '', "$database: the advisor finds no error");
	is($node->sql_as('owner', "SELECT $schema.snowflake_version()", $database), $version,
		"$database: it tells its release");
	return;
}

# The API's roles may use "extensions", which the API does not expose.  They may not use "ids".
for my $schema (qw(public extensions ids))
{
	my $database = "in_$schema";

	create_project($database);
	$node->sql_as('owner', "SET search_path = $schema;\n$RUN", $database);
	project_ok($database, $schema);
	is($node->sql(q{SELECT count(*) FROM pg_proc WHERE pronamespace = 'public'::regnamespace}, $database),
		0, "$database: the API has no function to call")
	  if $schema ne 'public';
}

if ($old)
{
	create_project('updated');
	$node->sql_as('owner', $old, 'updated');
	is($node->sql($ADVISOR, 'updated'), 'snowflake_layouts', 'the advisor reports a view of release 0.2.0')
	  if $node->pg_version >= 15;
	$node->sql_as('owner', $RUN, 'updated');
	project_ok('updated', 'public');
}

is($node->sql(as_request('anon', <<~'SQL'), 'in_extensions'), 't|2|0', 'a role needs no grant to read the views');
	SELECT (SELECT count(*) > 0 FROM snowflake_layouts), (SELECT count(*) FROM snowflake_keys),
	       (SELECT count(*) FROM snowflake_conversions)
	SQL

my %DATABASE_OF = ('the C edition' => 'postgres', 'the SQL edition' => 'in_public');
like($node->sql(q{SELECT obj_description('snowflake_layouts'::regclass, 'pg_class')}, $DATABASE_OF{$_}),
	qr/\A\@omit\n/, "$_ hides snowflake_layouts from PostGraphile")
  for sort keys %DATABASE_OF;
is($node->sql_as('anon', 'SELECT snowflake_version()'), $version, 'the C edition tells its release too');

create_project('denied');
$node->sql('REVOKE EXECUTE ON FUNCTION pg_control_system() FROM PUBLIC', 'denied');

my $GRANT = 'GRANT EXECUTE ON FUNCTION pg_catalog.pg_control_system() TO owner';
my %DENIED = (
	sqlstate => '42501',
	cause => qr/cannot generate IDs without pg_control_system\(\)\n.*permission denied/,
	hint => qr/\Q$GRANT\E /);

refused_ok($node, "SET ROLE owner;\n$RUN", \%DENIED, 'installing says that it needs pg_control_system()', 'denied');
if ($old)
{
	$node->sql_as('owner', $old, 'denied');
	refused_ok($node, "SET ROLE owner;\n$RUN", \%DENIED, 'and so does updating', 'denied');
}
$node->sql($GRANT, 'denied');
$node->sql_as('owner', $RUN, 'denied');
project_ok('denied', 'public');
is($node->sql(as_request('anon', 'SELECT worker_id, (SELECT count(*) FROM snowflake_check()) FROM snowflake_worker()'), 'denied'),
	'3|0', 'no role but the owner needs that grant');

done_testing();
