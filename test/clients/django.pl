# docs/recipes/django.md, with Django and Django REST framework.

use strict;
use warnings FATAL => 'all';

use Snowflake::Framework qw(django_project framework_ok migrate);
use Snowflake::Recipe qw(:all);
use Test::More;

my @manage = qw(python manage.py);
my @shell = (@manage, qw(shell --no-imports --command));

sub check
{
	my ($node, $database) = @_;
	my $rows = 'SELECT md5(array_agg(orders ORDER BY id)::text) FROM orders';
	my $before = $node->sql($rows, $database);

	is(output_of(@manage, 'makemigrations'), 'No changes detected', 'it is empty');

	output_of(@manage, qw(dumpdata shop --output fixture.json));
	$node->sql('TRUNCATE orders', $database);
	output_of(@manage, qw(loaddata fixture.json));
	is($node->sql($rows, $database), $before, 'fixtures load');

	save('shop/tests.py', <<~'PYTHON');
		from django.db import connection
		from django.test import TestCase
		from shop.models import Order
		class OrderTest(TestCase):
		    def test_key(self):
		        print(connection.settings_dict["NAME"], Order.objects.create(item="tea").id)
		PYTHON
	like(output_of(@manage, 'test'), qr/^test_$database \d{14,}$/m, "Django's test database makes IDs");

	is(output_of(@shell, <<~'PYTHON'), 'False True int str', 'the catches are as described');
		from rest_framework.serializers import BigIntegerField, PrimaryKeyRelatedField
		from shop.models import Order
		fields = [PrimaryKeyRelatedField(read_only=True, pk_field=f) for f in (None, BigIntegerField())]
		print(Order().id is None, Order()._state.adding,
		      *(type(f.to_representation(Order.objects.first())).__name__ for f in fields))
		PYTHON
	return;
}

framework_ok(
	'django',
	js53 => [ '=SnowflakeId()' => '=SnowflakeId(models.Value("js53"))' ],
	bigserial => [
		'id = models.BigIntegerField' => 'id = models.BigAutoField',
		', db_default=SnowflakeId()' => ''
	],
	prepare => sub {
		django_project('app');
		migrate();
	},
	example => [ @shell, 'import shop.example' ],
	check => \&check);

done_testing();
