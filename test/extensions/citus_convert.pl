# Converting the tables that Citus manages, as their ordinary owner.

use strict;
use warnings FATAL => 'all';

use Snowflake::Extensions qw(:all);
use Snowflake::Test qw(:all);
use Test::More;

my @nodes = citus_nodes();
my ($coordinator, $east, $west) = @nodes;

sub as_app
{
	my ($sql, $node) = @_;

	return ($node // $coordinator)->safe_psql(
		'postgres', $sql,
		extra_params => [ '-U', 'app' ],
		timeout => $PostgreSQL::Test::Utils::timeout_default);
}

sub set_worker
{
	my ($node, $worker) = @_;

	$node->configure('snowflake.worker_id' => $worker);
	return $node->reload;
}

# Passes if the insert, on each node, gives an ID with that node's number.
sub draws_ok
{
	my ($insert, $name) = @_;
	local $Test::Builder::Level = $Test::Builder::Level + 1;

	return is_deeply(
		[
			map { id_time($_) > time - HOUR ? id_worker($_) : "no ID: $_" }
			map { as_app("INSERT INTO $insert RETURNING id", $_) } @nodes
		],
		[ 1, 2, 3 ],
		$name);
}

$coordinator->sql('CREATE EXTENSION snowflake');
as_app(<<~'SQL');
	CREATE TABLE "Kinds" (id serial PRIMARY KEY CHECK (id > 0));
	SELECT create_reference_table('"Kinds"');
	CREATE TABLE items (shop integer, id serial, kind integer REFERENCES "Kinds", PRIMARY KEY (shop, id));
	SELECT create_distributed_table('items', 'shop');
	CREATE TABLE parts (shop integer, item integer, FOREIGN KEY (shop, item) REFERENCES items);
	SELECT create_distributed_table('parts', 'shop');
	CREATE TABLE notes (id serial PRIMARY KEY, kind integer REFERENCES "Kinds");
	CREATE TABLE plain (id serial PRIMARY KEY);
	CREATE INDEX ON items ((kind + 1));
	COMMENT ON CONSTRAINT items_kind_fkey ON items IS 'known kinds only';
	CREATE STATISTICS spread ON shop, kind FROM items;
	ALTER TABLE items REPLICA IDENTITY USING INDEX items_pkey;
	CREATE POLICY known ON items USING (kind > 0);
	CREATE VIEW all_items AS TABLE items;
	CREATE MATERIALIZED VIEW used_kinds AS SELECT DISTINCT kind FROM items;
	INSERT INTO "Kinds" DEFAULT VALUES;
	INSERT INTO items (shop, kind) SELECT generate_series(1, 20), 1;
	INSERT INTO parts SELECT shop, id FROM items;
	INSERT INTO notes (kind) VALUES (1);
	SQL

# The nodes must be fit to draw IDs.
my $all = 'snowflake_convert_all()';
blocked_ok($coordinator, $all, ['all worker 0 of datacenter 0'],
	'nodes that share a number stop a conversion');
set_worker($nodes[$_], $_ + 1) for 0, 1;
set_worker($west, 20);
blocked_ok(
	$coordinator,
	"snowflake_convert_all(layout => 'js53')",
	["No ID could be drawn on node \\S+:${\ $west->port}: "],
	'so does a node whose number does not fit the layout');
set_worker($west, 3);

blocked_ok($east, q{snowflake_convert('"Kinds"')}, ['only from the coordinator'],
	'another node refuses to convert');
my @offline = blocked_ok(
	$coordinator,
	q{snowflake_convert_plan('{\"Kinds\"}')},
	[
		'Materialized view',
		map { "$_ cannot be changed online, because Citus" } qw("Kinds" items notes)
	],
	'the online way is refused');
is( $offline[-1],
	q{Run SELECT public.snowflake_convert_all(ARRAY['public."Kinds"']::regclass[]), which is offline.},
	'with the call that converts just that table offline');

# A transaction on another node holds a table.
my $holder = $east->session;
$holder->query_safe('BEGIN; SELECT FROM "Kinds"');
refused_ok(
	$coordinator,
	"SET lock_timeout = '300ms'; SET statement_timeout = '60s'; SELECT $all",
	{ sqlstate => 'XX000', cause => qr/failure on connection .*:${\ $east->port}/ },
	'lock_timeout holds for the locks on other nodes');
is($east->count_in_log(qr/canceling statement due to lock timeout/), 1, 'as that node says');

# Without one, the conversion outwaits the transaction.  It is then rolled back.
my $waiter = $coordinator->session;
$waiter->query_until(qr/begun/, "SET ROLE app; BEGIN;\n\\echo begun\nSELECT $all;\n");
poll_until(
	'a long wait on the other node',
	sub {
		$east->sql("SELECT count(*) FROM pg_locks WHERE waitstart < now() - interval '500 ms'");
	});
$holder->quit;
like($waiter->query_safe('ROLLBACK'), qr/SET DEFAULT/, 'without lock_timeout it waits');
$waiter->quit;

my $TYPES = <<~'SQL';
	SELECT string_agg(DISTINCT atttypid::regtype::text, ' ') FROM pg_attribute
	WHERE (attrelid, attname) = ('items'::regclass, 'kind')
	   OR (attrelid, attname) = ('"Kinds"'::regclass, 'id')
	SQL
is($west->sql($TYPES), 'integer', 'a rollback reaches the other nodes');

my $planned = as_app('BEGIN READ ONLY; SELECT snowflake_convert_all(dry_run => true)');
is(as_app("SELECT $all"), $planned, 'a conversion runs what its dry run showed');
is($west->sql($TYPES), 'bigint', 'the key and its reference are wide on another node');
draws_ok('"Kinds" DEFAULT VALUES', 'a reference table draws IDs on every node');
draws_ok('notes DEFAULT VALUES', 'so does a local table that refers to it');
is(id_worker(as_app('INSERT INTO plain DEFAULT VALUES RETURNING id')),
	1, 'a plain table is converted along with them');
is(as_app("SELECT snowflake_convert('\"Kinds\"')"), '', 'a second run changes nothing');

as_app("SELECT snowflake_convert('items', 'id')");
draws_ok('items (shop, kind) SELECT 7, max(id) FROM "Kinds"',
	'a distributed table draws IDs on every node');
as_app('INSERT INTO parts SELECT shop, id FROM items WHERE id > 20', $west);
is(as_app('SELECT count(*) FROM all_items JOIN parts ON (parts.shop, item) = (all_items.shop, id)', $east),
	23, 'the old rows, the view and the reference all work there');
refused_ok(
	$east,
	'INSERT INTO parts VALUES (7, snowflake_nextval())',
	{ sqlstate => '23503', cause => qr/foreign key/ },
	'the foreign key still holds');

as_app(<<~'SQL');
	CREATE TABLE visits (shop integer, id serial, day date) PARTITION BY RANGE (day);
	CREATE TABLE visits_rest PARTITION OF visits DEFAULT;
	SELECT create_distributed_table('visits', 'shop');
	SELECT snowflake_convert('visits', 'id');
	SQL
draws_ok('visits_rest (shop) VALUES (1)', 'a partition of a distributed table draws IDs');

# A bigint key that leads no index: its rows are in the shards, and any node could
# repeat them.
as_app(<<~'SQL');
	CREATE TABLE sales (shop integer, id bigserial, PRIMARY KEY (shop, id));
	SELECT create_distributed_table('sales', 'shop');
	SQL
as_app('INSERT INTO sales (shop) VALUES (1)', $_) for @nodes;
my $sales = "snowflake_convert('sales', 'id')";

# Worker 1 is the coordinator, which holds no shard, so nothing but its own ID
# tells the shards of its number.
my $ahead = "INSERT INTO sales VALUES (1, snowflake_compose(now() + interval '10 min', 0, %d, 0))";
for my $worker (1 .. 3)
{
	as_app(sprintf $ahead, $worker);
	blocked_ok($coordinator, $sales, ['above what the layout would now generate'],
		"a key that worker $worker could reach stops it");
	as_app('DELETE FROM sales WHERE id > snowflake_min(now())');
}
as_app(sprintf $ahead, 9);
like(as_app("SELECT $sales"), qr/SET DEFAULT public\.snowflake_id\(\);\z/,
	'a switch writes snowflake_id()');
draws_ok('sales (shop) VALUES (1)', 'one under a number that no node has does not');

# What Citus refuses to alter, and the remedies.
my %cases = (
	by_key => [ 'bigserial', 'is a distribution column' ],
	identity => [ 'bigint GENERATED ALWAYS AS IDENTITY', 'is an identity' ]);
for my $table (sort keys %cases)
{
	my ($type, $problem) = @{ $cases{$table} };
	my $call = "snowflake_convert('$table')";

	as_app("CREATE TABLE $table (id $type PRIMARY KEY)");
	as_app($table eq 'by_key'
		? "SELECT create_distributed_table('$table', 'id')"
		: "SELECT create_reference_table('$table')");
	as_app(remedy_in(blocked_ok($coordinator, $call, [$problem], "a key that $problem")));
	is(as_app("SELECT $call"), '', 'its remedy leaves nothing to do');
	draws_ok("$table DEFAULT VALUES", 'and reaches every node');
}

as_app(<<~'SQL');
	CREATE TABLE narrow (id serial PRIMARY KEY);
	SELECT create_distributed_table('narrow', 'id');
	SQL
my ($remedy) = blocked_ok(
	$coordinator, "snowflake_convert('narrow')",
	['Citus distributes its table by it'],
	'a narrow distribution column');
as_app($remedy =~ s/^Run (.*), and distribute.*/$1/r);
as_app("SELECT snowflake_convert('narrow'); SELECT create_distributed_table('narrow', 'id')");
draws_ok('narrow DEFAULT VALUES', 'can be converted while it is not distributed');

as_app(<<~'SQL');
	CREATE TABLE tags (id serial PRIMARY KEY);
	SELECT create_reference_table('tags');
	CREATE TABLE labels (n integer DEFAULT nextval('tags_id_seq'));
	CREATE TABLE counted (tag serial REFERENCES tags);
	CREATE TABLE numbered (tag integer GENERATED BY DEFAULT AS IDENTITY REFERENCES tags);
	SQL
my @remedies = blocked_ok(
	$coordinator,
	"snowflake_convert('tags')",
	[
		'counted.tag must be widened, but Citus does not alter a column that has a sequence',
		'numbered.tag must be widened, but Citus does not alter an identity',
		'tags_id_seq must be dropped .* column n of table public.labels uses it'
	],
	'sequences that are in the way');
as_app(remedy_in($remedies[1]));
as_app(<<~'SQL');
	ALTER TABLE counted ALTER tag DROP DEFAULT;
	DROP SEQUENCE counted_tag_seq;
	ALTER TABLE labels ALTER n DROP DEFAULT;
	SELECT snowflake_convert('tags');
	SQL
draws_ok('tags DEFAULT VALUES', 'and their remedies');

as_app(<<~'SQL');
	CREATE FUNCTION twice(integer) RETURNS integer IMMUTABLE RETURN $1 * 2;
	CREATE TABLE checked (id serial PRIMARY KEY CHECK (twice(id) > 0));
	SELECT create_reference_table('checked');
	SQL
blocked_ok($coordinator, "snowflake_convert('checked')", ['cannot be created again'],
	'the rehearsal works on a Citus table');

# Widening alone: a key that the application supplies, and a column with no foreign key.
as_app(<<~'SQL');
	CREATE TABLE brands (id integer PRIMARY KEY);
	SELECT create_reference_table('brands');
	CREATE TABLE offers (shop integer, id serial, brand integer REFERENCES brands, old_brand_id integer);
	SELECT create_distributed_table('offers', 'shop');
	INSERT INTO brands VALUES (1);
	INSERT INTO offers (shop, brand, old_brand_id) VALUES (1, 1, 1);
	SQL
is( as_app(<<~'SQL'), 'public.offers.old_brand_id', 'the suspects name a distributed table');
	SELECT target FROM snowflake_suspects('{brands}') WHERE target LIKE '%brand%'
	SQL
($remedy) = blocked_ok(
	$coordinator,
	"snowflake_widen_plan('{brands.id, offers.old_brand_id}')",
	[ map { "$_ cannot be changed online, because Citus" } qw(brands offers) ],
	'widening online is refused');
as_app($remedy =~ s/^Run (.*), which is offline\.$/$1/r);
as_app(<<~'SQL', $west);
	INSERT INTO brands VALUES (5000000000);
	INSERT INTO offers (shop, id, brand, old_brand_id) VALUES (2, 2, 5000000000, 5000000000);
	SQL
is(as_app('SELECT sum(brand), sum(old_brand_id) FROM offers', $east),
	'5000000001|5000000001', 'its remedy widens the key, its reference and the suspect on every node');
blocked_ok(
	$coordinator,
	"snowflake_widen('{offers}')",
	['offers.id must be widened, but Citus does not alter a column that has a sequence'],
	'a key cannot be widened and keep its sequence');

my $unsafe = 'SET citus.enable_unsafe_triggers = on';
as_app(<<~"SQL");
	CREATE FUNCTION pass() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NEW; END';
	CREATE TABLE watched (id serial PRIMARY KEY);
	SELECT create_reference_table('watched');
	$unsafe;
	CREATE TRIGGER pass BEFORE INSERT ON watched FOR EACH ROW WHEN (NEW.id > 0) EXECUTE FUNCTION pass();
	SQL
my $watched = "snowflake_convert('watched')";
($remedy) = blocked_ok($coordinator, $watched, ['would not create trigger pass'], 'a trigger');
as_app(remedy_in($remedy) . "; SELECT $watched");
draws_ok('watched DEFAULT VALUES', 'and its remedy');

done_testing();
