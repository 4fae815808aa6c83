/*
 * json.c
 *		The JSON of etcd's gateway.
 *
 * It is the JSON form of Protocol Buffers.  Keys and values are in base64, a
 * 64-bit number is a string, and a field that is zero, false or empty is left out.
 */
#include "postgres.h"

#include "common/base64.h"
#include "utils/fmgrprotos.h"
#include "utils/json.h"

#include "stores/etcd/json.h"

/* The text as a JSON string, with its quotes. */
char *
json_from_text(const char *text)
{
	StringInfoData json;

	initStringInfo(&json);
	escape_json(&json, text);
	return json.data;
}

/* The same in base64.  The server's type for bytes varies, hence void. */
char *
json_from_bytes(const char *bytes)
{
	int length = (int) strlen(bytes);
	int room = pg_b64_enc_len(length);
	char *base64 = palloc(room);

	length = pg_b64_encode((const void *) bytes, length, base64, room);
	Assert(length >= 0);
	return psprintf("\"%.*s\"", length, base64);
}

/*
 * The parser needs no database and takes nothing but memory, so its errors can be
 * caught outside a transaction.  They include text that is nested too deeply.
 */
JsonbValue *
json_parse(const char *text)
{
	MemoryContext context = CurrentMemoryContext;
	JsonbValue *volatile value = palloc(sizeof(JsonbValue));

	PG_TRY();
	{
		Datum jsonb = DirectFunctionCall1(jsonb_in, CStringGetDatum(text));

		JsonbToJsonbValue((Jsonb *) DatumGetPointer(jsonb), value);
	}
	PG_CATCH();
	{
		MemoryContextSwitchTo(context);
		FlushErrorState();
		value = NULL;
	}
	PG_END_TRY();
	return value;
}

JsonbValue *
json_field(const JsonbValue *object, const char *name)
{
	if (object == NULL || object->type != jbvBinary ||
		!JsonContainerIsObject(object->val.binary.data))
		return NULL;
	return getKeyJsonValueFromContainer(object->val.binary.data, name,
										(int) strlen(name), NULL);
}

JsonbValue *
json_only_element(const JsonbValue *array)
{
	if (array == NULL || array->type != jbvBinary ||
		!JsonContainerIsArray(array->val.binary.data) ||
		JsonContainerSize(array->val.binary.data) != 1)
		return NULL;
	return getIthJsonbValueFromContainer(array->val.binary.data, 0);
}

char *
json_as_text(const JsonbValue *value)
{
	if (value == NULL || value->type != jbvString)
		return NULL;
	return pnstrdup(value->val.string.val, value->val.string.len);
}

/* A zero byte becomes "?", so that it cannot hide what follows it. */
char *
json_as_bytes(const JsonbValue *value)
{
	char *bytes;
	int length;

	if (value == NULL || value->type != jbvString)
		return NULL;
	length = pg_b64_dec_len(value->val.string.len);
	bytes = palloc0(length + 1);
	length = pg_b64_decode(value->val.string.val, value->val.string.len,
						   (void *) bytes, length);
	for (int i = 0; i < length; i++)
		if (bytes[i] == '\0')
			bytes[i] = '?';
	return length < 0 ? NULL : bytes;
}

/* etcd counts its revisions from 1. */
int64
json_as_revision(const JsonbValue *value)
{
	const char *text = json_as_text(value);

	if (text == NULL || text[strspn(text, "0123456789")] != '\0')
		return 0;
	return strtoll(text, NULL, 10);
}

bool
json_is_true(const JsonbValue *value)
{
	return value != NULL && value->type == jbvBool && value->val.boolean;
}
