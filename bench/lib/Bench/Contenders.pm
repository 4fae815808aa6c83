# The ways of making a key that the topics compare.

package Bench::Contenders;

use strict;
use warnings;

use Exporter qw(import);

our @EXPORT_OK = qw(contenders create_tables);

# "key" is also the name of the contender's table. "serial" is what bigserial
# expands to.
my @CONTENDERS = (
	{
		key => 'snowflake',
		label => 'snowflake_nextval()',
		call => 'snowflake_nextval()',
		type => 'bigint'
	},
	{
		key => 'floor',
		label => 'clock_timestamp()',
		call => 'clock_timestamp()',
		type => 'timestamptz',
		repeats => 1
	},
	{
		key => 'serial',
		label => 'nextval(), CACHE 1',
		call => q{nextval('cache_1')},
		type => 'bigint'
	},
	{
		key => 'cached',
		label => 'nextval(), CACHE 1000',
		call => q{nextval('cache_1000')},
		type => 'bigint'
	},
	{
		key => 'uuid4',
		label => 'gen_random_uuid()',
		call => 'gen_random_uuid()',
		type => 'uuid'
	},
	{
		key => 'uuid7',
		label => 'uuidv7()',
		call => 'uuidv7()',
		type => 'uuid',
		since => 180_000
	},
	{
		key => 'plpgsql',
		label => 'PL/pgSQL Snowflake',
		call => 'plpgsql_snowflake()',
		type => 'bigint'
	});

# Those that this session's server has.
sub contenders
{
	my ($session) = @_;
	my ($version) = $session->query('SHOW server_version_num');

	return grep { $version >= ($_->{since} // 0) } @CONTENDERS;
}

# A table for each, with its call as the default of the key. Where values can
# repeat, a plain index stands in for the primary key.
sub create_tables
{
	my ($session) = @_;

	for my $contender (contenders($session))
	{
		my ($table, $type, $call) = @{$contender}{qw(key type call)};

		$session->query(
			"CREATE TABLE $table (id $type NOT NULL DEFAULT $call, item text)");
		$session->query($contender->{repeats}
			? "CREATE INDEX ON $table (id)"
			: "ALTER TABLE $table ADD PRIMARY KEY (id)");
	}
	return;
}

1;
