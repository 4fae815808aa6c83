# Single-row inserts through pgbench, at the extension's default settings.

use strict;
use warnings;

use Bench::Contenders qw(contenders create_tables);
use Bench::Inserts qw(time_inserts);
use Bench::Measure qw(median paired_ratios);
use Bench::Report qw(heading median_cell ratio_cell table target);
use Bench::Session;

# Waiting for the disk hides every other cost, so most cases do not.
my @CASES = (
	{ title => 'one session', clients => 1, sync => 'off', inserts => 1500 },
	{ title => 'two sessions', clients => 2, sync => 'off', inserts => 1500 },
	{ title => 'one session', clients => 1, sync => 'on', inserts => 300 });

my $session = Bench::Session->new;
my @contenders = contenders($session);

create_tables($session);

for my $case (@CASES)
{
	my $samples = time_inserts($case, @contenders);
	my ($mean, $p99) = @{$samples}{qw(mean p99)};

	heading(
		"Single-row inserts, $case->{title}, synchronous_commit $case->{sync}");
	table(
		[ '', 'mean, us', 'mean / ours', 'p99, us', 'p99 / ours' ],
		map {
			[
				$_->{label},
				median_cell('%.1f', $mean, $_->{key}),
				ratio_cell($mean, $_->{key}, 'snowflake'),
				median_cell('%.0f', $p99, $_->{key}),
				ratio_cell($p99, $_->{key}, 'snowflake')
			]
		} @contenders);
	target(
		'Time against bigserial',
		median(paired_ratios($mean, 'snowflake', 'serial')),
		'at most', 1);
}
