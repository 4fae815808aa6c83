# docs/recipes/typeorm.md, with TypeORM.

use strict;
use warnings FATAL => 'all';

use Snowflake::Framework qw(framework_ok migrate typescript_project);
use Snowflake::Recipe qw(:all);
use Test::More;

framework_ok(
	'typeorm',
	js53 => [ 'snowflake_id()' => "snowflake_id('js53')" ],
	bigserial => [ 'default: () => "snowflake_id()"' => "generated: 'increment'" ],
	prepare => sub {
		typescript_project();
		output_of(qw(npx tsc));
		migrate();
	},
	example => [qw(node example.js)],
	check => sub {
		like(output_of(qw(npx typeorm migration:generate again --check -d data-source.js)),
			qr/No changes in database schema/, 'it is empty');
	});

done_testing();
