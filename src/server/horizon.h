/*
 * horizon.h
 *		Keeping the horizon ahead of every ID.
 */
#ifndef SNOWFLAKE_HORIZON_H
#define SNOWFLAKE_HORIZON_H

#include "server/shared.h"

/* This one needs Shared.lock; the others must be called without it. */
extern int64 horizon_covered_us(const Shared *shared);

extern bool horizon_load(void);
extern void horizon_attach(void);
extern void horizon_extend(int64 tick_us, int64 reached_us);
extern void horizon_seed(void);
extern void horizon_advance(int64 tick_us, bool force);
extern void horizon_reset(void);

#endif
