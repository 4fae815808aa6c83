/*
 * stored.h
 *		Keeping the published horizon and the one in the file in step.
 */
#ifndef SNOWFLAKE_HORIZON_STORED_H
#define SNOWFLAKE_HORIZON_STORED_H

#include "core/horizon.h"
#include "server/shared.h"

extern bool stored_load(void);
extern const char *stored_problem(bool closely);
extern bool stored_cover(int64 tick_us, Horizon horizon, uint64 resets);
extern int64 stored_keep_ahead(void);
extern void stored_warn_of_clone(void);

/* These need the turn. */
extern bool stored_load_in_turn(HorizonFile *file);
extern void stored_write_in_turn(HorizonFile *file, Horizon horizon);

#endif
