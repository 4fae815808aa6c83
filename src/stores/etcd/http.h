/*
 * http.h
 *		Sending one HTTP request at a time, with libcurl.
 */
#ifndef SNOWFLAKE_ETCD_HTTP_H
#define SNOWFLAKE_ETCD_HTTP_H

#include "server/store.h"

typedef struct HttpRequest
{
	const char *host; /* "host:port" */
	const char *path;
	const char *const *headers; /* lines without their ends, then NULL */
	const char *body;
} HttpRequest;

typedef struct HttpAnswer
{
	long status;
	const char *body; /* it lasts until the next request */
} HttpAnswer;

/* Both return NULL, or why they failed.  http_close() follows any http_open(). */
extern const char *http_open(const Visit *new_visit);
extern const char *http_post(const HttpRequest *request, HttpAnswer *answer);
extern void http_close(void);

#endif
