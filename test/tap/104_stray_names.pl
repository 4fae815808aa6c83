# A misspelt name never leaves a server generating as worker or datacenter 0.

use strict;
use warnings FATAL => 'all';

use Snowflake::Node;
use Snowflake::Test qw(:all);
use Test::More;

my $NEXTVAL = 'SELECT snowflake_nextval()';
my %DANGEROUS = (
	data_center_id => qr/meant snowflake\.datacenter_id/,
	DataCentre => qr/meant snowflake\.datacenter_id/,
	dc_id => qr/meant snowflake\.datacenter_id/,
	datacneter_id => qr/meant snowflake\.datacenter_id/,
	node => qr/meant snowflake\.worker_id/,
	machine_id => qr/meant snowflake\.worker_id/,
	workerid => qr/meant snowflake\.worker_id/,
	wroker_id => qr/meant snowflake\.worker_id/,
	worker_id_source => qr/meant snowflake\.worker_source/,
	epoch => qr/epoch is part of the layout/,
	custom_epoch_ms => qr/epoch is part of the layout/);

my $node = Snowflake::Node->create(
	'main',
	real_clock => 1,
	conf => 'snowflake.worker_id = 1');

sub reload_with
{
	my (%values) = @_;

	$node->configure(map { ("snowflake.$_" => $values{$_}) } keys %values);
	return $node->reload;
}

sub name_refused_ok
{
	my ($name, $when, $setup) = @_;
	local $Test::Builder::Level = $Test::Builder::Level + 1;

	return refused_ok(
		$node,
		($setup // '') . $NEXTVAL,
		{
			sqlstate => '55000',
			cause => qr/no setting snowflake\.$name\..*$DANGEROUS{$name}/,
			hint => qr/\w/
		},
		"$name is refused $when");
}

sub in_the_files
{
	my $old = $node->session;

	name_refused_ok('data_center_id', 'from the start');
	like($node->findings, qr/^error: .*data_center_id.*\z/, 'the check says so');
	reload_with(data_center_id => undef);
	is(id_worker($old->query_safe($NEXTVAL)), 1, 'removing it is enough');

	for my $name (sort keys %DANGEROUS)
	{
		reload_with($name => 2);
		name_refused_ok($name, 'after a reload');
		$node->configure("snowflake.$name" => undef);
	}
	is($old->query($NEXTVAL), '', 'in an old session too');
	$old->quit;

	reload_with(max_drfit => '5s', max_workers => 3);
	is(id_worker($node->id), 1, 'other names stop nothing');
	is($node->findings . "\n", <<~'FINDINGS', 'but the check finds them');
		warning: There is no setting snowflake.max_drfit.  Perhaps you meant snowflake.max_drift.
		warning: There is no setting snowflake.max_workers.
		FINDINGS
	reload_with(max_drfit => undef, max_workers => undef);
	is($node->findings, '', 'until they are removed');
	return;
}

sub in_one_session
{
	name_refused_ok('node', 'after SET', 'SET snowflake.node = 2;');
	{
		local $ENV{PGOPTIONS} = '-c snowflake.node=2';
		name_refused_ok('node', 'in PGOPTIONS');
	}
	is(id_worker($node->id), 1, 'other sessions are not affected');
	return;
}

for my $library (undef, 'snowflake')
{
	subtest $library ? 'preloaded' : 'not preloaded' => sub {
		$node->configure(
			shared_preload_libraries => $library,
			'snowflake.data_center_id' => 2);
		$node->restart;
		in_the_files();
		in_one_session();
	};
}

done_testing();
