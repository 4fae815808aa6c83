# TLS to etcd, with a client certificate, and what is said of bad certificates.

use strict;
use warnings FATAL => 'all';

use PostgreSQL::Test::Utils qw(slurp_file);
use Snowflake::Recipe qw(output_of replaced);
use Snowflake::Store::Certificates;
use Snowflake::Store::Etcd;
use Snowflake::Store::EtcdTest qw(:all);
use Snowflake::Test qw(:all);
use Test::More;

my $tls = Snowflake::Store::Certificates->create;
my $foreign = Snowflake::Store::Certificates->create;
my $etcd = Snowflake::Store::Etcd->start(tls => $tls);
my ($certificate, $key) = $tls->issue('client');

sub address_with
{
	my ($cert_file, $key_file, @options) = @_;

	return $etcd->address(cert_file => $cert_file, key_file => $key_file, @options);
}

my (undef, undef, $setting) = page_blocks('ini');
my ($address) = replaced(
	$setting,
	'etcd1:2379' => '127.0.0.1:' . ($etcd->ports)[0],
	'/etc/postgresql/ca.crt' => $tls->authority,
	'/etc/postgresql/client.crt' => $certificate,
	'/etc/postgresql/client.key' => $key) =~ /'(.*)'/;
my $node = holder('main', $address);
like($etcd->get('lease-0-0'), qr/holder=main/, 'a server leases over TLS');

my $worker = $node->lease_worker;
sub open_files { return scalar(() = glob "/proc/$worker/fd/*"); }
my $files = open_files();

my $locked_key = file_with(
	output_of(qw(openssl pkey -aes128 -passout), 'pass:' . SECRET, -in => $key));
my $pair = qr/cert_file and key_file must be a matching pair/;
my $refused = qr/client certificate is missing or refused|TLS failed/;
my @faults = (
	[ 'a foreign authority', $etcd->address(ca_file => $foreign->authority),
		qr/TLS failed: .*certificate/ ],
	[ 'a certificate for another host', $address =~ s/127\.0\.0\.1/localhost/r,
		qr/TLS failed: .*host ?name/ ],
	[ 'no client certificate', address_with(undef, undef), $refused ],
	[ 'a foreign client certificate', address_with($foreign->issue('client')), $refused ],
	[ 'no TLS', address_with(undef, undef, ca_file => undef), qr/TLS is required/ ],
	[ 'the key of another certificate',
		address_with($certificate, ($tls->issue('other'))[1]), $pair ],
	[ 'a key with a passphrase', address_with($certificate, $locked_key), $pair ],
	[ 'text for a certificate', address_with(file_with(SECRET), $key), $pair ],
	[ 'text for an authority', $etcd->address(ca_file => file_with(SECRET)),
		qr/ca_file holds no certificate/ ],
	map {
		[ "a missing $_", $etcd->address($_ => SECRET),
			qr/could not open the $_: No such file/ ]
	} qw(ca_file cert_file key_file));

for my $fault (@faults)
{
	my ($name, @expected) = @$fault;

	problem_ok($node, @expected, $name);
	renewed_ok($node, $address, 'is cured by a reload');
}

# The lease worker's own memory in kB, after that many more visits.
sub memory_after
{
	my ($visits) = @_;

	$node->sql(<<~"SQL");
		DO \$\$
		DECLARE
			old_end timestamptz;
		BEGIN
			FOR i IN 1 .. $visits LOOP
				old_end := lease_end FROM snowflake_status;
				PERFORM pg_reload_conf();
				WHILE lease_end = old_end FROM snowflake_status LOOP
					PERFORM pg_sleep(0.002);
				END LOOP;
			END LOOP;
		END \$\$
		SQL
	return (slurp_file("/proc/$worker/status") =~ /^RssAnon:\s*(\d+)/m)[0];
}

my $before_kb = memory_after(20);
my $growth_kb = memory_after(100) - $before_kb;
note "the lease worker grew by $growth_kb kB";
cmp_ok($growth_kb, '<', 400, 'visits leave no memory behind');
ok(comes_true(sub { open_files() <= $files }), 'and no visit has left a file open');

$etcd->add_root;
$etcd->etcdctl(qw(auth enable));
my @credentials = (credentials_file => file_with({ $etcd->environment }->{ETCDCTL_USER}));
problem_ok($node, $etcd->address(@credentials),
	qr/refuses a client certificate that has a common name/,
	'with authentication, a common name is refused');
renewed_ok($node, address_with($tls->issue(''), @credentials),
	'and a certificate without one is taken');

my ($server_certificate, $server_key) = (file_with(''), file_with(''));
output_of(
	qw(openssl req -x509 -nodes -subj /CN=server),
	qw(-newkey ec -pkeyopt ec_paramgen_curve:prime256v1),
	qw(-addext extendedKeyUsage=serverAuth -addext subjectAltName=IP:127.0.0.1),
	-CA => $tls->authority,
	-CAkey => $tls->authority =~ s/crt\z/key/r,
	-out => $server_certificate,
	-keyout => $server_key);
my $server_only = Snowflake::Store::Etcd->start(
	tls => $tls,
	flags => [ "--cert-file=$server_certificate", "--key-file=$server_key" ]);
problem_ok($node, $server_only->address, qr/not valid for a client too/,
	"a certificate of etcd's that its gateway cannot use");

done_testing();
