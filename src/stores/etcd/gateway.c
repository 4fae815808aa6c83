/*
 * gateway.c
 *		Calling one of etcd's hosts, as the user of the credentials_file.
 *
 * etcd gives an auth token in return for a password.  Checking the password costs
 * it far more than the rest of a visit, so the auth token is kept from one visit
 * to the next, until a call fails or the address or the credentials change.
 */
#include "postgres.h"

#include "utils/memutils.h"

#include "stores/etcd/gateway.h"
#include "stores/etcd/http.h"

#define HTTP_OK 200
#define HTTP_NOT_FOUND 404

/* How etcd's own errors begin. */
#define ETCD_ERROR "etcdserver: "
#define AUTH_IS_OFF ETCD_ERROR "authentication is not enabled"

static const Visit *visit;

/*
 * These two are in TopMemoryContext.  The header is NULL before we have logged
 * in, and empty if etcd has said that there is no need.
 */
static char *auth_header;
static char *auth_scope; /* the address and credentials that it is for */

static void
keep(char **kept, const char *text)
{
	if (*kept != NULL)
		pfree(*kept);
	*kept = text ? MemoryContextStrdup(TopMemoryContext, text) : NULL;
}

/*
 * Say why an answer is not a success.  We quote only etcd's own errors, as
 * another program might repeat our request, with the password in it.
 */
static const char *
explain(const HttpAnswer *http, const JsonbValue *json)
{
	static const struct
	{
		const char *sign;
		const char *cause;
	} known[] = {
		{ETCD_ERROR "user name is empty",
		 "authentication is on, so the address needs a credentials_file"},
		{"CommonName of client sending a request against gateway",
		 "with authentication on, etcd's gateway refuses a client certificate that has a common name (CN)"},
		{"\"message\":\"connection ",
		 "etcd's gateway could not reach etcd itself, as when etcd's certificate is not valid for a client too"},
	};
	const char *message = json_as_text(json_field(json, "message"));

	for (size_t i = 0; i < lengthof(known); i++)
		if (strstr(http->body, known[i].sign) != NULL)
			return known[i].cause;
	if (message != NULL &&
		strncmp(message, ETCD_ERROR, strlen(ETCD_ERROR)) == 0)
		return message;
	if (http->status == HTTP_NOT_FOUND)
		return "this is not the client port of etcd 3.4 or later, or enable-grpc-gateway is off (HTTP status 404)";
	if (http->status != HTTP_OK)
		return psprintf("the request failed with HTTP status %ld",
						http->status);
	return NOT_ETCD;
}

/* Send a call once.  *answer is set to any JSON that comes back, or to NULL. */
static const char *
send_call(const char *host, const Call *call, JsonbValue **answer)
{
	const char *const headers[] = {
		"Content-Type: application/json",
		/* With this, a host without a leader says so instead of waiting. */
		"Grpc-Metadata-Hasleader: true",
		auth_header != NULL && auth_header[0] != '\0' ? auth_header : NULL,
		NULL};
	HttpRequest request = {host, call->path, headers, call->request};
	HttpAnswer http;
	const char *problem = http_post(&request, &http);

	*answer = NULL;
	if (problem != NULL)
		return problem;

	/*
	 * "No such key" is an answer with nothing but a header.  Without this check,
	 * any web server's "{}" would say that every number is unused.
	 */
	*answer = json_parse(http.body);
	if (http.status != HTTP_OK ||
		!json_as_revision(json_field(json_field(*answer, "header"),
									 "revision")))
		return explain(&http, *answer);
	return NULL;
}

static const char *
log_in(const char *host)
{
	Call call = {.path = "/v3/auth/authenticate",
				 .request = psprintf("{\"name\":%s,\"password\":%s}",
									 json_from_text(visit->user),
									 json_from_text(visit->password))};
	JsonbValue *answer;
	const char *problem = send_call(host, &call, &answer);
	const char *token = json_as_text(json_field(answer, "token"));

	/* This lets a fleet get its credentials before authentication is turned on. */
	if (problem != NULL && strcmp(problem, AUTH_IS_OFF) == 0)
	{
		keep(&auth_header, "");
		return NULL;
	}
	if (problem != NULL)
		return problem;
	if (token == NULL || strpbrk(token, "\r\n") != NULL)
		return NOT_ETCD;
	keep(&auth_header, psprintf("Authorization: %s", token));
	return NULL;
}

static const char *
log_in_and_send(const char *host, const Call *call, JsonbValue **answer)
{
	const char *problem = NULL;

	*answer = NULL;
	if (visit->user != NULL && auth_header == NULL)
		problem = log_in(host);
	if (problem == NULL)
		problem = send_call(host, call, answer);
	if (problem != NULL)
		keep(&auth_header, NULL);
	return problem;
}

const char *
gateway_call(const char *host, const Call *call, JsonbValue **answer)
{
	bool was_logged_in = auth_header != NULL;
	const char *problem = log_in_and_send(host, call, answer);

	/* An auth token can expire, and etcd's releases differ in how they say so. */
	if (problem != NULL && *answer != NULL && was_logged_in && call->repeatable)
		problem = log_in_and_send(host, call, answer);
	return problem;
}

const char *
gateway_open(const Visit *new_visit)
{
	char *scope = psprintf("%s\n%s:%s", new_visit->setting,
						   new_visit->user ? new_visit->user : "",
						   new_visit->user ? new_visit->password : "");

	if (auth_scope == NULL || strcmp(auth_scope, scope) != 0)
	{
		keep(&auth_header, NULL);
		keep(&auth_scope, scope);
	}
	visit = new_visit;
	return http_open(visit);
}

void
gateway_close(void)
{
	http_close();
	visit = NULL;
}
