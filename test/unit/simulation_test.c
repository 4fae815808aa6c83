/*
 * simulation_test.c
 *		Random load, clock faults and crashes, checked against the promises.
 *
 * A run is a series of episodes, each with a new server, a policy and a mix of
 * faults, all drawn from the episode's own seed.  It ends with the first
 * episode that breaks a promise, and prints how to repeat that one alone.
 *
 *	SIM_STEPS	the length of the run
 *	SIM_SEED	the first episode's seed; the others count up from it
 */
#include "sim_server.h"

#define DEFAULT_STEPS 20000000
#define EPISODE_STEPS 5000

/* Rare events are certain to occur only in a run at least this long. */
#define THOROUGH_STEPS 5000000

/* A call that has the server to itself ends within this many steps. */
#define LONE_CALL_STEPS 100000

typedef enum Event
{
	SMALL_STEP_BACK,
	LARGE_STEP_BACK,
	STEP_FORWARD,
	STOP,
	LEAP,
	CORRECTION,
	BOOT_IN_1970,
	CRASH,
	BASE_BACKUP,
	PROMOTION,
	DISK_FAILURE,
	WORKER_CHANGE,
	PAUSE,
	EVENT_COUNT
} Event;

static const char *const event_names[EVENT_COUNT] = {
	"small steps back",
	"large steps back",
	"steps forward",
	"stops",
	"leaps",
	"corrections",
	"boots in 1970",
	"crashes",
	"base backups",
	"promotions",
	"disk failures",
	"worker changes",
	"pauses",
};

static int64_t events[EVENT_COUNT];
static int64_t crashes_in_phase[PHASE_EXTENDED + 1];
static int64_t lone_calls_while_stopped;

static struct
{
	bool allowed[EVENT_COUNT];
	int event_odds;
	int keeper_odds; /* zero if there is no keeper */
	int64_t longest_step_us;
	int first_layout;
	int layout_count;
} episode;

static void
set_clock(int64_t wall_us, bool stopped)
{
	world.clocks.wall_us = wall_us;
	world.stopped = stopped;
	oracle_review_clock();
}

static void
crash(void)
{
	for (int i = 0; i < SESSIONS; i++)
		crashes_in_phase[server.sessions[i].phase]++;
	pass_time(random_size(10 * SECOND));
	if (one_in(2))
		world.clocks.steady_us = random_size(YEAR);
	server_start();
}

static void
promote(void)
{
	disk.file = disk.standby_file;
	disk.worker = random_below(32);
	oracle_promote();
	if (episode.allowed[LARGE_STEP_BACK])
		set_clock(world.true_us - random_size(DAY), false);
	crash();
}

static void
cause(Event event)
{
	int64_t wall_us = world.clocks.wall_us;

	events[event]++;
	switch (event)
	{
		case SMALL_STEP_BACK:
			set_clock(max64(wall_us - random_size(10 * MS), 1), world.stopped);
			break;
		case LARGE_STEP_BACK:
			set_clock(max64(wall_us - 10 * MS - random_size(DAY), 1), false);
			break;
		case STEP_FORWARD:
			set_clock(wall_us + random_size(DAY), one_in(4));
			break;
		case STOP:
			set_clock(wall_us, true);
			break;
		case LEAP:
			set_clock(world.true_us + (2 + random_below(100)) * YEAR, false);
			break;
		case CORRECTION:
			set_clock(world.true_us, false);
			break;
		case BOOT_IN_1970:
			set_clock(random_size(HOUR), false);
			crash();
			break;
		case CRASH:
			crash();
			break;
		case BASE_BACKUP:
			disk.standby_file = disk.file;
			break;
		case PROMOTION:
			promote();
			break;
		case DISK_FAILURE:
			disk.failing = true;
			break;
		case WORKER_CHANGE:
			disk.worker = random_below(32);
			generator_close_ticks(&server.gen);
			oracle_change_worker();
			break;
		case PAUSE:
			pass_time(random_size(HOUR));
			break;
		case EVENT_COUNT:
			break;
	}
}

/* Run a call to its end with nothing else going on: it must get there soon. */
static void
finish_alone(Session *session)
{
	int64_t began_us = max64(world.true_us, session->wake_us);
	int64_t limit_us = 0;

	lone_calls_while_stopped += world.stopped;
	for (int i = 0; i < LONE_CALL_STEPS && session->phase != PHASE_IDLE; i++)
	{
		pass_time(max64(session->wake_us - world.true_us, 1));
		limit_us = max64(limit_us, longest_drift_wait_us(&session->request));
		session_step(session);
	}
	EXPECT(AVAILABLE, session->phase == PHASE_IDLE);

	/* A wait starts anew if the clock turns out stopped or has caught up. */
	limit_us =
		2 * limit_us + CLOCK_STOPPED_AFTER_US + world.policy.rollback_wait_us;
	EXPECT(AVAILABLE, world.true_us - began_us <= limit_us);
}

static int
choose_layout(const Session *session)
{
	if (session->request.layout != NULL && !oracle.crowded && !one_in(4))
		return session->layout;
	return (episode.first_layout + random_below(episode.layout_count)) %
		   LAYOUTS;
}

static void
step(void)
{
	Session *session = &server.sessions[random_below(SESSIONS)];

	pass_time(1 + random_below((int) episode.longest_step_us));
	if (one_in(episode.event_odds))
	{
		Event event = random_below(EVENT_COUNT);

		if (episode.allowed[event])
			cause(event);
	}
	if (disk.failing && one_in(50))
		disk.failing = false;
	if (episode.keeper_odds > 0 && one_in(episode.keeper_odds))
		keeper_step();

	if (session->phase == PHASE_IDLE)
		session_call(session, choose_layout(session));
	if (session->phase == PHASE_IDLE)
		return;

	if (one_in(100))
		finish_alone(session);
	else if (session->wake_us <= world.true_us)
		session_step(session);
}

static void
run_episode(uint64_t seed)
{
	random_state = seed;
	random_state = random_bits();
	memset(&oracle, 0, sizeof(oracle));
	memset(&disk, 0, sizeof(disk));
	init_world();

	for (int event = 0; event < EVENT_COUNT; event++)
		episode.allowed[event] = event == CORRECTION || one_in(2);
	episode.event_odds = 3 + (int) random_size(200);
	episode.keeper_odds = one_in(4) ? 0 : (int) random_size(200);
	episode.longest_step_us = random_size(50 * MS);
	oracle.crowded = one_in(4);
	episode.first_layout = one_in(4) ? LAYOUT_DEFAULT : random_below(LAYOUTS);
	episode.layout_count = oracle.crowded ? LAYOUTS : (int) random_size(16);

	server_start();
	for (int i = 0; i < EPISODE_STEPS; i++)
		step();
}

static bool
promises_hold(void)
{
	for (int promise = 0; promise < PROMISE_COUNT; promise++)
		if (violations[promise] > 0)
			return false;
	return true;
}

static void
check_met(int64_t count, const char *what)
{
	char name[100];

	(void) snprintf(name, sizeof(name), "met %" PRId64 " %s", count, what);
	ok(count > 0, name);
}

static void
check_coverage(void)
{
	for (int event = 0; event < EVENT_COUNT; event++)
		check_met(events[event], event_names[event]);
	check_met(crashes_in_phase[PHASE_WRITE_FILE], "crashes before the writes");
	check_met(crashes_in_phase[PHASE_WRITE_SEQUENCE], "crashes between them");
	check_met(crashes_in_phase[PHASE_EXTENDED], "crashes before the issue");
	check_met(met.actions[ACTION_OPEN], "opened ticks");
	check_met(met.actions[ACTION_JOIN], "joined ticks");
	check_met(met.actions[ACTION_WAIT_ROLLBACK], "rollback waits");
	check_met(met.actions[ACTION_WAIT_DRIFT], "drift waits");
	check_met(met.actions[ACTION_REFUSE_ROLLBACK], "refused rollbacks");
	check_met(met.actions[ACTION_REFUSE_EARLY], "calls before an epoch");
	check_met(met.actions[ACTION_REFUSE_LATE], "calls after a last tick");
	check_met(met.lock_free_calls, "calls without the lock");
	check_met(met.full_ticks, "full ticks");
	check_met(met.failed_writes, "failed writes");
	check_met(met.keeper_writes, "writes by the keeper");
	check_met(met.turns_taken_away, "turns taken from the keeper");
	check_met(met.contests, "calls while bulk calls compete");
	check_met(met.evictions, "evictions");
	check_met(met.slot_waits, "waits for a slot");
	check_met(met.rollback_values, "uses of the rollback field");
	check_met(lone_calls_while_stopped, "lone calls under a stopped clock");
	for (int promise = 0; promise < PROMISE_COUNT; promise++)
	{
		char what[50];

		(void) snprintf(what, sizeof(what), "checks of \"%s\"",
						promise_names[promise]);
		check_met(checks[promise], what);
	}
}

static uint64_t
number_from_environment(const char *name, uint64_t fallback)
{
	const char *text = getenv(name);
	char *end;
	uint64_t number;

	if (text == NULL)
		return fallback;
	number = strtoull(text, &end, 10);
	if (*text < '1' || *text > '9' || *end != '\0')
	{
		printf("Bail out! %s must be a positive whole number\n", name);
		exit(EXIT_FAILURE);
	}
	return number;
}

int
main(void)
{
	uint64_t steps = number_from_environment("SIM_STEPS", DEFAULT_STEPS);
	uint64_t seed = number_from_environment("SIM_SEED", 1);

	init_layouts();
	for (uint64_t done = 0; done < steps && promises_hold();
		 done += EPISODE_STEPS)
		run_episode(seed++);

	for (int promise = 0; promise < PROMISE_COUNT; promise++)
		ok(violations[promise] == 0, promise_names[promise]);
	if (!promises_hold())
		printf("# repeat with SIM_SEED=%" PRIu64 " SIM_STEPS=%d\n", seed - 1,
			   EPISODE_STEPS);
	else if (steps >= THOROUGH_STEPS)
		check_coverage();
	return done_testing();
}
