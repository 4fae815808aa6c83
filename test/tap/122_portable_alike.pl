# Both editions give the same result, or the same SQLSTATE, for seeded input.

use strict;
use warnings FATAL => 'all';

use Snowflake::Node;
use Test::More;

my $seed = $ENV{SEED} // 1;
srand $seed;
note "seed $seed";

my $node = Snowflake::Node->create('main', real_clock => 1, portable => 1);
$node->add_database('c');
my @presets = split /\n/, $node->sql('SELECT name FROM snowflake_layouts', 'c');

sub pick { my (@choices) = @_; return $choices[ rand @choices ]; }
sub quoted { my ($text) = @_; return "'" . $text =~ s/'/''/gr . "'"; }

sub any_id
{
	my $bits = (int(rand 2**32) << 32 | int rand 2**32) >> pick(0, 1, 1, 1, 11, rand 64);

	return "'" . unpack('q', pack 'Q', pick(($bits) x 9, 0, ~0, ~0 >> 1)) . "'::bigint";
}

sub any_time
{
	return pick("'infinity'::timestamptz", "'-infinity'::timestamptz",
		(sprintf 'to_timestamp(%.6f)', pick(1.2e9, 1.6e9, -1e9) + rand pick(1, 1e9, 1e11)) x 20);
}

sub specification
{
	my @fields = ('time:' . (20 + int rand 26), 'sequence:' . (1 + int rand 14));

	for my $name (grep { rand > 0.5 } qw(datacenter worker rollback))
	{
		splice @fields, rand(@fields + 1), 0, "$name:" . int rand 7;
	}
	return join pick(' ', ', ', '  '), @fields,
	  'epoch=' . pick(
		int rand 2e12, -int rand 1e12, 1_704_067_200, 20_250_101, '2020-01-31', '2021/2/3',
		'2020-02-30', '2020-01-01T08:00+08:00', '2020-01-01 00:00:00.5Z', '2020-01-01 08:00'),
	  pick('', 'unit=1ms', 'unit=10 ms', 'UNIT=1s', 'unit=' . int(rand 1100) . 'ms');
}

# A slip of the hand: one character is dropped, replaced or added.
sub mistyped
{
	my ($text) = @_;

	substr $text, rand length $text, pick(0, 1), pick('', split //, ' ,:=-_0919aOLz');
	return $text;
}

sub any_layout
{
	my $layout = pick(
		pick(@presets), pick(@presets), uc pick(@presets), specification(), specification(),
		pick(@presets) . pick(' epoch=2025-01-01', ' worker:3', ', sequence:7 unit=2ms'));

	return quoted(rand > 0.2 ? $layout : mistyped($layout)) . '::text';
}

sub any_format { return quoted(pick(qw(base62 base32 hex decimal Base_32 HEX base64))); }

sub any_text
{
	my @symbols = pick([ 0 .. 9 ], [ 0 .. 9, 'a' .. 'f' ], [ 0 .. 9, 'A' .. 'Z', 'a' .. 'z' ])->@*;

	return quoted(mistyped(join '', map { pick(@symbols) } 0 .. rand 21));
}

sub any_period
{
	return sprintf 'tstzrange(%s, %s, %s)', pick(any_time(), 'NULL'), pick(any_time(), 'NULL'),
	  quoted(pick('[)', '[]', '()', '(]'));
}

sub any_number { return pick(0, 0, 0, 1, 1, 3, 31, 4096, -1, 'NULL'); }

my %arguments = (
	describe => [ \&any_layout ],
	parse => [ \&any_id, \&any_layout ],
	time => [ \&any_id, \&any_layout ],
	min => [ \&any_time, \&any_layout ],
	max => [ \&any_time, \&any_layout ],
	within => [ \&any_id, \&any_period, \&any_layout ],
	compose => [ \&any_time, (\&any_number) x 3, \&any_layout ],
	to_text => [ \&any_id, \&any_format ],
	from_text => [ \&any_text, \&any_format ],
	try_from_text => [ \&any_text, \&any_format ]);

sub outcomes
{
	my ($database, @calls) = @_;
	my $list = join ', ', map { quoted($_) } @calls;
	my @outcomes = split /\n/, $node->sql(<<~"SQL", $database);
		SET client_min_messages = error;
		CREATE FUNCTION pg_temp.outcome(call text, OUT result text) LANGUAGE plpgsql AS \$\$
		BEGIN
		    EXECUTE format('SELECT quote_nullable((%s)::text)', call) INTO result;
		EXCEPTION WHEN OTHERS THEN
		    result := 'error ' || SQLSTATE;
		END \$\$;
		SELECT pg_temp.outcome(call) FROM unnest(ARRAY[$list]) call;
		SQL

	return map { "$calls[$_] -> $outcomes[$_]" } 0 .. $#calls;
}

sub alike_ok
{
	my ($name, @calls) = @_;
	my @expected = outcomes('c', @calls);
	my @got = outcomes('postgres', @calls);
	my @differences = map { "$got[$_], not " . $expected[$_] =~ s/.* -> //r . "\n" }
	  grep { $got[$_] ne $expected[$_] } 0 .. $#calls;

	is(join('', @differences), '', "$name is alike");
	return scalar grep { !/-> error/ } @expected;
}

for my $name (sort keys %arguments)
{
	my @calls = map { "snowflake_$name(" . join(', ', map { $_->() } $arguments{$name}->@*) . ')' }
	  1 .. $ENV{CASES} // 300;

	cmp_ok(alike_ok($name, @calls), '>', @calls / 20, 'and not only in its errors');
}

# Random times never fall on the edge of a tick.
sub near_edge
{
	return sprintf "timestamptz '2020-01-01 00:00:01+00' + '%d us'",
	  pick(-1000, -1, 0, 0, 1, 999, 1000);
}

alike_ok(
	'a period at the edge of a tick',
	map {
		sprintf 'snowflake_within(%d, tstzrange(%s, %s, %s))', (1000 << 22) + pick(-1, 0),
		  near_edge(), near_edge(), quoted(pick('[)', '[]', '()', '(]'))
	} 1 .. 300);

# Every preset with ticks of 1 ms generates, and the C edition reads what it made.
$node->sql('SELECT snowflake_set_worker(0)');
for my $name (grep { !/^(?:sonyflake|baidu|tiktok)/ } @presets)
{
	my $id = $node->sql("SELECT snowflake_nextval('$name')");

	is($node->sql("SELECT snowflake_time($id, '$name') BETWEEN now() - interval '1 min' AND now() + interval '1 s'", 'c'),
		't', "$name generates");
}

alike_ok(
	'refusing to generate',
	'snowflake_nextvals(-1)', 'snowflake_nextval(NULL)', "snowflake_id('js35')",
	(map { "snowflake_nextval('tsid $_')" } 'epoch=1577836800', 'epoch=20250101', 'epoch=9000-01-01', 'time:20'),
	"snowflake_nextval('baidu')", "snowflake_id(repeat('x', 2000))",
	'snowflake_advance(-1)', 'snowflake_advance(9000000000000000000)');

done_testing();
