package Snowflake::Test;

=pod

=head1 NAME

Snowflake::Test - assertions about IDs and errors

=head1 DESCRIPTION

The tag C<:all> imports everything here, and the constants MINUTE, HOUR,
DAY and YEAR, in seconds. IDs are decoded in Perl, by the default layout, so
that the extension is not its own witness.

=over

=cut

use strict;
use warnings FATAL => 'all';
use feature 'state';

use Carp qw(croak);
use Cwd qw(abs_path);
use Exporter qw(import);
use PostgreSQL::Test::Utils ();
use Test::More;
use Time::HiRes qw(time usleep);

our @EXPORT_OK = qw(
  MINUTE HOUR DAY YEAR
  id_at id_time id_datacenter id_worker id_sequence
  increasing_ok follows_clock_ok refused_ok poll_until shim);
our %EXPORT_TAGS = (all => \@EXPORT_OK);

my $EPOCH_MS = 1_577_836_800_000;

sub MINUTE : prototype() { return 60; }
sub HOUR : prototype() { return 3600; }
sub DAY : prototype() { return 86_400; }
sub YEAR : prototype() { return 365 * DAY; }

=pod

=item id_at($unix_seconds)

The lowest ID of that instant.

=item id_time($id), id_datacenter($id), id_worker($id), id_sequence($id)

The fields of an ID; its time is in Unix seconds.

=cut

sub id_at
{
	my ($seconds) = @_;
	return (int($seconds * 1000) - $EPOCH_MS) << 22;
}
sub id_time { my ($id) = @_; return (($id >> 22) + $EPOCH_MS) / 1000; }
sub id_datacenter { my ($id) = @_; return ($id >> 17) & 31; }
sub id_worker { my ($id) = @_; return ($id >> 12) & 31; }
sub id_sequence { my ($id) = @_; return $id & 4095; }

=pod

=item increasing_ok(\@ids, $name)

Passes if there are at least two IDs and each is above the one before, which
also makes them unique.

=cut

sub increasing_ok
{
	my ($ids, $name) = @_;
	local $Test::Builder::Level = $Test::Builder::Level + 1;

	croak 'order needs at least two IDs' if @$ids < 2;
	my ($bad) = grep { $ids->[$_] <= $ids->[ $_ - 1 ] } 1 .. $#$ids;

	return pass($name) unless defined $bad;
	fail($name);
	diag("at position $bad, $ids->[$bad] follows $ids->[$bad - 1]");
	return 0;
}

=pod

=item follows_clock_ok($node, $name, %options)

Generates an ID in a new session, between two readings of the server's clock,
and passes if its tick lies between them. Returns the ID. Options:

  database  where to generate
  layout    a layout whose time field is the same as the default one's
  lead      seconds by which the ID may be ahead of the second reading
  setup     SQL to run first

=cut

sub follows_clock_ok
{
	my ($node, $name, %options) = @_;
	local $Test::Builder::Level = $Test::Builder::Level + 1;
	my $clock = 'floor(extract(epoch FROM clock_timestamp()) * 1000)';
	my $setup = $options{setup} // '';
	my $layout = $options{layout} ? "'$options{layout}'" : '';

	my ($before_ms, $id, $after_ms) = split /\|/,
	  $node->sql("$setup; SELECT $clock, snowflake_nextval($layout), $clock",
		$options{database});
	my $id_ms = ($id >> 22) + $EPOCH_MS;
	my $lead_ms = 1000 * ($options{lead} // 0);

	ok($before_ms <= $id_ms && $id_ms <= $after_ms + $lead_ms, $name)
	  or diag("ID of $id_ms ms, made between $before_ms and $after_ms ms");
	return $id;
}

=pod

=item refused_ok($node, $sql, $expected, $name [, $database])

Passes if $sql fails in a new session as described by the hash $expected:

  sqlstate  the error's code
  cause     a pattern for its message and detail
  hint      a pattern for its hint, if one is required

=cut

sub refused_ok
{
	my ($node, $sql, $expected, $name, $database) = @_;
	local $Test::Builder::Level = $Test::Builder::Level + 1;

	my (undef, $stdout, $stderr) = $node->psql(
		$database // 'postgres', $sql,
		extra_params => [ '-v', 'VERBOSITY=verbose' ],
		timeout => $PostgreSQL::Test::Utils::timeout_default);
	my ($sqlstate, $cause) =
	  $stderr =~ /ERROR:  (\w{5}): (.*(?:\nDETAIL:  .*)?)/;
	my ($hint) = $stderr =~ /ERROR:  .*?\nHINT:  (\N*)/s;

	my $matches =
		 defined $sqlstate
	  && $sqlstate eq $expected->{sqlstate}
	  && $cause =~ $expected->{cause}
	  && (!$expected->{hint} || ($hint // '') =~ $expected->{hint});
	return ok($matches, $name)
	  || diag('expected ', explain($expected), "got: $stdout\n$stderr");
}

=pod

=item shim($name)

Compiles $name.c of this directory, once, and returns the path for LD_PRELOAD.

=cut

sub shim
{
	my ($name) = @_;
	state %library;

	return $library{$name} //= do
	{
		my $path = abs_path(PostgreSQL::Test::Utils::tempdir()) . "/$name.so";

		PostgreSQL::Test::Utils::system_or_bail($ENV{CC} // 'cc',
			'-shared', '-fPIC', '-D_GNU_SOURCE', '-o', $path,
			__FILE__ =~ s/Test\.pm$/$name.c/r, '-ldl');
		$path;
	};
}

=pod

=item poll_until($what, \&condition)

Calls the condition until it is true. Dies, naming $what, after PostgreSQL's
usual test timeout.

=back

=cut

sub poll_until
{
	my ($what, $condition) = @_;
	my $deadline = time + $PostgreSQL::Test::Utils::timeout_default;

	until ($condition->())
	{
		croak "timed out waiting for $what" if time > $deadline;
		usleep(10_000);
	}
	return;
}

1;
