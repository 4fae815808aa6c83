/*
 * status.c
 *		A consistent picture of the generator, for monitoring.
 */
#include "postgres.h"

#include "server/clocks.h"
#include "server/horizon.h"
#include "server/settings.h"
#include "server/status.h"

/* Works on a standby, and whatever is wrong with the settings or the clock. */
Status
status_read(void)
{
	Policy policy = settings_policy();
	Status status;
	Shared *shared;
	Generator *gen;
	Reading reading;
	Clock clock;

	/* A session that has lost a setting must not speak for the server. */
	if (settings_rejected() == NULL)
		identity_refresh();
	(void) horizon_load();

	shared = shared_lock();
	gen = &shared->generator;
	reading = read_clocks();
	clock = gen->clock; /* a copy, for looking changes nothing */

	status.identity = shared->identity;
	status.clock_state =
		clock_judge(&clock, reading, gen->horizon_us, policy.max_leap_us).state;
	status.lead_us = max64(generator_latest_tick_us(gen) - reading.wall_us, 0);
	status.horizon_us = gen->horizon_us;
	status.counters = gen->counters;
	status.horizon_writes = shared->horizon_writes;
	status.preloaded = shared->preloaded;
	shared_unlock();

	return status;
}
