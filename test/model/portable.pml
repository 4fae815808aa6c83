/*
 * portable.pml
 *		The SQL edition's generator; see src/portable/clock.sql.
 *
 * Each step on a sequence is atomic, as in the server, and nothing else is.  The
 * wall clock may show any time at any reading, and a call may be cancelled
 * wherever it holds the gate.  Any mover may act as one that has waited, and take a
 * lead.  A millisecond has two values here.
 *
 * -DNO_<guard> removes a guard; test/model/run lists them.
 */
#define SESSIONS 3
#ifndef CALLS
#define CALLS 2 /* of the first session; each other makes one */
#endif
#define VALUES 32

byte clock, changes, latest;
bool gate, issued[VALUES];

inline draw() { d_step { clock++; value = clock } }

inline read_wall_clock() { if :: now = 0 :: now = 4 fi }

inline may_be_cancelled() { if :: skip :: atomic { value = 0; now = 0; goto let_go } fi }

active [SESSIONS] proctype session()
{
	byte calls, now, seen, value, floor;
	bool drawn;

	do
	:: calls == CALLS || (calls == 1 && _pid > 0) -> break
	:: else ->
		atomic {
			calls++;
			floor = latest;
			read_wall_clock()
		}
		seen = changes;
		draw();
		if
#if defined(NO_ODD_CHECK)
		:: value / 2 < now || seen != changes ->
#elif defined(NO_SECOND_READING)
		:: value / 2 < now || seen % 2 == 1 ->
#else
		:: value / 2 < now || seen / 2 * 2 != changes ->
#endif
			atomic { seen = 0; value = 0; read_wall_clock() }
#ifndef NO_GATE
			atomic { !gate -> gate = true }
#endif
			if
			:: draw(); /* another mover was before us */
				if
				:: value / 2 >= now && changes % 2 == 0 -> drawn = true; goto let_go
				:: else -> value = 0
				fi;
				if :: now++ :: skip fi
			:: skip
			fi;
#ifdef NO_LOOK_AFTER_MARK
			value = clock;
#endif
			changes++;
			if
			:: changes % 2 == 0 -> may_be_cancelled(); changes++
			:: else
			fi;
			may_be_cancelled();
#ifndef NO_LOOK_AFTER_MARK
			value = clock;
#endif
			if
			:: value / 2 < now -> d_step { clock = now * 2; value = clock; now = 0 }
			:: else -> atomic { draw(); now = 0 }
			fi;
			may_be_cancelled();
			atomic { changes++; drawn = true }
let_go:
			gate = false
		:: else -> drawn = true
		fi;

		d_step {
			if
			:: drawn ->
				assert(!issued[value]);
#ifndef UNIQUE_ONLY
				assert(value > floor);
#endif
				issued[value] = true;
				latest = (value > latest -> value : latest)
			:: else
			fi;
			drawn = false; now = 0; seen = 0; value = 0; floor = 0
		}
	od
}
