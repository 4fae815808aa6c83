package Snowflake::Traffic;

=pod

=head1 NAME

Snowflake::Traffic - clients that keep a JSON API on 127.0.0.1 busy

=head1 DESCRIPTION

Each client is a process that runs one round of requests after another. A round
ends at its first failure, and no request is ever sent again.

=head2 For the test

=over

=cut

use strict;
use warnings FATAL => 'all';

use Carp qw(croak);
use HTTP::Tiny ();
use JSON::PP qw(decode_json encode_json);
use POSIX ();
use PostgreSQL::Test::Utils qw(append_to_file slurp_file);
use Snowflake::Test qw(poll_until);
use Time::HiRes qw(usleep);

# A rest between rounds leaves some CPU to the conversion.
my $REST_MICROSECONDS = 500_000;

=pod

=item Snowflake::Traffic->start($clients, \&round, $stage, @ports)

Starts the clients, and goes on as C<stage> does. A round is given its client and
a word that no other round has.

=cut

sub start
{
	my ($class, $clients, $round, @first_stage) = @_;
	my $self = bless { directory => PostgreSQL::Test::Utils::tempdir() }, $class;
	my $parent = $$;

	$self->_announce(@first_stage);
	for (1 .. $clients)
	{
		my $pid = fork // croak "could not fork: $!";

		# A client must skip the END blocks, which stop the test's servers.
		POSIX::_exit(eval { $self->_run($round, $parent) } ? 0 : 1) if $pid == 0;
		push @{ $self->{pids} }, $pid;
	}
	$self->stage(@first_stage);
	return $self;
}

=pod

=item $traffic->stage($name, @ports)

From now on, requests count towards that stage and go to any of these ports.
Returns once each client has run a whole round of it, and so has left any other
port.

=cut

sub stage
{
	my ($self, $name, @ports) = @_;

	$self->_announce($name, @ports);
	poll_until(
		"a round of every client, $name",
		sub {
			my %done = map { $_->{text} => 1 } grep { $_->{stage} eq $name } $self->records('round');
			keys %done == @{ $self->{pids} };
		});
	return;
}

sub _announce
{
	my ($self, @state) = @_;
	my $file = "$self->{directory}/state";

	append_to_file("$file.new", join "\t", @state);
	rename "$file.new", $file or croak "could not replace $file: $!";
	return;
}

=pod

=item $traffic->stop

Lets each client finish its round, and waits for it.

=item $traffic->records($kind)

Each C<request>, C<failure> or C<write> so far, as a hash of C<stage> and C<text>.

=cut

sub stop
{
	my ($self) = @_;

	append_to_file("$self->{directory}/stop", '');
	for my $pid (@{ $self->{pids} })
	{
		waitpid $pid, 0;
		croak "client $pid has died" if $?;
	}
	return;
}

sub records
{
	my ($self, $kind) = @_;
	my $file = "$self->{directory}/$kind";

	return unless -e $file;
	return map { /^(.*?)\t(.*)\n/ ? { stage => $1, text => $2 } : () } split /^/, slurp_file($file);
}

sub _run
{
	my ($self, $round, $parent) = @_;
	my $count = 0;

	while (getppid == $parent && !-e "$self->{directory}/stop")
	{
		my $stage = $self->_look;

		eval { $round->($self, "c${$}r" . ++$count); 1 } or $self->_record(failure => $@);
		$self->_record(round => $$, $stage);
		usleep($REST_MICROSECONDS);
	}
	return 1;
}

sub _look
{
	my ($self) = @_;

	($self->{stage}, @{ $self->{ports} }) = split /\t/, slurp_file("$self->{directory}/state");
	return $self->{stage};
}

sub _record
{
	my ($self, $kind, $text, $stage) = @_;

	append_to_file("$self->{directory}/$kind",
		join("\t", $stage // $self->{stage}, $text =~ s/\s+/ /gr) . "\n");
	return;
}

=pod

=back

=head2 For a round

=over

=item $client->request($method, $path [, \%body [, \%headers]])

Returns the decoded answer, or dies if it is not a success. The client keeps the
last cookie that it was given.

=cut

sub request
{
	my ($self, $method, $path, $body, $headers) = @_;

	$self->_look;
	$self->_record(request => "$method $path");

	my $port = $self->{ports}[ rand @{ $self->{ports} } ];
	my $response = HTTP::Tiny->new(
		keep_alive => 0,
		max_redirect => 0,
		no_proxy => '127.0.0.1',
		timeout => $PostgreSQL::Test::Utils::timeout_default
	)->request(
		$method,
		"http://127.0.0.1:$port$path",
		{
			headers => {
				'Content-Type' => 'application/json',
				$self->{cookie} ? (Cookie => $self->{cookie}) : (),
				%{ $headers // {} }
			},
			$body ? (content => encode_json($body)) : ()
		});
	my $content = $response->{content} // '';

	die "$method $path: $response->{status} ${\ substr $content, 0, 200}\n"
	  unless $response->{success};
	$self->{cookie} = $1 if ($response->{headers}{'set-cookie'} // '') =~ /^(\w+=[^;]*)/;
	return length $content ? decode_json($content) : undef;
}

=pod

=item $client->wrote($table, $column => $value, ...)

Records that the application has acknowledged exactly one such row.

=item $client->expect($what, $got, $expected)

Dies unless the two are equal.

=back

=cut

sub wrote
{
	my ($self, $table, %row) = @_;

	return $self->_record(write => "$table WHERE " . join ' AND ', map { "$_ = '$row{$_}'" } sort keys %row);
}

sub expect
{
	my ($self, $what, $got, $expected) = @_;

	die "$what: got $got, not $expected\n" if $got ne $expected;
	return;
}

1;
