/*
 * tls.h
 *		Setting up TLS from the files that the registry's address names.
 */
#ifndef SNOWFLAKE_ZOOKEEPER_TLS_H
#define SNOWFLAKE_ZOOKEEPER_TLS_H

#include <openssl/ssl.h>

#include "core/store_address.h"

/* Returns NULL, or why it failed.  The caller frees *context in either case. */
extern const char *tls_load(const StoreAddress *address, SSL_CTX **context);

/* A client's filter that accepts only this host.  NULL if out of memory. */
extern BIO *tls_filter(SSL_CTX *context, const char *host_name);

/* Why the last call on a chain of BIOs failed, or NULL if not because of TLS. */
extern const char *tls_problem(BIO *chain);

#endif
