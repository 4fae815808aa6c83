# docs/recipes/sqlalchemy.md, with SQLAlchemy and Alembic.

use strict;
use warnings FATAL => 'all';

use Snowflake::Framework qw(framework_ok migrate);
use Snowflake::Recipe qw(:all);
use Test::More;

my @alembic = qw(python -m alembic);

sub prepare
{
	output_of(@alembic, qw(init migrations));
	output_of(
		'sed', '-i',
		'-e', 's/^target_metadata = None/from models import Base; target_metadata = Base.metadata/',
		'-e', 's/connection=connection,/& compare_server_default=True,/',
		'-e', "s,^sqlalchemy.url = .*,sqlalchemy.url = $ENV{DATABASE_URL},",
		'migrations/env.py', 'alembic.ini');
	migrate();
	return;
}

framework_ok(
	'sqlalchemy',
	js53 => [
		'Text, func' => 'Text, func, literal_column',
		'snowflake_id(mono' => q{snowflake_id(literal_column("'js53'::text"), mono}
	],
	bigserial => [ ', server_default=func.snowflake_id(monotonic=True)' => '' ],
	prepare => \&prepare,
	example => [qw(python example.py)],
	check => sub {
		like(output_of(@alembic, 'check'), qr/^No new upgrade operations/, 'it is empty');
	});

done_testing();
