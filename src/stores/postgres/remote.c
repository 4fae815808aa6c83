/*
 * remote.c
 *		Running one query on another server, from a background worker.
 *
 * Each query gets a connection of its own.  That follows a failover for free,
 * lets one server answer more clients than max_connections, and cannot hold up
 * a smart shutdown when the other server is this one.  Nothing outlasts the
 * query's transaction, so a pooler may stand in between.
 *
 * All waiting is on the latch.  In that mode libpq has no time-outs and would
 * stay on a silent address for ever, so we try the addresses one by one.
 */
#include "postgres.h"

#include <limits.h>

#include "common/hashfn.h"
#include "libpq-fe.h"
#include "storage/latch.h"

#include "server/clocks.h"
#include "stores/postgres/hosts.h"
#include "stores/postgres/remote.h"

/* For each address, unless connect_timeout is given; and for each query. */
#define TIMEOUT_US (3 * US_PER_SECOND)

/*
 * Every request starts with these words.  They make sure that we hear the
 * warning of note_warning(), whatever the role's settings.  They also tell our
 * requests from those of other clients, who may not heed that warning.
 */
#define REQUEST_START \
	"SELECT snowflake_request.* FROM set_config('client_min_messages', 'warning', true), "

#define UNREPLICATED \
	"the registry's synchronous standby did not confirm the commit"

/* A connection, and what became of its last query. */
typedef struct Link
{
	const Visit *visit;
	PGconn *conn;
	bool timed_out;
	bool unreplicated;
} Link;

/* The first line of libpq's message.  It names hosts and roles, no password. */
static char *
connection_error(PGconn *conn)
{
	const char *message = PQerrorMessage(conn);

	return pnstrdup(message, strcspn(message, "\n"));
}

static char *
finish_connection(const Link *link, int64 timeout_us)
{
	int64 deadline_us = steady_clock_us() + timeout_us;
	PostgresPollingStatusType status = PGRES_POLLING_WRITING;
	PGconn *conn = link->conn;

	while (status != PGRES_POLLING_OK)
	{
		int event = status == PGRES_POLLING_READING ? WL_SOCKET_READABLE :
													  WL_SOCKET_WRITEABLE;

		if (PQstatus(conn) == CONNECTION_BAD)
			return connection_error(conn);
		if (!link->visit->await(PQsocket(conn), event, deadline_us))
			return psprintf("connection to \"%s\", port %s timed out",
							PQhost(conn), PQport(conn));
		status = PQconnectPoll(conn);
	}
	return NULL;
}

/*
 * A commit whose wait for a synchronous standby is cancelled still succeeds,
 * with a warning, though a failover could take it back.  That warning has no
 * code of its own, and its words may be translated, so we go by its source.
 */
static void
note_warning(void *arg, const PGresult *warning)
{
	const char *file = PQresultErrorField(warning, PG_DIAG_SOURCE_FILE);

	if (file != NULL && strcmp(file, "syncrep.c") == 0)
		((Link *) arg)->unreplicated = true;
}

static char *
take_result(PGconn *conn, const PGresult *result, RemoteQuery *query)
{
	const char *code = PQresultErrorField(result, PG_DIAG_SQLSTATE);
	const char *message = PQresultErrorField(result, PG_DIAG_MESSAGE_PRIMARY);

	if (PQresultStatus(result) == PGRES_TUPLES_OK && PQntuples(result) == 1)
	{
		for (int i = 0; i < Min(PQnfields(result), REMOTE_MAX_VALUES); i++)
			query->results[i] = strtoll(PQgetvalue(result, 0, i), NULL, 10);
		return NULL;
	}
	if (code == NULL || strlen(code) != 5 || message == NULL)
		return connection_error(conn);
	query->sqlstate =
		MAKE_SQLSTATE(code[0], code[1], code[2], code[3], code[4]);
	return pstrdup(message);
}

/* The row comes before the commit, so it counts only once all has been read. */
static char *
run_query(Link *link, RemoteQuery *query)
{
	int64 deadline_us = steady_clock_us() + TIMEOUT_US;
	PGconn *conn = link->conn;
	char *problem = NULL;

	/* A short query fits in a new socket's buffer, so this does not block. */
	if (!PQsendQueryParams(conn, query->sql, query->parameter_count, NULL,
						   query->parameters, NULL, NULL, 0))
		return connection_error(conn);

	while (problem == NULL)
	{
		PGresult *result;

		if (PQisBusy(conn))
		{
			link->timed_out =
				!link->visit->await(PQsocket(conn), WL_SOCKET_READABLE,
									deadline_us);
			if (link->timed_out)
				return psprintf("\"%s\", port %s did not answer in time",
								PQhost(conn), PQport(conn));
			if (!PQconsumeInput(conn))
				return connection_error(conn);
			continue;
		}

		result = PQgetResult(conn);
		if (result == NULL && link->unreplicated)
			return UNREPLICATED;
		if (result == NULL)
			return PQtransactionStatus(conn) == PQTRANS_IDLE ?
					   NULL :
					   connection_error(conn);
		problem = take_result(conn, result, query);
		PQclear(result);
	}
	return problem;
}

/*
 * Connect to one address, if its server can write.  Returns NULL, or why not.
 * The caller finishes the connection either way.
 *
 * target_session_attrs would go by what the server said at the start of the
 * session.  PgBouncer repeats that to its clients even after a promotion.
 */
static char *
open_link(Link *link, const char *conninfo, int64 timeout_us)
{
	RemoteQuery read_only = {
		.sql =
			"SELECT current_setting('transaction_read_only')::boolean::integer"};
	char *problem;

	link->conn = PQconnectStart(conninfo);
	if (link->conn == NULL)
		return "out of memory";
	PQsetNoticeReceiver(link->conn, note_warning, link);

	problem = finish_connection(link, timeout_us);
	if (problem == NULL)
		problem = run_query(link, &read_only);
	if (problem == NULL && read_only.results[0])
		return psprintf("\"%s\", port %s is read-only", PQhost(link->conn),
						PQport(link->conn));
	return problem;
}

/*
 * A backend that waits for a synchronous standby does not notice that its
 * client has gone, and keeps its connection slot and its locks.  Cancel the
 * overdue ones of lease workers, and return whether there were any.
 *
 * PQcancel() could block for ever, and cannot reach those of an earlier visit.
 */
static bool
cancel_stuck_commits(const Visit *visit, const char *conninfo, int64 timeout_us)
{
	RemoteQuery cancel = {
		.sql =
			"SELECT count(pg_cancel_backend(pid)) FROM pg_stat_activity "
			"WHERE wait_event = 'SyncRep' AND usename = current_user "
			"AND starts_with(query, $1) AND query_start < now() - interval '2 s'",
		.parameter_count = 1,
		.parameters = {REQUEST_START},
	};
	Link link = {.visit = visit};

	if (open_link(&link, conninfo, timeout_us) == NULL)
		(void) run_query(&link, &cancel);
	PQfinish(link.conn);
	return cancel.results[0] > 0;
}

/* Returns NULL, or why the query failed.  It is sent if the address is of use. */
static char *
run_at(const Visit *visit, const char *conninfo, int64 timeout_us,
	   RemoteQuery *query)
{
	Link link = {.visit = visit};
	char *problem = open_link(&link, conninfo, timeout_us);

	query->sent = problem == NULL;
	if (query->sent)
		problem = run_query(&link, query);
	PQfinish(link.conn);

	/* A lock that we could not get may be that of our own last request. */
	if (query->sent &&
		(link.timed_out || query->sqlstate == ERRCODE_LOCK_NOT_AVAILABLE) &&
		cancel_stuck_commits(visit, conninfo, timeout_us))
		return UNREPLICATED;
	return problem;
}

/*
 * Run the query on the first writable address.  Returns NULL, or why it failed.
 *
 * An old primary whose synchronous standby has been promoted still looks
 * writable, but commits nothing, and would hide the new primary.  So after a
 * commit that was not replicated we start at the next address, for as long as
 * that works.  A mere delay is no such reason: the next address could be a stale
 * copy of the registry.
 */
char *
remote_run(const Visit *visit, RemoteQuery *query)
{
	static uint32 last_setting = 0;
	static int first = 0;
	uint32 setting = hash_bytes((const unsigned char *) visit->setting,
								(int) strlen(visit->setting));
	char *problem = NULL;

	if (setting != last_setting)
		first = 0;
	last_setting = setting;
	query->sql = psprintf(REQUEST_START "(%s) snowflake_request", query->sql);

	/* The second round takes the addresses that the first one has passed over. */
	for (int round = 0; round < 2; round++)
	{
		int end = round == 0 ? INT_MAX : first;
		Hosts hosts;
		char *failure = hosts_parse(visit->setting, &hosts);
		int64 timeout_us = hosts.timeout_s > 0 ?
							   min64(hosts.timeout_s, 3600) * US_PER_SECOND :
							   TIMEOUT_US;

		if (failure != NULL)
			return failure;

		for (int n = 0; n < end; n++)
		{
			char *conninfo;

			/* A name lookup cannot be interrupted, so start none too late. */
			if (visit->time_left_us(steady_clock_us() + timeout_us) == 0)
				return "the server is shutting down";
			conninfo = hosts_next(&hosts);
			if (conninfo == NULL)
				break;
			if (round == 0 && n < first)
				continue;

			failure = run_at(visit, conninfo, timeout_us, query);
			if (query->sent)
			{
				if (failure != NULL && strcmp(failure, UNREPLICATED) == 0)
					first = n + 1;
				else if (failure != NULL || n < first)
					first = 0;
				return failure;
			}
			problem = problem ? psprintf("%s; %s", problem, failure) : failure;
		}
	}
	Assert(problem != NULL);
	return problem;
}
