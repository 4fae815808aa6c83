/*
 * identity.h
 *		The datacenter and worker numbers that this server puts in its IDs.
 */
#ifndef SNOWFLAKE_IDENTITY_H
#define SNOWFLAKE_IDENTITY_H

#include "core/layout.h"
#include "server/horizon_file.h"
#include "server/registry.h"

typedef enum IdentitySource
{
	SOURCE_UNKNOWN, /* no session has looked yet */
	SOURCE_UNSET,
	SOURCE_SETTING,
	SOURCE_ENVIRONMENT,
	SOURCE_HOSTNAME,
	SOURCE_LEASE
} IdentitySource;

/* Built from zeroes and without padding, so that memcmp() compares two. */
typedef struct Identity
{
	IdentitySource source;
	int32 datacenter;
	int32 worker;		/* under SOURCE_LEASE, see identity_in_force() */
	bool uses_registry; /* must the number be leased? */
	char problem[199];	/* if not empty, why the numbers are unusable */
} Identity;

extern const char *const identity_source_names[];

extern void identity_refresh(void);
extern Identity identity_in_force(void);
extern bool identity_fits(const Identity *identity, const Layout *layout);
extern int errdetail_field(const Layout *layout, Field field);
extern void identity_refuse(const Identity *identity, const Layout *layout);
extern Origin identity_origin(Origin previous);
extern void identity_report_unset(int elevel);

/* The number to ask a registry for. */
static inline int32
identity_claimed_worker(const Identity *identity)
{
	return identity->source == SOURCE_LEASE ? ANY_WORKER : identity->worker;
}

/* What an identity that fits contributes to each ID. */
static inline int64
identity_bits(const Identity *identity, const Layout *layout)
{
	return layout_put(layout, FIELD_DATACENTER, identity->datacenter) |
		   layout_put(layout, FIELD_WORKER, identity->worker);
}

#endif
