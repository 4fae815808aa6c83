# A client that leaves its transaction open affects no other holder, and the
# ranges of a number never overlap, however the transactions interleave.

use strict;
use warnings FATAL => 'all';

use PostgreSQL::Test::Utils qw(slurp_file);
use Snowflake::Node;
use Snowflake::Test qw(:all);
use Test::More;

my $registry = Snowflake::Node->create(
	'registry',
	real_clock => 1,
	conf => "search_path = 'public, snowflake_registry'\ndeadlock_timeout = 50ms");
$registry->sql(<<~'SQL');
	CREATE EXTENSION snowflake_registry;
	CREATE FUNCTION token(name text) RETURNS uuid RETURN md5(name)::uuid;
	CREATE FUNCTION claim(name text, datacenter int, worker int = NULL) RETURNS int
	RETURN (acquire(token(name), name, datacenter, worker, '1 h')).worker_id;
	CREATE FUNCTION renewed(name text) RETURNS boolean
	RETURN renew(token(name), '1 h') IS NOT NULL;
	SQL

my $open = $registry->session;

sub expire
{
	my ($name) = @_;

	return $registry->sql(<<~"SQL");
		UPDATE leases SET range_start = '2001-01-01', range_end = '2001-01-02'
		WHERE holder = '$name'
		SQL
}

# Each case has a datacenter of its own, in which 0 is held by a bystander, 1 by
# the client, and 2 was released. The case names what a newcomer then gets.
my $datacenter = 0;
for my $isolation ('READ COMMITTED', 'REPEATABLE READ', 'SERIALIZABLE')
{
	for my $case (
		[ 'takes a used number', "claim('new DC', DC)", 3 ],
		[ 'takes unused ones', "claim('new DC', DC), claim('more DC', DC)", 4 ],
		[ 'claims a number', "claim('new DC', DC, 3)", 2 ],
		[ 'renews', "renewed('client DC')", 2 ],
		[ 'releases', "release(token('client DC'), now())", 2 ])
	{
		$datacenter++;
		my ($name, $call, $next) = map { s/DC/$datacenter/gr } @$case;

		$registry->sql(<<~'SQL' =~ s/DC/$datacenter/gr);
			SELECT claim('bystander DC', DC), claim('client DC', DC),
				claim('gone DC', DC), release(token('gone DC'), now())
			SQL
		$open->query_safe("BEGIN ISOLATION LEVEL $isolation; SELECT $call");
		is( $registry->sql(<<~'SQL' =~ s/DC/$datacenter/gr), "t\n$next\n\nt",
			SELECT renewed('bystander DC');
			SELECT claim('newcomer DC', DC);
			SELECT release(token('bystander DC'), now());
			SELECT NOT renewed('bystander DC');
			SQL
			"others go on while a client $name, in $isolation");
		$open->query_safe('ROLLBACK');
	}
}

$registry->sql('INSERT INTO datacenters VALUES (20, 1)');
$open->query_safe("BEGIN; SELECT claim('first', 20)");
for my $case (
	[ 'its number', "claim('second', 20, 0)", '55006', qr/is being taken/ ],
	[ 'the last number', "claim('second', 20)", '53400', qr/are taking the last/ ],
	[ 'its token', "claim('first', 21)", '55P03', qr/lock timeout/ ])
{
	my ($name, $call, $sqlstate, $cause) = @$case;

	refused_ok(
		$registry, "SELECT $call",
		{ sqlstate => $sqlstate, cause => $cause },
		"a claim that needs $name is refused");
}
$open->query_safe('COMMIT');

$registry->sql("SELECT claim('late', 22)");
expire('late');
is($open->query_safe("BEGIN; SELECT claim('heir', 22)"),
	0, 'an open transaction takes an expired number');
is($registry->sql("SELECT renewed('late'); SELECT claim('late again', 22)"),
	"f\n1", 'whose holder moves on to another');
$open->query_safe('ROLLBACK');

# The old snapshot has the lease as expired.
$open->query_safe('BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1');
$registry->sql("SELECT renewed('late'), claim('unseen', 22)");
is($open->query_safe("SELECT claim('stale', 22)"),
	3, 'an old snapshot takes neither a renewed number nor a new one');
is($registry->sql("SELECT renewed('late'), renewed('unseen')"),
	't|t', 'and keeps no lock on them');
$open->query_safe('ROLLBACK');
$open->quit;

# Eight clients fight over three numbers. Some run the acquire() of 0.1.0, as
# one that began before ALTER EXTENSION ... UPDATE does.
my ($old_acquire) =
  slurp_file('updates/snowflake_registry--0.1.0.sql') =~
  /^CREATE FUNCTION acquire(.*?^\$\$;)/ms;
$registry->sql("CREATE FUNCTION old_acquire$old_acquire" . <<~'SQL');
	TRUNCATE leases;
	INSERT INTO datacenters VALUES (0, 3);
	CREATE TABLE history (n serial, token uuid, holder text, worker_id int, range tstzrange);
	CREATE FUNCTION record() RETURNS trigger LANGUAGE plpgsql AS $$
	BEGIN
		INSERT INTO public.history (token, holder, worker_id, range)
		VALUES (coalesce(NEW.token, OLD.token), NEW.holder, NEW.worker_id,
			tstzrange(NEW.range_start, NEW.range_end, '(]'));
		RETURN NULL;
	END $$;
	CREATE TRIGGER record AFTER INSERT OR UPDATE ON leases
	FOR EACH ROW EXECUTE FUNCTION record();

	-- As with real tokens, one that has lost its number is not used again.
	CREATE FUNCTION step(action int, worker int) RETURNS void LANGUAGE plpgsql AS $$
	DECLARE
		known uuid := (SELECT token FROM leases WHERE worker_id = coalesce(worker, 0));
	BEGIN
		CASE WHEN action < 4 THEN
			PERFORM acquire(gen_random_uuid(), 'new', 0, worker, '1 h');
		WHEN action = 4 THEN
			PERFORM old_acquire(gen_random_uuid(), 'old', 0, worker, '1 h');
		WHEN action < 7 THEN
			PERFORM renew(known, '1 h');
		WHEN action < 9 THEN
			PERFORM release(known, clock_timestamp());
		ELSE
			PERFORM force_release(0, worker);
		END CASE;
	EXCEPTION WHEN object_in_use OR configuration_limit_exceeded OR lock_not_available
		OR serialization_failure OR deadlock_detected OR unique_violation
		OR query_canceled THEN
	END $$;
	SQL

my %scripts;
for my $isolation ('READ COMMITTED', 'REPEATABLE READ')
{
	$scripts{ $isolation =~ tr/ /_/r } = <<~"SQL";
		\\set action random(0, 9)
		\\set worker random(0, 3)
		BEGIN ISOLATION LEVEL $isolation;
		SELECT step(:action, nullif(:worker, 3));
		\\if random(0, 9) = 0
		ROLLBACK;
		\\else
		COMMIT;
		\\endif
		SQL
}
$registry->pgbench('--no-vacuum --client=8 --transactions=500',
	0, [qr{processed: 4000/4000}], [qr/^$/], 'the fight', \%scripts);

is( $registry->sql(<<~'SQL'), "new|t\nold|t", 'both releases won numbers');
	SELECT holder, count(DISTINCT token) > 10 FROM history GROUP BY 1 ORDER BY 1
	SQL
is($registry->sql(<<~'SQL'), 0, 'no ranges of one number overlap');
	WITH final AS (SELECT DISTINCT ON (token) * FROM history ORDER BY token, n DESC)
	SELECT count(*) FROM final a JOIN final b USING (worker_id)
	WHERE a.token < b.token AND a.range && b.range
	SQL

done_testing();
