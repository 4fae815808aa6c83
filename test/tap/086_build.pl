# A build outside the source directory works, and installs just what it should.

use strict;
use warnings FATAL => 'all';

use File::Basename qw(basename);
use File::Find qw(find);
use File::Path qw(make_path);
use File::Spec;
use PostgreSQL::Test::Utils
  qw(append_to_file command_ok run_command slurp_file system_or_bail);
use Test::More;

delete @ENV{qw(MAKEFLAGS MAKELEVEL MFLAGS)};

my $work = File::Spec->rel2abs(PostgreSQL::Test::Utils::tempdir());
my ($source, $build, $root) = map { "$work/$_" } qw(source build root);
my ($libraries) = run_command([ 'pg_config', '--pkglibdir' ]);
my ($shared) = run_command([ 'pg_config', '--sharedir' ]);

sub files_in
{
	my ($directory) = @_;
	my @files;

	find(sub { push @files, $File::Find::name if -f }, $directory);
	return [ sort map { substr $_, length $directory } @files ];
}

# make would take the products of this tree's own build for those of the new one.
make_path($source, $build, "$root$libraries/bitcode/snowflake");
system_or_bail('cp', '-R', qw(Makefile src tools updates), glob('*.control'), $source);
unlink map { "$source$_" } grep { /\.(?:o|list)$/ } @{ files_in($source) };
my $sources = files_in($source);

append_to_file("$root$libraries/bitcode/$_", 'of an earlier release')
  for qw(snowflake.index.bc snowflake/snowflake.bc);

command_ok(
	[
		'make', '-C', $build, '-f', "$source/Makefile",
		'PG_CONFIG=pg_config', 'COPT=-O0', "DESTDIR=$root", 'install'
	],
	'a VPATH build installs');
is_deeply(files_in($source), $sources, 'it writes nothing among the sources');

my @installed = @{ files_in($root) };
my @scripts = grep { m{^\Q$shared\E/extension/} } @installed;

is_deeply([ grep { !m{^\Q$shared\E/extension/} } @installed ],
	[ "$libraries/snowflake.so", "$libraries/snowflake_postgres.so" ],
	'it installs the libraries, and leaves no bitcode, new or old');
ok((grep { basename($_) eq 'snowflake--0.1.0.sql' } @scripts),
	'it installs earlier releases');
is_deeply([ grep { slurp_file("$root$_") ne slurp_file($_) } @scripts ],
	[], 'its scripts are those of an ordinary build');

my ($table) =
  run_command([ qw(nm --dynamic --defined-only), "$root$libraries/snowflake.so" ]);
my %exported = map { (split)[-1] => 1 } split /\n/, $table;

ok($exported{$_}, "$_ is exported")
  for qw(Pg_magic_func _PG_init snowflake_lease_worker);
is_deeply(
	[
		grep { !/^(?:Pg_magic_func$|_PG_init$|(?:pg_finfo_)?snowflake_)/ }
		sort keys %exported
	],
	[],
	'no exported name can collide with one of another extension');

done_testing();
