# docs/recipes/drizzle.md, with Drizzle and drizzle-kit.

use strict;
use warnings FATAL => 'all';

use Snowflake::Framework qw(framework_ok migrate typescript_project);
use Snowflake::Recipe qw(:all);
use Test::More;

framework_ok(
	'drizzle',
	js53 => [ 'snowflake_id()' => "snowflake_id('js53'::text)" ],
	bigserial => [
		'{ customType,' => '{ bigserial, customType,',
		'snowflake().primaryKey().default(sql`snowflake_id()`)' =>
		  "bigserial({ mode: 'number' }).primaryKey()"
	],
	prepare => sub {
		typescript_project();
		migrate();
		output_of(qw(npx tsc));
	},
	example => [qw(node example.js)],
	check => sub {
		like(output_of(qw(npx drizzle-kit generate)), qr/No schema changes/, 'it is empty');
		like(output_of(qw(npx drizzle-kit push)), qr/No changes detected/, 'and so is a push');
	});

done_testing();
