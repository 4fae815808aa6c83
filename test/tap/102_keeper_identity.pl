# Only settings that the server has applied choose its numbers.

use strict;
use warnings FATAL => 'all';

use Snowflake::Node;
use Snowflake::Test qw(:all);
use Test::More;

my $node = Snowflake::Node->create('main', real_clock => 1);
my @frozen;

# A frozen process could not be shut down after a failure.
END { kill 'CONT', @frozen; }

$node->sql(<<~'SQL');
	CREATE TABLE running ();
	CREATE PROCEDURE generate() LANGUAGE plpgsql AS $$
	BEGIN
		WHILE EXISTS (SELECT FROM running) LOOP
			PERFORM snowflake_nextval(), pg_advisory_lock(1), pg_sleep(0.002);
		END LOOP;
		PERFORM pg_advisory_unlock_all();
	END $$;
	SQL

sub become
{
	my ($worker) = @_;

	$node->configure('snowflake.worker_id' => $worker);
	return $node->reload;
}

sub worker_of
{
	my ($session, $function) = @_;

	return id_worker($session->query_safe("SELECT snowflake_$function()"));
}

# Returns once the running statement has used 200 more ticks.
sub let_it_run
{
	my $goal = $node->status('ticks_opened') + 200;

	return poll_until('more ticks',
		sub { $node->status('ticks_opened') > $goal });
}

sub staged_during_statement
{
	my ($setting, $value) = @_;
	my ($busy, $pooled) = map { $node->session } 1 .. 2;

	$node->sql('INSERT INTO running DEFAULT VALUES');
	$busy->query_until(qr/sent/, "\\echo sent\nCALL generate();\n");
	poll_until('the statement to run',
		sub { $node->sql('SELECT NOT pg_try_advisory_lock(1)') eq 't' });
	$node->reload;
	worker_of($pooled, 'nextval');

	$node->sql("LOAD 'snowflake'; ALTER SYSTEM SET snowflake.$setting = $value");
	let_it_run();
	is(id_worker($node->id), 1, "a staged $setting does not reach new sessions");
	$node->sql('DELETE FROM running');
	is(worker_of($busy, 'lastval'), 1, 'nor the running statement');

	is($busy->query_safe("SHOW snowflake.$setting"),
		$value, 'that session reads it once its statement ends');
	is(worker_of($busy, 'nextval'), 1, 'but does not generate by it');
	is(worker_of($pooled, 'nextval'), 1, 'nor make others do so');

	$node->sql("LOAD 'snowflake'; ALTER SYSTEM RESET snowflake.$setting");
	$_->quit for $busy, $pooled;
	return;
}

sub typo_after_reload
{
	become(2);
	$node->configure(no_such_setting => 1);
	is(id_worker($node->id), 2, 'a later typo does not hide a reload');
	$node->configure(no_such_setting => undef);
	return;
}

sub late_keeper
{
	my $pooled = $node->session;

	@frozen = my $keeper = $node->keeper;
	kill 'STOP', @frozen;
	become(3);
	$pooled->query_safe('SELECT 1');
	$node->configure('snowflake.worker_id' => 7);
	kill 'CONT', splice @frozen;

	poll_until('a new keeper', sub { $node->keeper != $keeper });
	is(worker_of($pooled, 'nextval'), 3,
		'a keeper that is late for a reload takes what was applied');
	is($node->count_in_log(qr/generates as .* worker 7/), 0, 'and nothing else');
	$pooled->quit;
	return;
}

# post_auth_delay widens the moment in which a new keeper ignores signals.
sub reload_missed_by_new_keeper
{
	my $pooled = $node->session;
	my $reload = sub {
		$node->configure(@_);
		my $query = 'SELECT pg_conf_load_time()';
		my $before = $pooled->query_safe($query);

		kill 'HUP', $node->postmaster;
		poll_until('the reload', sub { $pooled->query_safe($query) ne $before });
	};
	my $keepers = sub {
		my %title = $node->processes;
		return grep { $title{$_} =~ /snowflake keeper/ } keys %title;
	};

	my $first = $node->keeper;
	$reload->('snowflake.worker_id' => 4, post_auth_delay => 1);
	poll_until('a second keeper', sub { (() = $keepers->()) == 2 });
	@frozen = grep { $_ != $first } $keepers->();
	kill 'STOP', @frozen;
	$reload->('snowflake.worker_id' => 3, post_auth_delay => undef);
	is(worker_of($pooled, 'nextval'), 3, 'a reload is taken back at once');

	my $deaf = $frozen[0];
	kill 'CONT', splice @frozen;
	poll_until('that keeper to make way', sub { !kill 0, $deaf });
	is($node->count_in_log(qr/generates as .* worker 4/),
		0, 'a keeper that missed that does not publish what it inherited');
	$pooled->quit;
	return;
}

for my $library (undef, 'snowflake')
{
	subtest $library ? 'preloaded' : 'not preloaded' => sub {
		$node->configure(
			shared_preload_libraries => $library,
			'snowflake.worker_id' => 1);
		$node->restart;
		is(id_worker($node->id), 1, 'the server starts as worker 1');

		staged_during_statement(worker_id => 7);
		staged_during_statement(worker_source => 'lease');
		typo_after_reload();
		late_keeper();
		reload_missed_by_new_keeper();
	};
}

done_testing();
