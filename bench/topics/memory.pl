# What a call allocates in its backend, and the size of the shared state.

use strict;
use warnings;

use Bench::Contenders qw(contenders);
use Bench::Report qw(heading table target);
use Bench::Session;
use List::Util qw(max);

my $CALLS_IN_ROW = 1000;
my $ROWS = 1_000_000;

my $session = Bench::Session->new(<<'SQL');
CREATE FUNCTION used_bytes() RETURNS bigint LANGUAGE plpgsql
AS 'BEGIN RETURN sum(used_bytes) FROM pg_backend_memory_contexts; END'
SQL

# The executor frees a row's memory before the next row, so short-lived
# allocations show only between two readings in the same row.
sub growth_in_row
{
	my ($call) = @_;
	my @values = $session->query('SELECT used_bytes(), used_bytes(), '
		  . "$call IS NULL, " x $CALLS_IN_ROW
		  . 'used_bytes()');

	return $values[-1] - $values[1];
}

# Leaks show between an early and the last row of one statement, which opens
# ticks and extends the horizon as it goes.
sub growth_in_statement
{
	my ($call) = @_;
	my @values = $session->query(<<"SQL");
SELECT used_bytes() FROM (SELECT generate_series(-2, $ROWS) AS n) g
WHERE $call IS NOT NULL AND CASE WHEN n <= 0 THEN true ELSE n = $ROWS END
SQL

	return $values[-1] - $values[-2];
}

# The floor allocates nothing and a UUID does: they are the probe's controls.
my @contenders =
  grep { $_->{key} =~ /^(?:snowflake|floor|uuid4)$/ } contenders($session);
my %growth;

for my $contender (@contenders)
{
	growth_in_row($contender->{call});    # the first call fills caches
	$growth{ $contender->{key} } =
	  [ growth_in_row($contender->{call}), growth_in_statement($contender->{call}) ];
}

heading('Memory');
table(
	[
		'',
		"bytes gained, $CALLS_IN_ROW calls in one row",
		"bytes gained, $ROWS rows"
	],
	map { [ $_->{label}, @{ $growth{ $_->{key} } } ] } @contenders);
target('Bytes gained', max(@{ $growth{snowflake} }), 'at most', 0);
target(
	'Shared memory, kB',
	$session->query('SELECT shared_bytes / 1024.0 FROM snowflake_status'),
	'at most', 64);
