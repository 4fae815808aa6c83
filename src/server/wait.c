/*
 * wait.c
 *		Sleeping, and telling pg_stat_activity what for.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "storage/latch.h"
#include "utils/wait_event.h"

#include "server/clocks.h"
#include "server/compat.h"
#include "server/wait.h"

/* Before PostgreSQL 17, all the waits of all extensions have one name. */
uint32
wait_event(Wait wait)
{
#if HAVE_NAMED_WAIT_EVENTS
	static const char *const names[] = {
		[WAIT_FOR_CLOCK] = "SnowflakeClock",
		[WAIT_FOR_DRIFT] = "SnowflakeDrift",
		[WAIT_FOR_LEASE] = "SnowflakeLease",
		[WAIT_FOR_KEEPER] = "SnowflakeKeeper",
		[WAIT_FOR_SURVEY] = "SnowflakeSurvey",
		[WAIT_FOR_HORIZON_TURN] = "SnowflakeHorizonTurn",
		[WAIT_FOR_HORIZON_FILE] = "SnowflakeHorizonFile",
		[WAIT_FOR_REGISTRY] = "SnowflakeRegistry",
		[WAIT_FOR_WORK] = "SnowflakeIdle",
	};
	static uint32 events[lengthof(names)];

	if (events[wait] == 0)
		events[wait] = WaitEventExtensionNew(names[wait]);
	return events[wait];
#else
	return PG_WAIT_EXTENSION;
#endif
}

/*
 * Sleep until the latch is set or the time is up.  Returns the time that
 * passed, which is never zero.  The caller checks for interrupts.
 */
int64
wait_sleep(Wait wait, int64 duration_us)
{
	int64 start_us = steady_clock_us();

	Assert(duration_us >= 0 || duration_us == WAIT_FOREVER);
	(void) WaitLatch(MyLatch,
					 WL_LATCH_SET | WL_EXIT_ON_PM_DEATH |
						 (duration_us == WAIT_FOREVER ? 0 : WL_TIMEOUT),
					 (duration_us + US_PER_MS - 1) / US_PER_MS,
					 wait_event(wait));
	ResetLatch(MyLatch);
	return max64(steady_clock_us() - start_us, 1);
}
