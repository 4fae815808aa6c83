/*
 * wait.h
 *		Sleeping, and telling pg_stat_activity what for.
 */
#ifndef SNOWFLAKE_WAIT_H
#define SNOWFLAKE_WAIT_H

#define WAIT_FOREVER (-1)

typedef enum Wait
{
	WAIT_FOR_CLOCK,		   /* a small step back is waited out */
	WAIT_FOR_DRIFT,		   /* the lead is beyond max_drift */
	WAIT_FOR_LEASE,		   /* the registry is about to answer */
	WAIT_FOR_KEEPER,	   /* the keeper is to confirm the identity */
	WAIT_FOR_SURVEY,	   /* another database is being visited */
	WAIT_FOR_HORIZON_TURN, /* another process is at the horizon file */
	WAIT_FOR_HORIZON_FILE, /* this process is */
	WAIT_FOR_REGISTRY,	   /* the lease worker has asked something */
	WAIT_FOR_WORK		   /* the keeper or the lease worker is idle */
} Wait;

extern uint32 wait_event(Wait wait);
extern int64 wait_sleep(Wait wait, int64 duration_us);

#endif
