/*
 * etcd.c
 *		A registry in etcd, through the JSON gateway of its v3 API.
 *
 * A value's version is its mod_revision, which is zero for a missing key.  No key
 * is tied to an etcd lease, because a record must outlive its holder.
 *
 * A read is linearizable, which is etcd's default, so any host may answer it and
 * we try one after another.  A write is sent once, to the host that answered the
 * last read.  If it were sent again after a lost answer, it could fail its own
 * comparison, and we would report as not made a write that was made.
 */
#include "postgres.h"

#include "fmgr.h"

#include "stores/etcd/gateway.h"

PG_MODULE_MAGIC;

static const StoreAddress *address;

/* The host to ask first.  It outlasts a visit, so a silent host delays only one. */
static char preferred_host[STORE_HOST_SIZE];

static int
preferred_index(void)
{
	for (int i = 0; i < address->host_count; i++)
		if (strcmp(address->hosts[i], preferred_host) == 0)
			return i;
	return 0;
}

static void
prefer(int index)
{
	strlcpy(preferred_host, address->hosts[index % address->host_count],
			sizeof(preferred_host));
}

static char *
full_key(const char *key)
{
	return psprintf("%s/%s", address->path, key);
}

static const char *
read_at(const char *host, const char *key, StoredValue *value)
{
	Call call = {.path = "/v3/kv/range",
				 .request = psprintf("{\"key\":%s}", json_from_bytes(key)),
				 .repeatable = true};
	JsonbValue *answer;
	const char *problem = gateway_call(host, &call, &answer);
	const JsonbValue *pair = json_only_element(json_field(answer, "kvs"));
	const char *found_key = json_as_bytes(json_field(pair, "key"));
	const JsonbValue *base64 = json_field(pair, "value");
	const char *text = base64 ? json_as_bytes(base64) : "";
	int64 version = json_as_revision(json_field(pair, "mod_revision"));

	*value = (StoredValue){0};
	if (problem != NULL || (json_field(answer, "kvs") == NULL &&
							json_field(answer, "count") == NULL))
		return problem;
	if (found_key == NULL || strcmp(found_key, key) != 0 || text == NULL ||
		version == 0)
		return NOT_ETCD;

	*value = (StoredValue){.exists = true, .version = version};
	strlcpy(value->text, text, sizeof(value->text));
	return NULL;
}

static const char *
read_key(const char *key, StoredValue *value)
{
	const char *problems[MAX_STORE_HOSTS] = {0};
	int first = preferred_index();
	StringInfoData message;

	for (int n = 0; n < address->host_count; n++)
	{
		int i = (first + n) % address->host_count;

		problems[i] = read_at(address->hosts[i], full_key(key), value);
		if (problems[i] == NULL)
		{
			prefer(i);
			return NULL;
		}
	}

	initStringInfo(&message);
	appendStringInfo(&message, "could not read %s", key);
	for (int i = 0; i < address->host_count; i++)
		appendStringInfo(&message, "%s at %s: %s", i > 0 ? ";" : "",
						 address->hosts[i], problems[i]);
	return message.data;
}

static const char *
write_key(const char *key, const char *text, const StoredValue *seen,
		  bool *written)
{
	int index = preferred_index();
	char *json_key = json_from_bytes(full_key(key));
	Call call = {.path = "/v3/kv/txn"};
	JsonbValue *answer;
	const char *problem;

	Assert(!seen->exists || seen->version > 0);
	call.request =
		psprintf("{\"compare\":[{\"key\":%s,\"target\":\"MOD\",\"result\":\"EQUAL\",\"mod_revision\":\"%lld\"}],"
				 "\"success\":[{\"request_put\":{\"key\":%s,\"value\":%s}}]}",
				 json_key, seen->exists ? (long long) seen->version : 0LL,
				 json_key, json_from_bytes(text));

	problem = gateway_call(address->hosts[index], &call, &answer);
	*written = problem == NULL && json_is_true(json_field(answer, "succeeded"));
	if (problem == NULL)
		return NULL;

	/* A host that can read but not write must not be asked for ever. */
	prefer(index + 1);
	return psprintf("could not write %s at %s: %s", key, address->hosts[index],
					problem);
}

static const char *
begin(const Visit *visit)
{
	Assert(visit->address.host_count > 0);
	address = &visit->address;
	return gateway_open(visit);
}

static void
end(void)
{
	gateway_close();
	address = NULL;
}

const Store *
snowflake_store(void)
{
	static const KeyValues keys = {read_key, write_key};
	static const Store store = {STORE_INTERFACE, begin, end, .keys = &keys};

	return &store;
}
