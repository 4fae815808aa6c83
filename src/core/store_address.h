/*
 * store_address.h
 *		Reading the setting that says where the registry is.
 */
#ifndef SNOWFLAKE_STORE_ADDRESS_H
#define SNOWFLAKE_STORE_ADDRESS_H

#include "core/arith.h"

#define MAX_STORE_HOSTS 16
#define STORE_HOST_SIZE 272
#define STORE_PATH_SIZE 256
#define STORE_FILE_SIZE 1024

/* How long a host gets for one step, unless the address says otherwise. */
#define STORE_TIMEOUT_US (3 * US_PER_SECOND)

typedef enum StoreKind
{
	STORE_POSTGRES,
	STORE_ZOOKEEPER,
	STORE_ETCD
} StoreKind;

#define STORE_KIND_COUNT (STORE_ETCD + 1)

/* For PostgreSQL only "kind" is set, as the text is libpq's to read. */
typedef struct StoreAddress
{
	StoreKind kind;
	int host_count;
	char hosts[MAX_STORE_HOSTS][STORE_HOST_SIZE]; /* each is "host:port" */
	char path[STORE_PATH_SIZE]; /* with a slash at its start, not at its end */
	int64_t timeout_us;

	/* Each is empty if it is not given.  ca_file turns TLS on. */
	char ca_file[STORE_FILE_SIZE];
	char cert_file[STORE_FILE_SIZE];
	char key_file[STORE_FILE_SIZE];
	char credentials_file[STORE_FILE_SIZE];
} StoreAddress;

extern const char *const store_names[STORE_KIND_COUNT];

extern const char *store_address_parse(const char *text, StoreAddress *address);

#endif
