/*
 * horizon_file.h
 *		The copy of the horizon in the data directory.
 *
 * Callers hold the horizon lock.
 */
#ifndef SNOWFLAKE_HORIZON_FILE_H
#define SNOWFLAKE_HORIZON_FILE_H

#define HORIZON_FILE "snowflake.horizon"

/* Who last wrote the file.  All zeroes if that is not known. */
typedef struct Origin
{
	uint32 timeline;
	int32 datacenter;
	int32 worker;
	uint32 unused;
} Origin;

typedef struct HorizonRecord
{
	int64 horizon_us;
	int64 reached_us;	/* how far time had come when it was written */
	int64 abandoned_us; /* the furthest horizon that a reset gave up */
	Origin origin;
} HorizonRecord;

/* What the next write must know of the file. */
typedef struct HorizonFile
{
	uint64 generation; /* of the newest slot */
	int durable_slot;  /* known to be on disk, so it is overwritten last */
	bool durable_name; /* has the directory been flushed? */
} HorizonFile;

extern bool horizon_file_read(HorizonFile *file, HorizonRecord *record);
extern void horizon_file_write(HorizonFile *file, const HorizonRecord *record);

#endif
