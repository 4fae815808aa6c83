# docs/recipes/rails.md, with an application that has only Active Record.

use strict;
use warnings FATAL => 'all';

use Snowflake::Framework qw(framework_ok migrate);
use Snowflake::Recipe qw(:all);
use Test::More;

sub prepare
{
	save('config/application.rb', <<~'RUBY');
		require "logger"
		require "rails"
		require "active_record/railtie"
		class Shop < Rails::Application
		  config.root = File.expand_path("..", __dir__)
		  config.eager_load = false
		  config.load_defaults Rails::VERSION::STRING.to_f
		end
		RUBY
	save('config/environment.rb', "require_relative 'application'\nShop.initialize!\n");
	save('config/database.yml', "development: {adapter: postgresql}\n");
	save('Rakefile', "require_relative 'config/application'\nShop.load_tasks\n");
	save('app/models/application_record.rb',
		"class ApplicationRecord < ActiveRecord::Base; self.abstract_class = true; end\n");
	save('test/fixtures/orders.yml', "first: {item: fixture}\n");
	save('bin/rails', <<~'RUBY');
		#!/usr/bin/env ruby
		APP_PATH = File.expand_path("../config/application", __dir__)
		require "logger"
		require "rails/commands"
		RUBY
	output_of(qw(chmod +x bin/rails));
	migrate();
	return;
}

# Rails resets the sequence that a default with "nextval" in it seems to name.
sub converted_ok
{
	my ($node, $database) = @_;

	$node->sql_as('app', <<~'SQL', $database);
		CREATE TABLE customers (id serial PRIMARY KEY, name text);
		SELECT snowflake_convert('customers');
		SQL
	save('test/fixtures/customers.yml', "first: {name: fixture}\n");
	output_of(qw(ruby bin/rails db:fixtures:load FIXTURES=customers));
	like(
		$node->sql(<<~'SQL', $database), qr/^\d{14,}\nfixture$/, 'they load into a converted serial table too');
		INSERT INTO customers DEFAULT VALUES RETURNING id;
		SELECT name FROM customers WHERE name IS NOT NULL;
		SQL
	return;
}

sub check
{
	my ($node, $database) = @_;
	my $schema = output_of(qw(sh -c), 'cat db/s*.*');

	is(migrate(), '', 'it is empty');

	output_of(qw(ruby bin/rails db:drop db:create db:schema:load db:fixtures:load db:schema:dump));
	is(output_of(qw(sh -c), 'cat db/s*.*'), $schema, "Rails's own dump loads unchanged");
	like(
		$node->sql(<<~'SQL', $database), qr/^\d{14,}\nfixture$/, 'fixtures load');
		INSERT INTO orders DEFAULT VALUES RETURNING id;
		SELECT item FROM orders WHERE item IS NOT NULL;
		SQL
	converted_ok($node, $database);
	return;
}

framework_ok(
	'rails',
	js53 => [ 'snowflake_id()' => "snowflake_id('js53')" ],
	bigserial => [ ', id: :bigint, default: -> { "snowflake_id()" }' => '' ],
	prepare => \&prepare,
	example => [qw(ruby bin/rails runner script/example.rb)],
	check => \&check);

done_testing();
