/*
 * session.h
 *		A ZooKeeper session that lasts for one visit, on one connection.
 */
#ifndef SNOWFLAKE_ZOOKEEPER_SESSION_H
#define SNOWFLAKE_ZOOKEEPER_SESSION_H

#include <zookeeper/zookeeper.h>

#include "server/store.h"

/* Returns NULL, or why it failed.  session_close() follows in either case. */
extern const char *session_open(const Visit *visit);
extern void session_close(void);

/*
 * To make a request, call one of the library's zoo_a* functions with this
 * handle and a completion that calls session_complete().  Then pass its result
 * to session_await().  That returns NULL and sets *code to the server's verdict,
 * or says why there is none.  In that case the session is over.
 */
extern zhandle_t *session_handle(void);
extern void session_complete(int code);
extern const char *session_await(int queued, int *code);

#endif
