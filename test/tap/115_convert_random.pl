# Random schemas behave alike before, during and after a conversion, or else it
# is refused with nothing changed. This holds for the online and the offline way.
#
#   SNOWFLAKE_SEEDS=200 SNOWFLAKE_FIRST_SEED=1000 make test SUITES=tap TESTS=convert_random
#
# A seed decides all about its case, so a failure can be repeated alone.

use strict;
use warnings FATAL => 'all';

use Carp qw(croak);
use PostgreSQL::Test::Utils qw(run_command);
use Snowflake::Node;
use Snowflake::RandomSchema;
use Test::More;

my $DEFAULT_SEEDS = 16;
my $first_seed = $ENV{SNOWFLAKE_FIRST_SEED} // 1;
my $seeds = $ENV{SNOWFLAKE_SEEDS} // $DEFAULT_SEEDS;

my ($REFUSED, $INTERRUPTED) = qw(55000 T0001);

my $HARNESS = <<'SQL';
CREATE ROLE reader;
CREATE EXTENSION amcheck;
CREATE SCHEMA harness;
GRANT USAGE ON SCHEMA harness TO PUBLIC;
CREATE TABLE harness.probes (n serial, role name, statement text, before text);

-- A query gives its rows, and a write gives all that the tables then hold.
CREATE FUNCTION harness.outcome(role name, statement text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
	result text;
	r record;
	lines text[];
BEGIN
	PERFORM set_config('role', role, true);
	IF statement ~ '^(SELECT|TABLE|WITH)' THEN
		FOR r IN EXECUTE statement LOOP
			lines := lines || r::text;
		END LOOP;
		result := string_agg(line, ' ' ORDER BY line) FROM unnest(lines) line;
	ELSE
		EXECUTE statement;
		GET DIAGNOSTICS result = ROW_COUNT;
		SET CONSTRAINTS ALL IMMEDIATE;
		SET LOCAL ROLE owner;
		result := result || ' written: ' || harness.contents();
	END IF;
	RAISE SQLSTATE 'T0000';
EXCEPTION
	WHEN SQLSTATE 'T0000' THEN RETURN result;
	-- Of two foreign keys that both forbid a write, either may be the first to say so.
	WHEN foreign_key_violation OR restrict_violation OR not_null_violation THEN RETURN 'error of a reference';
	WHEN OTHERS THEN RETURN 'error ' || SQLSTATE;
END $$;

CREATE FUNCTION harness.first_change() RETURNS text LANGUAGE sql AS $$
	WITH outcomes AS MATERIALIZED (SELECT *, harness.outcome(role, statement) AS now FROM harness.probes)
	SELECT format(E'%s: %s\nbefore: %s\nnow:    %s', role, statement, before, now)
	FROM outcomes WHERE now IS DISTINCT FROM before ORDER BY n LIMIT 1
$$;

-- This counts the indexes and constraints that are not valid, and fails on a corrupt index.
-- The server may never mark as valid what it derives from a foreign key to a partitioned table.
CREATE FUNCTION harness.damage() RETURNS bigint LANGUAGE sql SECURITY DEFINER AS $$
	SELECT bt_index_parent_check(oid, heapallindexed => true) FROM pg_class
	WHERE relnamespace = to_regnamespace('s') AND relkind = 'i';
	SELECT (SELECT count(*) FROM pg_index WHERE NOT indisvalid)
	       + (SELECT count(*) FROM pg_constraint WHERE NOT convalidated AND conparentid = 0)
$$;

-- While harness.survivor is "next", one more transaction may run DDL, and a later one fails.
CREATE FUNCTION harness.interrupt() RETURNS event_trigger LANGUAGE plpgsql SET search_path = pg_catalog AS $$
DECLARE
	survivor text := coalesce(current_setting('harness.survivor', true), '');
BEGIN
	IF survivor = '' THEN
		RETURN;
	ELSIF survivor = 'next' THEN
		PERFORM set_config('harness.survivor', pg_current_xact_id()::text, false);
	ELSIF survivor <> pg_current_xact_id()::text THEN
		RAISE SQLSTATE 'T0001';
	END IF;
END $$;
CREATE EVENT TRIGGER interrupt ON ddl_command_start EXECUTE FUNCTION harness.interrupt();
GRANT SELECT, UPDATE ON harness.probes TO owner;
SQL

sub server
{
	my ($edition) = @_;
	my $node = Snowflake::Node->create(
		$edition,
		portable => $edition eq 'portable',
		real_clock => 1,
		conf => 'jit = off');

	$node->sql('CREATE ROLE owner') if $edition ne 'portable';
	$node->sql($HARNESS);
	return $node;
}

sub literal { my ($text) = @_; return "'" . $text =~ s/'/''/gr . "'"; }
sub array { my @items = @_; return literal('{' . join(',', @items) . '}'); }

sub build
{
	my ($node, $schema) = @_;
	my $probes = join ', ',
	  map { sprintf '(%s, %s)', literal($_->[0]), literal($_->[1]) }
	  [ owner => 'SELECT harness.contents()' ], @{ $schema->{probes} };

	$node->sql(<<~"SQL" . join "\n", @{ $schema->{statements} });
		SET client_min_messages = error;
		DROP SCHEMA IF EXISTS s CASCADE;
		CREATE SCHEMA s AUTHORIZATION owner;
		GRANT USAGE ON SCHEMA s TO reader;
		TRUNCATE harness.probes;
		INSERT INTO harness.probes (role, statement) VALUES $probes;
		CREATE OR REPLACE FUNCTION harness.contents() RETURNS text LANGUAGE plpgsql
		AS \$\$ BEGIN RETURN ($schema->{contents}); END \$\$;
		SET ROLE owner;
		SET search_path = s, public;
		SQL
	return;
}

sub schema_dump
{
	my ($node) = @_;
	my ($dump, $errors) = run_command([ 'pg_dump', '--schema-only', '--schema=s', $node->connstr('postgres') ]);

	croak $errors if $errors;
	return $dump =~ s/^\\(un)?restrict .*//mgr;
}

# Runs a statement, and returns its output. It may end in one of the "expected"
# SQLSTATEs instead, and then returns undef.
sub attempt
{
	my ($case, $statement, @expected) = @_;
	my $session = $case->{session};
	my ($output) = $session->query("$statement;\n\\echo state :SQLSTATE\n");
	my ($rows, $state) = $output =~ /\A(.*?)\n?^state (\w{5})/ms;

	$case->{state} = $state;
	$case->{error} = $session->{stderr};
	$session->{stderr} = '';
	die "$statement failed with $state: $case->{error}\n" unless grep { $_ eq $state } '00000', @expected;
	return $state eq '00000' ? $rows : undef;
}

sub require_equal
{
	my ($case, $when) = @_;
	my $change = attempt($case, 'SELECT harness.first_change()');

	die "the behaviour differs after $when\n$change\n" if $change;
	return;
}

sub require_finished
{
	my ($case) = @_;

	die "an index or a constraint is not valid\n" if attempt($case, 'SELECT harness.damage()');
	die "a job is left\n" if attempt($case, 'SELECT count(*) FROM snowflake_conversions');
	die "a key is not done\n" if attempt($case, <<~"SQL") != @{ $case->{schema}{targets} };
		SELECT count(*) FROM pg_attribute LEFT JOIN pg_attrdef ON (adrelid, adnum) = (attrelid, attnum)
		WHERE attrelid = ANY ($case->{targets}::regclass[]) AND attname = 'id' AND atttypid = 'bigint'::regtype
		  AND (concat(pg_get_expr(adbin, adrelid)) ~ 'snowflake_id') = (attrelid = ANY ($case->{switched}::regclass[]))
		SQL
	return;
}

# This ends in a rollback, so that the online way finds the same schema.
sub offline
{
	my ($case) = @_;

	attempt($case, 'BEGIN');
	my $done = defined attempt($case, "SELECT $case->{offline}", $REFUSED);
	if ($done)
	{
		require_equal($case, $case->{offline});
		require_finished($case);
	}
	attempt($case, 'ROLLBACK');
	return $done ? 'equal' : 'refused';
}

# Runs steps, and returns false at one that was interrupted after its first commit.
sub run_steps
{
	my ($case, @steps) = @_;

	for my $step (@steps)
	{
		# The step that adds shadows writes the job's record anew each time, so only its first run is cut short.
		my $survivor = $case->{interrupts} && (!$case->{has_begun} || $step =~ /\b(swap|validate)\(/) ? 'next' : '';
		my @expected = ($INTERRUPTED, $case->{has_begun} ? () : $REFUSED);
		my $done = defined attempt($case, "SET harness.survivor = '$survivor';\n$step", @expected);

		return 0 if $case->{state} eq $REFUSED;
		$case->{has_begun} = 1;
		require_equal($case, $done ? $step : "a part of $step");
		return 0 unless $done;
	}
	return 1;
}

sub online
{
	my ($case) = @_;
	my $dump = schema_dump($case->{node});

	for (1 .. 30)
	{
		my $plan = attempt($case, "SELECT $case->{online}", $case->{has_begun} ? () : $REFUSED);

		if (defined $plan && run_steps($case, map { s/;$//r } split /\n/, $plan))
		{
			require_finished($case);
			return 'equal';
		}
		next if $case->{has_begun};

		note $case->{error};
		die "the refusal has changed the schema\n" if schema_dump($case->{node}) ne $dump;
		require_equal($case, 'the refusal');
		return 'refused';
	}
	die "the job does not end\n";
}

# The periods are such that each kind of case meets every other.
sub case_of
{
	my ($seed, $node) = @_;
	my $schema = Snowflake::RandomSchema->new($seed, $seed % 3 ? undef : $seed / 3 - 1);
	my $targets = array(map { $_->{name} } @{ $schema->{targets} });

	# A key of two columns can only be widened.
	my @switched = $seed % 2 ? () : map { $_->{name} } grep { !$_->{is_partitioned} } @{ $schema->{targets} };
	my $also = array(map { "$_->{name}.id" } grep { !@switched || $_->{is_partitioned} } @{ $schema->{targets} });
	my $arguments = @switched ? array(@switched) . ", also => $also" : $also;

	return {
		node => $node,
		schema => $schema,
		targets => $targets,
		switched => array(@switched),
		interrupts => $seed % 5 == 0,
		offline => (@switched ? 'snowflake_convert_all' : 'snowflake_widen') . "($arguments)",
		online => (@switched ? 'snowflake_convert_plan' : 'snowflake_widen_plan') . "($arguments)"
	};
}

my (%nodes, %count);
for my $seed ($first_seed .. $first_seed + $seeds - 1)
{
	my $edition = $seed % 4 < 2 ? 'extension' : 'portable';
	my $case = case_of($seed, $nodes{$edition} //= server($edition));

	build($case->{node}, $case->{schema});
	for my $way ([ offline => \&offline ], [ online => \&online ])
	{
		my ($name, $run) = @$way;

		$case->{session} = $case->{node}->session;
		attempt($case, 'SET ROLE owner; SET search_path = s, public');
		attempt($case, 'UPDATE harness.probes SET before = harness.outcome(role, statement)') if $name eq 'offline';

		my $outcome = eval { $run->($case) } // 'failed';
		my $failure = $@;
		$count{$name}{$outcome}++;
		ok($outcome ne 'failed', "seed $seed, $edition, $case->{$name}: $outcome")
		  or diag $failure, "Repeat it with SNOWFLAKE_FIRST_SEED=$seed SNOWFLAKE_SEEDS=1. The test's log has the schema.";
		note join "\n", @{ $case->{schema}{statements} } if $outcome eq 'failed';
		$case->{session}->quit;
	}
}

for my $name (sort keys %count)
{
	note "$name: ", join ', ', map { "$count{$name}{$_} $_" } sort keys %{ $count{$name} };
}
if ($seeds >= $DEFAULT_SEEDS)
{
	ok($count{online}{$_}, "some online cases were $_") for qw(equal refused);
	ok($count{offline}{equal}, 'some offline cases were equal');
}

done_testing();
