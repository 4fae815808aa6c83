# Answers that are lost, late or not etcd's, and keys that are not ours.  None of
# them may pass for a grant, or for a missing key.

use strict;
use warnings FATAL => 'all';

use HTTP::Tiny ();
use JSON::PP qw(decode_json encode_json);
use MIME::Base64 qw(encode_base64);
use Snowflake::Recipe qw(output_of);
use Snowflake::Store::Etcd;
use Snowflake::Store::EtcdTest qw(:all);
use Snowflake::Store::Impostor;
use Snowflake::Test qw(:all);
use Test::More;

my $etcd = Snowflake::Store::Etcd->start;
my ($port) = $etcd->ports;

sub relay
{
	my ($path, $request) = @_;
	my $answer =
	  HTTP::Tiny->new->post("http://127.0.0.1:$port$path", { content => $request });

	return @{$answer}{qw(status content)};
}

sub address_of
{
	my ($impostor, @options) = @_;

	return $etcd->address(ports => [ $impostor->port ], @options);
}

# The module is in the sandbox's own copy of PostgreSQL.
my ($module) = glob output_of(qw(pg_config --pkglibdir)) . '/snowflake_etcd.*';
die "$module is outside the sandbox\n" if index($module, $ENV{SANDBOX}) != 0;
rename $module, "$module.away" or die "could not move $module: $!\n";
END { rename "$module.away", $module if $module }
my $node = holder('main', $etcd->address, 'snowflake.worker_source' => 'lease');
problem_ok($node, $etcd->address, qr/install the module snowflake_etcd/, 'a missing module');
rename "$module.away", $module or die "could not restore $module: $!\n";
renewed_ok($node, $etcd->address, 'is found once it is installed');

my $header = '"header":{"revision":"5"}';
my $key = encode_base64('/snowflake/lease-0-0', '');
my $not_etcd = qr/the answer is not etcd's/;
my @answers = (
	[ 'a web page', $not_etcd, 200, '<html>It works</html>' ],
	[ 'no body', $not_etcd, 200, '' ],
	[ 'an empty object', $not_etcd, 200, '{}' ],
	[ 'a scalar', $not_etcd, 200, '"header"' ],
	[ 'half an answer', $not_etcd, 200, "{$header" ],
	[ 'deep nesting', $not_etcd, 200, '[' x 16_000 ],
	[ 'a bad status', qr/HTTP status 503/, 503, "{$header}" ],
	[ 'no gateway', qr/enable-grpc-gateway is off/, 404, '404 page not found' ],
	[ 'a count without its key', $not_etcd, 200, qq({$header,"count":"1"}) ],
	[ 'keys that are no list', $not_etcd, 200, qq({$header,"kvs":7}) ],
	[ 'another key', $not_etcd, 200,
		qq({$header,"kvs":[{"key":"eA==","mod_revision":"5"}]}) ],
	[ 'no revision', $not_etcd, 200, qq({$header,"kvs":[{"key":"$key"}]}) ],
	[ 'bad base64', $not_etcd, 200,
		qq({$header,"kvs":[{"key":"$key","mod_revision":"5","value":"!"}]}) ],
	[ 'a megabyte', qr/too long/, 200, "{$header}" . ' ' x 1e6 ],
	[ 'another protocol', qr/not HTTP/, "SSH-2.0-OpenSSH\r\n" ],
	[ 'a hang-up', qr/closed without an answer/ ],
	[ 'a redirect', qr/HTTP status 307/,
		"HTTP/1.1 307 Moved\r\nLocation: http://127.0.0.1:$port/v3/kv/range\r\n\r\n" ]);

for my $case (@answers)
{
	my ($name, $cause, @answer) = @$case;
	my $impostor = Snowflake::Store::Impostor->start(sub { @answer });

	problem_ok($node, address_of($impostor),
		qr/could not read lease-0-0 at 127.0.0.1:${\ $impostor->port}: .*$cause/, $name);
}

my $echo = Snowflake::Store::Impostor->start(
	sub { (400, encode_json({ code => 3, message => "bad request: $_[1]" })) });
problem_ok($node, address_of($echo, credentials_file => file_with('me:' . SECRET)),
	qr/HTTP status 400/, 'an answer that repeats the password is not quoted');

# etcd makes each write, on a connection that has served reads, but does not answer.
my $end = $node->status('lease_end');
my $version = sub { $etcd->get('lease-0-0') };
my $before = $version->();
my $loser = Snowflake::Store::Impostor->start(
	sub {
		my @answer = relay(@_);
		return $etcd->is_write($_[1]) ? () : @answer;
	});
problem_ok($node, address_of($loser),
	qr/could not write lease-0-0 .*closed without an answer/, 'a lost answer is a failure');
isnt($version->(), $before, 'although the write was made');
is($node->status('lease_end'), $end, 'and it grants nothing');
unlike(join(' ', $loser->requests), qr{txn /v3/kv/txn}, 'no write is sent twice');
renewed_ok($node, $etcd->address(ports => [ $loser->port, $port ]),
	'a host that loses every write is passed over');
is($node->count_in_log(qr/lost its lease/), 0, 'the lease has outlived all this');

# A rival takes an unused number, then an expired one, just before our write.
my $rival = 'snowflake/1 token=' . 'a' x 32
  . " start_us=1 end_us=${\ (time + HOUR)}000000 holder=rival";
my $racer = Snowflake::Store::Impostor->start(
	sub {
		my (undef, $request) = @_;
		my $put = decode_json($request)->{success}[0]{request_put};

		relay('/v3/kv/put', encode_json({ %$put, value => encode_base64($rival, '') }))
		  if $put;
		return relay(@_);
	});
$etcd->put('lease-0-6', 'snowflake/1 token=none start_us=1 end_us=2 holder=gone');
for my $worker (5, 6)
{
	$node->configure('snowflake.worker_source' => 'setting', 'snowflake.worker_id' => $worker);
	problem_ok($node, address_of($racer), qr/worker $worker .* is held by "rival"/,
		'a write loses to one that came after our read');
	is($etcd->get("lease-0-$worker"), $rival, 'and changes nothing');
}

$node->configure('snowflake.worker_id' => 7);
renewed_ok($node, $etcd->address, 'another number is free');
my $record = $etcd->get('lease-0-7');
for my $text (SECRET, '', 'x' x 1000, 'x' x 100_000)
{
	$etcd->put('lease-0-7', $text);
	problem_ok($node, $etcd->address, qr/lease-0-7 .*(?:is not a lease|too long)/,
		'a foreign value of ' . length($text) . ' bytes is named');
	ok(($etcd->get('lease-0-7') // '') eq $text, 'and kept');
	$etcd->put('lease-0-7', $record);
	renewed_ok($node, $etcd->address, 'until the record is back');
}
is($node->count_in_log(qr/lease worker.* (?:exited|was terminated)/), 0,
	'the lease worker has never ended');

done_testing();
