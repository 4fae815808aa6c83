# A standby holds no lease until it is promoted, and then one of its own, even
# if the old primary is still running.

use strict;
use warnings FATAL => 'all';

use Snowflake::Fleet;
use Snowflake::Test qw(:all);
use Test::More;

my $fleet = Snowflake::Fleet->create;
my $primary = $fleet->add('old_primary');

$fleet->ids($primary, 100);
$primary->backup('base');
my $standby = $fleet->add('standby', from => $primary, standby => 1);

$fleet->load($primary);
$fleet->unload($primary);
$primary->wait_for_catchup($standby);

is($fleet->holders, '0 old_primary held', 'a standby claims no number');
is($standby->status('lease_end IS NULL'), 't', 'and shows no lease');
refused_ok(
	$standby,
	'SELECT snowflake_nextval()',
	{ sqlstate => '25006', cause => qr/read-only|recovery/ },
	'it refuses to generate');

$standby->promote;
$fleet->load($primary, $standby);
$fleet->wait_for_progress($primary, $standby);
is( $fleet->holders,
	"0 old_primary held\n1 standby held",
	'once promoted, it leases a number of its own');

$fleet->finish_ok;

done_testing();
