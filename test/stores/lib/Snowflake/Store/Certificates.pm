package Snowflake::Store::Certificates;

=pod

=head1 NAME

Snowflake::Store::Certificates - a throwaway authority, and what it has signed

=head1 SYNOPSIS

  my $tls = Snowflake::Store::Certificates->create;
  my ($certificate, $key) = $tls->issue('server');
  my ($misnamed) = $tls->issue('misnamed', 'DNS:elsewhere.invalid');

=head1 DESCRIPTION

All files are PEM, all paths are absolute, and no key has a password.

=over

=item Snowflake::Store::Certificates->create

Returns a new authority. Make a second one for certificates that the first
does not trust.

=item $tls->authority

The path of the authority's own certificate.

=item $tls->issue($name [, $host])

The paths of a certificate with that common name, and of its key. It is good
for both a server and a client. $host is its subjectAltName, by default
C<IP:127.0.0.1>. A second call with the same name returns the same files.

=back

=cut

use strict;
use warnings FATAL => 'all';

use Cwd qw(abs_path);
use PostgreSQL::Test::Utils qw(system_or_bail);

sub _files
{
	my ($self, $name) = @_;

	return map { "$self->{directory}/$name.$_" } qw(crt key);
}

sub _make
{
	my ($self, $name, @options) = @_;
	my ($certificate, $key) = $self->_files($name);

	system_or_bail(
		qw(openssl req -x509 -days 2 -nodes),
		qw(-newkey ec -pkeyopt ec_paramgen_curve:prime256v1),
		-subj => "/CN=$name",
		-out => $certificate,
		-keyout => $key,
		@options) unless -e $certificate;
	return ($certificate, $key);
}

sub create
{
	my ($class) = @_;
	my $self =
	  bless { directory => abs_path(PostgreSQL::Test::Utils::tempdir()) }, $class;

	$self->_make('authority', -addext => 'keyUsage=keyCertSign');
	return $self;
}

sub authority
{
	my ($self) = @_;

	return ($self->_files('authority'))[0];
}

sub issue
{
	my ($self, $name, $host) = @_;
	my ($authority, $key) = $self->_files('authority');

	return $self->_make(
		$name,
		-CA => $authority,
		-CAkey => $key,
		-addext => 'basicConstraints=CA:FALSE',
		-addext => 'extendedKeyUsage=serverAuth,clientAuth',
		-addext => 'subjectAltName=' . ($host // 'IP:127.0.0.1'));
}

1;
