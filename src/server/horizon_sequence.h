/*
 * horizon_sequence.h
 *		The copy of the horizon in the current database.
 */
#ifndef SNOWFLAKE_HORIZON_SEQUENCE_H
#define SNOWFLAKE_HORIZON_SEQUENCE_H

#define OWN_HORIZON_COUNT 512

/*
 * The value that this start last wrote in each database.  Anything else found
 * there is inherited.  Forgetting an entry is safe, at the cost of a needless
 * jump past that horizon, so the oldest makes way when the table is full.
 */
typedef struct OwnHorizons
{
	Oid database[OWN_HORIZON_COUNT];
	int64 horizon_us[OWN_HORIZON_COUNT];
} OwnHorizons;

/* What the session last saw in the sequence; negative if it must look. */
extern int64 horizon_sequence_seen_us;

extern void horizon_sequence_init(void);
extern void horizon_sequence_open(void);

/*
 * These follow horizon_sequence_open(), and need the horizon lock.  A read
 * without it may take a value that is being written for an inherited one.
 */
extern int64 horizon_sequence_read(const OwnHorizons *own, bool *inherited);
extern void horizon_sequence_write(OwnHorizons *own, int64 horizon_us);

#endif
