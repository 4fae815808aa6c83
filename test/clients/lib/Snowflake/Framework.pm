package Snowflake::Framework;

=pod

=head1 NAME

Snowflake::Framework - what every framework's recipe must achieve

=head1 DESCRIPTION

A recipe is a small project. Each of its code blocks that starts with a file's
name, in a comment, is that file, and its C<sh> block migrates the database. Its
example inserts "tea", then C<["rice", "salt"]> in bulk, and prints the rows as
JSON.

=over

=cut

use strict;
use warnings FATAL => 'all';

use Exporter qw(import);
use JSON::PP qw(encode_json);
use PostgreSQL::Test::Utils qw(slurp_file);
use Snowflake::Node;
use Snowflake::Recipe qw(:all);
use Test::More;

our @EXPORT_OK = qw(framework_ok migrate typescript_project);

my @ITEMS = map { "item$_" } 1 .. 2500;
my ($node, $page);

=pod

=item framework_ok($page, %steps)

Builds the page's project three times, each in a new directory and database, as
an ordinary role: as the page has it, in the layout C<js53>, and with a
C<bigserial> to compare with. DATABASE_URL names the database. The steps are:

  js53, bigserial  what to replace in the page's files, as [$old => $new, ...]
  prepare          adds the files that any project has, and calls migrate
  example          the command that runs the example
  check            further tests, given the server and the database

=cut

sub framework_ok
{
	($page, my %steps) = @_;
	my %inserts;

	$node = Snowflake::Node->create(
		'shop',
		real_clock => 1,
		conf => <<~'CONF');
		listen_addresses = '127.0.0.1'
		log_statement = all
		snowflake.worker_id = 7
		CONF
	$node->sql('CREATE EXTENSION snowflake; CREATE ROLE app LOGIN CREATEDB', 'template1');

	for my $key (qw(bigserial default js53))
	{
		my $database = "shop_$key";
		local $ENV{DATABASE_URL} =
		  'postgresql://app@127.0.0.1:' . $node->port . "/$database";

		$node->sql("CREATE DATABASE $database OWNER app", 'template1');
		new_directory();
		_save_files(@{ $steps{$key} // [] });
		$steps{prepare}->($key);

		my $offset = -s $node->logfile;
		my $json = output_of(@{ $steps{example} });
		$inserts{$key} = () =
		  slurp_file($node->logfile, $offset) =~ /LOG: .* INSERT INTO \S*orders/gi;
		next if $key eq 'bigserial';

		_keys_ok($key, $database, $json);
		ok($inserts{$key} >= 2 && $inserts{$key} <= $inserts{bigserial},
			"$key: $inserts{$key} INSERTs, and $inserts{bigserial} with bigserial");
		subtest "$key: migrating again" => $steps{check}, $node, $database;
		_dump_ok($key, $database);
	}
	return;
}

sub _save_files
{
	my (@changes) = @_;
	my $text = replaced(slurp_file("docs/recipes/$page.md"),
		'["rice", "salt"]' => encode_json(\@ITEMS), @changes);
	my %files = $text =~ m{^```\w+\n(?:\#|//) (\S+\.\w+)\n(.*?)^```$}msg;

	save($_, $files{$_}) for keys %files;
	return;
}

sub _keys_ok
{
	my ($layout, $database, $json) = @_;

	is( $node->sql(<<~"SQL", $database), 1 + @ITEMS, "$layout: the server made each key");
		SELECT count(*) FROM orders, snowflake_parse(id, '$layout') p
		WHERE worker_id = 7 AND snowflake_time(id, '$layout')
		      BETWEEN now() - interval '5 min' AND now() + interval '1 min'
		SQL
	is( output_of('node', '-e', <<~'JS', save('answer.json', $json)),
		const rows = JSON.parse(require('fs').readFileSync(process.argv[1]));
		for (const { id, item } of rows) console.log(typeof id, id, item);
		JS
		$node->sql("SELECT concat_ws(' ', 'string', id, item) FROM orders ORDER BY id", $database),
		"$layout: each object has its row's key, after JSON.parse too");
	return;
}

sub _dump_ok
{
	my ($layout, $database) = @_;
	my $dump = output_of('pg_dump', '--schema-only', $node->connstr($database));

	$node->sql("CREATE DATABASE copy_$layout TEMPLATE template0", 'template1');
	$node->sql($dump, "copy_$layout");
	is($node->sql("SELECT snowflake_layout_of('orders') = '$layout'", "copy_$layout"),
		't', "$layout: a dump of the schema loads");
	return;
}

=pod

=item migrate()

Runs the page's commands.

=item typescript_project()

Makes the directory a project of Node.js, with the packages of package.json.

=back

=cut

sub migrate
{
	return output_of('sh', '-ec', blocks($page, 'sh', 1));
}

sub typescript_project
{
	output_of('ln', '-s', "$ENV{FRAMEWORKS}/node_modules");
	save('package.json', '{"type": "module"}');
	save('tsconfig.json', <<~'JSON');
		{"compilerOptions": {"module": "nodenext", "target": "es2022", "strict": true,
		 "skipLibCheck": true, "experimentalDecorators": true, "types": ["node"]}}
		JSON
	return;
}

1;
