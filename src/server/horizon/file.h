/*
 * file.h
 *		The horizon file in the data directory.
 *
 * Callers have the turn; see turn.c.
 */
#ifndef SNOWFLAKE_HORIZON_FILE_H
#define SNOWFLAKE_HORIZON_FILE_H

#include "server/shared.h"

#define HORIZON_FILE "snowflake.horizon"

typedef struct HorizonRecord
{
	int64 horizon_us;
	int64 reached_us;	/* how far time had come when it was written */
	int64 abandoned_us; /* the furthest horizon that a reset gave up */
	Origin origin;
} HorizonRecord;

extern bool horizon_file_read(HorizonFile *file, HorizonRecord *record);
extern void horizon_file_write(HorizonFile *file, const HorizonRecord *record);
extern bool horizon_file_overwrite(HorizonFile *file,
								   const HorizonRecord *record,
								   bool (*may_write)(void));
extern bool horizon_file_is_suspect(const HorizonFile *file);

#endif
