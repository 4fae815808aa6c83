# Records the current build in the directory FROZEN_DIR, for tools/freeze.

use strict;
use warnings FATAL => 'all';

use File::Copy qw(copy);
use PostgreSQL::Test::Utils qw(append_to_file run_command);
use Snowflake::Frozen qw(:all);
use Snowflake::Node;
use Test::More;

my $DIRECTORY = $ENV{FROZEN_DIR} or die "run this with tools/freeze\n";
my $LAYOUT = 'time:39 rollback:2 sequence:9 datacenter:3 worker:6'
  . ' epoch=2021-03-04T05:06:07.089Z unit=10ms';

sub save
{
	my ($name, @lines) = @_;

	append_to_file("$DIRECTORY/$name", join '', map { "$_\n" } @lines);
	return ok(scalar @lines, "$name has content");
}

my $node =
  Snowflake::Node->create('main', clock => FROZEN_AT - time, preload => 1);
$node->sql('CREATE EXTENSION snowflake_registry');

save('catalog.txt', catalog_listing($node));
save('layouts.txt', map { layout_bytes($node, $_) } $LAYOUT,
	split /\n/, $node->sql('SELECT name FROM snowflake_layouts'));

$node->stop;
claim_number($node);

# The view travels in the dump, so each release brings its own questions.
$node->sql(<<~"SQL");
	CREATE TABLE orders (
		id bigint PRIMARY KEY DEFAULT snowflake_nextval(),
		custom bigint UNIQUE DEFAULT snowflake_nextval('$LAYOUT'),
		layout snowflake_layout DEFAULT '$LAYOUT',
		made timestamptz GENERATED ALWAYS AS (snowflake_time(id)) STORED);
	CREATE INDEX ON orders (snowflake_time(custom, layout));
	INSERT INTO orders SELECT FROM generate_series(1, 3);
	INSERT INTO snowflake_registry.datacenters VALUES (1, 1024);
	UPDATE snowflake_registry.leases SET holder = 'main';
	CREATE VIEW contents AS
	SELECT concat_ws(' ', id, custom, layout, made,
		snowflake_parse(custom, layout), snowflake_to_text(id),
		snowflake_to_text(id, 'base32'), snowflake_to_text(id, 'hex'),
		snowflake_to_uuid(id), snowflake_encrypt(id, '0123456789abcdef')) AS line
	FROM orders
	UNION ALL
	SELECT concat_ws(' ', datacenter_id, worker_id, token, holder, range_start,
		range_end)
	FROM snowflake_registry.leases
	UNION ALL
	SELECT concat_ws(' ', datacenter_id, workers)
	FROM snowflake_registry.datacenters;
	SQL
save('contents.txt',
	$node->sql('SELECT line FROM contents ORDER BY line COLLATE "C"'));
save('last_id.txt', $node->id);

# Leave out comments, and the commands that some majors do not know.
my ($dump) = run_command([ 'pg_dump', '--no-owner', $node->connstr('postgres') ]);
save('dump.sql',
	grep { !/^(?:$|--|\\(?:un)?restrict |SET transaction_timeout)/ }
	  split /\n/, $dump);

# The registry stops with the server, so the hand-back is left in its file.
$node->stop;
ok(copy($node->data_dir . "/$_", $DIRECTORY), "$_ is copied")
  for qw(snowflake.horizon snowflake.handback);

done_testing();
