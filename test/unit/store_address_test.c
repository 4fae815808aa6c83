/*
 * store_address_test.c
 *		The registry's address, as people type it.
 */
#include "core/store_address.h"

#include <string.h>

#include "tap.h"

static StoreAddress address;

static void
reads(const char *text, StoreKind kind, const char *last_host, const char *path)
{
	ok(store_address_parse(text, &address) == NULL && address.kind == kind &&
		   strcmp(address.hosts[max64(address.host_count - 1, 0)], last_host) ==
			   0 &&
		   strcmp(address.path, path) == 0,
	   text);
}

static void
refuses(const char *text, const char *words)
{
	const char *problem = store_address_parse(text, &address);

	ok(problem != NULL && strstr(problem, words) != NULL &&
		   strstr(problem, "s3cret") == NULL,
	   text);
}

int
main(void)
{
	reads("host=a password=x://y", STORE_POSTGRES, "", "");
	reads("postgresql://u:p@a/db", STORE_POSTGRES, "", "");
	reads("postgres://a/db", STORE_POSTGRES, "", "");
	reads("zookeeper://a:1,b/x/y", STORE_ZOOKEEPER, "b:2181", "/x/y");
	reads(" ZooKeeper://a:1 , b:2 /x/ ", STORE_ZOOKEEPER, "b:2", "/x");
	reads("etcd://[::1]/x", STORE_ETCD, "[::1]:2379", "/x");

	reads("etcd://[::1]:5/x?CA-File= /a@b &credentials_file=c&timeout=9",
		  STORE_ETCD, "[::1]:5", "/x");
	ok(strcmp(address.ca_file, "/a@b") == 0 &&
		   strcmp(address.credentials_file, "c") == 0 &&
		   address.timeout_us == 9 * US_PER_SECOND,
	   "its options are read");

	refuses("zk://a/x", "unknown scheme");
	refuses("https://u:s3cret@a/x", "unknown scheme");
	refuses("etcd://u:s3cret@a/x", "credentials_file");
	refuses("etcd://u:s3/cret@a/x", "credentials_file");
	refuses("etcd://a/x?password=s3cret", "the options");
	refuses("etcd://a/x?s3cret", "name=value");
	refuses("etcd:///x", "host:port");
	refuses("etcd://a,/x", "host:port");
	refuses("etcd://a b/x", "host:port");
	refuses("etcd://a:/x", "host:port");
	refuses("etcd://a:65536/x", "host:port");
	refuses("etcd://[::1/x", "host:port");
	refuses("etcd://a,a,a,a,a,a,a,a,a,a,a,a,a,a,a,a,a/x", "more than 16");
	refuses("etcd://a", "needs a path");
	refuses("etcd://a/?timeout=1", "needs a path");
	refuses("etcd://a/x//y", "between its slashes");
	refuses("etcd://a/x y", "between its slashes");
	refuses("etcd://a/x?timeout=0", "seconds");
	refuses("etcd://a/x?ca_file=a&cert_file=b", "needs all of");
	refuses("etcd://a/x?key_file=a&cert_file=b", "needs all of");
	return done_testing();
}
