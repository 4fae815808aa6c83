package Snowflake::Recipe;

=pod

=head1 NAME

Snowflake::Recipe - take the code out of a page of docs/recipes, and run it

=head1 DESCRIPTION

The tag C<:all> imports everything here.

=over

=cut

use strict;
use warnings FATAL => 'all';

use Carp qw(croak);
use Cwd qw(abs_path);
use Exporter qw(import);
use File::Basename qw(dirname);
use File::Path qw(make_path);
use IPC::Run ();
use PostgreSQL::Test::Utils qw(append_to_file slurp_file);
use Snowflake::Node;

our @EXPORT_OK = qw(
  blocks section files_in replaced save new_directory enter_directory output_of
  on_sql_edition recipe_node shop_node shop_url);
our %EXPORT_TAGS = (all => \@EXPORT_OK);

my $directory;

sub _directory
{
	return $directory //= abs_path(PostgreSQL::Test::Utils::tempdir());
}

=pod

=item blocks($page, $language, $count)

The page's code blocks in that language. Dies unless there are $count, so that
a block added to a page cannot go untested.

=cut

sub blocks
{
	my ($page, $language, $count) = @_;
	my @blocks =
	  slurp_file("docs/recipes/$page.md") =~ /^```$language\n(.*?)^```$/msg;

	croak "$page.md has ${\ scalar @blocks} $language blocks, not $count"
	  if @blocks != $count;
	return @blocks;
}

=pod

=item section($page, $heading)

The text under that second-level heading. Dies if the page has none.

=item files_in($text)

A hash of the files that the text shows. A code block is a file if it starts
with the file's name, in a comment.

=cut

sub section
{
	my ($page, $heading) = @_;

	return slurp_file("docs/recipes/$page.md") =~ /^## \Q$heading\E\n(.*?)(?=^## |\z)/ms
	  ? $1
	  : croak "$page.md has no section \"$heading\"";
}

sub files_in
{
	my ($text) = @_;

	return $text =~ m{^```\w+\n(?:\#|//) (\S+\.\w+)\n(.*?)^```$}msg;
}

=pod

=item replaced($text, $old => $new, ...)

The text with each $old replaced, in one pass. Dies if one is absent, so that
no test reaches for an address that a page gives as an example.

=cut

sub replaced
{
	my ($text, %new) = @_;
	my $pattern = join '|', map { quotemeta } sort keys %new;

	index($text, $_) >= 0 or croak "no \"$_\" in:\n$text" for keys %new;
	return $text =~ s/($pattern)/$new{$1}/gr;
}

=pod

=item save($name, $text)

Adds the text to a file in the test's own directory, and returns $name.

=item new_directory()

Gives the test an empty directory from now on.

=item enter_directory()

Changes to that directory, if a C<save> has made it; for a child process.

=item output_of(@command)

Runs the command there and returns its output. Dies on a failure or a hang.

=cut

sub save
{
	my ($name, $text) = @_;

	make_path(dirname(_directory() . "/$name"));
	append_to_file(_directory() . "/$name", $text);
	return $name;
}

sub new_directory
{
	undef $directory;
	return;
}

sub enter_directory
{
	return unless defined $directory;
	chdir $directory or croak "could not enter $directory: $!";
	return;
}

sub output_of
{
	my (@command) = @_;
	my ($stdout, $stderr);

	_directory();
	IPC::Run::run(
		\@command, '<', \undef, '>', \$stdout, '2>', \$stderr,
		init => \&enter_directory,
		IPC::Run::timeout($PostgreSQL::Test::Utils::timeout_default)
	) or croak "$command[0] failed:\n$stdout$stderr";
	chomp $stdout;
	return $stdout;
}

=pod

=item on_sql_edition()

Whether this is the pass of F<test/clients/run> that tests the SQL edition.

=item recipe_node($name, %options)

As C<< Snowflake::Node->create >>, but each database has the edition of this
pass, and is worker 7. The ordinary role C<owner> installs the SQL edition.

=item shop_node()

Such a server that listens on 127.0.0.1. Its database C<shop> has the
table C<orders> of the recipes' index, owned by the ordinary role C<app>.

=item shop_url($node)

The URL by which that role reaches that database.

=back

=cut

sub on_sql_edition
{
	return ($ENV{SNOWFLAKE_EDITION} // 'C') eq 'SQL';
}

sub recipe_node
{
	my ($name, %options) = @_;

	return Snowflake::Node->create($name, %options,
		conf => "snowflake.worker_id = 7\n" . ($options{conf} // ''))
	  unless on_sql_edition();

	my $node = Snowflake::Node->create($name, %options, portable => 1);
	my @databases = @{ $options{databases} // [] };

	$node->sql_as('owner', "CREATE DATABASE $_") for @databases;
	$node->sql_as('owner', '\i snowflake_portable.sql', $_) for @databases;
	$node->sql_as('owner', 'SELECT snowflake_set_worker(7)', $_) for 'postgres', @databases;
	return $node;
}

sub shop_node
{
	my ($table) = blocks('README', 'sql', 2);
	my $node = recipe_node(
		'shop',
		real_clock => 1,
		databases => ['shop'],
		conf => "listen_addresses = '127.0.0.1'");

	$node->sql(<<~"SQL", 'shop');
		CREATE ROLE app LOGIN;
		GRANT CREATE ON SCHEMA public TO app;
		SET ROLE app;
		$table
		SQL
	return $node;
}

sub shop_url
{
	my ($node) = @_;

	return 'postgresql://127.0.0.1:' . $node->port . '/shop?user=app';
}

1;
