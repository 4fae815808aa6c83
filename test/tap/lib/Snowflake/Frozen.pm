package Snowflake::Frozen;

=pod

=head1 NAME

Snowflake::Frozen - what is recorded of a release, in test/frozen

=head1 DESCRIPTION

Shared by the script that writes those files and the tests that read them. The
files of a release never change, so a listing here may gain new kinds of line
but must keep the form of the old ones.

=over

=cut

use strict;
use warnings FATAL => 'all';

use Carp qw(croak);
use Exporter qw(import);
use PostgreSQL::Test::Utils qw(append_to_file slurp_file system_or_bail);
use Snowflake::Test qw(poll_until);
use Test::More;

our @EXPORT_OK = qw(
  FROZEN_AT releases current_version release_file install_release
  catalog_listing layout_bytes claim_number);
our %EXPORT_TAGS = (all => \@EXPORT_OK);

=pod

=item FROZEN_AT

The Unix time at which the clock of the recorded server starts.

=item releases()

The directory of each frozen release.

=item current_version($node, $extension)

The version that CREATE EXTENSION installs.

=item release_file($version, $name)

Builds a file from the commit of a release, and returns its path. Where there is
no git history, it reports that as "not run" and returns nothing.

=item install_release($node, $product, $version)

The SQL that installs a release just as its own build did, or nothing, as above.
The product is an extension, or a script's name less its C<.sql>.

=cut

sub FROZEN_AT : prototype() { return 1_735_689_600; }

sub releases
{
	my @directories = grep { -d } glob 'test/frozen/*';

	croak 'no release is frozen' unless @directories;
	return @directories;
}

sub current_version
{
	my ($node, $extension) = @_;

	return $node->sql(<<~"SQL");
		SELECT default_version FROM pg_available_extensions
		WHERE name = '$extension'
		SQL
}

sub release_file
{
	my ($version, $name) = @_;
	my $source = ($ENV{SANDBOX} // '') . "/releases/$version";

	if (!-d $source)
	{
		diag "not run: $name of $version needs \"make test\" in a git checkout";
		return;
	}

	# Tests run side by side, so each builds in a copy.
	my $copy = PostgreSQL::Test::Utils::tempdir() . '/source';
	delete local @ENV{qw(MAKEFLAGS MAKELEVEL MFLAGS)};
	system_or_bail('cp', '-R', $source, $copy);
	system_or_bail('make', '--silent', '-C', $copy, $name);
	return "$copy/$name";
}

sub install_release
{
	my ($node, $product, $version) = @_;

	if ($product =~ /_portable$/)
	{
		my $script = release_file($version, "$product.sql") or return;
		return "\\i $script\n";
	}
	return "CREATE EXTENSION $product VERSION '$version';\n"
	  if -f "updates/$product--$version.sql";

	# Asked for that version, the server would now go by way of an earlier one.
	my $script = release_file($version, "$product--$version.sql") or return;
	my $alias = "${version}_$$";
	my $copy = $node->sql("SELECT setting FROM pg_config WHERE name = 'SHAREDIR'")
	  . "/extension/$product--$alias.sql";

	append_to_file($copy, slurp_file($script)) unless -f $copy;
	return <<~"SQL";
		CREATE EXTENSION $product VERSION '$alias';
		UPDATE pg_extension SET extversion = '$version' WHERE extname = '$product';
		SQL
}

=pod

=item catalog_listing($node)

What programs can rely on, a fact a line, in the same words on every major
version. The node must preload the library and have both extensions.

=cut

sub catalog_listing
{
	my ($node) = @_;

	return split /\n/, $node->sql(<<~'SQL');
		WITH members AS (
			SELECT classid, objid, type, identity
			FROM pg_depend JOIN pg_extension e ON e.oid = refobjid,
				pg_identify_object(classid, objid, 0)
			WHERE refclassid = 'pg_extension'::regclass AND deptype = 'e'
				AND extname LIKE 'snowflake%'
				-- The procedures of that schema appear in statements that users keep.
				AND (schema IS DISTINCT FROM 'snowflake_internal' OR type = 'procedure')
		), roles (role) AS (
			VALUES ('public'::name), ('pg_monitor'), ('snowflake_registry_client')
		), lines (line) AS (
			SELECT format('function %s(%s) returns %s, %s, %s, parallel %s',
				split_part(identity, '(', 1),
				pg_get_function_arguments(oid), pg_get_function_result(oid),
				CASE provolatile WHEN 'i' THEN 'immutable'
					WHEN 's' THEN 'stable' ELSE 'volatile' END,
				CASE WHEN proisstrict THEN 'strict' ELSE 'called on null' END,
				CASE proparallel WHEN 's' THEN 'safe'
					WHEN 'r' THEN 'restricted' ELSE 'unsafe' END)
			FROM members JOIN pg_proc ON oid = objid WHERE type = 'function'
			UNION ALL
			SELECT format('procedure %s(%s)', split_part(identity, '(', 1),
				pg_get_function_arguments(objid))
			FROM members WHERE type = 'procedure'
			UNION ALL
			SELECT format('%s %s column %s: %s %s', type, identity,
				to_char(attnum, 'FM00'), attname, format_type(atttypid, atttypmod))
			FROM members JOIN pg_attribute ON attrelid = objid
			WHERE type IN ('table', 'view') AND attnum > 0 AND NOT attisdropped
			UNION ALL
			SELECT format('grant %s to %s', identity, role) FROM members, roles
			WHERE CASE
				WHEN type = 'function'
					THEN has_function_privilege(role, objid, 'EXECUTE')
				WHEN type IN ('table', 'view')
					THEN has_table_privilege(role, objid, 'SELECT') END
				AND (role = 'public' OR NOT CASE type
					WHEN 'function'
						THEN has_function_privilege('public', objid, 'EXECUTE')
					ELSE has_table_privilege('public', objid, 'SELECT') END)
			UNION ALL
			SELECT type || ' ' || identity FROM members
			WHERE type IN ('cast', 'operator', 'operator class')
			UNION ALL
			SELECT format('setting %s: %s', name, concat_ws(', ', vartype, context,
				'default ' || quote_literal(boot_val), 'in ' || unit,
				min_val || ' to ' || max_val))
			FROM pg_settings WHERE name LIKE 'snowflake.%'
			UNION ALL
			SELECT format('setting %s takes %s', name, unnest(enumvals))
			FROM pg_settings WHERE name LIKE 'snowflake.%'
			UNION ALL
			SELECT format('preset %s: %s', name, specification)
			FROM snowflake_layouts
		)
		SELECT line FROM lines ORDER BY line COLLATE "C"
		SQL
}

=pod

=item layout_bytes($node, $layout)

A line of the layout as given, its bytes on disk, its binary form and its hash,
which hash indexes and partitions store.

=cut

sub layout_bytes
{
	my ($node, $layout) = @_;

	# A table's first row lies at the very end of its page.
	return $node->sql(<<~"SQL");
		CREATE TABLE stored AS SELECT '$layout'::snowflake_layout AS layout;
		CHECKPOINT;
		SELECT '$layout',
			encode(pg_read_binary_file(pg_relation_filepath('stored'),
				-pg_column_size(layout), pg_column_size(layout)), 'hex'),
			encode(snowflake_internal.layout_send(layout), 'hex'),
			snowflake_internal.layout_hash(layout)
		FROM stored;
		DROP TABLE stored;
		SQL
}

=pod

=item claim_number($node)

Starts a stopped node as worker 3 of its own registry, and waits for the lease.

=back

=cut

sub claim_number
{
	my ($node) = @_;

	$node->configure(
		shared_preload_libraries => 'snowflake',
		'snowflake.registry' => $node->connstr . ' dbname=postgres',
		'snowflake.lease_duration' => '24h',
		'snowflake.worker_id' => 3);
	$node->start;
	return poll_until('a lease',
		sub { $node->status('lease_end IS NOT NULL AND problem IS NULL') eq 't' }
	);
}

1;
