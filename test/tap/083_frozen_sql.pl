# Programs written for a release keep working, and an installation of it can be
# updated to just what CREATE EXTENSION installs now.

use strict;
use warnings FATAL => 'all';

use File::Basename qw(basename);
use PostgreSQL::Test::Utils qw(run_command slurp_file);
use Snowflake::Frozen qw(:all);
use Snowflake::Node;
use Test::More;

my $node = Snowflake::Node->create('main', real_clock => 1, preload => 1);
$node->sql('CREATE EXTENSION snowflake_registry');

sub statements
{
	my ($script) = @_;

	return [ grep { !/^\s*(?:--|$)/ } split /\n/, slurp_file($script) ];
}

# For pg_upgrade, pg_dump spells out each member of an extension, with its
# comment and rights. Only the OIDs and transaction IDs may differ.
sub definitions
{
	my ($sql) = @_;

	$node->sql('CREATE DATABASE scratch');
	$node->sql($sql, 'scratch');
	my ($dump, $errors) = run_command(
		[
			'pg_dump', '--binary-upgrade',
			'--schema-only', $node->connstr('scratch')
		]);
	$node->sql('DROP DATABASE scratch');
	die "pg_dump failed: $errors" unless $dump =~ /ALTER EXTENSION/;

	return [
		map { /binary_upgrade_create_empty/ ? s/'\{[\d,]+\}'/OIDS/r : $_ }
		  grep { !/^(?:--|\\|WHERE oid = )|binary_upgrade_set_next|relfrozenxid/ }
		  split /\n/, $dump
	];
}

my @listing = catalog_listing($node);
my %listed = map { $_ => 1 } @listing;

is_deeply(
	[ sort map { basename($_) } glob 'updates/*.sql' ],
	[ sort map { basename($_) } glob 'test/frozen/*/*--*.sql' ],
	'updates/ has the released scripts, and no others');

for my $script (glob 'test/frozen/' . current_version($node, 'snowflake') . '/*_portable.sql')
{
	is_deeply(statements(basename($script)), statements($script), "$script is built as released")
	  or diag 'A change of SQL needs a new version: see updates/README.md.';
}

for my $release (releases())
{
	my @frozen = split /\n/, slurp_file("$release/catalog.txt");

	is(join("\n", grep { !$listed{$_} } @frozen),
		'', "$release: nothing in the catalog listing is lost or changed");
	is_deeply(\@listing, \@frozen, "$release: nor added without a new version")
	  if $release eq 'test/frozen/' . current_version($node, 'snowflake');

	for my $script (glob "$release/*--*.sql")
	{
		my ($extension, $version) = $script =~ m{(\w+)--(.*)\.sql$};

		ok(slurp_file('updates/' . basename($script)) eq slurp_file($script),
			"updates/ has an exact copy of $script");

		is_deeply(statements(installed_script($node, $extension, $version)),
			statements($script), "$extension $version is installed as released")
		  or diag 'A change of SQL needs a new version: see updates/README.md.';

		next if $version =~ /--/ || $version eq current_version($node, $extension);
		is_deeply(
			definitions(<<~"SQL"),
				CREATE EXTENSION $extension VERSION '$version';
				ALTER EXTENSION $extension UPDATE;
				SQL
			definitions("CREATE EXTENSION $extension"),
			"$extension $version, updated, equals a fresh installation");
	}
}

done_testing();
