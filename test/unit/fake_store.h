/*
 * fake_store.h
 *		A store of keys and values in memory.
 */
#ifndef SNOWFLAKE_TEST_FAKE_STORE_H
#define SNOWFLAKE_TEST_FAKE_STORE_H

#include "core/ranges.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define FAKE_KEYS 512

static struct
{
	int count;
	int64_t revision;
	char keys[FAKE_KEYS][64];
	StoredValue values[FAKE_KEYS];
} fake;

static inline void
fake_empty(void)
{
	fake.count = 0;
}

static inline int
fake_find(const char *key)
{
	int i = 0;

	while (i < fake.count && strcmp(fake.keys[i], key) != 0)
		i++;
	return i;
}

static inline void
fake_put(const char *key, const char *text)
{
	int i = fake_find(key);

	if (i == FAKE_KEYS)
		abort();
	fake.count += i == fake.count;
	(void) snprintf(fake.keys[i], sizeof(fake.keys[i]), "%s", key);
	fake.values[i] = (StoredValue){.exists = true, .version = ++fake.revision};
	(void) snprintf(fake.values[i].text, STORED_TEXT_SIZE, "%s", text);
}

static inline const char *
fake_read(const char *key, StoredValue *value)
{
	int i = fake_find(key);

	*value = i < fake.count ? fake.values[i] : (StoredValue){0};
	return NULL;
}

static inline const char *
fake_write(const char *key, const char *text, const StoredValue *seen,
		   bool *written)
{
	StoredValue now;

	(void) fake_read(key, &now);
	*written = now.exists == seen->exists && now.version == seen->version;
	if (*written)
		fake_put(key, text);
	return NULL;
}

/* As an operator takes a number away. */
static inline void
fake_release(const char *token)
{
	char key[64];

	(void) snprintf(key, sizeof(key), "released-%s", token);
	fake_put(key, "");
}

#endif
