/*
 * horizon.h
 *		Keeping the horizon ahead of every ID.
 */
#ifndef SNOWFLAKE_HORIZON_H
#define SNOWFLAKE_HORIZON_H

extern void horizon_init(void (*on_forget)(void));

/* This one needs Shared.lock; the others must be called without it. */
extern int64 horizon_covered_us(void);

extern void horizon_load(void);
extern const char *horizon_problem(void);
extern void horizon_attach(void);
extern bool horizon_extend(int64 tick_us, int64 reached_us, int64 margin_us);
extern int64 horizon_keep_ahead(void);
extern int64 horizon_foreign_copy_us(void);

extern void horizon_seed(void);
extern void horizon_advance(int64 tick_us, bool force);
extern void horizon_reset(void);

#endif
