/*
 * relay.c
 *		Carrying bytes between ZooKeeper's client library and a server.
 *
 * The library cannot be left alone with its socket.  Debian builds it without
 * TLS, and other builds do not check the server's name.  It also waits for the
 * server when it closes a session, which would hold up a shutdown.
 *
 * It has no hook for another transport, so we take over the connection that it
 * has begun, and put one end of a socket pair under its descriptor:
 *
 *		library -- socket pair -- relay_exchange() -- [TLS] -- TCP -- server
 */
#include "postgres.h"

#include <openssl/err.h>
#include <sys/socket.h>
#include <unistd.h>

#include "storage/latch.h"

#include "stores/zookeeper/relay.h"
#include "stores/zookeeper/tls.h"

/* This much always fits into an empty socket pair. */
#define CHUNK_SIZE 4096

typedef struct Relay
{
	const Visit *visit;
	BIO *server;	  /* the TCP connection, behind a filter if it has TLS */
	pgsocket library; /* our end of the socket pair */
	bool answered;	  /* has the server sent anything yet? */
} Relay;

static Relay relay = {.library = PGINVALID_SOCKET};

static const char *
await_connection(pgsocket socket, int64 deadline_us)
{
	int error = 0;
	socklen_t size = sizeof(error);

	if (!relay.visit->await(socket, WL_SOCKET_WRITEABLE, deadline_us))
		return NO_ANSWER;
	if (getsockopt(socket, SOL_SOCKET, SO_ERROR, &error, &size) != 0)
		error = errno;
	return error != 0 ? pstrdup(strerror(error)) : NULL;
}

/* Take over a socket that is connecting.  relay_close() must follow. */
const char *
relay_open(const Visit *visit, pgsocket library_socket, int64 deadline_us)
{
	const char *problem;
	pgsocket server_socket;
	pgsocket pair[2];

	Assert(relay.server == NULL && relay.library == PGINVALID_SOCKET);
	relay.visit = visit;
	problem = await_connection(library_socket, deadline_us);
	if (problem != NULL)
		return problem;

	server_socket = dup(library_socket);
	if (server_socket == PGINVALID_SOCKET)
		return psprintf("could not duplicate a socket: %m");
	relay.server = BIO_new_socket(server_socket, BIO_CLOSE);
	if (relay.server == NULL)
	{
		close(server_socket);
		return "out of memory";
	}

	if (socketpair(AF_UNIX, SOCK_STREAM, 0, pair) != 0)
		return psprintf("could not create a socket pair: %m");
	relay.library = pair[0];
	if (!pg_set_noblock(pair[0]) || !pg_set_noblock(pair[1]) ||
		dup2(pair[1], library_socket) < 0)
		problem = psprintf("could not set up a socket pair: %m");
	close(pair[1]);
	return problem;
}

/* The handshake comes with the first exchange, before any of its bytes. */
const char *
relay_start_tls(SSL_CTX *context, const char *host_name)
{
	BIO *filter = tls_filter(context, host_name);

	if (filter == NULL)
		return "could not set up TLS for this name";
	relay.server = BIO_push(filter, relay.server);
	return NULL;
}

/* After a read or write that moved nothing: wait, or say why it is no use. */
static const char *
await_server(int64 deadline_us)
{
	const char *problem;

	if (BIO_should_retry(relay.server))
		return relay.visit->await((pgsocket) BIO_get_fd(relay.server, NULL),
								  BIO_should_read(relay.server) ?
									  WL_SOCKET_READABLE :
									  WL_SOCKET_WRITEABLE,
								  deadline_us) ?
				   NULL :
				   NO_ANSWER;

	problem = tls_problem(relay.server);
	if (problem != NULL)
		return problem;
	return relay.answered ?
			   "the connection was closed" :
			   "it hung up (no quorum, too many clients, or TLS expected)";
}

static const char *
forward_requests(int64 deadline_us)
{
	char chunk[CHUNK_SIZE];
	const char *problem = NULL;
	ssize_t length;

	while (problem == NULL &&
		   (length = recv(relay.library, chunk, sizeof(chunk), 0)) > 0)
		for (int sent = 0; problem == NULL && sent < length;)
		{
			int count =
				BIO_write(relay.server, chunk + sent, (int) length - sent);

			if (count > 0)
				sent += count;
			else
				problem = await_server(deadline_us);
		}
	return problem;
}

static const char *
forward_answer(int64 deadline_us)
{
	char chunk[CHUNK_SIZE];
	int length;

	while ((length = BIO_read(relay.server, chunk, sizeof(chunk))) <= 0)
	{
		const char *problem = await_server(deadline_us);

		if (problem != NULL)
			return problem;
	}

	/*
	 * The library takes any bytes for a greeting, and would go on to send the
	 * password.  A real greeting starts with its small length, high byte first.
	 */
	if (!relay.answered && chunk[0] != 0)
		return "it does not speak ZooKeeper's protocol, or expects TLS";
	relay.answered = true;

	if (send(relay.library, chunk, length, 0) != length)
		return psprintf("could not write to a socket pair: %m");
	return NULL;
}

/*
 * Send the server all that the library has written, and give the library the
 * next bytes that come back.  It must have read the earlier ones.
 */
const char *
relay_exchange(int64 deadline_us)
{
	const char *problem;

	Assert(relay.server != NULL);
	ERR_clear_error();
	problem = forward_requests(deadline_us);
	return problem != NULL ? problem : forward_answer(deadline_us);
}

/* From now on the library reads an end of file, so it never waits. */
void
relay_stop_answers(void)
{
	if (relay.library != PGINVALID_SOCKET)
		(void) shutdown(relay.library, SHUT_WR);
}

void
relay_close(void)
{
	BIO_free_all(relay.server);
	if (relay.library != PGINVALID_SOCKET)
		close(relay.library);
	relay = (Relay){.library = PGINVALID_SOCKET};
}
