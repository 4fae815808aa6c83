# Programs written for a release keep working, and an installation of it, in any
# form, can be updated to just what a fresh one is.

use strict;
use warnings FATAL => 'all';

use File::Basename qw(basename);
use PostgreSQL::Test::Utils qw(run_command slurp_file);
use Snowflake::Frozen qw(:all);
use Snowflake::Node;
use Test::More;

my $node = Snowflake::Node->create('main', real_clock => 1, preload => 1);
$node->sql('CREATE EXTENSION snowflake_registry; CREATE ROLE app');
my $current = current_version($node, 'snowflake');

my @KINDS = qw(FUNCTIONS TABLES SEQUENCES TYPES SCHEMAS);
my %DEFAULTS = (
	'no default privileges' => '',
	'default grants' => join('', map { "ALTER DEFAULT PRIVILEGES GRANT ALL ON $_ TO app;" } @KINDS),
	'default revokes' => 'ALTER DEFAULT PRIVILEGES REVOKE EXECUTE ON FUNCTIONS FROM PUBLIC;');

# Who has which right, less those that a role has anyway through PUBLIC.
my $RIGHTS = <<~'SQL';
	SELECT pg_describe_object(class, id, 0), privilege_type, grantee::regrole
	FROM (SELECT tableoid, oid, coalesce(proacl, acldefault('f', proowner)) FROM pg_proc
	      UNION ALL SELECT tableoid, oid, coalesce(nspacl, acldefault('n', nspowner)) FROM pg_namespace
	      UNION ALL SELECT tableoid, oid, coalesce(relacl, acldefault(translate(relkind::text, 'Sv', 'sr')::"char", relowner))
	                FROM pg_class WHERE relkind IN ('r', 'v', 'S')) objects (class, id, acl),
	     aclexplode(acl)
	WHERE id >= 16384 AND (grantee = 0 OR NOT acl @> makeaclitem(0, grantor, privilege_type, false))
	ORDER BY 1, 2, 3
	SQL

sub dump_lines
{
	my (@options) = @_;
	my ($dump, $errors) = run_command([ 'pg_dump', '--schema-only', @options, $node->connstr('scratch') ]);

	die "pg_dump failed: $errors" unless $dump =~ /snowflake/;
	return map { /binary_upgrade_create_empty/ ? s/'\{[\d,]+\}'/OIDS/r : $_ }
	  grep { !/^(?:--|\\|WHERE oid = )|binary_upgrade_set_next|relfrozenxid/ } split /\n/, $dump;
}

# For pg_upgrade, pg_dump spells out each member of an extension. Only the OIDs
# and transaction IDs may differ.
sub definitions
{
	my ($sql) = @_;

	$node->sql('CREATE DATABASE scratch');
	$node->sql("SET client_min_messages = error; $sql", 'scratch');
	my @lines = (dump_lines('--binary-upgrade', '--no-privileges'), split /\n/, $node->sql($RIGHTS, 'scratch'));
	$node->sql('DROP DATABASE scratch');
	return \@lines;
}

my @listing = catalog_listing($node);
my %listed = map { $_ => 1 } @listing;
my @versions = map { basename($_) } releases();

is_deeply([ map { (split)[0] } split /\n/, slurp_file('updates/releases.txt') ],
	\@versions, 'each frozen release has its commit listed');

for my $version (@versions)
{
	my @frozen = split /\n/, slurp_file("test/frozen/$version/catalog.txt");

	is(join("\n", grep { !$listed{$_} } @frozen), '', "$version: nothing in the catalog listing is lost or changed");
	is_deeply(\@listing, \@frozen, "$version: nor added without a new version") if $version eq $current;

	for my $script (glob("updates/*--$version.sql"), $version eq $current ? glob 'snowflake*.sql' : ())
	{
		my $released = release_file($version, basename($script)) or next;
		my @texts = map { [ grep { !/^\s*(?:--|$)/ } split /\n/, slurp_file($_) ] } $script, $released;

		is_deeply($texts[0], $texts[1], "$script is as $version released it")
		  or diag 'A change of SQL needs a new version: see updates/README.md.';
	}
}

for my $product (qw(snowflake snowflake_registry snowflake_portable snowflake_registry_portable))
{
	my $is_script = $product =~ /_portable/;
	my $fresh = $is_script ? "\\i $product.sql" : "CREATE EXTENSION $product";
	my $update = $is_script ? $fresh : "ALTER EXTENSION $product UPDATE";

	my %old = map { $_ => scalar install_release($node, $product, $_) }
	  grep { $_ ne $current && !($is_script && $_ eq '0.1.0') } @versions;
	$old{'0.2.0, by way of 0.1.0'} = "CREATE EXTENSION $product VERSION '0.2.0';" unless $is_script;

	for my $case (sort keys %DEFAULTS)
	{
		my $expected = definitions("$DEFAULTS{$case}\n$fresh");

		is_deeply(definitions("$DEFAULTS{$case}\n$old{$_}\n$update"),
			$expected, "$product $_, with $case: updated equals fresh")
		  for grep { $old{$_} } sort keys %old;
	}
}

done_testing();
