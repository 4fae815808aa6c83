/*
 * horizon.h
 *		Where to put the horizon, and what to make of one that is found.
 *
 * This is only the arithmetic.  src/server/horizon does the reading and the
 * writing, and the simulation stands in for it there.
 */
#ifndef SNOWFLAKE_CORE_HORIZON_H
#define SNOWFLAKE_CORE_HORIZON_H

#include "core/generator.h"

/* How far beyond the tick in use a new horizon is put. */
#define HORIZON_STEP_US US_PER_SECOND

/* The keeper moves the horizon once it is this near. */
#define HORIZON_NEAR_US (HORIZON_STEP_US / 2)

/* The keeper rests once no ID has been drawn for this long. */
#define HORIZON_REST_AFTER_US (180 * US_PER_SECOND)

/* A horizon, and how far time had come when it was chosen. */
typedef struct Horizon
{
	int64_t horizon_us;
	int64_t reached_us;
} Horizon;

/* What the keeper does next. */
typedef struct HorizonPlan
{
	bool rest;		 /* do nothing until an ID is drawn */
	int64_t wait_us; /* otherwise wait this long, if it is positive */
	Horizon next;	 /* or else write this */
} HorizonPlan;

extern Horizon horizon_beyond(int64_t tick_us, int64_t reached_us);
extern HorizonPlan horizon_plan(const Generator *gen, Reading reading);
extern Horizon horizon_presume(int64_t horizon_us, const Policy *policy);
extern int64_t horizon_of_server(const Generator *gen);
extern int64_t horizon_reach_us(const Policy *policy);
extern bool horizon_is_plausible(int64_t horizon_us, Reading reading,
								 const Policy *policy);
extern bool horizon_is_a_leap_away(const Generator *gen, int64_t instant_us,
								   Reading reading, const Policy *policy);
extern bool horizon_may_inherit(const Generator *gen, int64_t horizon_us,
								int64_t abandoned_us, Reading reading,
								const Policy *policy);

#endif
