/*
 * generator.pml
 *		A Spin model of how IDs are drawn, with and without the lock.
 *
 * Two backends of one database generate IDs in two layouts, which have ticks
 * of different lengths and contend for one slot.  The server may start afresh
 * once, between any two steps: after a crash, as a promoted standby on which
 * the backends use either database, or by a reset under a lease.  Names are
 * those of the C code.
 *
 * The claim: each ID, at the atomic addition that takes it, is larger than all
 * IDs taken before in its layout.  That addition lies within the call, so IDs
 * are unique, and a call that starts after another has returned gets a larger
 * one.  With -DUNIQUE_ONLY, only a duplicate is an error.
 *
 * The model allows more than the code does.  Every reading of the clock is any
 * time at all, which covers steps both ways and every verdict of clock.c; and
 * any decision may be to wait or refuse, which covers every policy.  Between
 * steps a backend may turn to either layout, and may use any permit it holds.
 *
 * A pass of decide_and_take() is one step.  It holds Shared.lock, and touches
 * the ticket counter, which is all that others see without that lock, once.
 *
 * Raising the horizon in the file is one step too, and so is a visit to the
 * sequence; horizon.pml takes those apart.  The keeper may raise the horizon
 * at any time.
 *
 * Left out: rollback lanes, random starts, a lease's end, changes of identity,
 * snowflake_advance() and the margin for slow disks.
 *
 * Each NO_ switch removes one guard; the script "run" lists them.
 */

#ifndef DRAWS
#define DRAWS 4					/* draws and runs, by both backends together */
#endif
#ifndef LAST_TIME
#define LAST_TIME 3				/* no tick starts later */
#endif
#define CAPACITY 3				/* IDs in a tick */
#define MAX_WANTED 2			/* IDs that a bulk call asks for */
#define HORIZON_STEP 1
#define BACKENDS 2
#define LAYOUTS 2
#define NONE (-1)

#define max(a, b) ((a) > (b) -> (a) : (b))
#define min(a, b) ((a) < (b) -> (a) : (b))

/* Ticks start at 1, 2, 3, ... in layout 0, and at 1, 3, 5, ... in layout 1. */
#define tick_at(layout, time) (((time) + (layout)) / ((layout) + 1))
#define tick_start(layout, tick) ((tick) * ((layout) + 1) - (layout))

/* Shared memory: the slot, the generator, the window and the horizon. */
short slot_layout = NONE, last_tick;
bool closed = true;
byte horizon, floor, evicted;
byte counter, window_first, window_size;
bool horizon_loaded;
short own_horizon = NONE;

/* Lease.used_us, which is the start of the latest tick that was opened. */
#define used max(evicted - 1, max(floor, (slot_layout == NONE -> 0 : tick_start(slot_layout, last_tick))))

/* On disk. */
byte file, sequence, other_sequence;

typedef Permit
{
	byte first_ticket;
	byte size;					/* zero while not in force */
	byte first_id
}

/* What a backend does next: generate, or a step of horizon_extend(). */
mtype = {GENERATE, REDEEM, COVER_IN_FILE, COVER_IN_COPY};

typedef Session
{
	Permit permits[LAYOUTS];
	short seen = NONE;			/* the sequence, when it last looked */
	mtype next = GENERATE;
	byte target					/* the instant to cover; zero to attach */
}

Session sessions[BACKENDS];

#define session sessions[_pid]
#define permit session.permits[layout]

/* The observer, which outlives a crash. */
byte draws;

#ifdef UNIQUE_ONLY
int issued[LAYOUTS];

inline observe(id)
{
	assert((issued[layout] & (1 << (id))) == 0);
	issued[layout] = issued[layout] | (1 << (id))
}
#else
byte latest[LAYOUTS];

inline observe(id)
{
	assert((id) > latest[layout]);
	latest[layout] = (id)
}
#endif

/* Scratch space, which is zero between steps so that it adds no states. */
byte layout, now, wanted, taken, offset, i;
short tick;
bool join, missed, may_issue;

inline end_step()
{
	layout = 0; now = 0; wanted = 0; taken = 0; offset = 0; i = 0;
	tick = 0; join = false; missed = false; may_issue = false
}

/*
 * window.h
 */

inline window_retire()
{
	counter = counter + window_size;
	window_size = 0
}

inline window_open()
{
#if defined(NO_GROWING_COUNTER)
	counter = 0;
#elif !defined(NO_RETIREMENT)
	counter = counter + window_size;
#endif
	taken = min(wanted, CAPACITY);
	window_first = counter;
	window_size = CAPACITY;
	counter = counter + taken
}

inline window_take()
{
	offset = counter - window_first;
	counter = counter + min(wanted, window_size);
	taken = (offset >= window_size -> 0 : min(wanted, window_size - offset))
}

/*
 * generator.c
 */

/* The code also waits for the victim's tick to end, by a clock that may lie. */
inline find_slot()
{
	if
	:: slot_layout != layout ->
#ifndef NO_EVICTION_MARK
		if
		:: slot_layout != NONE ->
			evicted = max(evicted, tick_start(slot_layout, last_tick + 1))
		:: else
		fi;
#endif
#ifndef NO_CLOSE_ON_EVICTION
		closed = true;
#endif
		slot_layout = layout;
		last_tick = tick_at(layout, evicted) - 1
	:: else
	fi
}

#ifdef NO_LAST_TICK
#define first_free_tick (1 + tick_at(layout, floor))
#else
#define first_free_tick (1 + max(last_tick, tick_at(layout, floor)))
#endif

#if defined(NO_HORIZON_CHECK)
#define covered LAST_TIME
#elif defined(NO_SEQUENCE_CHECK)
#define covered horizon
#else
#define covered min(horizon, session.seen)
#endif

/* Also takes the IDs, if the decision is to issue. */
inline choose_tick()
{
	tick = tick_at(layout, now);
	join = !closed && tick <= last_tick;
	tick = (join -> last_tick : max(tick, first_free_tick));
	if
	:: !may_issue || tick_start(layout, tick) > LAST_TIME
	:: else ->
		if
		:: tick_start(layout, tick) > covered ->
			session.target = tick_start(layout, tick);
			session.next = COVER_IN_FILE
		:: else ->
			if
			:: join ->
				window_take();
				closed = taken == 0;
				missed = closed
			:: else ->
				last_tick = tick;
				closed = false;
				window_open()
			fi
		fi
	fi
}

inline generator_inherit(inherited)
{
	if
	:: inherited > floor ->
		floor = inherited;
		closed = closed || tick_start(slot_layout, last_tick) <= floor
	:: else
	fi
}

/*
 * issue.c and permit.h
 */

inline decide_and_take()
{
	find_slot();
	choose_tick();
	if
	:: taken > 0 ->
		permit.first_ticket = window_first;
		permit.size = window_size;
		permit.first_id = tick * CAPACITY;
		for (i : 0 .. taken - 1) {
			observe(permit.first_id + offset + i)
		}
		draws++
	:: taken == 0 && closed && !missed ->
		window_retire()
	:: else
	fi
}

#ifdef NO_TICKET_CHECK
#define in_window true
#else
#define in_window (offset < permit.size)
#endif

/* The rest of permit_draw(), given the ticket.  "offset" is unsigned. */
inline redeem(ticket)
{
	offset = ticket - permit.first_ticket;
	if
	:: in_window -> observe(permit.first_id + offset)
	:: else -> permit.size = 0; permit.first_ticket = 0; permit.first_id = 0
	fi
}

/*
 * The horizon
 */

inline stored_load()
{
	if
	:: !horizon_loaded ->
#ifndef NO_FILE_INHERITANCE
		generator_inherit(file);
#endif
#ifndef NO_SURVEY
		generator_inherit(other_sequence);
#endif
		horizon = file;
		horizon_loaded = true
	:: else
	fi
}

inline accept_copy()
{
#ifndef NO_SEQUENCE_INHERITANCE
	if
	:: sequence != own_horizon ->
		generator_inherit(sequence);
		if
		:: closed -> window_retire()
		:: else
		fi
	:: else
	fi;
#endif
	session.seen = sequence
}

/* A write that fails may have landed, but is not published. */
inline write_file(value)
{
	file = value;
	if
	:: horizon = file
	:: skip
	fi
}

inline raise_copy()
{
	if
	:: session.target > session.seen ->
		sequence = horizon;
		own_horizon = horizon;
		session.seen = horizon
	:: else
	fi
}

/*
 * The processes
 */

#define at(step) (session.next == step)
#define may_generate (at(GENERATE) && draws < DRAWS)
#define holds_permit (session.permits[0].size > 0 || session.permits[1].size > 0)

active [BACKENDS] proctype backend()
{
#ifdef NO_ATOMIC_ADD
	byte ticket, ticket_layout;
#endif

end:
	do
	/* permit_draw(), with the clock inside the permit's span */
	:: atomic {
		may_generate && holds_permit ->
		draws++;
		if
		:: session.permits[0].size > 0 -> layout = 0
		:: session.permits[1].size > 0 -> layout = 1
		fi;
#ifndef NO_ATOMIC_ADD
		d_step { redeem(counter); counter++; end_step() }
#else
		ticket = counter; ticket_layout = layout; session.next = REDEEM;
		end_step()
	}
	:: d_step {
		at(REDEEM) ->
		counter = ticket + 1; layout = ticket_layout; session.next = GENERATE;
		redeem(ticket);
		end_step()
#endif
	}

	/* issue_run() */
	:: d_step {
		may_generate && session.seen == NONE -> session.next = COVER_IN_FILE
	}
	:: atomic {
		may_generate && session.seen != NONE ->
		select (layout : 0 .. LAYOUTS - 1);
		if
		:: may_issue = true;
			select (now : 1 .. LAST_TIME);
			select (wanted : 1 .. MAX_WANTED)
		:: may_issue = false
		fi;
		d_step { decide_and_take(); end_step() }
	}

	/* horizon_extend() */
	:: atomic {
		at(COVER_IN_FILE) ->
		stored_load();
		if
		:: session.target > horizon -> write_file(session.target + HORIZON_STEP)
		:: else
		fi;
		if
		:: session.target <= horizon -> session.next = COVER_IN_COPY
		:: else -> session.target = 0; session.next = GENERATE
		fi
	}
	:: d_step {
		at(COVER_IN_COPY) ->
		accept_copy();
		raise_copy();
		session.target = 0;
		session.next = GENERATE
	}
	od
}

active proctype keeper()
{
end:
	do
	:: atomic {
		horizon_loaded && horizon < LAST_TIME -> write_file(horizon + HORIZON_STEP)
	}
	od
}

/* All memory is lost, and either copy of the horizon may be. */
active proctype crash()
{
	atomic {
		if
		:: skip
		:: sequence = 0			/* its WAL was not flushed */
		:: file = 0				/* a standby with all the WAL is promoted */
		:: file = 0; other_sequence = sequence; sequence = 0
		:: file = 0; sequence = 0; now = used	/* a reset under a lease */
		fi;
		d_step {
			slot_layout = NONE; last_tick = 0; closed = true;
			horizon = 0; floor = 0; evicted = 0;
#ifndef NO_SPENT_LEASE
			floor = now;		/* the new lease's start */
#endif
			counter = 0; window_first = 0; window_size = 0;
			horizon_loaded = false; own_horizon = NONE;
			for (i : 0 .. BACKENDS - 1) {
				sessions[i].seen = NONE;
				sessions[i].next = GENERATE;
				sessions[i].target = 0;
				for (layout : 0 .. LAYOUTS - 1) {
					sessions[i].permits[layout].first_ticket = 0;
					sessions[i].permits[layout].size = 0;
					sessions[i].permits[layout].first_id = 0
				}
			}
			end_step()
		}
	}
}
