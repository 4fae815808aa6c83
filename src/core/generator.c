/*
 * generator.c
 *		The tick decision: issue, wait, extend the horizon or refuse.
 *
 * The invariant: a tick is opened at most once in each lane of a layout.
 * Four rules keep it, and none of them depends on the clock being right.
 *
 * 1. A slot opens only ticks after the last one of its lane.
 * 2. A slot that is given to a layout starts after every tick that an evicted
 *	  slot could have opened.
 * 3. No tick is issued before a durable horizon covers it.
 * 4. After a horizon is inherited, only ticks beyond it are opened.
 *
 * Everything else here chooses, among the ticks that those rules allow, the
 * one nearest to the true time.
 */
#include "core/generator.h"

#include <string.h>

#include "core/invariant.h"

static int
slot_lanes(const Slot *slot)
{
	return (int) min64(layout_field_max(&slot->layout, FIELD_ROLLBACK) + 1,
					   MAX_LANES);
}

/* When the last tick that the slot has opened, in any lane, ends. */
static int64_t
slot_end_us(const Slot *slot)
{
	int64_t tick = slot->last_tick[0];

	if (slot->layout.unit_ms == 0)
		return INT64_MIN;
	for (int lane = 1; lane < MAX_LANES; lane++)
		tick = max64(tick, slot->last_tick[lane]);
	return layout_tick_start(&slot->layout, tick + 1);
}

/* Give a slot to a layout, whose earlier ticks had all ended by since_us. */
static void
slot_assign(Slot *slot, const Layout *layout, int64_t since_us)
{
	*slot = (Slot){.layout = *layout, .reached_us = since_us, .closed = true};
	for (int lane = 0; lane < MAX_LANES; lane++)
		slot->last_tick[lane] = layout_tick_at(layout, since_us) - 1;
}

/*
 * Find the layout's slot, evicting another layout if need be.  Only a slot
 * whose ticks have ended is evicted, which keeps evicted_us in the past and
 * lets newcomers start at the present.  Without such a slot, returns -1 and
 * sets *wait_us.
 */
static int
find_slot(Generator *gen, const Layout *layout, int64_t pace_us,
		  int64_t *wait_us)
{
	int victim = 1;
	int64_t victim_end_us = INT64_MAX;

	for (int i = 0; i < GENERATOR_SLOTS; i++)
		if (layout_same_ticks(&gen->slots[i].layout, layout))
			return i;

	for (int i = 1; i < GENERATOR_SLOTS; i++)
	{
		int64_t end_us = slot_end_us(&gen->slots[i]);

		if (end_us < victim_end_us)
		{
			victim = i;
			victim_end_us = end_us;
		}
	}
	if (victim_end_us > pace_us)
	{
		*wait_us = victim_end_us - pace_us;
		return -1;
	}

	Assert(victim != 0);
	gen->evicted_us = max64(gen->evicted_us, victim_end_us);
	slot_assign(&gen->slots[victim], layout, gen->evicted_us);
	return victim;
}

/* The first tick that a lane may still open. */
static int64_t
first_free_tick(const Generator *gen, const Slot *slot, int lane)
{
	return 1 + max64(slot->last_tick[lane],
					 layout_tick_at(&slot->layout, gen->floor_us));
}

/* Move to a lane in which the wall clock's tick is unused, if there is one. */
static bool
change_lane(const Generator *gen, Slot *slot, int64_t wall_us)
{
	int lanes = slot_lanes(slot);
	int64_t tick = layout_tick_at(&slot->layout, wall_us);

	for (int i = 1; i < lanes; i++)
	{
		int lane = (slot->lane + i) % lanes;

		if (first_free_tick(gen, slot, lane) <= tick)
		{
			slot->lane = lane;
			slot->reached_us = wall_us;
			slot->closed = true;
			return true;
		}
	}
	return false;
}

static void
set_fault(Generator *gen, ClockState fault)
{
	if (gen->clock.fault == fault)
		return;
	gen->clock.fault = fault;
	gen->counters.clock_rollbacks += fault == CLOCK_BEHIND;
	gen->counters.clock_leaps += fault == CLOCK_AHEAD;
}

/*
 * Answer a clock that is behind.  Returns true to go on by *verdict, or false
 * having decided to wait or refuse.
 */
static bool
answer_rollback(Generator *gen, const Request *request, Reading reading,
				const Policy *policy, Verdict *verdict, Decision *decision)
{
	Slot *slot = &gen->slots[decision->slot];
	int64_t wall_us = reading.wall_us;
	int64_t behind_us = gen->clock.reached_us - wall_us;
	bool has_lanes =
		slot_lanes(slot) > 1 && layout_tick_at(&slot->layout, wall_us) >= 0;

	/* Neither a wait nor a new lane gets past a clock that has stopped. */
	bool stopped = clock_running(&gen->clock, reading) != wall_us;

	/*
	 * With lanes, what counts is whether the clock is behind the lane in use.
	 * The lane that we move to after a step back starts at the clock's time,
	 * so later calls stay in it, and one step uses up only one lane.
	 */
	if (has_lanes)
		behind_us = max64(slot->reached_us,
						  min64(gen->floor_us, gen->clock.reached_us)) -
					wall_us;

	if (behind_us > 0 && !stopped &&
		behind_us + request->rollback_waited_us <= policy->rollback_wait_us)
	{
		gen->counters.rollback_waits += request->rollback_waited_us == 0;
		decision->action = ACTION_WAIT_ROLLBACK;
		decision->wait_us = behind_us;
		return false;
	}

	set_fault(gen, CLOCK_BEHIND);

	if (has_lanes &&
		(behind_us <= 0 || (!stopped && change_lane(gen, slot, wall_us))))
	{
		verdict->now_us = wall_us;
		verdict->pace_us = clock_running(&gen->clock, reading);
	}
	else if (policy->refuse_rollback)
	{
		decision->action = ACTION_REFUSE_ROLLBACK;
		return false;
	}
	return true;
}

static void
wait_for_drift(Generator *gen, const Request *request, Decision *decision)
{
	gen->counters.drift_waits += request->drift_waited_us == 0;
	decision->action = ACTION_WAIT_DRIFT;
}

static void
open_tick(Generator *gen, const Request *request, const Policy *policy,
		  int64_t tick, Decision *decision)
{
	Slot *slot = &gen->slots[decision->slot];
	uint32_t size = tick_capacity(&slot->layout);

	/* Under load every number is needed; a wait may have skipped a tick. */
	bool loaded = slot->closed && (tick == slot->last_tick[slot->lane] + 1 ||
								   request->drift_waited_us > 0);

	Assert(tick >= first_free_tick(gen, slot, slot->lane));
	Assert(decision->tick_us <= gen->horizon_us);
	Assert(decision->tick_us > gen->floor_us);

	decision->action = ACTION_OPEN;
	decision->end_sequence = size;
	if (policy->random_start && !loaded)
		decision->first_sequence = request->random % (size / 2);

	slot->last_tick[slot->lane] = tick;
	slot->closed = false;
	gen->counters.ticks_opened++;
	gen->counters.ticks_borrowed += decision->tick_us > decision->now_us;
}

/*
 * Bulk calls normally borrow only half of max_drift, which leaves the other
 * half to inserts.  Left alone, the lead falls from its limit to that half
 * within half of max_drift.  So a bulk call that has waited clearly longer is
 * being kept out by single calls that fill every tick themselves, and might be
 * for hours.  For the next max_drift, bulk calls then compete on equal terms.
 */
static bool
bulk_gives_way(Slot *slot, const Request *request, Reading reading,
			   const Policy *policy)
{
	int64_t patience_us =
		policy->max_drift_us / 4 * 3 + layout_unit_us(&slot->layout);

	if (request->drift_waited_us > patience_us)
		slot->contested_until_us = reading.steady_us + policy->max_drift_us;
	return reading.steady_us >= slot->contested_until_us;
}

/* Choose a tick for the time in the verdict, and issue from it if we may. */
static void
choose_tick(Generator *gen, const Request *request, Reading reading,
			const Policy *policy, Verdict verdict, Decision *decision)
{
	const Layout *layout = request->layout;
	Slot *slot = &gen->slots[decision->slot];
	int64_t unit_us = layout_unit_us(layout);
	int64_t tick = layout_tick_at(layout, verdict.now_us);
	bool join = !slot->closed && tick <= slot->last_tick[slot->lane];
	int64_t max_lead_us = policy->max_drift_us;

	decision->now_us = verdict.now_us;
	if (tick < 0)
	{
		decision->action = ACTION_REFUSE_EARLY;
		return;
	}

	tick = join ? slot->last_tick[slot->lane] :
				  max64(tick, first_free_tick(gen, slot, slot->lane));
	decision->tick_us = layout_tick_start(layout, tick);
	if (tick > layout_last_tick(layout))
	{
		decision->action = ACTION_REFUSE_LATE;
		return;
	}
	if (request->lease_end_us > 0 && decision->tick_us > request->lease_end_us)
	{
		decision->action = ACTION_REFUSE_LEASE;
		return;
	}

	/*
	 * A bulk call may join single calls one tick beyond its half.  If it
	 * emptied every tick that they open, it would drive them to max_drift.
	 */
	if (request->bulk && bulk_gives_way(slot, request, reading, policy))
		max_lead_us =
			min64(max_lead_us / 2 + (join ? unit_us : 0), max_lead_us);
	decision->wait_us = decision->tick_us - verdict.pace_us - max_lead_us;
	if (decision->wait_us > 0)
	{
		wait_for_drift(gen, request, decision);
		return;
	}

	/*
	 * While the clock is behind, time moves on with the ticks that fill.  The
	 * fault therefore lasts until the clock has met them, and no caller is
	 * left to wait off a lead that was built up during it.
	 */
	decision->reached_us =
		max64(verdict.now_us, min64(decision->tick_us, verdict.pace_us));

	if (decision->tick_us > min64(gen->horizon_us, request->covered_us))
	{
		decision->action = ACTION_EXTEND;
		decision->reached_us =
			max64(decision->reached_us, gen->clock.reached_us);
		return;
	}

	if (join)
		decision->action = ACTION_JOIN;
	else
		open_tick(gen, request, policy, tick, decision);
	decision->tick_bits = layout_put(layout, FIELD_TIME, tick) |
						  layout_put(layout, FIELD_ROLLBACK, slot->lane);
	decision->valid_us =
		min64(decision->tick_us + unit_us - verdict.now_us, unit_us);

	if (verdict.state != CLOCK_AHEAD)
		clock_believe(&gen->clock, reading);
	clock_advance(&gen->clock, reading, decision->reached_us);
	slot->reached_us = max64(slot->reached_us, decision->reached_us);
	gen->drawn_us = reading.steady_us;
}

/* Decide what a caller that needs an ID does next. */
Decision
generator_decide(Generator *gen, const Request *request, Reading reading,
				 const Policy *policy)
{
	Verdict verdict =
		clock_judge(&gen->clock, reading, gen->horizon_us, policy->max_leap_us);
	Decision decision = {.now_us = verdict.now_us};

	if (verdict.state != CLOCK_BEHIND)
		set_fault(gen, verdict.state);

	decision.slot =
		find_slot(gen, request->layout, verdict.pace_us, &decision.wait_us);
	if (decision.slot < 0)
		wait_for_drift(gen, request, &decision);
	else if (verdict.state != CLOCK_BEHIND ||
			 answer_rollback(gen, request, reading, policy, &verdict,
							 &decision))
		choose_tick(gen, request, reading, policy, verdict, &decision);

	return decision;
}

void
generator_init(Generator *gen)
{
	memset(gen, 0, sizeof(*gen));
	slot_assign(&gen->slots[0], &default_layout, 0);
	generator_close_ticks(gen);
}

/*
 * Continue beyond a horizon that this start did not write.  reached_us is how
 * far its writer's time had come: a clock short of that is behind, whereas a
 * clock between the two is sound and merely faces a lead.
 */
void
generator_inherit(Generator *gen, Reading reading, int64_t horizon_us,
				  int64_t reached_us)
{
	if (horizon_us <= gen->floor_us)
		return;
	gen->floor_us = horizon_us;
	clock_inherit(&gen->clock, reading, horizon_us, reached_us);

	for (Slot *slot = gen->slots; slot < gen->slots + GENERATOR_SLOTS; slot++)
		if (!slot->closed &&
			layout_tick_start(&slot->layout, slot->last_tick[slot->lane]) <=
				horizon_us)
			slot->closed = true;
}

/* Make every layout move on to a new tick. */
void
generator_close_ticks(Generator *gen)
{
	for (int i = 0; i < GENERATOR_SLOTS; i++)
		gen->slots[i].closed = true;
}

/* Forget the horizon and all ticks, and start afresh from this reading. */
void
generator_reset(Generator *gen, Reading reading)
{
	Counters counters = gen->counters;

	generator_init(gen);
	gen->counters = counters;
	generator_inherit(gen, reading, reading.wall_us, reading.wall_us);
}

/* The start of the latest tick that was opened, or zero. */
int64_t
generator_opened_tick_us(const Generator *gen)
{
	int64_t latest_us = 0;

	for (int i = 0; i < GENERATOR_SLOTS; i++)
	{
		const Slot *slot = &gen->slots[i];

		latest_us =
			max64(latest_us, slot_end_us(slot) - layout_unit_us(&slot->layout));
	}
	return latest_us;
}

/* The start of the latest tick that was opened or inherited. */
int64_t
generator_latest_tick_us(const Generator *gen)
{
	return max64(gen->floor_us, generator_opened_tick_us(gen));
}
