/*
 * status.h
 *		Where the generator and its clock stand, for those who issue no ID.
 */
#ifndef SNOWFLAKE_STATUS_H
#define SNOWFLAKE_STATUS_H

#include "core/generator.h"
#include "server/shared.h"

typedef struct Status
{
	Identity identity;
	const char *problem; /* why no ID can be generated, or NULL */
	ClockState clock_state;
	int64 lead_us;	  /* of the latest tick over the wall clock, or zero */
	int64 horizon_us; /* zero if there is none, or the file is damaged */
	Counters counters;
	int64 horizon_writes;
	bool preloaded;
	bool leased;
	int64 lease_end_us;		   /* if leased */
	int64 lease_left_us;	   /* likewise; negative once it has run out */
	const char *lease_problem; /* why the last attempt failed, or NULL */
} Status;

extern const char *const clock_state_names[];

extern Status status_read(void);
extern int64 status_clock_us(void);
extern int64 status_reached_us(void);

#endif
