/*
 * gateway.h
 *		Calling one of etcd's hosts, as the user of the credentials_file.
 */
#ifndef SNOWFLAKE_ETCD_GATEWAY_H
#define SNOWFLAKE_ETCD_GATEWAY_H

#include "server/store.h"
#include "stores/etcd/json.h"

#define NOT_ETCD "the answer is not etcd's"

typedef struct Call
{
	const char *path;
	const char *request;
	bool repeatable; /* may it be sent a second time? */
} Call;

/* Both return NULL, or why they failed. */
extern const char *gateway_open(const Visit *new_visit);
extern const char *gateway_call(const char *host, const Call *call,
								JsonbValue **answer);
extern void gateway_close(void);

#endif
