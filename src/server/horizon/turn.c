/*
 * turn.c
 *		Taking turns at the horizon file.
 *
 * One process at a time reads or writes the file.  None of the server's locks
 * suits this.  A wait for an LWLock cannot be cancelled, a wait for a
 * heavyweight lock fails under the application's lock_timeout, and neither lock
 * can be taken away from a keeper that has frozen.
 *
 * Taking the turn away looks dangerous, since the keeper may thaw at any time
 * and write its old horizon over a newer one.  It is safe because:
 *
 * 1. The keeper only ever overwrites the file in place.  It opens the file
 *	  first, and then checks that the turn is still its own.
 * 2. Once a turn has been taken away, the next write makes a new file and
 *	  renames it into place.  The keeper gets no turn until that has succeeded.
 * 3. The keeper publishes its horizon only if the turn is still its own.
 *
 * So a late write goes either to a file that has lost its name, or to one for
 * which nothing newer has been published.  A session may rename the file, so
 * its turn is never taken away.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "storage/ipc.h"

#include "server/clocks.h"
#include "server/horizon/turn.h"
#include "server/keeper_link.h"
#include "server/wait.h"

#define NO_EXPIRY PG_INT64_MAX

/* A private copy, so that a keeper that has lost its turn can spoil nothing. */
static HorizonFile file;

bool
turn_is_mine(void)
{
	return shared_locked()->horizon.turn_pid == MyProcPid;
}

/* The same, for a caller without Shared.lock. */
bool
turn_is_still_mine(void)
{
	bool mine;

	shared_lock();
	mine = turn_is_mine();
	shared_unlock();
	return mine;
}

static void
take(int64 expiry_us)
{
	HorizonState *horizon = &shared_locked()->horizon;

	Assert(!turn_is_mine());
	if (horizon->turn_pid != 0)
		horizon->file.must_replace = true;
	horizon->turn_pid = MyProcPid;
	horizon->turn_expiry_us = expiry_us;
	file = horizon->file;
}

static void
end_turn(int code, Datum arg)
{
	Shared *shared = shared_lock();

	if (turn_is_mine())
	{
		shared->horizon.file = file;
		shared->horizon.turn_pid = 0;
	}
	shared_unlock();
	ConditionVariableBroadcast(&shared->horizon.turn_ended);
}

/* Take the turn for the keeper, if it is free.  turn_run() must follow. */
bool
turn_try(void)
{
	const HorizonState *horizon = &shared_locked()->horizon;

	if (horizon->turn_pid != 0 || horizon->file.must_replace)
		return false;
	take(steady_clock_us() + KEEPER_PATIENCE_US);
	return true;
}

/* Do the work of a turn that we have taken, and end it whatever happens. */
void
turn_run(TurnWork work, void *arg)
{
	PG_ENSURE_ERROR_CLEANUP(end_turn, 0);
	{
		work(&file, arg);
	}
	PG_END_ENSURE_ERROR_CLEANUP(end_turn, 0);
	end_turn(0, 0);
}

/* Take a turn for a session, waiting as long as need be, and do its work. */
void
turn_wait_and_run(TurnWork work, void *arg)
{
	HorizonState *horizon = &shared_state()->horizon;

	for (;;)
	{
		int64 wait_us;

		shared_lock();
		wait_us = horizon->turn_pid == 0 ?
					  0 :
					  horizon->turn_expiry_us - steady_clock_us();
		if (wait_us <= 0)
			take(NO_EXPIRY);
		shared_unlock();
		if (wait_us <= 0)
			break;

		(void) ConditionVariableTimedSleep(&horizon->turn_ended,
										   min64(wait_us, KEEPER_PATIENCE_US) /
												   US_PER_MS +
											   1,
										   wait_event(WAIT_FOR_HORIZON_TURN));
	}
	ConditionVariableCancelSleep();
	turn_run(work, arg);
}
