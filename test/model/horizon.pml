/*
 * horizon.pml
 *		A Spin model of how sessions and the keeper move the horizon.
 *
 * Two backends of one database and two keepers share the horizon file.  There
 * are two keepers because a successor may start before its predecessor exits.
 * Any process may be delayed for any time between two steps, which is also what
 * happens to one that is frozen.  Any process may fail at any step, and then
 * begins afresh.  The sequence is the database's copy of the horizon.
 *
 * The claim: after every step, the file and the sequence each cover every tick
 * that has been opened.  A crash at that step, which may lose either of them,
 * therefore repeats no tick.  The model begins where such a crash leaves off,
 * and generator.pml shows how the server continues above what it finds.
 *
 * The model allows more than the code does.  The clock may show any time, a
 * keeper may choose any later horizon whenever it likes, and a session may take
 * a keeper's turn away without waiting for it.
 *
 * Whatever is done in one hold of Shared.lock is one step.  So is a write with
 * its flush, since a write that has not yet reached the disk is one that is
 * delayed.  The same goes for a rename.
 *
 * Left out: snowflake_advance(), snowflake_reset_horizon(), the first creation
 * of the file, and its two blocks.
 *
 * Each NO_ switch removes one guard; the script "run" lists them.
 */

#ifndef LAST_TIME
#define LAST_TIME 3				/* no tick starts later */
#endif
#ifndef BACKENDS
#define BACKENDS 2
#endif
#ifndef KEEPERS
#define KEEPERS 2
#endif
#define HORIZON_STEP 1
#define LAST_HORIZON (LAST_TIME + HORIZON_STEP)
#define OLD_HORIZON 2			/* from before a crash */
#define PROCESSES (BACKENDS + KEEPERS)
#define NONE 255

#define max(a, b) ((a) > (b) -> (a) : (b))

/* Shared memory.  The turn and the sequence's lock name their holder. */
byte horizon, last_tick;
bool horizon_loaded, must_replace;
byte turn = NONE, sequence_lock = NONE;
byte own_horizon = NONE;

/*
 * On disk.  "file" is the inode that has the horizon file's name.  An inode
 * that has lost the name is never read again, so its contents are not kept.
 */
byte file, sequence;

mtype = {
	/* What a process does next. */
	IDLE, TAKE_TURN, OPEN, CHECK_TURN, WRITE, PUBLISH,
	LOCK_SEQUENCE, READ_SEQUENCE, SET_SEQUENCE,

	/* The inode that a keeper has open. */
	CLOSED, NAMED, REPLACED
};

typedef Process
{
	mtype next = IDLE;
	mtype inode = CLOSED;
	byte value;					/* the horizon that it is about to write */
	byte target;				/* the tick to cover; zero to attach */
	byte seen = NONE			/* the sequence, when it last looked */
}

Process processes[PROCESSES];
bool started;

#define my processes[_pid]
#define at(step) (my.next == step)
#define is_keeper(pid) ((pid) >= BACKENDS && (pid) != NONE)

/* Scratch space, which is zero between steps so that it adds no states. */
byte choice, i;

/* The observer: the latest tick that each copy has to cover. */
byte file_must_cover, sequence_must_cover;

inline check_cover()
{
	assert(file >= file_must_cover && sequence >= sequence_must_cover)
}

inline finish()
{
	my.next = IDLE;
	my.inode = CLOSED;
	my.value = 0;
	my.target = 0
}

/*
 * The turn
 */

#ifdef NO_TURN_HOLDER
#define turn_is_mine (turn == _pid || (is_keeper(_pid) && is_keeper(turn)))
#else
#define turn_is_mine (turn == _pid)
#endif

inline end_turn()
{
#ifdef NO_GIVING_UP_OWN_TURN
	turn = NONE
#else
	turn = (turn_is_mine -> NONE : turn)
#endif
}

#ifdef NO_TURN
#define session_may_take_turn true
#else
#define session_may_take_turn (turn == NONE || is_keeper(turn))
#endif

inline session_take_turn()
{
#ifndef NO_REPLACEMENT
	must_replace = must_replace || is_keeper(turn);
#endif
	turn = _pid
}

/*
 * Sessions
 */

#ifdef NO_SECOND_LOOK
#define must_write (my.target > 0)
#else
#define must_write (my.target > horizon)
#endif

/* Opens a tick if both copies cover it, and otherwise sets out to extend them. */
inline choose_tick(tick)
{
	if
	:: tick <= last_tick
	:: tick > last_tick && tick > horizon ->
		my.target = tick;
		my.next = TAKE_TURN
	:: tick > last_tick && tick <= horizon && tick > my.seen ->
		my.target = tick;
		my.next = LOCK_SEQUENCE
	:: else ->
		last_tick = tick;
		file_must_cover = tick;
		sequence_must_cover = tick;
		check_cover()
	fi
}

inline stored_load()
{
	if
	:: !horizon_loaded ->
		last_tick = max(last_tick, file);
		horizon = file;
		horizon_loaded = true
	:: else
	fi
}

/* A new file takes the name, and any keeper is left with the old one. */
inline replace_file()
{
	for (i : BACKENDS .. PROCESSES - 1) {
		if
		:: processes[i].inode == NAMED -> processes[i].inode = REPLACED
		:: else
		fi
	}
	i = 0
}

active [BACKENDS] proctype backend()
{
	started;
end:
	do
	:: d_step { at(IDLE) && my.seen == NONE -> my.next = TAKE_TURN }
	:: atomic {
		at(IDLE) && my.seen != NONE ->
		select (choice : 1 .. LAST_TIME);
		d_step { choose_tick(choice); choice = 0 }
	}

	/* The file */
	:: d_step {
		at(TAKE_TURN) && session_may_take_turn ->
		session_take_turn();
		my.next = OPEN
	}
	:: d_step {
		at(OPEN) ->
		stored_load();
		if
		:: must_write ->
			my.value = my.target + HORIZON_STEP;
#ifdef NO_FLUSH_FIRST
			horizon = my.value;
#endif
			my.next = WRITE
		:: else ->
			end_turn();
			my.next = LOCK_SEQUENCE
		fi
	}
	:: d_step {
		at(WRITE) ->
		if
		:: must_replace -> replace_file()
		:: else
		fi;
		file = my.value;
		check_cover();
		my.next = PUBLISH
	}
	:: d_step {
		at(PUBLISH) ->
		horizon = my.value;
		my.value = 0;
		must_replace = false;
		end_turn();
		my.next = LOCK_SEQUENCE
	}

	/* The sequence */
	:: d_step {
		at(LOCK_SEQUENCE) && sequence_lock == NONE ->
#ifndef NO_SEQUENCE_LOCK
		sequence_lock = _pid;
#endif
		my.next = READ_SEQUENCE
	}
	:: d_step {
		at(READ_SEQUENCE) ->
		last_tick = (sequence == own_horizon -> last_tick : max(last_tick, sequence));
		my.seen = sequence;
		if
		:: my.target > sequence -> my.value = horizon; my.next = SET_SEQUENCE
		:: else -> sequence_lock = NONE; finish()
		fi
	}
	:: d_step {
		at(SET_SEQUENCE) ->
		sequence = my.value;
		check_cover();
		own_horizon = my.value;
		my.seen = my.value;
		sequence_lock = NONE;
		finish()
	}

	/* An error, a cancel or a termination */
	:: d_step {
		!at(IDLE) ->
#ifdef NO_LASTING_FLAG
		must_replace = must_replace && !turn_is_mine;
#endif
		turn = (turn_is_mine -> NONE : turn);
		sequence_lock = (sequence_lock == _pid -> NONE : sequence_lock);
		finish()
	}
	od
}

/*
 * The keeper
 */

#if defined(NO_KEEPER_WAITS_FOR_LOAD)
#define keeper_may_take_turn (turn == NONE && !must_replace)
#elif defined(NO_KEEPER_STANDS_BACK)
#define keeper_may_take_turn (turn == NONE && horizon_loaded)
#else
#define keeper_may_take_turn (turn == NONE && horizon_loaded && !must_replace)
#endif

#ifdef NO_CHECK_AFTER_OPEN
#define may_write true
#else
#define may_write turn_is_mine
#endif

#ifdef NO_PUBLISHING_IN_TURN
#define may_publish true
#else
#define may_publish turn_is_mine
#endif

active [KEEPERS] proctype keeper()
{
	started;
end:
	do
	:: atomic {
		at(IDLE) && horizon < LAST_HORIZON && keeper_may_take_turn ->
		choice = horizon + 1;
		select (choice : choice .. LAST_HORIZON);
		my.value = choice;
		choice = 0;
#ifndef NO_CHOICE_IN_TURN
		turn = _pid;
		my.next = OPEN
#else
		my.next = TAKE_TURN
	}
	:: d_step {
		at(TAKE_TURN) && keeper_may_take_turn ->
		turn = _pid;
		my.next = OPEN
#endif
	}
	:: d_step { at(OPEN) -> my.inode = NAMED; my.next = CHECK_TURN }
	:: d_step {
		at(CHECK_TURN) && may_write ->
#ifdef NO_KEEPER_FLUSH_FIRST
		horizon = my.value;
#endif
		my.next = WRITE
	}
	:: d_step {
		at(WRITE) ->
		file = (my.inode == NAMED -> my.value : file);
		check_cover();
		my.inode = CLOSED;
		my.next = PUBLISH
	}
	:: d_step {
		at(PUBLISH) && may_publish ->
		horizon = my.value;
		end_turn();
		finish()
	}

	/* It finds that its turn is gone, or it exits and another is started. */
	:: d_step { !at(IDLE) -> end_turn(); finish() }
	od
}

/*
 * The server is new, or it has crashed.  No process survives a crash, since the
 * server does not start while one is attached to the old shared memory.
 */
active proctype start()
{
	atomic {
		if
		:: skip
		:: file = OLD_HORIZON; sequence = OLD_HORIZON
		:: file = OLD_HORIZON	/* the sequence's WAL was not flushed */
		:: sequence = OLD_HORIZON	/* a standby is promoted */
		fi;
		file_must_cover = file;
		sequence_must_cover = sequence;
		started = true
	}
}
