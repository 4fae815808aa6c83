/*
 * identity.h
 *		The datacenter and worker numbers that this server puts in its IDs.
 */
#ifndef SNOWFLAKE_IDENTITY_H
#define SNOWFLAKE_IDENTITY_H

#include "nodes/pg_list.h"

#include "core/layout.h"
#include "server/shared.h"

/* Something doubtful in the settings, which does not stop IDs. */
typedef struct Doubt
{
	const char *problem;
	const char *hint;
} Doubt;

extern bool identity_publish_inherited(uint32 vouchers);
extern const char *identity_refresh(void);
extern List *identity_doubts(const Identity *identity);
extern void identity_report_unset(int elevel);

extern bool identity_fits(const Identity *identity, const Layout *layout);
extern int errdetail_field(const Layout *layout, Field field);
extern void identity_refuse(const Identity *identity, const Layout *layout);
extern void identity_refuse_session(const char *problem);

/* The number to ask a registry for. */
static inline int32
identity_claimed_worker(const Identity *identity)
{
	return identity->source == SOURCE_LEASE ? ANY_WORKER : identity->worker;
}

/* What an identity contributes to each ID. */
static inline int64
identity_bits(const Identity *identity, const Layout *layout)
{
	Assert(identity_fits(identity, layout));
	return layout_put(layout, FIELD_DATACENTER, identity->datacenter) |
		   layout_put(layout, FIELD_WORKER, identity->worker);
}

#endif
