/*
 * sim_oracle.h
 *		The promises, checked from outside the generator.
 *
 * The oracle sees IDs, waits, refusals and the world, and never the Generator.
 * It needs no list of IDs: those of one layout and rollback value must rise,
 * node bits aside, and what rises does not repeat.
 */
#ifndef SNOWFLAKE_TEST_SIM_ORACLE_H
#define SNOWFLAKE_TEST_SIM_ORACLE_H

#include "sim_world.h"

#include <string.h>

#define ROLLBACK_VALUES 16

typedef enum Promise
{
	UNIQUE,
	INCREASING,
	INHERITED,
	TRUTHFUL,
	AVAILABLE,
	COVERED,
	WELL_FORMED,
	PROMISE_COUNT
} Promise;

static const char *const promise_names[PROMISE_COUNT] = {
	"unique",
	"increasing",
	"inherited",
	"truthful",
	"available",
	"covered by the horizon",
	"not wrapped or negative",
};

static int64_t checks[PROMISE_COUNT];
static int64_t violations[PROMISE_COUNT];

/* What one server has issued in one layout. */
typedef struct History
{
	int64_t next_id; /* the lowest that may follow */
	int64_t next_nodeless[ROLLBACK_VALUES];
	int64_t top_tick_us;
	int64_t top_tick_ids; /* how many that tick has given */
} History;

static struct
{
	History history[LAYOUTS];
	int64_t rows_us[DATABASES][LAYOUTS];	 /* latest tick in each database */
	int64_t promoted_us[DATABASES][LAYOUTS]; /* the same, at the promotion */
	int64_t top_horizon_us;					 /* the furthest ever written */
	int64_t inherited_us;					 /* the furthest since the start */
	int64_t inherited_reached_us;
	int64_t top_tick_us; /* the latest issued since the start */
	bool crowded;		 /* are more layouts in use than there are slots? */
	bool settled;		 /* has it decided on an ID since it last inherited? */
	bool misled;		 /* may it have taken a future time for the present? */
} oracle;

#define EXPECT(promise, condition) expect(promise, condition, #condition)

static inline void
expect(Promise promise, bool kept, const char *condition)
{
	checks[promise]++;
	if (!kept && violations[promise]++ == 0)
		printf("# not %s: %s\n", promise_names[promise], condition);
}

static inline bool
clock_is_sound(void)
{
	return !world.stopped && world.clocks.wall_us == world.true_us;
}

/* Call after the wall clock changes and after the generator inherits. */
static inline void
oracle_review_clock(void)
{
	int64_t error_us = world.clocks.wall_us - world.true_us;
	bool leap = world.policy.max_leap_us > 0 && error_us > YEAR;

	if (!clock_is_sound() && (!oracle.settled || (error_us > 0 && !leap)))
		oracle.misled = true;
}

static inline void
oracle_inherit(int64_t horizon_us, int64_t reached_us)
{
	if (horizon_us > oracle.inherited_us)
	{
		oracle.inherited_us = horizon_us;
		oracle.inherited_reached_us = reached_us;
		oracle.settled = false;
	}

	/* A lead beyond the default max_drift is taken for a slow clock. */
	if (world.policy.max_drift_us > SECOND && reached_us > world.true_us)
		oracle.misled = true;
	oracle_review_clock();
}

static inline void
oracle_restart(void)
{
	oracle.inherited_us = 0;
	oracle.inherited_reached_us = 0;
	oracle.top_tick_us = 0;
	oracle.settled = false;
}

/* A promoted standby is another server: only its databases bind it. */
static inline void
oracle_promote(void)
{
	memset(oracle.history, 0, sizeof(oracle.history));
	memcpy(oracle.promoted_us, oracle.rows_us, sizeof(oracle.rows_us));
}

/* A new worker number ends the open ticks, as if they were full. */
static inline void
oracle_change_worker(void)
{
	for (int i = 0; i < LAYOUTS; i++)
		oracle.history[i].top_tick_ids = INT32_MAX;
}

static inline int64_t
without_node(const Layout *layout, int64_t id)
{
	return id & ~layout_put(layout, FIELD_WORKER,
							max_of_bits(layout->width[FIELD_WORKER]));
}

static inline void
check_truthful(const Layout *layout, const History *history, int64_t tick_us)
{
	int64_t present_us;
	int64_t half = INT64_C(1) << (layout->width[FIELD_SEQUENCE] - 1);

	if (oracle.misled)
		return;
	EXPECT(TRUTHFUL, tick_us <= world.true_us + world.policy.max_drift_us);
	if (!clock_is_sound())
		return;

	present_us =
		layout_tick_start(layout, layout_tick_at(layout, world.true_us));
	EXPECT(TRUTHFUL, tick_us >= present_us);
	if (present_us > oracle.inherited_us &&
		(history->top_tick_us < present_us ||
		 (history->top_tick_us == present_us && history->top_tick_ids <= half)))
		EXPECT(TRUTHFUL, tick_us == present_us);
}

/* Check a run of IDs from one tick, given the lower of the durable horizons. */
static inline void
oracle_issue(int database, int layout_index, int64_t first_id, int64_t last_id,
			 int64_t durable_us)
{
	int index = layout_index == LAYOUT_ALIAS ? LAYOUT_DEFAULT : layout_index;
	const Layout *layout = &layouts[index];
	History *history = &oracle.history[index];
	int64_t *next_nodeless =
		&history->next_nodeless[layout_get(layout, FIELD_ROLLBACK, first_id)];
	int64_t tick_us =
		layout_tick_start(layout, layout_get(layout, FIELD_TIME, last_id));

	EXPECT(WELL_FORMED, first_id >= 0 && last_id >= first_id);
	EXPECT(WELL_FORMED, layout_holds(layout, last_id));
	EXPECT(COVERED, tick_us <= durable_us);
	EXPECT(UNIQUE, without_node(layout, first_id) >= *next_nodeless);
	if (layout->width[FIELD_ROLLBACK] == 0 &&
		layout->shift[FIELD_WORKER] < layout->shift[FIELD_TIME])
		EXPECT(INCREASING, first_id >= history->next_id);
	if (oracle.promoted_us[database][index] > 0)
		EXPECT(INHERITED, tick_us > oracle.promoted_us[database][index]);
	check_truthful(layout, history, tick_us);

	history->next_id = last_id + 1;
	*next_nodeless = without_node(layout, last_id) + 1;

	if (tick_us > history->top_tick_us)
	{
		history->top_tick_us = tick_us;
		history->top_tick_ids = 0;
	}
	if (tick_us == history->top_tick_us)
		history->top_tick_ids += 1 +
								 layout_get(layout, FIELD_SEQUENCE, last_id) -
								 layout_get(layout, FIELD_SEQUENCE, first_id);
	oracle.rows_us[database][index] =
		max64(oracle.rows_us[database][index], tick_us);
	oracle.top_tick_us = max64(oracle.top_tick_us, tick_us);
}

/*
 * The longest that load and restarts can make a call wait.  No term depends on
 * how wrong the clock is.
 */
static inline int64_t
longest_drift_wait_us(const Request *request)
{
	int64_t wait_us = layout_unit_us(request->layout);

	if (request->bulk)
		wait_us += (world.policy.max_drift_us + 1) / 2;
	if (oracle.crowded)
		wait_us += world.policy.max_drift_us + LONGEST_UNIT_US;

	/* A clock short of the recorded one is spared the horizon's lead. */
	if (oracle.top_tick_us <= oracle.inherited_us &&
		world.clocks.wall_us >= oracle.inherited_reached_us)
		wait_us += HORIZON_STEP_US;
	return wait_us;
}

static inline void
oracle_wait(const Request *request, const Decision *decision)
{
	int64_t wait_us = decision->wait_us;

	EXPECT(AVAILABLE, wait_us > 0);
	if (decision->action == ACTION_WAIT_DRIFT)
		EXPECT(AVAILABLE, wait_us <= longest_drift_wait_us(request));
	else
	{
		EXPECT(AVAILABLE, request->rollback_waited_us + wait_us <=
							  world.policy.rollback_wait_us);
		EXPECT(AVAILABLE, oracle.misled || !clock_is_sound());
	}
}

static inline void
oracle_refusal(const Layout *layout, Action action)
{
	int64_t wall_us = world.clocks.wall_us;
	int64_t epoch_us = layout->epoch_ms * MS;
	int64_t latest_us = max64(wall_us, oracle.top_horizon_us);

	if (action == ACTION_REFUSE_ROLLBACK)
	{
		EXPECT(AVAILABLE, world.policy.refuse_rollback);
		EXPECT(AVAILABLE, oracle.misled || !clock_is_sound());
	}
	else if (action == ACTION_REFUSE_LATE)
		EXPECT(AVAILABLE, layout_tick_at(layout, latest_us + LONGEST_UNIT_US) >=
							  layout_last_tick(layout));
	else
	{
		EXPECT(AVAILABLE, wall_us < epoch_us || wall_us > epoch_us + DAY);
		EXPECT(AVAILABLE, max64(oracle.top_tick_us, oracle.inherited_us) <=
							  epoch_us + horizon_reach_us(&world.policy));
	}
}

#endif
