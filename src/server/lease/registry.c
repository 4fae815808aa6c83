/*
 * registry.c
 *		The lease worker's requests to the registry, whatever its store.
 */
#include "postgres.h"

#include "server/clocks.h"
#include "server/lease/registry.h"
#include "server/lease/visit.h"
#include "server/shared.h"

static void (*load_callback)(void);

void
registry_init(void (*load_horizon)(void))
{
	load_callback = load_horizon;
}

/*
 * The time that the next ID would carry.  Where a range is bounded by our own
 * time, it must be this one: a range that went by a clock that has stepped back,
 * or by a leap that is not followed, would be of no use.  It is never before a
 * tick that was issued under the lease, even after a reset.
 */
static int64
own_time_us(void)
{
	const Shared *shared = shared_locked();
	const Generator *gen = &shared->generator;
	Clock clock = gen->clock;
	Verdict verdict = clock_judge(&clock, read_clocks(), gen->horizon_us,
								  settings_policy().max_leap_us);

	return max64(max64(verdict.now_us, generator_latest_tick_us(gen)),
				 shared->lease.used_us);
}

/*
 * An errand may bring the range's end back to one duration from now, so
 * sessions must keep within that before it sets out.
 */
static Errand *
make_errand(const Store *store, const Claim *claim, const char *holder)
{
	Errand *errand = palloc(sizeof(Errand));
	Term *term = &shared_lock()->lease.term;

	*errand = (Errand){.store = store->keys,
					   .claim = *claim,
					   .holder = holder,
					   .now_us = own_time_us(),
					   .duration_us = settings_lease_duration_us()};
	term->end_us = min64(term->end_us, ranges_end_us(errand, term->start_us));
	shared_unlock();
	return errand;
}

static const char *
end_visit(const Store *store, const char *problem)
{
	shared_lock()->lease.by_own_time = store != NULL && store->keys != NULL;
	shared_unlock();
	visit_end(store);
	return problem;
}

/*
 * Sets *may_arrive if the request failed, but could still win a number later.  A
 * conditional write cannot once its record has changed, but a store that keeps
 * the rule by itself decides when the request arrives.
 */
const char *
registry_acquire(const Claim *claim, const char *holder, Term *term,
				 bool *may_arrive)
{
	const Store *store;
	const char *problem = visit_begin(false, &store);
	bool sent = false;

	/* With a slow clock, only the horizon tells our own time. */
	if (problem == NULL && store->keys != NULL)
		load_callback();

	if (problem == NULL)
		problem = store->rule ?
					  store->rule->acquire(claim, holder,
										   settings_lease_duration_us(), term,
										   &sent) :
					  ranges_acquire(make_errand(store, claim, holder), term);
	*may_arrive = sent && problem != NULL;
	return end_visit(store, problem);
}

const char *
registry_renew(const Claim *claim, int64 *end_us)
{
	const Store *store;
	const char *problem = visit_begin(false, &store);

	if (problem == NULL)
		problem = store->rule ?
					  store->rule->renew(claim, settings_lease_duration_us(),
										 end_us) :
					  ranges_renew(make_errand(store, claim, NULL), end_us);
	return end_visit(store, problem);
}

const char *
registry_release(const Claim *claim, int64 used_us)
{
	const Store *store;
	const char *problem = visit_begin(true, &store);

	if (problem == NULL)
		problem = store->rule ?
					  store->rule->release(claim, used_us) :
					  ranges_release(make_errand(store, claim, NULL), used_us);
	return end_visit(store, problem);
}

/*
 * Has our own time jumped so far that a renewal is needed before it is due?  It
 * does when the clock steps, or a horizon is inherited.  A range that ends too
 * late is of use to us, but would strand the number if we crashed.
 */
bool
registry_would_move_end(void)
{
	int64 duration_us = settings_lease_duration_us();
	const Lease *lease = &shared_lock()->lease;
	const Term *term = &lease->term;
	int64 left_us = term->end_us - own_time_us();
	bool would_move =
		lease->by_own_time &&
		(left_us < duration_us / 2 ||
		 (left_us > 2 * duration_us && term->end_us > term->start_us));

	shared_unlock();
	return would_move;
}
