# One large INSERT into an empty table, and the index that it leaves, at the
# extension's default settings.

use strict;
use warnings;

use Bench::Contenders qw(contenders create_tables);
use Bench::Measure qw(interleave median paired_ratios time_statement);
use Bench::Report qw(heading median_cell ratio_cell table target);
use Bench::Session;

my $ROUNDS = 15;
my $ROWS = 100_000;

my $session = Bench::Session->new;
my @contenders = contenders($session);

create_tables($session);

my $samples = interleave(
	$ROUNDS,
	\@contenders,
	sub {
		my ($contender) = @_;
		my $table = $contender->{key};
		my $seconds = time_statement([$session],
			    "INSERT INTO $table (item) "
			  . "SELECT 'tea' FROM (SELECT generate_series(1, $ROWS)) g");
		my ($bytes) = $session->query("SELECT pg_indexes_size('$table')");

		$session->query("TRUNCATE $table");
		return (ms => 1000 * $seconds, mb => $bytes / 2**20);
	});
my ($ms, $mb) = @{$samples}{qw(ms mb)};

heading("Bulk insert of $ROWS rows");
table(
	[ '', 'ms', 'time / ours', 'index, MB' ],
	map {
		[
			$_->{label},
			median_cell('%.0f', $ms, $_->{key}),
			ratio_cell($ms, $_->{key}, 'snowflake'),
			median_cell('%.2f', $mb, $_->{key})
		]
	} @contenders);
target(
	'Time against bigserial',
	median(paired_ratios($ms, 'snowflake', 'serial')),
	'at most', 1);
