# The SQL edition under a pool of clients, beside bigserial.

use strict;
use warnings;

use Bench::Contenders qw(create_tables key_contenders);
use Bench::Inserts qw(insert_rate);
use Bench::Measure qw(interleave median paired_ratios);
use Bench::Report qw(heading median_cell ratio_cell table target);
use Bench::Server qw(run write_file);
use Bench::Session;
use List::Util qw(min);

my $ROUNDS = 3;

Bench::Session->new('DROP EXTENSION snowflake');
run(qw(make --silent snowflake_portable.sql));
run(qw(psql --no-psqlrc --quiet --set=ON_ERROR_STOP=1 --file=snowflake_portable.sql));
write_file('>>', "$ENV{PGDATA}/postgresql.conf", 'max_connections = 320');
run(qw(pg_ctl restart --silent), "--log=$ENV{SANDBOX}/pool-server.log");

my $session = Bench::Session->new;
my @contenders = key_contenders($session, qw(snowflake serial));
my (@rows, @ratios);

create_tables($session, @contenders);
for my $case (map { ({ clients => $_, sync => 'off' }, { clients => $_, sync => 'on' }) } 8, 64, 300)
{
	my $rate = interleave(
		$ROUNDS,
		\@contenders,
		sub {
			my ($contender) = @_;

			$session->query("TRUNCATE $contender->{key}");
			return (rate => insert_rate($case, $contender));
		})->{rate};

	push @ratios, median(paired_ratios($rate, 'snowflake', 'serial'));
	push @rows,
	  [
		@$case{qw(clients sync)},
		(map { median_cell('%.0f', $rate, $_->{key}) } @contenders),
		ratio_cell($rate, 'snowflake', 'serial')
	  ];
}

heading('The SQL edition, inserts a second under a pool');
table([ 'clients', 'synchronous_commit', 'SQL edition', 'bigserial', 'SQL edition / bigserial' ], @rows);
target('The lowest rate against bigserial', min(@ratios), 'at least', 0.55);
