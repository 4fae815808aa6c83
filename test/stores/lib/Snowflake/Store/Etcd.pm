package Snowflake::Store::Etcd;

=pod

=head1 NAME

Snowflake::Store::Etcd - an etcd cluster on loopback, which ends with the test

=head1 SYNOPSIS

  my $etcd = Snowflake::Store::Etcd->start(nodes => 3);

  $node->configure('snowflake.registry' => $etcd->address);
  $etcd->crash($etcd->leader);
  like($etcd->get('lease-0-0'), qr/holder=/);

=head1 DESCRIPTION

Nodes are numbered from 0. Keys are under the path F</snowflake>.

=over

=cut

use strict;
use warnings FATAL => 'all';

use Carp qw(croak);
use Cwd qw(abs_path);
use IPC::Run ();
use JSON::PP qw(decode_json);
use List::Util qw(first);
use PostgreSQL::Test::Cluster ();
use PostgreSQL::Test::Utils ();
use Snowflake::Daemon;
use Snowflake::Recipe qw(output_of);
use Snowflake::Test qw(poll_until);
use Test::More ();

my $PATH = '/snowflake';
my $clusters = 0;

# etcd and etcdctl would take addresses from these.
delete @ENV{ grep { /^ETCD(?:CTL)?_|_proxy$/i } keys %ENV };

=pod

=item Snowflake::Store::Etcd->start(%options)

Returns a cluster that serves. Options:

  nodes  how many; by default 1
  tls    a Snowflake::Store::Certificates; clients then need a certificate too
  flags  more arguments for etcd, which override ours

=cut

sub start
{
	my ($class, %options) = @_;
	my $free_ports = sub {
		[ map { PostgreSQL::Test::Cluster::get_free_port() }
			  1 .. $options{nodes} // 1 ];
	};
	my $self = bless {
		%options,
		label => 'etcd' . ++$clusters,
		directory => abs_path(PostgreSQL::Test::Utils::tempdir()),
		ports => $free_ports->(),
		peer_ports => $free_ports->(),
		daemons => [],
	}, $class;

	Test::More::note(output_of(qw(etcd --version)) =~ /(.*)/);
	$self->resume;
	return $self;
}

sub _indexes
{
	my ($self, @indexes) = @_;

	return @indexes ? @indexes : 0 .. $#{ $self->{ports} };
}

sub _running
{
	my ($self) = @_;

	return grep { $self->{daemons}[$_] } $self->_indexes;
}

sub _url
{
	my ($self, $index) = @_;

	return ($self->{tls} ? 'https' : 'http')
	  . "://127.0.0.1:$self->{ports}[$index]";
}

sub _command
{
	my ($self, $index) = @_;
	my @peers = map { "http://127.0.0.1:$_" } @{ $self->{peer_ports} };
	my @command = (
		'etcd',
		"--name=node$index",
		"--data-dir=$self->{directory}/$index",
		'--listen-client-urls=' . $self->_url($index),
		'--advertise-client-urls=' . $self->_url($index),
		"--listen-peer-urls=$peers[$index]",
		"--initial-advertise-peer-urls=$peers[$index]",
		'--initial-cluster=' . join(',', map { "node$_=$peers[$_]" } keys @peers));

	return @command unless $self->{tls};
	my ($certificate, $key) = $self->{tls}->issue('server');
	return (@command, "--cert-file=$certificate", "--key-file=$key",
		'--client-cert-auth', '--trusted-ca-file=' . $self->{tls}->authority);
}

=pod

=item $etcd->name

=item $etcd->ports

=item $etcd->pids

The store's name, the client port of each node, and the processes that run.

=item $etcd->address(%options)

A value for C<snowflake.registry>. The option C<ports> replaces the ports, and
C<path> the path. Any other goes into the address, or with undef is left out.

=cut

sub name { return 'etcd'; }
sub ports { my ($self) = @_; return @{ $self->{ports} }; }

sub pids
{
	my ($self) = @_;

	return map { $self->{daemons}[$_]->pid } $self->_running;
}

sub _tls_files
{
	my ($self) = @_;
	my %files;

	return unless $self->{tls};
	@files{qw(ca_file cert_file key_file)} =
	  ($self->{tls}->authority, $self->{tls}->issue('client'));
	return %files;
}

sub address
{
	my ($self, %given) = @_;
	my %options = ($self->_tls_files, %given);
	my $ports = delete $options{ports} // $self->{ports};
	my $path = delete $options{path} // $PATH;
	my $query = join '&',
	  map { "$_=$options{$_}" } grep { defined $options{$_} } sort keys %options;

	return
		'etcd://'
	  . join(',', map { "127.0.0.1:$_" } @$ports)
	  . $path
	  . ($query && "?$query");
}

=pod

=item $etcd->crash(@indexes)

Ends those nodes, or all, with C<kill -9>.

=item $etcd->resume(@indexes)

Starts those nodes, or all, unless they run. If a majority then runs, it waits
until each of them serves.

=item $etcd->leader

The leader's index, once there is one.

=cut

sub crash
{
	my ($self, @indexes) = @_;

	$_->crash
	  for grep { defined } delete @{ $self->{daemons} }[ $self->_indexes(@indexes) ];
	return;
}

sub resume
{
	my ($self, @indexes) = @_;

	$self->{daemons}[$_] //=
	  Snowflake::Daemon->start("$self->{label}_$_", $self->{ports}[$_],
		$self->_command($_), @{ $self->{flags} // [] })
	  for $self->_indexes(@indexes);
	return if 2 * $self->_running <= @{ $self->{ports} };

	for my $index ($self->_running)
	{
		poll_until("node $index of etcd to serve",
			sub { $self->_ask($index, 'get', $PATH) });
	}
	return;
}

# The answer of one node, or undef.
sub _ask
{
	my ($self, $index, @arguments) = @_;
	local %ENV = (%ENV, $self->environment($index));
	my ($stdout, $stderr);

	return IPC::Run::run([ qw(etcdctl --write-out=json), @arguments ],
		'<', \undef, '>', \$stdout, '2>', \$stderr)
	  ? decode_json($stdout)
	  : undef;
}

sub leader
{
	my ($self) = @_;
	my $leader;
	my $leads = sub {
		my ($index) = @_;
		my $answer = $self->_ask($index, qw(endpoint status)) or return 0;
		my $status = $answer->[0]{Status};

		return ($status->{leader} // '') eq $status->{header}{member_id};
	};

	poll_until('a leader of etcd',
		sub { defined($leader = first { $leads->($_) } $self->_running) });
	return $leader;
}

=pod

=item $etcd->environment(@indexes)

The variables that lead etcdctl to those nodes, or to all that run.

=item $etcd->etcdctl(@arguments)

Runs etcdctl, and returns its output. Dies on a failure.

=item $etcd->add_root

Adds the user that etcd needs before C<auth enable>. From then on, etcdctl is
run as that user.

=item $etcd->get($key)

=item $etcd->put($key, $text)

Read and write with etcdctl. A missing key is undef.

=cut

sub environment
{
	my ($self, @indexes) = @_;
	my %files = $self->_tls_files;
	my %variables = (
		ENDPOINTS =>
		  join(',', map { $self->_url($_) } @indexes ? @indexes : $self->_running),
		CACERT => $files{ca_file},
		CERT => $files{cert_file},
		KEY => $files{key_file},
		USER => $self->{root});

	return map { ("ETCDCTL_$_" => $variables{$_}) }
	  grep { defined $variables{$_} } keys %variables;
}

sub etcdctl
{
	my ($self, @arguments) = @_;
	local %ENV = (%ENV, $self->environment);

	croak 'no node of etcd runs' unless $self->_running;
	return output_of('etcdctl', @arguments);
}

sub add_root
{
	my ($self) = @_;
	my $root = 'root:throwaway';

	$self->etcdctl(qw(user add), $root);
	$self->etcdctl(qw(user grant-role root root));
	$self->{root} = $root;
	return;
}

sub get
{
	my ($self, $key) = @_;
	my (undef, $text) = split /\n/, $self->etcdctl('get', "$PATH/$key"), 2;

	return $text;
}

sub put
{
	my ($self, $key, $text) = @_;

	$self->etcdctl('put', '--', "$PATH/$key", $text);
	return;
}

=pod

=item Snowflake::Store::Etcd->is_write($bytes)

Does this chunk from a client hold a write? A request's body may come in a later
chunk than its headers, so this looks for the body.

=back

=cut

sub is_write
{
	my (undef, $bytes) = @_;

	return index($bytes, '"request_put"') >= 0;
}

1;
