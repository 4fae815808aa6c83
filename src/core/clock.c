/*
 * clock.c
 *		Deciding whether to believe the wall clock.
 *
 * The steady clock carries the last believed reading forward.  That projected
 * time exposes a leap, stands in for the wall clock during one, and paces the
 * generator while the wall clock is behind.
 *
 * Judging a reading and believing it are separate steps.  The generator
 * believes a reading only once it issues an ID by it, so a wild reading that
 * ends in an error leaves no trace.
 */
#include "core/clock.h"

static int64_t
project(Reading from, Reading reading)
{
	return from.wall_us + (reading.steady_us - from.steady_us);
}

/* The last time believed, carried forward by the steady clock. */
int64_t
clock_projected(const Clock *clock, Reading reading)
{
	return project(clock->anchor, reading);
}

/* The wall clock, kept running by the steady clock if it has stopped. */
int64_t
clock_running(const Clock *clock, Reading reading)
{
	int64_t running_us = project(clock->changed, reading);

	return running_us - reading.wall_us > CLOCK_STOPPED_AFTER_US ?
			   running_us :
			   reading.wall_us;
}

/* Judge a reading.  A max_leap_us of zero follows every step forward. */
Verdict
clock_judge(Clock *clock, Reading reading, int64_t horizon_us,
			int64_t max_leap_us)
{
	int64_t wall_us = reading.wall_us;
	int64_t projected_us = clock_projected(clock, reading);

	/* The horizon counts too: a server may boot with a clock years slow. */
	int64_t expected_us = max64(projected_us, horizon_us);

	if (wall_us != clock->changed.wall_us)
		clock->changed = reading;

	if (clock->trusted && max_leap_us > 0 &&
		expected_us >= CLOCK_PLAUSIBLE_US &&
		wall_us - expected_us > max_leap_us)
		return (Verdict){CLOCK_AHEAD, projected_us, projected_us};

	if (clock->reached_us > 0 && (wall_us < clock->reached_us ||
								  clock_running(clock, reading) != wall_us))
	{
		/* A clock that stopped somewhere ahead is still right up to there. */
		int64_t now_us = max64(clock->reached_us, wall_us);

		return (Verdict){CLOCK_BEHIND, now_us,
						 max64(projected_us, clock_running(clock, reading))};
	}

	/* Before the first ID a stopped clock is no fault, but waits must end. */
	return (Verdict){CLOCK_OK, wall_us, clock_running(clock, reading)};
}

/*
 * Start judging leaps before the first ID.  Unlike a believed reading, this
 * one does not hold IDs back should it turn out to be in the future.
 */
void
clock_start(Clock *clock, Reading reading)
{
	if (!clock->trusted && reading.wall_us > clock_projected(clock, reading))
		clock->anchor = reading;
	clock->trusted = true;
}

/* Take a reading as the true time, unless time is known to be past it. */
void
clock_believe(Clock *clock, Reading reading)
{
	if (reading.wall_us > clock->reached_us)
	{
		clock->reached_us = reading.wall_us;
		clock->anchor = reading;
	}
	clock->trusted = true;
}

/*
 * Note that IDs have carried time this far.  The projection must keep up, or
 * callers would wait off the difference after the next step back.
 */
void
clock_advance(Clock *clock, Reading reading, int64_t reached_us)
{
	clock->reached_us = max64(clock->reached_us, reached_us);
	if (clock_projected(clock, reading) < clock->reached_us)
		clock->anchor = (Reading){clock->reached_us, reading.steady_us};
}

/*
 * Learn of a horizon written by an earlier start or by another server, whose
 * time had come to reached_us.  Should our clock be short of that, the true
 * time is unknown; pacing from the horizon spares callers a wait.
 */
void
clock_inherit(Clock *clock, Reading reading, int64_t horizon_us,
			  int64_t reached_us)
{
	if (clock_projected(clock, reading) < horizon_us)
		clock->anchor = (Reading){horizon_us, reading.steady_us};
	clock->reached_us = max64(clock->reached_us, reached_us);
}
