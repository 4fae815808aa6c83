/*
 * relay.h
 *		Carrying bytes between ZooKeeper's client library and a server.
 */
#ifndef SNOWFLAKE_ZOOKEEPER_RELAY_H
#define SNOWFLAKE_ZOOKEEPER_RELAY_H

#include <openssl/ssl.h>

#include "server/store.h"

#define NO_ANSWER "no answer in time"

/* There is one relay.  Calls that can fail return NULL, or why they did. */
extern const char *relay_open(const Visit *visit, pgsocket library_socket,
							  int64 deadline_us);
extern const char *relay_start_tls(SSL_CTX *context, const char *host_name);
extern const char *relay_exchange(int64 deadline_us);
extern void relay_stop_answers(void);
extern void relay_close(void);

#endif
