# A setting that is given but unusable never falls back to its default, whether
# or not the library is preloaded.

use strict;
use warnings FATAL => 'all';

use Snowflake::Node;
use Snowflake::Test qw(:all);
use Test::More;

my $node = Snowflake::Node->create('main', real_clock => 1);
$node->sql('CREATE ROLE app LOGIN');

sub unusable_ok
{
	my ($setting, $name) = @_;
	local $Test::Builder::Level = $Test::Builder::Level + 1;

	return refused_ok(
		$node,
		'SELECT snowflake_nextval()',
		{ sqlstate => '55000', cause => qr/$setting/, hint => qr/\w/ }, $name);
}

sub reload_with
{
	my ($setting, $value) = @_;

	$node->configure("snowflake.$setting" => $value);
	$node->reload;
	return;
}

sub typo_at_start
{
	$node->configure('snowflake.worker_id' => '7x');
	$node->restart;
	unusable_ok('worker_id', 'a typo at start is refused');
	is($node->sql(q{SELECT snowflake_time(0) = '2020-01-01 UTC'}),
		't', 'decoding still works');

	reload_with(worker_id => 7);
	is(id_worker($node->id), 7, 'a reload with the fix is enough');
	return;
}

# The default would carry on where the operator meant to refuse.
sub policy_typo_at_start
{
	$node->configure('snowflake.on_clock_rollback' => 'eror');
	$node->restart;
	unusable_ok('on_clock_rollback', 'a typo in a policy is refused');

	reload_with(on_clock_rollback => undef);
	is(id_worker($node->id), 7, 'removing the line is enough');
	return;
}

sub typo_by_reload
{
	my $session = $node->session;
	$session->query_safe('SELECT snowflake_nextval()');

	reload_with(worker_id => 'eight');
	unusable_ok('worker_id', 'a typo by reload is refused in a new session');
	is($session->query('SELECT snowflake_nextval()'), '', 'and in an old one');
	like($session->{stderr}, qr/ERROR: .*worker_id/s, 'which is told why');

	reload_with(worker_id => 8);
	is(id_worker(scalar $session->query('SELECT snowflake_nextval()')),
		8, 'the old session recovers');
	is(id_worker($node->id), 8, 'and so do new ones');
	$session->quit;
	return;
}

sub out_of_range
{
	for my $setting (qw(datacenter_id worker_id))
	{
		for my $value (32, -2)
		{
			reload_with($setting => $value);
			unusable_ok($setting =~ s/_id//r, "$setting = $value is refused");
		}
		reload_with($setting => 31);
	}
	my $id = $node->id;
	is(id_datacenter($id) . '/' . id_worker($id), '31/31', '31 fits');
	return;
}

# Preloaded, the server turns such a connection away. Otherwise the option hides
# the file's value from that session, which must then not generate.
sub client_options
{
	my ($preload) = @_;

	for my $role ('app', $node->sql('SELECT current_user'))
	{
		local $ENV{PGOPTIONS} = '-c snowflake.worker_id=9';
		local $ENV{PGUSER} = $role;
		my (undef, $stdout, $stderr) =
		  $node->psql('postgres', 'SELECT snowflake_nextval()');

		is($stdout, '', "a worker in PGOPTIONS gets $role no ID");
		like(
			$stderr,
			$preload ? qr/FATAL: .*worker_id/ : qr/ERROR: .*worker_id/s,
			'and the setting is named');
	}
	is(id_worker($node->id), 31, 'other sessions are not affected');
	return;
}

for my $library (undef, 'snowflake')
{
	subtest $library ? 'preloaded' : 'not preloaded' => sub {
		$node->configure(shared_preload_libraries => $library);
		typo_at_start();
		policy_typo_at_start();
		typo_by_reload();
		out_of_range();
		client_options($library);
	};
}

done_testing();
