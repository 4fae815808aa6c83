/*
 * zookeeper.c
 *		A registry in ZooKeeper: each key is a node under the registry's path.
 *
 * The nodes are persistent, because a record must outlive its holder.  A write
 * names the version that was read, or creates the node, so the server refuses it
 * if another came first.  No request is ever sent twice.
 */
#include "postgres.h"

#include "fmgr.h"

#include "stores/zookeeper/session.h"

PG_MODULE_MAGIC;

static const Visit *visit;

static char *
node_path(const char *key)
{
	return psprintf("%s/%s", visit->address.path, key);
}

/* ZooKeeper takes any password, so a wrong one shows only as a refusal. */
static const char *
refusal(const char *action, const char *key, int code)
{
	const char *reason = zerror(code);

	if (code == ZNOAUTH || code == ZSESSIONCLOSEDREQUIRESASLAUTH)
		reason =
			visit->user != NULL ?
				"permission denied; check the user and password in the credentials_file, and the ACL" :
				"permission denied; name a credentials_file, or check the ACL";
	return psprintf("ZooKeeper refused to %s the key %s under the registry's path: %s",
					action, key, reason);
}

static void
complete_with_name(int code, const char *name, const void *context)
{
	session_complete(code);
}

static void
complete_with_stat(int code, const struct Stat *stat, const void *context)
{
	session_complete(code);
}

/* A node that was created without data has the length -1. */
static void
complete_with_data(int code, const char *data, int length,
				   const struct Stat *stat, const void *context)
{
	StoredValue *value = unconstify(void *, context);

	if (code == ZOK)
	{
		*value = (StoredValue){.exists = true, .version = stat->version};
		if (length > 0)
			memcpy(value->text, data, Min(length, STORED_TEXT_SIZE - 1));
	}
	session_complete(code);
}

/* A follower answers from its own copy, so it must first catch up. */
static const char *
read_key(const char *key, StoredValue *value)
{
	const char *path = node_path(key);
	int code;
	const char *problem = session_await(zoo_async(session_handle(), path,
												  complete_with_name, NULL),
										&code);

	*value = (StoredValue){0};
	if (problem != NULL)
		return problem;
	if (code != ZOK)
		return refusal("read", key, code);

	problem = session_await(zoo_aget(session_handle(), path, false,
									 complete_with_data, value),
							&code);
	if (problem != NULL || code == ZOK || code == ZNONODE)
		return problem;
	return refusal("read", key, code);
}

static const char *
create_node(const char *path, const char *text, int *code)
{
	const struct ACL_vector *acl =
		visit->user != NULL ? &ZOO_CREATOR_ALL_ACL : &ZOO_OPEN_ACL_UNSAFE;

	return session_await(zoo_acreate(session_handle(), path, text,
									 (int) strlen(text), acl, ZOO_PERSISTENT,
									 complete_with_name, NULL),
						 code);
}

/*
 * Create each node of the registry's path.  We may lack the right to create one
 * that is there already, so refusals are left for the caller's write to meet.
 */
static const char *
create_parents(const char *path)
{
	const char *problem = NULL;
	int code;

	for (const char *slash = strchr(path + 1, '/');
		 problem == NULL && slash != NULL; slash = strchr(slash + 1, '/'))
		problem = create_node(pnstrdup(path, slash - path), "", &code);
	return problem;
}

static const char *
create_key(const char *key, const char *text, bool *written)
{
	const char *path = node_path(key);
	int code;
	const char *problem = create_node(path, text, &code);

	if (problem == NULL && code == ZNONODE)
	{
		problem = create_parents(path);
		if (problem == NULL)
			problem = create_node(path, text, &code);
	}

	*written = problem == NULL && code == ZOK;
	if (problem != NULL || code == ZOK || code == ZNODEEXISTS)
		return problem;
	if (code == ZNONODE)
		return "ZooKeeper refused to create the registry's path; create it by hand, or check the ACL of its parent";
	return refusal("create", key, code);
}

static const char *
write_key(const char *key, const char *text, const StoredValue *seen,
		  bool *written)
{
	const char *problem;
	int code;

	if (!seen->exists)
		return create_key(key, text, written);

	problem = session_await(zoo_aset(session_handle(), node_path(key), text,
									 (int) strlen(text), (int) seen->version,
									 complete_with_stat, NULL),
							&code);
	*written = problem == NULL && code == ZOK;
	if (problem != NULL || code == ZOK || code == ZBADVERSION ||
		code == ZNONODE)
		return problem;
	return refusal("write", key, code);
}

static const char *
begin(const Visit *new_visit)
{
	visit = new_visit;
	if (strstr(node_path(""), "/./") || strstr(node_path(""), "/../"))
		return "ZooKeeper allows no \".\" or \"..\" as a part of the registry's path";
	return session_open(visit);
}

const Store *
snowflake_store(void)
{
	static const KeyValues keys = {read_key, write_key};
	static const Store store = {STORE_INTERFACE, begin, session_close,
								.keys = &keys};

	return &store;
}
