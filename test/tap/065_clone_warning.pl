# A copy that generates on a new timeline under its old number says so, once.

use strict;
use warnings FATAL => 'all';

use Snowflake::Node;
use Snowflake::Test qw(:all);
use Test::More;

my $WARNING = qr/WARNING: .*may be a clone/;

my $original = Snowflake::Node->create(
	'original',
	real_clock => 1,
	preload => 1,
	streaming => 1,
	conf => 'snowflake.worker_id = 3');
$original->sql('CREATE EXTENSION snowflake_registry');
$original->id;
$original->restart;
$original->id;
is($original->count_in_log($WARNING), 0, 'no warning after a restart');
$original->backup('copy');

sub promoted_copy
{
	my ($name, %settings) = @_;
	my $copy = Snowflake::Node->new($name);

	$copy->init_from_backup($original, 'copy', has_streaming => 1);
	$copy->set_clock(0);
	$copy->configure(%settings);
	$copy->start;
	is($copy->status('problem'), '', "$name: all is well on the standby");
	$copy->promote;
	poll_until('a number', sub { $copy->status('problem') eq '' });
	$copy->id;
	return $copy;
}

my $copy = promoted_copy('same');
is($copy->count_in_log($WARNING), 1, 'a warning under the old number');
is($copy->count_in_log(qr/worker 3 on timeline 1, and is now on timeline 2/),
	1, 'with the number and the timelines');
$copy->restart;
$copy->id;
is($copy->count_in_log($WARNING), 1, 'it is not repeated');
$copy->stop;

$copy = promoted_copy('renumbered', 'snowflake.worker_id' => 4);
is($copy->count_in_log($WARNING), 0, 'none with a new number');
$copy->stop;

$copy = promoted_copy('leased',
	'snowflake.registry' =>
	  "host=${\$original->host} port=${\$original->port} dbname=postgres");
is($copy->count_in_log($WARNING), 0, 'none with a registry');

done_testing();
