/*
 * ranges_simulation_test.c
 *		Competing claimants with wrong clocks, at a store that loses answers.
 *
 * Before any read or write, other holders may do whole errands of their own.  A
 * write may be lost, take effect although its answer is lost, or take effect
 * much later.  Holders issue only what they were granted, and no two of them may
 * ever issue for the same number and time.
 */
#include "chance.h"
#include "fake_store.h"
#include "fixtures.h"
#include "tap.h"

#define EPISODES 1500
#define EPISODE_STEPS 100
#define HOLDERS 5
#define NUMBERS 3
#define MAX_LIVES 2048

typedef struct Holder
{
	Claim claim;
	bool busy;
	bool held;
	bool leaving; /* it has stopped, and has yet to hand back */
	Term term;
	int64_t skew_us;
	int64_t duration_us;
	int life;
} Holder;

/* The times that one token has issued, after from_us and up to to_us. */
typedef struct Life
{
	int32_t worker;
	int64_t from_us;
	int64_t to_us;
} Life;

static Holder holders[HOLDERS];
static Life lives[MAX_LIVES];
static int life_count;
static int64_t true_us;

/* A write that is still on its way. */
static struct
{
	char key[64];
	char text[STORED_TEXT_SIZE];
	StoredValue seen;
} delayed;

static struct
{
	int64_t grants, renewals, losses, handbacks, refusals;
	int64_t races, lost_answers, late_writes, overlaps;
} met;

static void step(void);

static const char *
unreliable_read(const char *key, StoredValue *value)
{
	if (one_in(8))
		step();
	return one_in(40) ? "away" : fake_read(key, value);
}

static const char *
unreliable_write(const char *key, const char *text, const StoredValue *seen,
				 bool *written)
{
	if (one_in(2))
		step();
	if (one_in(10))
	{
		(void) snprintf(delayed.key, sizeof(delayed.key), "%s", key);
		(void) snprintf(delayed.text, sizeof(delayed.text), "%s", text);
		delayed.seen = *seen;
		return "no answer yet";
	}

	(void) fake_write(key, text, seen, written);
	met.races += !*written;
	if (!one_in(6))
		return NULL;

	/* What a failed call leaves here must not be believed. */
	met.lost_answers += *written;
	*written = true;
	return "the answer was lost";
}

static void
begin_life(Holder *holder)
{
	if (life_count == MAX_LIVES)
		abort();
	*holder = (Holder){
		.claim.worker = one_in(3) ? random_below(NUMBERS) : ANY_WORKER,
		.skew_us = one_in(2) ? 0 : (one_in(2) ? 1 : -1) * random_size(HOUR),
		.duration_us = SECOND + random_size(60 * SECOND),
		.life = life_count++,
	};
	lives[holder->life] = (Life){0};
	(void) snprintf(holder->claim.token, sizeof(holder->claim.token), "%032x",
					holder->life);
}

/* Use the range up to some point, often to its very end. */
static void
issue(const Holder *holder)
{
	Life *life = &lives[holder->life];
	int64_t length_us = holder->term.end_us - holder->term.start_us;

	if (length_us == 0)
		return;
	life->worker = holder->term.worker;
	life->from_us = holder->term.start_us;
	life->to_us =
		max64(life->to_us, holder->term.end_us -
							   (one_in(2) ? 0 : random_size(length_us) - 1));

	for (const Life *other = lives; other < lives + life_count; other++)
		met.overlaps += other != life && other->worker == life->worker &&
						other->from_us < life->to_us &&
						life->from_us < other->to_us;
}

static void
run_errand(Holder *holder)
{
	static const KeyValues store = {unreliable_read, unreliable_write};
	Errand errand = {&store,
					 holder->claim,
					 "a holder",
					 true_us + holder->skew_us,
					 holder->duration_us,
					 ""};
	int64_t end_us;

	if (holder->held)
		errand.claim.worker = holder->term.worker;

	if (holder->leaving)
	{
		if (ranges_release(&errand, lives[holder->life].to_us) != NULL)
			return;
		met.handbacks++;
		begin_life(holder);
	}
	else if (!holder->held)
	{
		holder->held = ranges_acquire(&errand, &holder->term) == NULL;
		met.grants += holder->held;
		met.refusals += !holder->held;
	}
	else
	{
		/* As make_errand() does, since the renewal may bring the end back. */
		errand.now_us = max64(errand.now_us, lives[holder->life].to_us);
		holder->term.end_us =
			min64(holder->term.end_us,
				  ranges_end_us(&errand, holder->term.start_us));
		if (ranges_renew(&errand, &end_us) != NULL)
			return;
		met.renewals += end_us != 0;
		met.losses += end_us == 0;
		if (end_us != 0)
			holder->term.end_us = end_us;
		else
			begin_life(holder);
	}
}

static void
step(void)
{
	Holder *holder = &holders[random_below(HOLDERS)];
	bool written;

	true_us += random_size(10 * SECOND);
	if (delayed.key[0] != '\0' && one_in(5))
	{
		(void) fake_write(delayed.key, delayed.text, &delayed.seen, &written);
		met.late_writes += written;
		delayed.key[0] = '\0';
	}

	/* Sessions go on issuing while their lease worker is away on an errand. */
	if (holder->held && !holder->leaving && one_in(2))
		issue(holder);
	if (holder->busy)
		return;

	if (one_in(20))
		begin_life(holder); /* a crash */
	else if (one_in(40))
		fake_release(holder->claim.token);
	else if (one_in(20))
		holder->skew_us += (one_in(2) ? 1 : -1) * random_size(HOUR);
	else
	{
		holder->leaving |= one_in(8);
		holder->busy = true;
		run_errand(holder);
		holder->busy = false;
	}
}

int
main(void)
{
	for (int episode = 1; episode <= EPISODES && met.overlaps == 0; episode++)
	{
		random_state = episode;
		true_us = START_US;
		life_count = 0;
		delayed.key[0] = '\0';
		fake_empty();
		fake_put("workers-0", "3");
		for (int i = 0; i < HOLDERS; i++)
			begin_life(&holders[i]);
		for (int i = 0; i < EPISODE_STEPS; i++)
			step();
	}

	is(met.overlaps, 0, "no two holders issue for one number and time");
	ok(met.grants > 1000 && met.renewals > 1000 && met.handbacks > 1000,
	   "numbers were granted, renewed and handed back");
	ok(met.losses > 1000 && met.refusals > 1000, "some were lost or refused");
	ok(met.races > 100, "claimants raced for one record");
	ok(met.lost_answers > 1000 && met.late_writes > 1000,
	   "answers were lost, and writes came late");
	printf("# %" PRId64 " grants, %" PRId64 " races, %" PRId64
		   " lost answers, %" PRId64 " late writes\n",
		   met.grants, met.races, met.lost_answers, met.late_writes);
	return done_testing();
}
