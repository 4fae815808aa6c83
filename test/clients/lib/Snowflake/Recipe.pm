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
  blocks replaced save new_directory enter_directory output_of shop_node shop_url);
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

=item shop_node()

A server that is worker 7 and listens on 127.0.0.1. Its database C<shop> has the
table C<orders> of the recipes' index, owned by the ordinary role C<app>.

=item shop_url($node)

The URL by which that role reaches that database.

=back

=cut

sub shop_node
{
	my ($table) = blocks('README', 'sql', 2);
	my $node = Snowflake::Node->create(
		'shop',
		real_clock => 1,
		databases => ['shop'],
		conf => "listen_addresses = '127.0.0.1'\nsnowflake.worker_id = 7");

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
