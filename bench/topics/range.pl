# One hour out of 10 million rows: by the primary key, and by a second index.

use strict;
use warnings;

use Bench::Measure qw(interleave median paired_ratios time_statement);
use Bench::Report qw(heading median_cell ratio_cell table target);
use Bench::Session;

my $ROUNDS = 101;
my $ROWS = 10_000_000;
my $HOURS = 720;
my $START = q{timestamptz '2025-01-01 00:00+00'};

my $session = Bench::Session->new(
	q{SET maintenance_work_mem = '1GB'}, <<"SQL",
CREATE UNLOGGED TABLE events AS
SELECT snowflake_compose(created_at, 0, 0, 0) AS id, created_at, n AS amount
FROM (SELECT generate_series(1, $ROWS) AS n) g,
     LATERAL (SELECT $START + n * (interval '$HOURS hours' / $ROWS)) t (created_at)
SQL
	'ALTER TABLE events ADD PRIMARY KEY (id)',
	'CREATE INDEX events_created_at ON events (created_at)',
	'VACUUM ANALYZE events');

my @contenders = (
	{
		key => 'events_pkey',
		label => 'snowflake_within on the key',
		where => 'snowflake_within(id, tstzrange(FROM, TO))'
	},
	{
		key => 'events_created_at',
		label => 'an index on created_at',
		where => 'created_at >= FROM AND created_at < TO'
	});

my $ms = interleave(
	$ROUNDS,
	\@contenders,
	sub {
		my ($contender) = @_;
		my $from = "$START + interval '" . int(rand($HOURS - 1)) . " hours'";
		my $where = $contender->{where} =~ s/FROM/$from/r =~ s/TO/$from + interval '1 hour'/r;
		my $query = "SELECT sum(amount) FROM events WHERE $where";

		$session->query($query);    # both then find their pages in memory
		return (ms => 1000 * time_statement([$session], $query));
	})->{ms};

heading("One hour out of $ROWS rows");
table(
	[ '', 'ms', 'time / created_at', 'index, MB' ],
	map {
		[
			$_->{label},
			median_cell('%.2f', $ms, $_->{key}),
			ratio_cell($ms, $_->{key}, 'events_created_at'),
			$session->query("SELECT pg_relation_size('$_->{key}') / 1048576")
		]
	} @contenders);
target('Time against the second index',
	median(paired_ratios($ms, 'events_pkey', 'events_created_at')), 'at most', 1.2);
