/*
 * range_record.h
 *		The text in which a store keeps the latest range of a worker number.
 */
#ifndef SNOWFLAKE_RANGE_RECORD_H
#define SNOWFLAKE_RANGE_RECORD_H

#include "core/arith.h"

#define TOKEN_LENGTH 32
#define HOLDER_LENGTH 200

/* Room for any record. */
#define STORED_TEXT_SIZE 512

typedef struct RangeRecord
{
	char token[TOKEN_LENGTH + 1]; /* empty once the number is handed back */
	int64_t start_us;
	int64_t end_us;
	char holder[HOLDER_LENGTH + 1];
} RangeRecord;

extern void range_record_format(const RangeRecord *record,
								char text[STORED_TEXT_SIZE]);
extern bool range_record_parse(const char *text, RangeRecord *record);

#endif
