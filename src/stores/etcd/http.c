/*
 * http.c
 *		Sending one HTTP request at a time, with libcurl.
 *
 * The requests of a visit share their connections, and http_close() ends them.
 * A request is sent at most once, and gets the address's timeout for everything
 * from the name lookup to the end of the answer.
 */
#include "postgres.h"

#include <curl/curl.h>
#include <signal.h>
#include <unistd.h>

#include "storage/ipc.h"
#include "storage/pmsignal.h"

#include "server/clocks.h"
#include "stores/etcd/http.h"

/* An answer with a record takes 1 kB.  One with a token can take a few. */
#define MAX_ANSWER_BYTES 16384

/*
 * libcurl may wait on several sockets at once, so it does the waiting.  It does
 * not know our latch, and this is how long a shutdown can go unnoticed.
 */
#define LONGEST_POLL_MS 50

static const Visit *visit;
static CURL *curl;
static CURLM *multi;
static char curl_message[CURL_ERROR_SIZE];

static const char *unsent;
static char received[MAX_ANSWER_BYTES + 1];
static size_t received_bytes;

/*
 * If a connection that has been used before closes without an answer, libcurl
 * sends the request again.  A write would then lose against itself, and we would
 * report that it had not been made.  So libcurl gets the body from here, where it
 * cannot go back, and gives up with CURLE_SEND_FAIL_REWIND instead.
 */
static size_t
give_body(char *buffer, size_t size, size_t count, void *unused)
{
	size_t bytes = strnlen(unsent, size * count);

	memcpy(buffer, unsent, bytes);
	unsent += bytes;
	return bytes;
}

/* Taking less than is offered ends the request with CURLE_WRITE_ERROR. */
static size_t
take_answer(char *buffer, size_t size, size_t count, void *unused)
{
	size_t bytes = Min(size * count, MAX_ANSWER_BYTES - received_bytes);

	memcpy(received + received_bytes, buffer, bytes);
	received_bytes += bytes;
	return bytes;
}

static bool
uses_tls(void)
{
	return visit->address.ca_file[0] != '\0';
}

/*
 * libcurl's own complaint would quote the name of a missing file, and people may
 * have put a secret where the name belongs.
 */
static const char *
set_tls_files(const StoreAddress *address)
{
	const struct
	{
		const char *name;
		const char *path;
		CURLoption option;
	} files[] = {
		{"ca_file", address->ca_file, CURLOPT_CAINFO},
		{"cert_file", address->cert_file, CURLOPT_SSLCERT},
		{"key_file", address->key_file, CURLOPT_SSLKEY},
	};

	for (size_t i = 0; i < lengthof(files); i++)
	{
		if (files[i].path[0] == '\0')
			continue;
		if (access(files[i].path, R_OK) != 0)
			return psprintf("could not open the %s: %m", files[i].name);
		if (curl_easy_setopt(curl, files[i].option, files[i].path) != CURLE_OK)
			return psprintf("libcurl does not take the %s", files[i].name);
	}
	return NULL;
}

const char *
http_open(const Visit *new_visit)
{
	Assert(curl == NULL && multi == NULL);
	visit = new_visit;
	curl = curl_easy_init(); /* the first call also sets up the library */
	multi = curl ? curl_multi_init() : NULL;
	if (multi == NULL)
		return "could not start libcurl";

	curl_easy_setopt(curl, CURLOPT_POST, 1L);
	curl_easy_setopt(curl, CURLOPT_HTTP_VERSION, (long) CURL_HTTP_VERSION_1_1);
	curl_easy_setopt(curl, CURLOPT_READFUNCTION, give_body);
	curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, take_answer);
	curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, curl_message);
	curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);

	/* Use no proxy, whatever the environment says. */
	curl_easy_setopt(curl, CURLOPT_PROXY, "");

	/* Trust the ca_file alone, and never ask a terminal for a passphrase. */
	curl_easy_setopt(curl, CURLOPT_CAPATH, NULL);
	curl_easy_setopt(curl, CURLOPT_KEYPASSWD, "");
	curl_easy_setopt(curl, CURLOPT_SSLVERSION, (long) CURL_SSLVERSION_TLSv1_2);

#if CURL_AT_LEAST_VERSION(7, 87, 0)
	/* Leave a name lookup that has run out of time to end by itself. */
	curl_easy_setopt(curl, CURLOPT_QUICK_EXIT, 1L);
#endif
	return set_tls_files(&visit->address);
}

void
http_close(void)
{
	curl_easy_cleanup(curl);
	curl_multi_cleanup(multi);
	curl = NULL;
	multi = NULL;
	visit = NULL;
}

/*
 * Let libcurl do what it can without waiting.  It looks up names in a thread,
 * which inherits our signal mask and must not run the server's handlers.
 */
static CURLMcode
advance(void)
{
	sigset_t all;
	sigset_t before;
	CURLMcode code;
	int running;

	sigfillset(&all);
	sigprocmask(SIG_SETMASK, &all, &before);
	code = curl_multi_perform(multi, &running);
	sigprocmask(SIG_SETMASK, &before, NULL);
	return code;
}

/* Like curl_easy_perform(), but a shutdown cuts it short. */
static CURLcode
perform(void)
{
	int64 deadline_us = steady_clock_us() + visit->address.timeout_us;
	CURLcode result = CURLE_OPERATION_TIMEDOUT;
	CURLMcode code = curl_multi_add_handle(multi, curl);

	while (code == CURLM_OK && visit->time_left_us(deadline_us) > 0)
	{
		const CURLMsg *done;
		int queued;

		if (!PostmasterIsAlive())
			proc_exit(1);
		code = advance();
		done = curl_multi_info_read(multi, &queued);
		if (done != NULL)
		{
			result = done->data.result;
			break;
		}
		if (code == CURLM_OK)
			code = curl_multi_poll(multi, NULL, 0, LONGEST_POLL_MS, NULL);
	}

	/* This closes the connection if the request is unfinished. */
	curl_multi_remove_handle(multi, curl);
	return code == CURLM_OK ? result : CURLE_FAILED_INIT;
}

/*
 * A problem is logged whenever its words change, so we do not pass on those of
 * libcurl's messages that count milliseconds.
 */
static const char *
explain(CURLcode result)
{
	long os_error = 0;

	switch (result)
	{
		case CURLE_OPERATION_TIMEDOUT:
			return "no answer in time";
		case CURLE_COULDNT_CONNECT:
			curl_easy_getinfo(curl, CURLINFO_OS_ERRNO, &os_error);
			return psprintf("could not connect: %s", strerror((int) os_error));
		case CURLE_SEND_FAIL_REWIND:
			return "the connection closed without an answer";
		case CURLE_GOT_NOTHING:
		case CURLE_SEND_ERROR:
		case CURLE_RECV_ERROR:
			return psprintf("the connection closed without an answer, as when %s",
							uses_tls() ?
								"the client certificate is missing or refused" :
								"TLS is required and there is no ca_file");
		case CURLE_WRITE_ERROR:
			return "the answer is too long to be etcd's for a key of ours";
		case CURLE_UNSUPPORTED_PROTOCOL:
		case CURLE_WEIRD_SERVER_REPLY:
			return "the answer is not etcd's (not HTTP)";
		case CURLE_SSL_CACERT_BADFILE:
			return "the ca_file holds no certificate in PEM form";
		case CURLE_SSL_CERTPROBLEM:
			return "the cert_file and key_file must be a matching pair in PEM form, without a passphrase";
		case CURLE_SSL_CONNECT_ERROR:
		case CURLE_PEER_FAILED_VERIFICATION:
			return psprintf("TLS failed: %s", curl_message);
		default:
			return curl_easy_strerror(result);
	}
}

/* Returns NULL if memory has run out. */
static struct curl_slist *
make_header_list(const char *const *lines)
{
	/* An empty value turns off the wait for "100 Continue". */
	struct curl_slist *list = curl_slist_append(NULL, "Expect:");

	for (; list != NULL && *lines != NULL; lines++)
		if (curl_slist_append(list, *lines) == NULL)
		{
			curl_slist_free_all(list);
			return NULL;
		}
	return list;
}

/* After a failure, the host may or may not have acted on the request. */
const char *
http_post(const HttpRequest *request, HttpAnswer *answer)
{
	char *url = psprintf("%s://%s%s", uses_tls() ? "https" : "http",
						 request->host, request->path);
	struct curl_slist *headers = make_header_list(request->headers);
	CURLcode result = headers ? curl_easy_setopt(curl, CURLOPT_URL, url) :
								CURLE_OUT_OF_MEMORY;

	unsent = request->body;
	received_bytes = 0;
	curl_easy_setopt(curl, CURLOPT_HTTPHEADER, headers);
	curl_easy_setopt(curl, CURLOPT_POSTFIELDSIZE, (long) strlen(unsent));
	if (result == CURLE_OK)
		result = perform();
	curl_easy_setopt(curl, CURLOPT_HTTPHEADER, NULL);
	curl_slist_free_all(headers);
	if (result != CURLE_OK)
		return explain(result);

	received[received_bytes] = '\0';
	answer->body = received;
	curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &answer->status);
	return NULL;
}
