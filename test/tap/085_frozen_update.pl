# A database that still has the SQL of a release works with this library, and
# ALTER EXTENSION ... UPDATE keeps all that its users have built.

use strict;
use warnings FATAL => 'all';

use File::Basename qw(basename);
use PostgreSQL::Test::Utils qw(run_command slurp_file);
use Snowflake::Frozen qw(:all);
use Snowflake::Node;
use Test::More;

# A program written against 0.1.0. Each paragraph must return true.
my @PROGRAM = split /\n\n/, <<~'SQL';

	INSERT INTO orders DEFAULT VALUES
	RETURNING id > (SELECT max(id) FROM orders)
		AND custom > (SELECT max(custom) FROM orders);

	SELECT snowflake_nextval() = snowflake_lastval();

	SELECT count(DISTINCT id) = 5000 FROM snowflake_nextvals(5000) id;

	SELECT sum((last_id - first_id) / step + 1) = 100 FROM snowflake_reserve(100);

	SELECT bool_and(snowflake_compose(generated_at, datacenter_id, worker_id,
		sequence) = id) FROM orders, snowflake_parse(id);

	SELECT bool_and(id BETWEEN snowflake_min(made) AND snowflake_max(made)
		AND snowflake_within(id, tstzrange(made, NULL))) FROM orders;

	SELECT bool_and(snowflake_from_text(snowflake_to_text(id)) = id
		AND snowflake_from_uuid(snowflake_to_uuid(id)) = id
		AND snowflake_decrypt(snowflake_encrypt(id, '0123456789abcdef'),
			'0123456789abcdef') = id) FROM orders;

	SELECT workers = 1024 FROM snowflake_describe('default');

	SELECT count(*) = 1 FROM snowflake_layouts WHERE name = 'default';

	SELECT worker_id = 3 AND problem IS NULL AND clock_state = 'ok'
	FROM snowflake_status;

	SELECT count(*) = 0 FROM snowflake_check() WHERE problem NOT LIKE 'Role app has %';

	CREATE SEQUENCE daily;
	SELECT snowflake_daily_serial('daily') % 1000000 = 1;
	DROP SEQUENCE daily;

	CREATE SEQUENCE blocks INCREMENT 10 START 10;
	SELECT upper(s) - lower(s) = 10 FROM snowflake_segment('blocks') s;
	DROP SEQUENCE blocks;

	BEGIN;
	CREATE TABLE legacy (id serial PRIMARY KEY);
	DO $$ BEGIN PERFORM snowflake_convert('legacy'); END $$;
	INSERT INTO legacy DEFAULT VALUES RETURNING id > (SELECT max(id) FROM orders);
	ROLLBACK;

	DO $$ BEGIN
		PERFORM snowflake_accept_clock(), snowflake_reset_horizon();
		PERFORM snowflake_advance(max(id)) FROM orders;
	END $$;
	SELECT snowflake_nextval() > max(id) FROM orders;

	BEGIN;
	SELECT worker_id = 9
	FROM snowflake_registry.acquire(gen_random_uuid(), 'program', 1, 9, '1 min');
	ROLLBACK;
	SQL

# A view on every public function and relation, and grants on them all.
my $USERS_OBJECTS = <<~'SQL';
	SELECT format('CREATE VIEW on_function_%s AS SELECT %s.%I(%s)::text AS result',
		p.oid, pronamespace::regnamespace, proname,
		(SELECT string_agg('NULL::' || t::regtype, ', ') FROM unnest(proargtypes) t))
	FROM pg_proc p
	WHERE pronamespace::regnamespace::text IN ('public', 'snowflake_registry')
		AND prokind = 'f'
	UNION ALL
	SELECT format('CREATE VIEW on_relation_%s AS TABLE %s', oid, oid::regclass)
	FROM pg_class
	WHERE relnamespace::regnamespace::text IN ('public', 'snowflake_registry')
		AND relkind IN ('r', 'v')
	\gexec
	CREATE ROLE app;
	GRANT EXECUTE ON ALL ROUTINES IN SCHEMA public, snowflake_registry TO app;
	GRANT SELECT ON ALL TABLES IN SCHEMA public, snowflake_registry TO app;
	REVOKE EXECUTE ON ALL ROUTINES IN SCHEMA public FROM PUBLIC;
	SQL

sub program_ok
{
	my ($node, $name) = @_;

	return is_deeply([ grep { $node->sql($_) ne 't' } @PROGRAM ], [], $name);
}

sub dump_lines
{
	my ($node) = @_;
	my ($dump, $errors) = run_command([ 'pg_dump', $node->connstr('postgres') ]);

	die "pg_dump failed: $errors" unless $dump =~ /^GRANT .* TO app;$/m;

	# New functions that depend on old ones can change the order of the dump.
	return [ sort grep { !/^(?:--|\\(?:un)?restrict )/ } split /\n/, $dump ];
}

for my $release (releases())
{
	my $version = basename($release);
	my $node = Snowflake::Node->create("release_$version",
		conf => 'snowflake.worker_id = 3');

	# The dump's own CREATE EXTENSION IF NOT EXISTS then keeps these versions.
	$node->sql(<<~"SQL");
		DROP EXTENSION snowflake;
		CREATE EXTENSION snowflake VERSION '$version';
		CREATE EXTENSION snowflake_registry VERSION '$version';
		SQL
	$node->sql(
		slurp_file("$release/dump.sql") =~ s/^CREATE SCHEMA \K/IF NOT EXISTS /mr);
	$node->sql($USERS_OBJECTS);
	program_ok($node, "$version: a program runs before the update");

	my $before = dump_lines($node);
	$node->sql("ALTER EXTENSION $_ UPDATE") for qw(snowflake snowflake_registry);
	is_deeply(dump_lines($node), $before,
		"$version: the update keeps users' rows, views, defaults and grants");

	program_ok($node, "$version: the program runs after the update");
	$node->stop;
}

done_testing();
