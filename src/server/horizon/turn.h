/*
 * turn.h
 *		Taking turns at the horizon file.
 */
#ifndef SNOWFLAKE_HORIZON_TURN_H
#define SNOWFLAKE_HORIZON_TURN_H

#include "server/shared.h"

/* Work to do during a turn.  What it notes in "file" goes to the next turn. */
typedef void (*TurnWork)(HorizonFile *file, void *arg);

extern void turn_wait_and_run(TurnWork work, void *arg);
extern void turn_run(TurnWork work, void *arg);
extern bool turn_is_still_mine(void);

/* These need Shared.lock. */
extern bool turn_try(void);
extern bool turn_is_mine(void);

#endif
