/*
 * remote.c
 *		Running one query on another server, from a background worker.
 *
 * Each query gets a connection of its own.  That follows a failover for free,
 * lets one server answer more clients than max_connections, and cannot hold up
 * a smart shutdown when the other server is this one.
 *
 * All waiting is on the latch.  In that mode libpq has no time-outs and would
 * stay on a silent host for ever, so we try a list's hosts one by one.
 */
#include "postgres.h"

#include "libpq-fe.h"
#include "storage/latch.h"

#include "server/clocks.h"
#include "stores/postgres/remote.h"

/* For each host, unless connect_timeout is given; and again for the query. */
#define TIMEOUT_US (3 * US_PER_SECOND)

/* Well above the number of options that libpq has. */
#define MAX_OPTIONS 128

static const char *
option_value(const PQconninfoOption *options, const char *keyword)
{
	for (; options->keyword != NULL; options++)
		if (strcmp(options->keyword, keyword) == 0 && options->val != NULL)
			return options->val;
	return "";
}

/* Element n of a list with commas, or NULL past its end. */
static char *
list_element(const char *list, int n)
{
	for (; n > 0; n--)
	{
		list = strchr(list, ',');
		if (list++ == NULL)
			return NULL;
	}
	return pnstrdup(list, strcspn(list, ","));
}

/* Can the option be a list, with an element for each host? */
static bool
is_per_host(const char *keyword)
{
	return strcmp(keyword, "host") == 0 || strcmp(keyword, "hostaddr") == 0 ||
		   strcmp(keyword, "port") == 0;
}

/* Start connecting to host n of the list.  NULL past its end. */
static PGconn *
start_connection(const PQconninfoOption *options, int n)
{
	/* Our defaults come first, so that the options override them. */
	const char *keywords[MAX_OPTIONS + 1] = {"fallback_application_name",
											 "target_session_attrs"};
	const char *values[MAX_OPTIONS + 1] = {"snowflake", "read-write"};
	int count = 2;
	bool exists = n == 0;

	for (; options->keyword != NULL && count < MAX_OPTIONS; options++)
	{
		const char *element;

		if (options->val == NULL)
			continue;
		element = is_per_host(options->keyword) ?
					  list_element(options->val, n) :
					  NULL;
		exists |= element != NULL;
		keywords[count] = options->keyword;
		values[count++] = element ? element : options->val;
	}
	return exists ? PQconnectStartParams(keywords, values, false) : NULL;
}

/* The first line of libpq's message.  It names hosts and roles, no password. */
static char *
connection_error(PGconn *conn)
{
	const char *message = PQerrorMessage(conn);

	return pnstrdup(message, strcspn(message, "\n"));
}

static char *
finish_connection(const Visit *visit, PGconn *conn, int64 timeout_us)
{
	int64 deadline_us = steady_clock_us() + timeout_us;
	PostgresPollingStatusType status = PGRES_POLLING_WRITING;

	while (status != PGRES_POLLING_OK)
	{
		if (PQstatus(conn) == CONNECTION_BAD)
			return connection_error(conn);
		if (!visit->await(PQsocket(conn),
						  status == PGRES_POLLING_READING ? WL_SOCKET_READABLE :
															WL_SOCKET_WRITEABLE,
						  deadline_us))
			return psprintf("connection to \"%s\", port %s timed out",
							PQhost(conn), PQport(conn));
		status = PQconnectPoll(conn);
	}
	return NULL;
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
run_query(const Visit *visit, PGconn *conn, RemoteQuery *query)
{
	int64 deadline_us = steady_clock_us() + TIMEOUT_US;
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
			if (!visit->await(PQsocket(conn), WL_SOCKET_READABLE, deadline_us))
				return psprintf("\"%s\", port %s did not answer in time",
								PQhost(conn), PQport(conn));
			if (!PQconsumeInput(conn))
				return connection_error(conn);
			continue;
		}

		result = PQgetResult(conn);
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
 * Has a slip moved the password to where messages quote it?  In a URI, an
 * unescaped "@" or "/" does, or a missing host.  Elsewhere an empty value does,
 * as in "user= password=secret".
 */
static bool
is_misread(const char *conninfo, const PQconninfoOption *options)
{
	const char *port = option_value(options, "port");

	for (const PQconninfoOption *option = options; option->keyword; option++)
		if (option->val != NULL && option->dispchar[0] != '*' &&
			strstr(option->val, "password=") != NULL)
			return true;

	return port[strspn(port, "0123456789, ")] != '\0' ||
		   (strstr(conninfo, "://") != NULL &&
			(strchr(option_value(options, "host"), '@') != NULL ||
			 strchr(option_value(options, "dbname"), '@') != NULL));
}

/* Run the query on the first writable host.  Returns NULL, or why it failed. */
char *
remote_run(const Visit *visit, RemoteQuery *query)
{
	const char *conninfo = visit->setting;

	/* libpq's own complaint could quote the password. */
	PQconninfoOption *options = PQconninfoParse(conninfo, NULL);
	char *problem = NULL;
	bool connected = false;
	int64 timeout_us;
	PGconn *conn;

	if (options == NULL || is_misread(conninfo, options))
	{
		PQconninfoFree(options);
		return "the connection string is not valid, or is a URI with characters that need percent-encoding";
	}

	timeout_us = strtol(option_value(options, "connect_timeout"), NULL, 10);
	timeout_us =
		timeout_us > 0 ? min64(timeout_us, 3600) * US_PER_SECOND : TIMEOUT_US;

	for (int n = 0; !connected && (conn = start_connection(options, n)); n++)
	{
		char *failure = finish_connection(visit, conn, timeout_us);

		connected = failure == NULL;
		if (connected)
			problem = run_query(visit, conn, query);
		else
			problem = problem ? psprintf("%s; %s", problem, failure) : failure;
		PQfinish(conn);
	}
	PQconninfoFree(options);
	return connected || problem ? problem : "out of memory";
}
