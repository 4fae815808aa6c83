/*
 * host_name_test.c
 *		Which host names give cause to doubt their number.
 */
#include <stdlib.h>
#include <string.h>

#include "core/host_name.h"
#include "tap.h"

#define DRAWS 10000
#define KUBERNETES "bcdfghjklmnpqrstvwxz2456789"

static bool
looks(const char *name, const char *expected)
{
	const char *doubt = host_name_doubt(name);

	return strcmp(doubt != NULL ? doubt : "assigned", expected) == 0;
}

/* The names are separated by spaces.  Case and a domain change nothing. */
static void
all_look(const char *expected, const char *names)
{
	char name[128];
	char other[256];
	int length;

	for (; sscanf(names, "%127s%n", name, &length) == 1; names += length)
	{
		snprintf(other, sizeof(other), "%s.ip-10-0-0-1.x2kq7.example", name);
		for (char *c = other; *c != '\0'; c++)
			*c = (char) (*c >= 'a' && *c <= 'z' ? *c - 'a' + 'A' : *c);
		ok(looks(name, expected) && looks(other, expected), name);
	}
}

/* Fill each "*" of a pattern at random.  How many such names look random? */
static int
caught(const char *pattern, const char *alphabet)
{
	int count = 0;

	for (int i = 0; i < DRAWS; i++)
	{
		char name[128];

		snprintf(name, sizeof(name), "%s", pattern);
		for (char *c = name; (c = strchr(c, '*')) != NULL;)
			*c = alphabet[(size_t) rand() % strlen(alphabet)];
		count += looks(name, "random");
	}
	return count;
}

static void
test_odd_names(void)
{
	char name[300];

	ok(looks("", "assigned") && looks(".", "assigned") &&
		   looks("----", "assigned") && looks("-0", "assigned"),
	   "empty words");

	memset(name, 'x', sizeof(name));
	(void) snprintf(name + 280, sizeof(name) - 280, "-10-0-0-12");
	ok(looks(name, "like an address"), "an overlong name is judged by its end");
}

int
main(void)
{
	all_look("assigned",
			 "db-3 db3 3 pg-node03 dc1db2 dc01db02 psql-0 psql2 "
			 "cluster-example-2 acid-minimal-cluster-0 my-release-postgresql-0 "
			 "shop-prod-psql-0 shop-x7bq-0 prod-pgdb2 eu-srv24 pg-15-2 pg-15-1-2 "
			 "1-2-3 us-east-1-db-2 pg-3f4e9a1b7c02-1 face1 db-1023 "
			 "aks-pool1-12345678-vmss000002");
	all_look("random",
			 "3f4e9a1b7c02 3f4e9adb7c02 314159265358 pg-7d9f8c6b5-x2kq7 "
			 "pg-7d9f8c6b5-xdbq7 pg-x2kq7 pg-xwkq7 i-0123456789abcdef0 i-1a2b3c45 "
			 "123e4567-e89b-12d3-a456-426614174000 hippo-instance1-x7bq-0 "
			 "hippo-00-4c95-0");
	all_look("like an address",
			 "ip-10-0-0-12 ec2-203-0-113-25 10-0-0-12 host192-168-1-7");
	ok(looks("10.0.0.12", "like an address"), "10.0.0.12");
	test_odd_names();

	srand(1);
	is(caught("************", "0123456789abcdef"), DRAWS, "every container");
	is(caught("pg-7d9f8c6b5-*****", KUBERNETES), DRAWS,
	   "every Deployment's pod");
	ok(caught("pg-*****", KUBERNETES) > DRAWS * 0.97, "97% of a DaemonSet's");
	ok(caught("hippo-instance1-****-0", KUBERNETES) > DRAWS * 0.97,
	   "97% of Crunchy's");
	return done_testing();
}
