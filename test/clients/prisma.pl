# docs/recipes/prisma.md, with Prisma's client and its schema engine.
#
# "prisma migrate" downloads a native build of that engine. The test calls the
# WebAssembly build instead, which npm has.

use strict;
use warnings FATAL => 'all';

use Snowflake::Framework qw(framework_ok migrate typescript_project);
use Snowflake::Recipe qw(:all);
use Test::More;

# These keep "prisma generate" off the network.
local $ENV{PRISMA_SCHEMA_ENGINE_BINARY} = '/bin/false';
local $ENV{CHECKPOINT_DISABLE} = 1;

my ($migration) = blocks('prisma', 'sql', 1);

# The migration from the database as it is to the model.
sub difference
{
	return output_of(qw(node --experimental-wasm-modules --input-type=module -e), <<~'JS');
		import { readFileSync } from 'node:fs';
		import { PrismaPg } from '@prisma/adapter-pg';
		import { bindMigrationAwareSqlAdapterFactory } from '@prisma/driver-adapter-utils';
		import { SchemaEngine } from '@prisma/schema-engine-wasm';
		import pg from 'pg';

		// The adapter refuses the catalog's types "char" and name, so call them text.
		const query = pg.Client.prototype.query;
		const relabel = (result) => {
		  for (const field of result?.fields ?? [])
		    field.dataTypeID = { 18: 25, 19: 25, 1003: 1009 }[field.dataTypeID] ?? field.dataTypeID;
		  return result;
		};
		pg.Client.prototype.query = function (config, values, done) {
		  return done ? query.call(this, config, values, (error, result) => done(error, relabel(result)))
		              : query.call(this, config, values).then(relabel);
		};

		const path = 'prisma/schema.prisma';
		const content = readFileSync(path, 'utf8');
		const files = [{ path, content }];
		const adapter = new PrismaPg({ connectionString: process.env.DATABASE_URL });
		const engine = await SchemaEngine.new({ datamodels: [[path, content]] }, () => {},
		  bindMigrationAwareSqlAdapterFactory(adapter));
		const { stdout } = await engine.diff({
		  from: { tag: 'schemaDatasource', files, configDir: '.' },
		  to: { tag: 'schemaDatamodel', files },
		  script: true,
		  filters: { externalTables: [], externalEnums: [] },
		});
		console.log(stdout.trim());
		process.exit();
		JS
}

sub prepare
{
	my ($key) = @_;

	typescript_project();
	migrate();
	output_of(qw(npx tsc));

	my ($extension) = $migration =~ /(.*)/;
	my $script = difference() . "\n";
	is("$extension\n\n$script", $migration, "the page's migration is Prisma's") if $key eq 'default';
	save('prisma/migrations/20260101000000_orders/migration.sql',
		on_sql_edition() ? $script : "$extension\n\n$script");
	deploy();
	return;
}

# This stands in for "prisma migrate deploy".
sub deploy
{
	return output_of(qw(sh -ec), <<~'SH');
		for file in prisma/migrations/*/migration.sql; do
			psql -X -v ON_ERROR_STOP=1 -f "$file" "$DATABASE_URL"
		done
		SH
}

sub check
{
	my ($node, $database) = @_;

	is(difference(), '-- This is an empty migration.', 'it is empty');
	return unless on_sql_edition();

	# These are the statements of "prisma migrate reset".
	my $newest = $node->sql('SELECT max(id) FROM orders', $database);
	$node->sql_as('app', 'DROP SCHEMA public CASCADE; CREATE SCHEMA public', $database);
	deploy();
	is($node->sql_as('app', <<~"SQL", $database), "t\n7", 'a reset keeps the number, and IDs rise');
		INSERT INTO orders (item) VALUES ('tea') RETURNING id > $newest;
		SELECT worker_id FROM snowflake_worker();
		SQL
	return;
}

framework_ok(
	'prisma',
	js53 => [ '"snowflake_id()"' => q{"snowflake_id('js53'::text)"} ],
	bigserial => [ 'dbgenerated("snowflake_id()")' => 'autoincrement()' ],
	prepare => \&prepare,
	example => [qw(node example.js)],
	check => \&check);

done_testing();
