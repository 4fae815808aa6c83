package Snowflake::Store::Lessee;

=pod

=head1 NAME

Snowflake::Store::Lessee - a Snowflake::Node that gets its number from a store

=head1 DESCRIPTION

=over

=cut

use strict;
use warnings FATAL => 'all';

use parent 'Snowflake::Node';

use File::Spec ();
use PostgreSQL::Test::Utils qw(append_to_file slurp_file);
use Snowflake::Test qw(id_worker poll_until);
use Test::More;

=pod

=item Snowflake::Store::Lessee->create($name, $address, %settings)

Returns a running server, which may not have its lease yet. The lease outlasts
any test, so it is renewed only on a reload.

=item $node->use_registry($address)

Changes C<snowflake.registry>, and reloads.

=item $node->file($name, $text)

Writes a new file beside the data directory, and returns its absolute path.

=cut

sub create
{
	my ($class, $name, $address, %settings) = @_;
	my %conf = (
		cluster_name => $name,
		'snowflake.registry' => $address,
		'snowflake.lease_duration' => '1h',
		'snowflake.worker_source' => 'lease',
		%settings);

	return $class->SUPER::create(
		$name,
		real_clock => 1,
		preload => 1,
		conf => join('', map { "$_ = '$conf{$_}'\n" } sort keys %conf));
}

sub use_registry
{
	my ($self, $address) = @_;

	$self->configure('snowflake.registry' => $address);
	return $self->reload;
}

sub file
{
	my ($self, $name, $text) = @_;
	my $path = File::Spec->rel2abs($name, $self->basedir);

	append_to_file($path, $text);
	return $path;
}

=pod

=item $node->leased

Waits until the server has a lease and no problem, and returns the worker number
of a new ID.

=item $node->renews_ok($address, $name)

Changes to that address, and passes once the lease has been won or extended.

=item $node->problem_like($pattern, $name)

Passes once C<lease_problem> matches, and fails if it does not in time.

=item $node->keeps_secret_ok($secret)

Passes if neither the server's log nor its status holds the secret.

=back

=cut

sub leased
{
	my ($self) = @_;

	poll_until(
		$self->name . "'s lease",
		sub {
			$self->status('lease_end IS NOT NULL AND lease_problem IS NULL') eq 't';
		});
	return id_worker($self->id);
}

sub renews_ok
{
	my ($self, $address, $name) = @_;
	local $Test::Builder::Level = $Test::Builder::Level + 1;
	my $end = $self->status(q{coalesce(lease_end, '-infinity')});
	my $renewed = sub {
		$self->status("lease_end > '$end' AND lease_problem IS NULL") eq 't';
	};

	$self->use_registry($address);
	return ok(eval { poll_until('a renewal', $renewed); 1 } // 0, $name)
	  || diag($self->status('lease_problem'));
}

sub problem_like
{
	my ($self, $pattern, $name) = @_;
	local $Test::Builder::Level = $Test::Builder::Level + 1;
	my $problem;
	my $matches = sub { ($problem = $self->status('lease_problem')) =~ $pattern };

	eval { poll_until('the problem', $matches); 1 } or diag($@);
	note($problem);
	return like($problem, $pattern, $name);
}

sub keeps_secret_ok
{
	my ($self, $secret) = @_;
	local $Test::Builder::Level = $Test::Builder::Level + 1;

	return unlike(slurp_file($self->logfile) . $self->status('*'),
		qr/\Q$secret/, 'the secret is in neither the log nor the status');
}

1;
