/*
 * encode.c
 *		SQL functions that write an ID as text or as a UUID, and read it back.
 */
#include "postgres.h"

#include "mb/pg_wchar.h"
#include "port/pg_bswap.h"
#include "utils/uuid.h"

#include "api/args.h"
#include "api/id.h"
#include "core/id_text.h"

PG_FUNCTION_INFO_V1(snowflake_to_text);
PG_FUNCTION_INFO_V1(snowflake_from_text);
PG_FUNCTION_INFO_V1(snowflake_try_from_text);
PG_FUNCTION_INFO_V1(snowflake_to_uuid);
PG_FUNCTION_INFO_V1(snowflake_from_uuid);

static IdFormat
format_arg(FunctionCallInfo fcinfo, int n)
{
	char *name = short_text_arg(fcinfo, n);
	IdFormat format = id_format_named(name);

	if (format == FORMAT_UNKNOWN)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("unknown ID format \"%s\"", name),
				errhint("The formats are base62, base32, hex and decimal."));
	return format;
}

Datum
snowflake_to_text(PG_FUNCTION_ARGS)
{
	char text[ID_TEXT_SIZE];

	id_to_text(PG_GETARG_INT64(0), format_arg(fcinfo, 1), text);
	PG_RETURN_TEXT_P(cstring_to_text(text));
}

Datum
snowflake_from_text(PG_FUNCTION_ARGS)
{
	char *text = short_text_arg(fcinfo, 0);
	IdFormat format = format_arg(fcinfo, 1);
	const char *bad;
	uint64_t id;
	IdTextResult result = id_from_text(text, format, &id, &bad);

	if (result == ID_TEXT_OVERFLOW)
		ereport(ERROR, errcode(ERRCODE_NUMERIC_VALUE_OUT_OF_RANGE),
				errmsg("%s ID \"%s\" does not fit in 64 bits",
					   id_format_name(format), text));
	if (result != ID_TEXT_OK)
		ereport(ERROR, errcode(ERRCODE_INVALID_TEXT_REPRESENTATION),
				errmsg("invalid %s ID \"%s\"", id_format_name(format), text),
				result == ID_TEXT_EMPTY ?
					errdetail("It has no digits.") :
					errdetail("\"%.*s\" is not a digit in this format.",
							  pg_mblen(bad), bad));
	PG_RETURN_INT64((int64) id);
}

/* The text may come from anyone, but the format comes from the program. */
Datum
snowflake_try_from_text(PG_FUNCTION_ARGS)
{
	IdFormat format = format_arg(fcinfo, 1);
	const char *bad;
	uint64_t id;

	if (text_arg_bytes(fcinfo, 0) > MAX_INPUT_BYTES ||
		id_from_text(short_text_arg(fcinfo, 0), format, &id, &bad) !=
			ID_TEXT_OK)
		PG_RETURN_NULL();
	PG_RETURN_INT64((int64) id);
}

/*
 * A UUIDv7 has 48 bits of Unix milliseconds, 4 of version, 12 free, 2 of
 * variant and 62 free.  The whole ID goes at the top of the free bits, and the
 * last 10 are zero.  False if the ID's time has no place in a UUID.
 */
static bool
uuid_from_id(int64 id, int64 tick_us, pg_uuid_t *uuid)
{
	uint64 unix_ms = tick_us / US_PER_MS;
	uint64 halves[2] = {
		pg_hton64(unix_ms << 16 | 0x7000 | (uint64) id >> 52),
		pg_hton64(UINT64CONST(1) << 63 | (uint64) id << 12 >> 2),
	};

	memcpy(uuid->data, halves, UUID_LEN);
	return unix_ms >> 48 == 0;
}

Datum
snowflake_to_uuid(PG_FUNCTION_ARGS)
{
	int64 id = PG_GETARG_INT64(0);
	pg_uuid_t *uuid = palloc(sizeof(pg_uuid_t));

	if (!uuid_from_id(id, id_tick_us(layout_arg(fcinfo, 1), id), uuid))
		ereport(ERROR, errcode(ERRCODE_DATETIME_VALUE_OUT_OF_RANGE),
				errmsg("the time of ID %lld does not fit in a UUID",
					   (long long) id),
				errdetail("A UUIDv7 holds times from 1970 to the year 10889."));
	PG_RETURN_UUID_P(uuid);
}

Datum
snowflake_from_uuid(PG_FUNCTION_ARGS)
{
	const pg_uuid_t *uuid = PG_GETARG_UUID_P(0);
	uint64 halves[2];
	int64 id;
	int64 tick_us;
	pg_uuid_t expected;

	memcpy(halves, uuid->data, UUID_LEN);
	id = (int64) (pg_ntoh64(halves[0]) << 52 | pg_ntoh64(halves[1]) << 2 >> 12);

	if (!id_read_tick(layout_arg(fcinfo, 1), id, &tick_us) ||
		!uuid_from_id(id, tick_us, &expected) ||
		memcmp(uuid->data, expected.data, UUID_LEN) != 0)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("UUID does not hold an ID of this layout"),
				errhint("Only the results of snowflake_to_uuid() convert back, and only in the same layout."));
	PG_RETURN_INT64(id);
}
