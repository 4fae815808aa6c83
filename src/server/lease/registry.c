/*
 * registry.c
 *		The lease worker's requests to the registry, whatever its store.
 */
#include "postgres.h"

#include "server/clocks.h"
#include "server/lease/registry.h"
#include "server/lease/visit.h"
#include "server/shared.h"

/* Did the last request go to a store that has no clock? */
static bool by_own_time = false;

/*
 * The time that the next ID would carry.  Where a range is bounded by our own
 * time, it must be this one: a range that went by a clock that has stepped back,
 * or by a leap that is not followed, would be of no use.
 */
static int64
own_time_us(void)
{
	Policy policy = settings_policy();
	Shared *shared = shared_lock();
	const Generator *gen = &shared->generator;
	Clock clock = gen->clock;
	Verdict verdict =
		clock_judge(&clock, read_clocks(), gen->horizon_us, policy.max_leap_us);
	int64 now_us = max64(verdict.now_us, generator_latest_tick_us(gen));

	shared_unlock();
	return now_us;
}

static Errand *
make_errand(const Store *store, const Claim *claim, const char *holder)
{
	Errand *errand = palloc(sizeof(Errand));

	*errand = (Errand){.store = store->keys,
					   .claim = *claim,
					   .holder = holder,
					   .now_us = own_time_us(),
					   .duration_us = settings_lease_duration_us()};
	return errand;
}

static const char *
end_visit(const Store *store, const char *problem)
{
	by_own_time = store != NULL && store->keys != NULL;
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
 * Has our own time jumped so far into the range that a renewal is needed before
 * it is due?  It does when the clock steps forward, or a horizon is inherited.
 */
bool
registry_would_extend(const Term *term)
{
	return by_own_time &&
		   term->end_us - own_time_us() < settings_lease_duration_us() / 2;
}
