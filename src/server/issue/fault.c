/*
 * fault.c
 *		Telling the user about the clock, and about a layout that it does not suit.
 */
#include "postgres.h"

#include "core/epoch_doubt.h"
#include "server/clocks.h"
#include "server/issue/fault.h"

static int
errdetail_clock(Reading reading, int64 now_us)
{
	return errdetail("The clock reads %s, but IDs have reached %s.",
					 instant_text(reading.wall_us), instant_text(now_us));
}

/* Only the session that changed the state calls this: once for each fault. */
void
fault_report_change(ClockState old_fault, ClockState new_fault, Reading reading,
					int64 now_us)
{
	if (old_fault != CLOCK_OK)
		ereport(LOG, errmsg("snowflake clock fault ended"), errhidestmt(true));

	if (new_fault == CLOCK_BEHIND)
		ereport(WARNING,
				errmsg("snowflake clock fault began: the clock is behind or has stopped"),
				errdetail_clock(reading, now_us),
				errhint("IDs stay unique.  Check the server's time synchronization."),
				errhidestmt(true));
	else if (new_fault == CLOCK_AHEAD)
		ereport(WARNING,
				errmsg("snowflake clock fault began: the clock leapt forward and is not followed"),
				errdetail_clock(reading, now_us),
				errhint("Correct the clock or, if it is right, run SELECT snowflake_accept_clock()."),
				errhidestmt(true));
}

void
fault_check_epoch(const Layout *layout)
{
	EpochDoubt doubt;

	if (epoch_is_refused(layout->epoch_ms, &doubt))
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("the layout's epoch %s", doubt.diagnosis),
				errdetail("As Unix milliseconds, %lld is %s.",
						  (long long) layout->epoch_ms,
						  instant_text(layout_tick_start(layout, 0))),
				errhint("%s", doubt.hint));
}

/* Raise the error for a decision to refuse. */
void
fault_refuse(const Decision *decision, const Layout *layout, Reading reading)
{
	if (decision->action == ACTION_REFUSE_EARLY)
		ereport(ERROR, errcode(ERRCODE_DATETIME_VALUE_OUT_OF_RANGE),
				errmsg("the clock is before the layout's epoch"),
				errdetail("The epoch lies in the future, at %s.",
						  instant_text(layout_tick_start(layout, 0))),
				errhint("Correct the clock, or use a layout with an earlier epoch."));

	if (decision->action == ACTION_REFUSE_LATE)
		ereport(ERROR, errcode(ERRCODE_SEQUENCE_GENERATOR_LIMIT_EXCEEDED),
				errmsg("the layout has run out of time"),
				errdetail("Its last tick was at %s.",
						  instant_text(layout_tick_start(layout,
														 layout_last_tick(layout)))),
				errhint("Correct the clock, or use a layout with a later epoch or more time bits."));

	ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
			errmsg("cannot generate IDs while the clock is behind"),
			errdetail_clock(reading, decision->now_us),
			errhint("Correct the clock, try again later, or set snowflake.on_clock_rollback to \"continue\"."));
}
