# A subscription leaves the horizon's copy alone.

use strict;
use warnings FATAL => 'all';

use Snowflake::Node;
use Snowflake::Test qw(:all);
use Test::More;

my $HORIZON = 'SELECT last_value FROM snowflake_internal.horizon';
my $LISTED = 'SELECT srrelid::regclass FROM pg_subscription_rel';
my $publisher = Snowflake::Node->create('publisher', streaming => 'logical', clock => -1 * HOUR);
my $subscriber = Snowflake::Node->create('subscriber');
my $has_sequences = $publisher->sql('SHOW server_version_num') >= 190_000;
my $conninfo = $publisher->connstr('postgres') =~ tr/'//dr;

$_->sql('CREATE SEQUENCE tickets; SELECT snowflake_nextval()') for $publisher, $subscriber;
$publisher->sql(<<~"SQL");
	CREATE ROLE reader LOGIN REPLICATION;
	GRANT SELECT ON tickets TO reader;
	SELECT setval('tickets', 42);
	CREATE PUBLICATION everything ${\($has_sequences ? 'FOR ALL SEQUENCES' : '')};
	SQL
my $own = $subscriber->sql($HORIZON);

# One role may read the publisher's horizon, and the other may not.
for my $user ('', 'user=reader')
{
	$subscriber->sql(<<~"SQL");
		SELECT setval('tickets', 1);
		CREATE SUBSCRIPTION everything CONNECTION '$conninfo $user' PUBLICATION everything;
		ALTER SUBSCRIPTION everything REFRESH PUBLICATION;
		SQL
	if ($has_sequences)
	{
		poll_until('the sequences',
			sub { $subscriber->sql("$LISTED WHERE srsubstate <> 'r'") eq '' });
		is($subscriber->sql('SELECT last_value FROM tickets'), 42, "users' sequences arrive");
		is($subscriber->sql($HORIZON), $own, 'the horizon stays');
	}
	else
	{
		# This is the row that PostgreSQL 19 would have added.
		$subscriber->sql(<<~'SQL');
			INSERT INTO pg_subscription_rel
			SELECT oid, 'snowflake_internal.horizon'::regclass, 'r' FROM pg_subscription;
			ALTER SUBSCRIPTION everything DISABLE;
			SQL
	}
	unlike($subscriber->sql($LISTED), qr/horizon/, 'the subscription does not list it');
	$subscriber->sql('DROP SUBSCRIPTION everything');
}

done_testing();
