package Snowflake::Framework;

=pod

=head1 NAME

Snowflake::Framework - what every framework's recipe must achieve

=head1 DESCRIPTION

A recipe is a small project. Each of its code blocks that starts with a file's
name, in a comment, is that file, and its C<sh> block migrates the database. Its
example inserts "tea", then C<["rice", "salt"]> in bulk, and prints the rows as
JSON.

The page's section "On the SQL edition" counts only in that edition's pass. There
each database starts empty, and the section's files and commands must install
the edition.

=over

=cut

use strict;
use warnings FATAL => 'all';

use Cwd qw(abs_path);
use Exporter qw(import);
use JSON::PP qw(encode_json);
use PostgreSQL::Test::Utils qw(slurp_file);
use Snowflake::Recipe qw(:all);
use Test::More;

our @EXPORT_OK = qw(django_project framework_ok migrate typescript_project);

my @ITEMS = map { "item$_" } 1 .. 2500;
my ($node, $page, $section, $needs_installing);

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

	$section = section($page, 'On the SQL edition');
	$node = recipe_node(
		'shop',
		real_clock => 1,
		conf => <<~'CONF');
		listen_addresses = '127.0.0.1'
		log_statement = all
		CONF
	$node->sql('CREATE ROLE app LOGIN CREATEDB');
	$node->sql('CREATE EXTENSION snowflake', 'template1') unless on_sql_edition();

	for my $key (qw(bigserial default js53))
	{
		my $database = "shop_$key";
		local $ENV{DATABASE_URL} =
		  'postgresql://app@127.0.0.1:' . $node->port . "/$database";

		$node->sql("CREATE DATABASE $database OWNER app", 'template1');
		new_directory();
		_save_files(
			replaced(_common_text(), '["rice", "salt"]' => encode_json(\@ITEMS), @{ $steps{$key} // [] }));
		$needs_installing = on_sql_edition();
		$steps{prepare}->($key);
		$node->sql_as('app', 'SELECT snowflake_set_worker(7)', $database) if on_sql_edition();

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
	my ($text) = @_;
	my %files = files_in($text);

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

Runs the page's commands. On the SQL edition, a project's first call begins with
the files and commands of that edition's section.

=item django_project($role)

Makes the directory a project of Django, with the app C<shop>. It connects to the
database of DATABASE_URL as that role.

=item typescript_project()

Makes the directory a project of Node.js, with the packages of package.json.

=back

=cut

sub migrate
{
	if ($needs_installing)
	{
		$needs_installing = 0;
		output_of('cp', abs_path('snowflake_portable.sql'), '.');
		_save_files($section);
		_run_commands($section);
	}
	return _run_commands(_common_text());
}

sub _common_text
{
	return replaced(slurp_file("docs/recipes/$page.md"), $section => '');
}

sub _run_commands
{
	my ($text) = @_;

	return output_of('sh', '-ec', join '', $text =~ /^```sh\n(.*?)^```$/msg);
}

sub django_project
{
	my ($role) = @_;
	my ($port, $database) = $ENV{DATABASE_URL} =~ m{:(\d+)/(\w+)};

	save('settings.py', <<~"PYTHON");
		INSTALLED_APPS = ["shop"]
		DATABASES = {"default": {"ENGINE": "django.db.backends.postgresql", "USER": "$role",
		                         "HOST": "127.0.0.1", "PORT": $port, "NAME": "$database"}}
		PYTHON
	save('shop/__init__.py', '');
	save('manage.py', <<~'PYTHON');
		import os
		from django.core.management import execute_from_command_line
		os.environ["DJANGO_SETTINGS_MODULE"] = "settings"
		execute_from_command_line()
		PYTHON
	return;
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
