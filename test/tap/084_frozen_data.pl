# Whatever a release stored, the current build reads.

use strict;
use warnings FATAL => 'all';

use File::Basename qw(basename);
use File::Copy qw(copy);
use PostgreSQL::Test::Utils qw(append_to_file slurp_file);
use Snowflake::Frozen qw(:all);
use Snowflake::Node;
use Snowflake::Test qw(:all);
use Test::More;

# Passes one value to the type's receive function.
sub received
{
	my ($node, $hex) = @_;
	my $file = $node->data_dir . '/layout.copy';

	unlink $file;
	append_to_file($file,
		pack('a11 N N n N/a n', "PGCOPY\n\377\r\n", 0, 0, 1, pack('H*', $hex), 0xFFFF));
	return $node->sql(<<~'SQL');
		CREATE TEMP TABLE received (layout snowflake_layout);
		COPY received FROM 'layout.copy' (FORMAT binary);
		TABLE received;
		SQL
}

for my $release (releases())
{
	my $version = basename($release);
	my $last_id = slurp_file("$release/last_id.txt") =~ s/\n//r;
	my $node = Snowflake::Node->create("files_$version",
		clock => FROZEN_AT - time - HOUR);

	for my $line (split /\n/, slurp_file("$release/layouts.txt"))
	{
		my ($layout, undef, $binary) = split /\|/, $line;

		is(layout_bytes($node, $layout), $line, "$version: the bytes of $layout");
		is( received($node, $binary),
			$node->sql("SELECT '$layout'::snowflake_layout"),
			"$version: its binary form is read");
	}

	$node->stop;
	copy("$release/snowflake.horizon", $node->horizon_file)
	  or die "could not copy the horizon file: $!";
	$node->start;
	my $id = $node->id;
	increasing_ok([ $last_id, $id, id_at(id_time($last_id) + MINUTE) ],
		"$version: with a slow clock, IDs continue from the horizon file");
	$node->stop;

	# Here the dump's lease has most of a day to run.
	$node = Snowflake::Node->create("dump_$version",
		clock => FROZEN_AT - time + HOUR);
	$node->sql('DROP EXTENSION snowflake');
	$node->sql(slurp_file("$release/dump.sql"));
	is( $node->sql('SELECT line FROM contents ORDER BY line COLLATE "C"') . "\n",
		slurp_file("$release/contents.txt"),
		"$version: the dump restores, and its IDs and leases mean the same");

	$node->stop;
	copy("$release/snowflake.handback", $node->data_dir)
	  or die "could not copy the hand-back file: $!";
	claim_number($node);
	is($node->count_in_log(qr/is held by/),
		0, "$version: the hand-back file frees the dump's number");
	is( $node->sql(<<~'SQL'), 't|t', "$version: the dump's defaults generate");
		INSERT INTO orders DEFAULT VALUES
		RETURNING id > (SELECT max(id) FROM orders),
			custom > (SELECT max(custom) FROM orders)
		SQL
	$node->stop;
}

done_testing();
