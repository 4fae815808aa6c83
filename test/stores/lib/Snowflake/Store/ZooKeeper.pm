package Snowflake::Store::ZooKeeper;

=pod

=head1 NAME

Snowflake::Store::ZooKeeper - an ensemble on loopback, which ends with the test

=head1 SYNOPSIS

  my $zookeeper = Snowflake::Store::ZooKeeper->start(nodes => 3);

  $node->configure('snowflake.registry' => $zookeeper->address);
  $zookeeper->crash($zookeeper->leader);
  like($zookeeper->get('lease-0-0'), qr/holder=/);

=head1 DESCRIPTION

Nodes are numbered from 0. Keys are under the path F</snowflake>.

=over

=cut

use strict;
use warnings FATAL => 'all';

use Carp qw(croak);
use Cwd qw(abs_path);
use File::Basename qw(basename);
use IO::Select ();
use IO::Socket::INET ();
use IPC::Run ();
use List::Util qw(first);
use PostgreSQL::Test::Cluster ();
use PostgreSQL::Test::Utils qw(append_to_file slurp_file);
use Snowflake::Daemon;
use Snowflake::Test qw(poll_until);

my $PATH = '/snowflake';
my $PROGRAMS = '/usr/share/zookeeper/bin';
my $ensembles = 0;

# A small Java machine that starts quickly.
my @SMALL = qw(-Xmx96m -XX:+UseSerialGC -XX:TieredStopAtLevel=1
  -XX:-UsePerfData);

# Debian's jar names no logger, and not all of what TLS needs.
my $CLASSES = join ':',
  map { "/usr/share/java/$_.jar" } qw(zookeeper slf4j-simple netty-codec);

=pod

=item Snowflake::Store::ZooKeeper->start(%options)

Returns an ensemble that serves. Options:

  nodes  how many; by default 1
  tls    a Snowflake::Store::Certificates; clients then need a certificate too
  host   with tls, whom the server's certificate names; by default IP:127.0.0.1
  conf   more lines for zoo.cfg

=cut

sub start
{
	my ($class, %options) = @_;
	my $self = bless {
		%options,
		label => basename($0, '.pl') . '_zookeeper' . ++$ensembles,
		directory => abs_path(PostgreSQL::Test::Utils::tempdir()),
	}, $class;

	for my $index (0 .. ($options{nodes} // 1) - 1)
	{
		$self->{members}[$index]{$_} =
		  PostgreSQL::Test::Cluster::get_free_port()
		  for qw(plain secure quorum election);
	}
	$self->_configure($_) for $self->_all;
	$self->resume;
	return $self;
}

sub _all
{
	my ($self) = @_;

	return keys @{ $self->{members} };
}

sub _up
{
	my ($self) = @_;

	return grep { $_->{daemon} } @{ $self->{members} };
}

sub _configure
{
	my ($self, $index) = @_;
	my $member = $self->{members}[$index];
	my $home = "$self->{directory}/$index";
	my $conf = <<~"CONF" . ($self->{conf} // '') . "\n";
		dataDir=$home
		clientPortAddress=127.0.0.1
		clientPort=$member->{plain}
		admin.enableServer=false
		tickTime=500
		initLimit=60
		syncLimit=20
		maxSessionTimeout=120000
		maxClientCnxns=0
		preAllocSize=1024
		CONF

	for my $peer ($self->_all > 1 ? $self->_all : ())
	{
		$conf .= sprintf "server.%d=127.0.0.1:%d:%d\n", $peer + 1,
		  @{ $self->{members}[$peer] }{qw(quorum election)};
	}

	mkdir $home or croak "could not create $home: $!";
	if (my $tls = $self->{tls})
	{
		append_to_file("$home/server.pem", slurp_file($_))
		  for $tls->issue($self->{label}, $self->{host});
		$conf .= <<~"CONF";
			secureClientPortAddress=127.0.0.1
			secureClientPort=$member->{secure}
			serverCnxnFactory=org.apache.zookeeper.server.NettyServerCnxnFactory
			ssl.keyStore.location=$home/server.pem
			ssl.trustStore.location=${\ $tls->authority}
			ssl.trustStore.type=PEM
			CONF
	}
	append_to_file("$home/myid", $index + 1);
	append_to_file($member->{conf} = "$home/zoo.cfg", $conf);
	return;
}

=pod

=item $zookeeper->name

=item $zookeeper->ports

=item $zookeeper->plain_ports

=item $zookeeper->pids

The store's name, the client port of each node, its port without TLS, and the
processes that run.

=item $zookeeper->address(%options)

A value for C<snowflake.registry>. The option C<ports> replaces the ports,
C<host> their host, and C<path> the path. Any other goes into the address, or
with undef is left out.

=cut

sub name { return 'zookeeper'; }

sub ports
{
	my ($self) = @_;

	return
	  map { $_->{ $self->{tls} ? 'secure' : 'plain' } } @{ $self->{members} };
}

sub plain_ports
{
	my ($self) = @_;

	return map { $_->{plain} } @{ $self->{members} };
}

sub pids
{
	my ($self) = @_;

	return map { $_->{daemon}->pid } $self->_up;
}

sub address
{
	my ($self, %given) = @_;
	my %parts = (host => '127.0.0.1', ports => [ $self->ports ], path => $PATH);

	@parts{qw(ca_file cert_file key_file)} =
	  ($self->{tls}->authority, $self->{tls}->issue('client'))
	  if $self->{tls};
	%parts = (%parts, %given);

	my ($host, $ports, $path) = delete @parts{qw(host ports path)};
	my $hosts = join ',', map { "$host:$_" } @$ports;
	my @options =
	  map { defined $parts{$_} ? "$_=$parts{$_}" : () } sort keys %parts;

	return "zookeeper://$hosts$path" . (@options ? '?' : '') . join '&',
	  @options;
}

=pod

=item $zookeeper->crash(@indexes)

Ends those nodes, or all, with C<kill -9>.

=item $zookeeper->resume(@indexes)

Starts those nodes, or all, unless they run. If a majority then runs, it waits
until each of them serves.

=item $zookeeper->leader

The leader's index, once there is one.

=item $zookeeper->statistic($name [, $index])

A line of a node's answer to C<srvr>, such as "Mode". Empty unless it serves.

=cut

sub crash
{
	my ($self, @indexes) = @_;

	for my $member (@{ $self->{members} }[ @indexes ? @indexes : $self->_all ])
	{
		(delete $member->{daemon})->crash if $member->{daemon};
	}
	return;
}

sub resume
{
	my ($self, @indexes) = @_;

	for my $index (@indexes ? @indexes : $self->_all)
	{
		my $member = $self->{members}[$index];

		$member->{daemon} //= Snowflake::Daemon->start(
			"$self->{label}_$index", ($self->ports)[$index],
			'java', @SMALL, '-cp', $CLASSES,
			'org.apache.zookeeper.server.quorum.QuorumPeerMain',
			$member->{conf});
	}
	return if 2 * $self->_up <= $self->_all;

	for my $index (grep { $self->{members}[$_]{daemon} } $self->_all)
	{
		poll_until("node $index of ZooKeeper to serve",
			sub { $self->statistic('Mode', $index) });
	}
	return;
}

sub leader
{
	my ($self) = @_;
	my $leader;

	poll_until(
		'a leader of ZooKeeper',
		sub {
			$leader =
			  first { $self->statistic('Mode', $_) =~ /leader|standalone/ }
			  $self->_all;
			defined $leader;
		});
	return $leader;
}

sub statistic
{
	my ($self, $name, $index) = @_;
	my $member = $self->{members}[ $index // 0 ];
	my $socket =
	  $member->{daemon} && IO::Socket::INET->new("127.0.0.1:$member->{plain}")
	  or return '';
	my $answer = '';

	# A node that is starting may leave a connection open and unanswered.
	local $SIG{PIPE} = 'IGNORE';
	$socket->syswrite('srvr');
	while (IO::Select->new($socket)->can_read(2))
	{
		$socket->sysread($answer, 4096, length $answer) or last;
	}
	return $answer =~ /^$name: (.*)$/m ? $1 : '';
}

=pod

=item $zookeeper->environment

The variables that put F<zkCli.sh> on the path, and keep it small.

=item $zookeeper->cli(@commands)

Gives the lines to F<zkCli.sh>, and returns all that it prints. Each call starts
a Java machine, which takes about a second.

=item $zookeeper->get($key)

=item $zookeeper->put($key, $text)

Read and write with F<zkCli.sh>. A missing key is undef.

=cut

sub environment
{
	return (PATH => "$PROGRAMS:$ENV{PATH}", CLIENT_JVMFLAGS => "@SMALL");
}

sub cli
{
	my ($self, @commands) = @_;
	local %ENV = (%ENV, $self->environment);
	my $hosts = join ',', map { "127.0.0.1:$_->{plain}" } $self->_up;
	my $input = join '', map { "$_\n" } @commands;
	my $output;

	croak 'no node of ZooKeeper runs' unless $hosts;

	# Its status is only that of the last command, so callers read the output.
	IPC::Run::run([ "$PROGRAMS/zkCli.sh", '-server', $hosts ],
		'<', \$input, '>&', \$output,
		IPC::Run::timeout($PostgreSQL::Test::Utils::timeout_default));
	return $output;
}

# The text of the node that "get -s" has shown.
sub _shown
{
	my ($output) = @_;

	return $output =~ /^(.*)\ncZxid = /m ? $1 : undef;
}

sub get
{
	my ($self, $key) = @_;
	my $output = $self->cli("sync $PATH", "get -s $PATH/$key");
	my $text = _shown($output);

	croak "could not read $key:\n$output"
	  unless defined $text || $output =~ /Node does not exist/;
	return $text;
}

sub put
{
	my ($self, $key, $text) = @_;
	my $output = $self->cli(
		"create $PATH",
		"create $PATH/$key '$text'",
		"set $PATH/$key '$text'",
		"get -s $PATH/$key");

	croak "could not write $key:\n$output" unless defined _shown($output);
	return;
}

=pod

=item Snowflake::Store::ZooKeeper->is_write($bytes)

Does this chunk from a client hold a write? Only a write carries a record.

=back

=cut

sub is_write
{
	my (undef, $bytes) = @_;

	return index($bytes, 'snowflake/1 token=') >= 0;
}

1;
