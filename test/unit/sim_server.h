/*
 * sim_server.h
 *		A model of how src/server drives the core.
 *
 * One step is what a session does under one hold of the lock, or one durable
 * write.  The keeper, any other session, a clock fault or a crash may come
 * between two steps.  All arithmetic is the core's own.
 */
#ifndef SNOWFLAKE_TEST_SIM_SERVER_H
#define SNOWFLAKE_TEST_SIM_SERVER_H

#include "sim_oracle.h"

#define SESSIONS 6

typedef enum Phase
{
	PHASE_IDLE,
	PHASE_DECIDE,
	PHASE_WRITE_FILE,
	PHASE_WRITE_SEQUENCE,
	PHASE_EXTENDED /* as PHASE_DECIDE, straight after the writes */
} Phase;

typedef struct Session
{
	Phase phase;
	int layout;
	int64_t wanted; /* the most IDs that this call takes from a tick */
	Request request;
	Decision decision;
	int64_t wake_us; /* true time */

	/* The tick that it may take numbers from without the lock. */
	int64_t opening; /* zero if none */
	int64_t reading_us;
} Session;

typedef struct OpenTick
{
	int64_t opening; /* tells each opening from all others */
	int64_t next;
	int64_t end;
} OpenTick;

/* The keeper's write in progress. */
typedef struct Keeper
{
	bool writing;
	bool has_turn; /* false once a session has taken it away */
	Horizon next;
} Keeper;

/* What a crash loses. */
static struct
{
	Generator gen;
	OpenTick ticks[GENERATOR_SLOTS];
	Session sessions[SESSIONS];
	Keeper keeper;
	bool attached[DATABASES]; /* has its sequence been read? */
} server;

/* What a crash keeps. */
static struct
{
	Horizon file;
	Horizon standby_file; /* as of the base backup */
	int64_t sequences[DATABASES];
	int64_t worker;
	bool failing;
} disk;

/* What the sessions have met, in all. */
static struct
{
	int64_t actions[ACTION_REFUSE_LATE + 1];
	int64_t lock_free_calls;
	int64_t full_ticks;
	int64_t failed_writes;
	int64_t evictions;
	int64_t slot_waits;
	int64_t rollback_values;
	int64_t keeper_writes;
	int64_t turns_taken_away;
	int64_t contests;
} met;

static inline int
session_database(const Session *session)
{
	return (int) (session - server.sessions) % DATABASES;
}

static inline void
inherit(Horizon horizon)
{
	generator_inherit(&server.gen, world.clocks, horizon.horizon_us,
					  horizon.reached_us);
	oracle_inherit(horizon.horizon_us, horizon.reached_us);
}

static inline void
server_start(void)
{
	memset(&server, 0, sizeof(server));
	generator_init(&server.gen);
	oracle_restart();
	inherit(disk.file);
	server.gen.horizon_us = disk.file.horizon_us;
}

/* End the call with numbers from the session's tick, if it has any left. */
static inline bool
take_numbers(Session *session)
{
	const Layout *layout = session->request.layout;
	OpenTick *tick = &server.ticks[session->decision.slot];
	int database = session_database(session);
	int64_t count = min64(session->wanted, tick->end - tick->next);
	int64_t bits = session->decision.tick_bits |
				   layout_put(layout, FIELD_WORKER, disk.worker);

	if (count <= 0)
		return false;
	oracle_issue(database, session->layout,
				 bits | layout_put(layout, FIELD_SEQUENCE, tick->next),
				 bits |
					 layout_put(layout, FIELD_SEQUENCE, tick->next + count - 1),
				 min64(disk.file.horizon_us, disk.sequences[database]));
	met.rollback_values += layout_get(layout, FIELD_ROLLBACK, bits) > 0;
	tick->next += count;
	session->phase = PHASE_IDLE;
	return true;
}

static inline bool
tick_is_usable(const Session *session)
{
	int slot = session->decision.slot;
	int64_t moved_us = world.clocks.wall_us - session->reading_us;

	return session->opening != 0 &&
		   session->opening == server.ticks[slot].opening &&
		   !server.gen.slots[slot].closed && moved_us >= 0 &&
		   moved_us < session->decision.valid_us;
}

static inline void
session_call(Session *session, int layout)
{
	int database = session_database(session);
	int64_t sequence_us = disk.sequences[database];

	if (!server.attached[database])
		inherit(horizon_presume(sequence_us, &world.policy));
	server.attached[database] = true;

	if (layout != session->layout)
		session->opening = 0;
	session->layout = layout;
	session->wanted = one_in(2) ? 1 : random_size(1 << 16);
	session->request = (Request){.layout = &layouts[layout], .bulk = one_in(8)};
	session->phase = PHASE_DECIDE;
	if (tick_is_usable(session) && take_numbers(session))
		met.lock_free_calls++;
}

static inline void
use_tick(Session *session)
{
	const Decision *decision = &session->decision;
	OpenTick *tick = &server.ticks[decision->slot];

	if (decision->action == ACTION_OPEN)
		*tick = (OpenTick){met.actions[ACTION_OPEN], decision->first_sequence,
						   decision->end_sequence};
	session->opening = tick->opening;
	session->reading_us = world.clocks.wall_us;
	oracle.settled = true;
	if (!take_numbers(session))
	{
		server.gen.slots[decision->slot].closed = true;
		met.full_ticks++;
	}
}

/* Sleep as told, though a latch may end a sleep early or late. */
static inline void
fall_asleep(Session *session, int64_t *waited_us)
{
	int64_t sleep_us = max64(session->decision.wait_us, 1);

	oracle_wait(&session->request, &session->decision);
	if (one_in(4))
		sleep_us = one_in(2) ? random_size(sleep_us) : sleep_us + 100;
	*waited_us += sleep_us;
	session->wake_us = world.true_us + sleep_us;
}

static inline void
session_decide(Session *session)
{
	Request *request = &session->request;
	int64_t evicted_us = server.gen.evicted_us;

	request->random = (uint32_t) random_bits();
	request->covered_us = disk.sequences[session_database(session)];
	session->decision =
		generator_decide(&server.gen, request, world.clocks, &world.policy);
	session->opening = 0;
	session->phase = PHASE_DECIDE;
	met.actions[session->decision.action]++;
	met.evictions += server.gen.evicted_us != evicted_us;
	met.contests +=
		session->decision.slot >= 0 &&
		server.gen.slots[session->decision.slot].contested_until_us >
			world.clocks.steady_us;
	met.slot_waits += session->decision.slot < 0;

	switch (session->decision.action)
	{
		case ACTION_OPEN:
		case ACTION_JOIN:
			use_tick(session);
			break;
		case ACTION_WAIT_ROLLBACK:
			fall_asleep(session, &request->rollback_waited_us);
			break;
		case ACTION_WAIT_DRIFT:
			fall_asleep(session, &request->drift_waited_us);
			break;
		case ACTION_EXTEND:
			session->phase = PHASE_WRITE_FILE;
			break;
		case ACTION_REFUSE_ROLLBACK:
		case ACTION_REFUSE_EARLY:
		case ACTION_REFUSE_LATE:
		case ACTION_REFUSE_LEASE:
			oracle_refusal(request->layout, session->decision.action);
			session->phase = PHASE_IDLE;
			break;
	}
}

/* Flush a horizon and publish it.  Returns false if the write fails. */
static inline bool
store(Horizon horizon)
{
	/* A write that reports failure may have reached the disk all the same. */
	if (!disk.failing || one_in(2))
		disk.file = horizon;
	oracle.top_horizon_us = max64(oracle.top_horizon_us, horizon.horizon_us);
	if (disk.failing)
		met.failed_writes++;
	else
		server.gen.horizon_us = horizon.horizon_us;
	return !disk.failing;
}

/* Plan a write, or finish the one that was planned however long ago. */
static inline void
keeper_step(void)
{
	Keeper *keeper = &server.keeper;
	HorizonPlan plan;

	if (keeper->writing)
	{
		met.keeper_writes += keeper->has_turn && store(keeper->next);
		*keeper = (Keeper){0};
		return;
	}

	plan = horizon_plan(&server.gen, world.clocks);
	if (!plan.rest && plan.wait_us <= 0)
		*keeper = (Keeper){true, true, plan.next};
}

static inline void
write_file(Session *session)
{
	const Decision *decision = &session->decision;

	session->phase = PHASE_WRITE_SEQUENCE;
	if (decision->tick_us <= server.gen.horizon_us)
		return;

	met.turns_taken_away += server.keeper.has_turn;
	server.keeper.has_turn = false;
	if (!store(horizon_beyond(decision->tick_us, decision->reached_us)))
		session->phase = PHASE_IDLE;
}

static inline void
write_sequence(Session *session)
{
	int64_t *sequence_us = &disk.sequences[session_database(session)];

	*sequence_us = max64(*sequence_us, server.gen.horizon_us);
	session->phase = PHASE_EXTENDED;
}

/* Take the next step of a call in progress. */
static inline void
session_step(Session *session)
{
	if (session->phase == PHASE_WRITE_FILE)
		write_file(session);
	else if (session->phase == PHASE_WRITE_SEQUENCE)
		write_sequence(session);
	else
		session_decide(session);
}

#endif
