/*
 * session.c
 *		A ZooKeeper session that lasts for one visit, on one connection.
 *
 * We try the hosts ourselves, and give the library one IP address at a time.
 * It must never connect again by itself, as zookeeper_interest() does once a
 * connection is lost.  That connection would bypass the relay, and so carry the
 * password without TLS.  Every failure therefore destroys the library's handle.
 */
#include "postgres.h"

#include <netdb.h>

#include "nodes/pg_list.h"

#include "server/clocks.h"
#include "stores/zookeeper/relay.h"
#include "stores/zookeeper/session.h"
#include "stores/zookeeper/tls.h"

/* How long a server gets to confirm the end of a session. */
#define FAREWELL_US (250 * US_PER_MS)

typedef struct Session
{
	const Visit *visit;
	SSL_CTX *tls;	   /* NULL without a ca_file */
	const char *host;  /* as the registry's address has it */
	zhandle_t *handle; /* NULL unless connecting or connected */
	bool pending;	   /* are we waiting for the greeting, or for an answer? */
	int code;		   /* the latest answer */
} Session;

static Session session;

/*
 * Which host to try first, and which of its IP addresses.  We stay with one that
 * works, so that a silent one delays only one visit.  That matters most in a
 * shutdown, which has no time for a second attempt.
 */
static int first_host = 0;
static int first_ip = 0;

zhandle_t *
session_handle(void)
{
	Assert(session.handle != NULL);
	return session.handle;
}

void
session_complete(int code)
{
	session.pending = false;
	session.code = code;
}

static void
note_event(zhandle_t *handle, int type, int state, const char *path,
		   void *context)
{
	if (type == ZOO_SESSION_EVENT && state == ZOO_CONNECTED_STATE)
		session_complete(ZOK);
}

static int64
step_deadline_us(void)
{
	return steady_clock_us() + session.visit->address.timeout_us;
}

static bool
has_connection(void)
{
	int state = zoo_state(session.handle);

	return state == ZOO_CONNECTING_STATE || state == ZOO_ASSOCIATING_STATE ||
		   state == ZOO_CONNECTED_STATE;
}

/* Drive the library until what is pending has come. */
static const char *
run(int64 deadline_us)
{
	const char *problem = NULL;

	session.pending = true;
	while (problem == NULL && session.pending)
	{
		struct timeval ping_time; /* of no use, as we are never idle */
		int socket;
		int interest;
		int code = ZCONNECTIONLOSS;

		if (session.visit->time_left_us(deadline_us) == 0)
			return NO_ANSWER;
		if (has_connection())
			code = zookeeper_interest(session.handle, &socket, &interest,
									  &ping_time);
		if (code == ZOK)
			code = zookeeper_process(session.handle, interest);

		if (code == ZNOTHING)
			problem = relay_exchange(deadline_us);
		else if (code != ZOK)
			problem = zerror(code);
	}
	return problem;
}

/* A server ends a session by itself if we cannot ask it to, only later. */
static void
disconnect(bool politely)
{
	if (session.handle == NULL)
		return;
	relay_stop_answers();
	(void) zookeeper_close(session.handle);
	session.handle = NULL;
	if (politely)
		(void) relay_exchange(steady_clock_us() + FAREWELL_US);
	relay_close();
}

static const char *
about_host(const char *problem)
{
	return psprintf("ZooKeeper at %s: %s", session.host, problem);
}

const char *
session_await(int queued, int *code)
{
	const char *problem =
		queued == ZOK ? run(step_deadline_us()) : zerror(queued);

	*code = session.code;
	if (problem == NULL)
		return NULL;

	disconnect(false);
	first_host = (first_host + 1) % session.visit->address.host_count;
	first_ip++;
	return about_host(problem);
}

/* The server answers requests in order, so there is no need to wait for this. */
static const char *
authenticate(void)
{
	char *identity =
		psprintf("%s:%s", session.visit->user, session.visit->password);
	int code = zoo_add_auth(session.handle, "digest", identity,
							(int) strlen(identity), NULL, NULL);

	return code == ZOK ? NULL : zerror(code);
}

static const char *
connect_to(const char *endpoint, const char *host_name)
{
	const Visit *visit = session.visit;
	int64 deadline_us = step_deadline_us();
	const char *problem;
	struct timeval ping_time;
	int socket;
	int interest;

	/* The library gives up after 2/3 of the session's time-out: later than we. */
	session.handle =
		zookeeper_init(endpoint, note_event,
					   (int) (2 * visit->address.timeout_us / US_PER_MS), NULL,
					   NULL, ZOO_NO_LOG_CLIENTENV);
	if (session.handle == NULL ||
		zookeeper_interest(session.handle, &socket, &interest, &ping_time) !=
			ZOK)
		return psprintf("could not connect: %m");

	problem = relay_open(visit, socket, deadline_us);
	if (problem == NULL && session.tls != NULL)
		problem = relay_start_tls(session.tls, host_name);
	if (problem == NULL)
		problem = run(deadline_us);
	if (problem == NULL && visit->user != NULL)
		problem = authenticate();
	return problem;
}

/* List a host's IP addresses as the library wants them: IPv6 has no brackets. */
static const char *
resolve(const char *name, const char *port, List **endpoints)
{
	struct addrinfo hints = {.ai_socktype = SOCK_STREAM};
	struct addrinfo *found;
	int error = getaddrinfo(name, port, &hints, &found);

	if (error != 0)
		return psprintf("could not look up the name: %s", gai_strerror(error));
	for (const struct addrinfo *each = found; each; each = each->ai_next)
	{
		char ip[NI_MAXHOST];

		if (getnameinfo(each->ai_addr, each->ai_addrlen, ip, sizeof(ip), NULL,
						0, NI_NUMERICHOST) == 0)
			*endpoints = lappend(*endpoints, psprintf("%s:%ld", ip,
													  strtol(port, NULL, 10)));
	}
	freeaddrinfo(found);
	return *endpoints == NIL ? "the name has no IP address" : NULL;
}

/* Try each IP address of session.host. */
static const char *
connect_to_host(void)
{
	const char *host = session.host;
	const char *colon = strrchr(host, ':');
	char *name = host[0] == '[' ? pnstrdup(host + 1, colon - host - 2) :
								  pnstrdup(host, colon - host);
	List *endpoints = NIL;
	const char *problem = resolve(name, colon + 1, &endpoints);

	for (int i = 0; i < list_length(endpoints); i++)
	{
		int ip = (first_ip + i) % list_length(endpoints);
		const char *failure = connect_to(list_nth(endpoints, ip), name);

		if (failure == NULL)
		{
			first_ip = ip;
			return NULL;
		}
		disconnect(false);
		if (problem == NULL || strstr(problem, failure) == NULL)
			problem =
				problem ? psprintf("%s, or %s", problem, failure) : failure;
	}
	return problem;
}

const char *
session_open(const Visit *visit)
{
	const StoreAddress *address = &visit->address;
	const char *problem = NULL;

	Assert(session.handle == NULL && session.tls == NULL);
	session.visit = visit;

	/* Level 0 silences the library, which would write to the server's log. */
	zoo_set_debug_level((ZooLogLevel) 0);

	/* To shuffle its one address, it would seed this process's random(). */
	zoo_deterministic_conn_order(true);

	if (address->ca_file[0] != '\0')
		problem = tls_load(address, &session.tls);
	if (problem != NULL)
		return problem;

	for (int i = 0; i < address->host_count; i++)
	{
		int host = (first_host + i) % address->host_count;
		const char *failure;

		/* A shutdown must not wait for the lookup of another name. */
		session.host = address->hosts[host];
		failure = visit->time_left_us(step_deadline_us()) > 0 ?
					  connect_to_host() :
					  NO_ANSWER;
		if (failure == NULL)
		{
			first_host = host;
			return NULL;
		}
		problem = problem ? psprintf("%s; at %s: %s", problem, session.host,
									 failure) :
							about_host(failure);
	}
	return problem;
}

void
session_close(void)
{
	disconnect(true);
	SSL_CTX_free(session.tls);
	session = (Session){0};
}
